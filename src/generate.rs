//! Generated states as Rust values. The type asks for what it needs, so a field that it lacks is never followed.

use std::fmt::Display;
use std::ops::ControlFlow;

use embee_generate::StateGenerator;
use embee_mapping::is_alike;
use embee_spec::{Diagnostic, Kind, SigId};
use embee_state::{State, StateValue, Stop};
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, IntoDeserializer, Visitor};

use crate::{Error, Spec};

impl Spec {
    /// Every conforming state within the scope, once up to renaming, as a value of type `T`.
    ///
    /// `T` is a struct named after a signature with one atom. Its fields are read from the fields and
    /// subset signatures of their names; the mapping file plays no part. Where a number is wanted, an atom
    /// gives its position from 0, in the order of `util/ordering` if it has one. It is an error if no state conforms.
    ///
    /// ```
    /// #[derive(serde::Deserialize)]
    /// struct Basket { sizes: Vec<i8> }
    ///
    /// let spec = embee::Spec::parse("one sig Basket { sizes: set Int } { sizes in 1 + 2 + 3 }")?;
    /// let baskets: Vec<Basket> = spec.generate("1")?;
    /// assert_eq!(baskets.len(), 8);
    /// # Ok::<(), embee::Error>(())
    /// ```
    pub fn generate<T: DeserializeOwned>(&self, scope: &str) -> Result<Vec<T>, Error> {
        let mut spec = embee_spec::TypedSpec::clone(self.0.verifier.spec());
        let parsed = spec.parse_scope(scope).map_err(Error::new)?;
        let mut values = Vec::new();
        let ended = StateGenerator::new(&spec, &parsed, Default::default()).and_then(|mut generator| {
            generator.for_each(|state| {
                values.push(T::deserialize(Tuples { spec: &spec, state, tuples: None, depth: 0 }));
                if values.last().is_some_and(Result::is_err) {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            })
        });
        let fault = match ended {
            Ok(()) if !values.is_empty() => return values.into_iter().collect(),
            Ok(()) => Diagnostic::error(format!(
                "no state conforms within the scope `{scope}`, so nothing would be tested"
            )),
            Err(Stop::Timeout) => Diagnostic::error("the time limit was reached"),
            Err(Stop::Error(fault) | Stop::Undecided(fault) | Stop::NeedsSolver(fault)) => *fault,
        };
        Err(Error::new(fault.render(&spec.sources, false)))
    }
}

impl de::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(format!("a generated state does not fit the type: {message}"))
    }
}

/// The sorted tuples of a field for one owner, or `None` for the whole state.
#[derive(Clone)]
struct Tuples<'a> {
    spec: &'a embee_spec::TypedSpec,
    state: &'a State,
    tuples: Option<Vec<Vec<StateValue>>>,
    /// How many objects it lies in.
    depth: u32,
}

impl Tuples<'_> {
    fn with(&self, tuples: Vec<Vec<StateValue>>) -> Self {
        Self { spec: self.spec, state: self.state, tuples: Some(tuples), depth: self.depth }
    }

    fn all(&self) -> Result<&[Vec<StateValue>], Error> {
        self.tuples.as_deref().ok_or_else(|| de::Error::custom("it must be a struct named after a signature"))
    }

    fn single(&self) -> Result<StateValue, Error> {
        match self.all()? {
            [only] if only.len() == 1 => Ok(only[0]),
            all => Err(de::Error::custom(format!("one value is wanted, and there are {} tuples", all.len()))),
        }
    }

    /// Each value of the first column, with the rest of its tuples.
    fn entries(&self) -> Result<Vec<(Self, Self)>, Error> {
        let entry = |run: &[Vec<StateValue>]| {
            (
                self.with(vec![vec![run[0][0]]]),
                self.with(run.iter().map(|tuple| tuple[1..].to_vec()).collect()),
            )
        };
        Ok(self
            .all()?
            .chunk_by(|a, b| a.first() == b.first())
            .filter(|run| !run[0].is_empty())
            .map(entry)
            .collect())
    }

    /// The atom's signatures, the most specific first.
    fn sigs(&self, atom: StateValue) -> impl Iterator<Item = SigId> {
        self.spec.sig_ids().rev().filter(move |&sig| self.state[sig].contains(&[atom]))
    }

    fn position(&self, atom: StateValue) -> usize {
        let mut orders = self.spec.orderings.iter();
        let Some(order) = orders
            .find(|order| matches!(order.elements, Kind::Sig(sig) if self.state[sig].contains(&[atom])))
        else {
            return self
                .sigs(atom)
                .last()
                .map_or(0, |sig| self.state[sig].cells().partition_point(|&other| other < atom));
        };
        let links = self.state[order.next].tuples();
        std::iter::successors(Some(atom), |&later| {
            links.iter().find(|link| link[2] == later).map(|link| link[1])
        })
        .count()
            - 1
    }

    /// A subset signature reads as a set that holds the atom or is empty.
    fn member(&self, atom: StateValue, name: &str) -> Option<Self> {
        let spec = self.spec;
        let field = spec.field_ids().find(|&field| {
            is_alike(&spec[field].name, name) && self.state[spec[field].owner].contains(&[atom])
        });
        let tuples = match field {
            Some(field) => self.state[field]
                .tuples()
                .into_iter()
                .filter(|tuple| tuple[0] == atom)
                .map(|tuple| tuple[1..].to_vec())
                .collect(),
            None => {
                let subset =
                    spec.sig_ids().find(|&sig| spec[sig].is_subset() && is_alike(&spec[sig].name, name))?;
                self.state[subset].tuples().into_iter().filter(|tuple| tuple[0] == atom).collect()
            }
        };
        Some(Self { depth: self.depth + 1, ..self.with(tuples) })
    }

    fn root(&self, name: &str) -> Result<StateValue, Error> {
        let sig = self.spec.sig_ids().find(|&sig| is_alike(&self.spec[sig].name, name));
        match sig.map(|sig| self.state[sig].cells()).as_deref() {
            Some(&[atom]) => Ok(atom),
            Some(atoms) => Err(de::Error::custom(format!(
                "`{name}` has {} atoms; declare it `one`, or give it an exact scope of 1",
                atoms.len()
            ))),
            None => Err(de::Error::custom(format!("no signature is called `{name}`"))),
        }
    }
}

impl IntoDeserializer<'_, Error> for Tuples<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Tuples<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let value = self.single()?;
        match (value.as_small(), self.state.universe.as_string(value)) {
            (Some(number), _) => visitor.visit_i64(number),
            (_, Some(text)) => visitor.visit_str(&text),
            _ => visitor.visit_u64(self.position(value) as u64),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let is_false = |tuple: &Vec<StateValue>| {
            tuple.iter().flat_map(|&atom| self.sigs(atom)).any(|sig| self.spec[sig].name == "False")
        };
        visitor.visit_bool(!self.all()?.iter().all(is_false))
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let (value, universe) = (self.single()?, &self.state.universe);
        visitor.visit_string(universe.as_string(value).map_or_else(|| universe.name(value), String::from))
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.all()?.is_empty() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    /// The members of a set, or the items of a sequence.
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let is_set = self.all()?.iter().all(|tuple| tuple.len() == 1);
        let items = self.entries()?.into_iter().map(|(first, rest)| if is_set { first } else { rest });
        SeqDeserializer::new(items).deserialize_any(visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        MapDeserializer::new(self.entries()?.into_iter()).deserialize_any(visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let atom = if self.tuples.is_some() { self.single()? } else { self.root(name)? };
        if self.depth > self.state.universe.atom_count() {
            return Err(de::Error::custom(format!(
                "`{name}` contains itself; leave the field that points back out of the type"
            )));
        }
        let members = fields.iter().filter_map(|&field| Some((field, self.member(atom, field)?)));
        MapDeserializer::new(members).deserialize_any(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let atom = if self.tuples.is_some() { self.single()? } else { self.root(name)? };
        let variant = self
            .sigs(atom)
            .find_map(|sig| variants.iter().find(|variant| is_alike(&self.spec[sig].name, variant)));
        let variant = variant.ok_or_else(|| {
            de::Error::custom(format!("`{name}` has no variant for {}", self.state.universe.name(atom)))
        })?;
        visitor.visit_enum(Variant(variant, self.with(vec![vec![atom]])))
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char bytes byte_buf unit unit_struct tuple_struct identifier ignored_any
    }
}

/// A variant's name, and the atom whose signature has that name.
struct Variant<'a>(&'static str, Tuples<'a>);

impl<'de> de::EnumAccess<'de> for Variant<'_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: de::DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Error> {
        Ok((seed.deserialize(de::value::StrDeserializer::<Error>::new(self.0))?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Variant<'_> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        Ok(())
    }

    fn newtype_variant_seed<S: de::DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self.1)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, _: V) -> Result<V::Value, Error> {
        Err(de::Error::custom(format!("the fields of `{}` need names", self.0)))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.1.deserialize_struct(self.0, fields, visitor)
    }
}
