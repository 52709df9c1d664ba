//! Which element of an `<instance>` stands for which signature or field of the specification.

use embee_spec::{FieldId, Kind, Ordering, SigId, TypedSpec};
use foldhash::HashMap;

use super::XmlFault;
use super::document::Element;

pub struct ElementMatching<'a> {
    /// The `<sig>` elements that extend each one directly, by `ID`.
    extensions: HashMap<&'a str, Vec<&'a Element>>,
    by_id: HashMap<&'a str, &'a Element>,
    by_label: HashMap<&'a str, &'a Element>,
    /// By the owner's `ID` and the label.
    fields: HashMap<(&'a str, &'a str), &'a Element>,
    /// By [`SigId`].
    sigs: Vec<Option<&'a Element>>,
    instance: &'a Element,
}

impl<'a> ElementMatching<'a> {
    pub fn new(spec: &TypedSpec, instance: &'a Element) -> Result<Self, XmlFault> {
        instance.allow_only(&["sig", "field", "skolem"])?;
        let mut matching = Self {
            extensions: HashMap::default(),
            by_id: HashMap::default(),
            by_label: HashMap::default(),
            fields: HashMap::default(),
            sigs: Vec::new(),
            instance,
        };
        matching.index_sigs()?;
        matching.index_fields()?;
        matching.sigs = spec.sig_ids().map(|sig| matching.named(spec, sig)).collect();
        for ordering in &spec.orderings {
            matching.sigs[ordering.holder.index()] = matching.holder(ordering);
        }
        Ok(matching)
    }

    fn index_sigs(&mut self) -> Result<(), XmlFault> {
        for sig in self.instance.children("sig") {
            sig.allow_only(&["atom", "type"])?;
            let (id, label) = (sig.require("ID")?, sig.require("label")?);
            if self.by_id.insert(id, sig).is_some() {
                return Err(sig.fault(format!("two signatures have the ID {id:?}")));
            }
            if self.by_label.insert(label, sig).is_some() {
                return Err(sig.fault(format!("two signatures have the label {label:?}")));
            }
            if let Some(parent) = sig.get("parentID") {
                self.extensions.entry(parent).or_default().push(sig);
            }
        }
        let mut rooted = 0;
        for sig in self.instance.children("sig") {
            match sig.get("parentID") {
                Some(parent) => self.check_id(sig, parent)?,
                None => rooted += self.family(sig).len(),
            }
        }
        if rooted < self.by_id.len() {
            return Err(self.instance.fault("the signatures' `parentID`s form a cycle"));
        }
        Ok(())
    }

    fn index_fields(&mut self) -> Result<(), XmlFault> {
        for field in self.instance.children("field") {
            field.allow_only(&["tuple", "types"])?;
            let (owner, label) = (field.require("parentID")?, field.require("label")?);
            self.check_id(field, owner)?;
            if self.fields.insert((owner, label), field).is_some() {
                return Err(field.fault(format!("one signature has two fields with the label {label:?}")));
            }
        }
        Ok(())
    }

    fn check_id(&self, user: &Element, id: &str) -> Result<(), XmlFault> {
        if self.by_id.contains_key(id) {
            Ok(())
        } else {
            Err(user.fault(format!("no signature has the ID {id:?}")))
        }
    }

    /// By its label, or else by its name if no other signature on either side has that.
    fn named(&self, spec: &TypedSpec, sig: SigId) -> Option<&'a Element> {
        self.by_label.get(spec[sig].label.as_str()).copied().or_else(|| {
            let name = spec[sig].name.as_str();
            let mut alike = self.labels().filter(|label| label.rsplit('/').next() == Some(name));
            let is_unique = spec.sigs.iter().filter(|other| other.name == name).count() == 1;
            let label = alike.next().filter(|_| is_unique && alike.next().is_none())?;
            self.by_label.get(label).copied()
        })
    }

    /// Alloy makes up the aliases of orderings, so the type of `First` counts for more than the label.
    fn holder(&self, ordering: &Ordering) -> Option<&'a Element> {
        let by_label = self.sigs[ordering.holder.index()];
        let elements = match ordering.elements {
            Kind::Sig(sig) => self.sig(sig),
            Kind::Int => self.by_label.get("Int").copied(),
            Kind::String => self.by_label.get("String").copied(),
            Kind::SeqInt | Kind::Decimal | Kind::Instant | Kind::Univ => None,
        };
        // The type of a subset signature is written as its parents.
        let Some(elements) = elements.filter(|elements| elements.children("type").next().is_none()) else {
            return by_label;
        };
        let orders_elements = |holder: &&Element| {
            let first = holder.get("ID").and_then(|id| self.fields.get(&(id, "First")));
            let column = first.and_then(|first| first.children("types").next()?.children("type").nth(1));
            holder.get("label").is_some_and(|label| label.ends_with("/Ord"))
                && column.is_some_and(|column| column.get("ID") == elements.get("ID"))
        };
        by_label.into_iter().chain(self.instance.children("sig")).find(orders_elements)
    }

    pub fn labels(&self) -> impl Iterator<Item = &'a str> {
        self.instance.children("sig").filter_map(|sig| sig.get("label"))
    }

    pub fn sig(&self, sig: SigId) -> Option<&'a Element> {
        self.sigs[sig.index()]
    }

    pub fn strings(&self) -> Option<&'a Element> {
        self.by_label.get("String").copied()
    }

    pub fn field(&self, spec: &TypedSpec, field: FieldId) -> Option<&'a Element> {
        let owner = self.sig(spec[field].owner)?.get("ID")?;
        self.fields.get(&(owner, spec[field].name.as_str())).copied()
    }

    /// A signature that is on no cycle, with all that extend it.
    pub fn family(&self, sig: &'a Element) -> Vec<&'a Element> {
        let (mut family, mut pending) = (Vec::new(), vec![sig]);
        while let Some(member) = pending.pop() {
            pending.extend(member.get("ID").and_then(|id| self.extensions.get(id)).into_iter().flatten());
            family.push(member);
        }
        family
    }
}
