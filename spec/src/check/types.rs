//! Alloy's types: unions of products of signatures, which over-approximate a relation's tuples.

use crate::{BinaryOp, Constant, FieldId, Kind, SigId, TypedSpec, UnaryOp, limits};

/// A type with more products than this is widened to a single product for each arity.
const MOST_PRODUCTS: usize = 128;

pub type Product = Vec<Kind>;

/// While a name is still overloaded, a type may have several arities and be a formula too.
/// The default, which has neither, is the type of something faulty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Type {
    pub is_formula: bool,
    /// One bit for each arity. An arity that none of the products has stands for an empty relation, such as
    /// `none`.
    arities: u64,
    pub products: Vec<Product>,
}

fn is_within(spec: &TypedSpec, inner: Kind, outer: Kind) -> bool {
    match (inner, outer) {
        (_, Kind::Univ) | (Kind::SeqInt, Kind::Int) | (Kind::SeqInt | Kind::Int, Kind::Decimal) => true,
        (Kind::Sig(inner), Kind::Sig(outer)) => spec.ancestry(inner).any(|sig| sig == outer),
        _ => inner == outer,
    }
}

pub fn meet(spec: &TypedSpec, a: Kind, b: Kind) -> Option<Kind> {
    if is_within(spec, a, b) { Some(a) } else { is_within(spec, b, a).then_some(b) }
}

pub fn meet_products(spec: &TypedSpec, a: &[Kind], b: &[Kind]) -> Option<Product> {
    if a.len() == b.len() { a.iter().zip(b).map(|(&a, &b)| meet(spec, a, b)).collect() } else { None }
}

fn common_ancestor(spec: &TypedSpec, a: Kind, b: Kind) -> Kind {
    let above: Vec<Kind> = match a {
        Kind::Sig(sig) => spec.ancestry(sig).map(Kind::Sig).collect(),
        _ => vec![a, Kind::Int, Kind::Decimal],
    };
    above.into_iter().find(|&kind| is_within(spec, a, kind) && is_within(spec, b, kind)).unwrap_or(Kind::Univ)
}

/// Applies an operator other than union and difference to two products. `None` if the result is always empty.
pub fn combine(spec: &TypedSpec, op: BinaryOp, a: &[Kind], b: &[Kind]) -> Option<Product> {
    combined_arity(op, a.len(), b.len())?;
    let (a_front, a_last) = (&a[..a.len() - 1], a[a.len() - 1]);
    match op {
        BinaryOp::Join => meet(spec, a_last, b[0]).map(|_| [a_front, &b[1..]].concat()),
        BinaryOp::Product => Some([a, b].concat()),
        BinaryOp::DomainRestriction => meet(spec, a[0], b[0]).map(|first| [&[first], &b[1..]].concat()),
        BinaryOp::RangeRestriction => meet(spec, a_last, b[0]).map(|last| [a_front, &[last]].concat()),
        _ => meet_products(spec, a, b),
    }
}

pub fn combined_arity(op: BinaryOp, a: usize, b: usize) -> Option<usize> {
    let arity = match op {
        BinaryOp::Join => (a + b).checked_sub(2)?,
        BinaryOp::Product => a + b,
        BinaryOp::DomainRestriction => (a == 1).then_some(b)?,
        BinaryOp::RangeRestriction => (b == 1).then_some(a)?,
        _ => (a == b).then_some(a)?,
    };
    (1..=limits::ARITY).contains(&arity).then_some(arity)
}

impl Type {
    pub fn formula() -> Self {
        Self { is_formula: true, ..Self::default() }
    }

    pub fn empty(arity: usize) -> Self {
        Self { arities: 1 << arity, ..Self::default() }
    }

    pub fn product(columns: Product) -> Self {
        Self { products: vec![columns.clone()], ..Self::empty(columns.len()) }
    }

    pub fn set(kind: Kind) -> Self {
        Self::product(vec![kind])
    }

    pub fn any(arity: usize) -> Self {
        Self::product(vec![Kind::Univ; arity])
    }

    pub fn of_constant(constant: Constant) -> Self {
        match constant {
            Constant::None => Self::empty(1),
            Constant::Univ => Self::any(1),
            Constant::Iden => Self::any(2),
            Constant::Int | Constant::IntMin | Constant::IntMax => Self::set(Kind::Int),
            Constant::SeqInt => Self::set(Kind::SeqInt),
            Constant::String => Self::set(Kind::String),
            Constant::Decimal => Self::set(Kind::Decimal),
            Constant::Instant => Self::set(Kind::Instant),
            Constant::IntNext => Self::product(vec![Kind::Int; 2]),
        }
    }

    /// A subset signature has the type of its parents.
    pub fn of_sig(spec: &TypedSpec, sig: SigId) -> Self {
        let mut ty = Self::empty(1);
        let mut pending = vec![Kind::Sig(sig)];
        let mut next = 0;
        while let Some(&kind) = pending.get(next) {
            match kind {
                Kind::Sig(sig) if spec[sig].is_subset() => {
                    let parents = spec[sig].parents();
                    pending.extend(
                        parents.into_iter().filter(|parent| !pending.contains(parent)).collect::<Vec<_>>(),
                    );
                }
                _ => ty.add(spec, vec![kind]),
            }
            next += 1;
        }
        ty
    }

    pub fn of_field(spec: &TypedSpec, field: FieldId) -> Self {
        let field = &spec[field];
        if field.columns.is_empty() {
            return Self::default();
        }
        Self { products: field.products.clone(), ..Self::empty(field.columns.len() + 1) }
    }

    /// Whether the type lists exactly this kind as a set. A subtype or a supertype of the kind does not count.
    pub fn has_set_of(&self, kind: Kind) -> bool {
        self.products.iter().any(|product| product[..] == [kind])
    }

    pub fn is_faulty(&self) -> bool {
        !self.is_formula && self.arities == 0
    }

    pub fn is_relation(&self) -> bool {
        self.arities != 0
    }

    pub fn has_tuples(&self) -> bool {
        !self.products.is_empty()
    }

    pub fn arities(&self) -> impl Iterator<Item = usize> + use<> {
        let arities = self.arities;
        (1..64 - arities.leading_zeros() as usize).filter(move |arity| arities >> arity & 1 == 1)
    }

    /// The least arity; 1 for what is not a relation.
    pub fn arity(&self) -> usize {
        self.arities().next().unwrap_or(1)
    }

    pub fn has_arity(&self, arity: usize) -> bool {
        self.arities >> arity & 1 == 1
    }

    pub fn shares_arity(&self, other: &Self) -> bool {
        self.arities & other.arities != 0
    }

    /// The part whose arities the other type has.
    pub fn with_arities_of(&self, other: &Self) -> Self {
        let products =
            self.products.iter().filter(|product| other.has_arity(product.len())).cloned().collect();
        Self { is_formula: false, arities: self.arities & other.arities, products }
    }

    pub fn relations(&self) -> Self {
        Self { is_formula: false, ..self.clone() }
    }

    /// Whether it can stand for an integer.
    pub fn fits_integer(&self, spec: &TypedSpec) -> bool {
        self.has_arity(1) && (!self.has_tuples() || self.intersects(spec, &Self::set(Kind::Int)))
    }

    pub fn add(&mut self, spec: &TypedSpec, product: Product) {
        let covers = |outer: &[Kind], inner: &[Kind]| {
            outer.len() == inner.len() && inner.iter().zip(outer).all(|(&a, &b)| is_within(spec, a, b))
        };
        self.arities |= 1 << product.len();
        if self.products.iter().any(|old| covers(old, &product)) {
            return;
        }
        let mut product = product;
        if self.products.len() >= MOST_PRODUCTS {
            for old in &self.products {
                if old.len() == product.len() {
                    product = old.iter().zip(product).map(|(&a, b)| common_ancestor(spec, a, b)).collect();
                }
            }
        }
        self.products.retain(|old| !covers(&product, old));
        self.products.push(product);
    }

    pub fn merged(mut self, spec: &TypedSpec, other: &Self) -> Self {
        self.is_formula |= other.is_formula;
        self.arities |= other.arities;
        other.products.iter().for_each(|product| self.add(spec, product.clone()));
        self
    }

    pub fn intersects(&self, spec: &TypedSpec, other: &Self) -> bool {
        self.products.iter().any(|a| other.products.iter().any(|b| meet_products(spec, a, b).is_some()))
    }

    pub fn intersection(&self, spec: &TypedSpec, other: &Self) -> Self {
        self.binary(spec, BinaryOp::Intersection, other)
    }

    /// The type of `self op other`. It is faulty if the arities do not fit the operator.
    pub fn binary(&self, spec: &TypedSpec, op: BinaryOp, other: &Self) -> Self {
        match op {
            BinaryOp::Union | BinaryOp::Override => {
                self.with_arities_of(other).merged(spec, &other.with_arities_of(self))
            }
            BinaryOp::Difference => self.with_arities_of(other),
            _ => {
                let arities = self
                    .arities()
                    .flat_map(|a| other.arities().filter_map(move |b| combined_arity(op, a, b)));
                let mut result =
                    Self { arities: arities.fold(0, |all, arity| all | 1 << arity), ..Self::default() };
                for a in &self.products {
                    for product in other.products.iter().filter_map(|b| combine(spec, op, a, b)) {
                        result.add(spec, product);
                    }
                }
                result
            }
        }
    }

    /// The type of `op self`. It is faulty if `self` cannot be a binary relation.
    pub fn unary(&self, spec: &TypedSpec, op: UnaryOp) -> Self {
        let mut pairs = self.with_arities_of(&Self::empty(2));
        match op {
            _ if pairs.is_faulty() => pairs,
            UnaryOp::ReflexiveClosure => Self::any(2),
            UnaryOp::Transpose => {
                pairs.products.iter_mut().for_each(|product| product.reverse());
                pairs
            }
            UnaryOp::Closure => loop {
                let longer = pairs.clone().merged(spec, &pairs.binary(spec, BinaryOp::Join, &pairs));
                if longer == pairs {
                    break pairs;
                }
                pairs = longer;
            },
        }
    }

    pub fn column(&self, spec: &TypedSpec, index: usize) -> Self {
        let mut column = Self::empty(1);
        for &kind in self.products.iter().filter_map(|product| product.get(index)) {
            column.add(spec, vec![kind]);
        }
        column
    }

    /// Describes the type as a noun phrase, for a message.
    pub fn describe(&self, spec: &TypedSpec) -> String {
        let name = |&kind: &Kind| spec.kind_name(kind);
        let mut products: Vec<String> = self
            .products
            .iter()
            .take(6)
            .map(|product| product.iter().map(name).collect::<Vec<_>>().join(" -> "))
            .collect();
        products.extend((self.products.len() > 6).then(|| "...".into()));
        let products = products.join(" + ");
        match (self.is_relation(), self.has_tuples(), self.arity()) {
            (false, ..) => "a formula".into(),
            (_, false, 1) => "an empty set".into(),
            (_, false, arity) => format!("an empty relation of arity {arity}"),
            (_, _, 1) if self.arities == 2 => format!("a set of `{products}`"),
            _ => format!("a relation `{products}`"),
        }
    }
}
