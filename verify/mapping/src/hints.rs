//! What a capture must add to its dumps for a mapping to work.

use embee_spec::Multiplicity;

use crate::names;
use crate::rules::{Line, Origin, Rule, Rules};

/// They are drawn from the text alone, so some may fit nothing in the program.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hints {
    /// Types whose own fields are wanted, even if they belong to a library.
    pub internals: Vec<String>,
    pub lengths: Vec<Length>,
    /// Static fields, each as `Type.field`.
    pub statics: Vec<String>,
    /// Strings that the specification or the mapping compares with.
    pub literals: Vec<String>,
}

/// The array `owner.field` has as many items as `owner.length` says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Length {
    pub owner: String,
    pub field: String,
    pub length: String,
}

impl Hints {
    pub(crate) fn new(rules: &Rules) -> Self {
        let mut hints = Self { literals: rules.literals.clone(), ..Self::default() };
        lines(rules).for_each(|line| hints.scan(line));
        for rule in &rules.lengths {
            let [field, length] = [&rule.field, &rule.length].map(|line| line.text.clone());
            hints.lengths.push(Length { owner: rule.owner.clone(), field, length });
            hints.internals.push(rule.owner.clone());
        }
        hints.add_singletons(rules);
        for list in [&mut hints.internals, &mut hints.statics, &mut hints.literals] {
            list.sort_unstable();
            list.dedup();
        }
        hints
    }

    fn scan(&mut self, line: &Line) {
        self.literals.extend(line.text.split('"').skip(1).step_by(2).map(str::to_owned));
        for path in line.paths().filter(|path| !path.starts_with("this.")) {
            let parts: Vec<_> = path.split('.').collect();
            let is_type = |part: &&str| names::simple_name(part).starts_with(char::is_uppercase);
            let Some(last) = parts.iter().position(is_type) else { continue };
            let ty = parts[..=last].join(".");
            self.statics.extend(parts.get(last + 1).map(|field| format!("{ty}.{field}")));
            self.internals.push(ty);
        }
    }

    /// A `one sig` may be an enum value that is stored as a string, or a class of static fields.
    fn add_singletons(&mut self, rules: &Rules) {
        let spec = &rules.spec;
        let text = |rule: &Rule, name: &str| {
            if let Rule::Line(line) = rule { line.text.clone() } else { name.to_owned() }
        };
        for sig in spec
            .sig_ids()
            .filter(|&sig| spec[sig].multiplicity == Some(Multiplicity::One) && !rules.is_builtin(sig))
        {
            let name = text(&rules.sigs[sig.index()], &spec[sig].name);
            let fields = spec.field_ids().filter(|&field| spec[field].owner == sig && rules.is_read(field));
            let fields = fields.map(|field| text(&rules.fields[field.index()], &spec[field].name));
            self.statics.extend(
                fields.filter(|field| names::is_identifier(field)).map(|field| format!("{name}.{field}")),
            );
            self.literals.extend([name.to_lowercase(), name.to_uppercase(), name]);
        }
    }
}

fn lines(rules: &Rules) -> impl Iterator<Item = &Line> {
    let plain = rules.sigs.iter().chain(&rules.fields).filter_map(|rule| match rule {
        Rule::Line(line) => Some(line),
        _ => None,
    });
    let attributes =
        [&rules.keys, &rules.equals, &rules.orders].into_iter().flatten().flat_map(|rule| &rule.lines);
    let parameters = rules.contracts.iter().flat_map(crate::Contract::parameters);
    let bound = parameters.filter_map(|parameter| match &parameter.origin {
        Origin::Line(line) => Some(line),
        _ => None,
    });
    plain.chain(attributes).chain(bound)
}
