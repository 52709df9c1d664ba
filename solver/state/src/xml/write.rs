//! A trace to instance XML.

use std::collections::BTreeSet;

use embee_spec::{FieldId, Kind, Multiplicity, SigId, SigKind, TypedSpec};

use super::{AtomLabel, MAX_BIT_WIDTH, XmlError};
use crate::{Integers, Part, Relation, State, StateValue, Trace};

const SEQ_INT_ID: usize = 0;
const INT_ID: usize = 1;
const UNIV_ID: usize = 2;
const STRING_ID: usize = 3;
const FIRST_SIG_ID: usize = 4;
const DEFAULT_BIT_WIDTH: u32 = 4;

/// With the specification's sources, so that the Analyzer can evaluate over it. Exact integers get
/// the least bit width that holds every integer and every relation's size. Open fields are left out.
pub fn write(spec: &TypedSpec, trace: &Trace, command: &str) -> Result<String, XmlError> {
    let (bit_width, max_seq) = match trace.states[0].integers {
        Integers::Wrapping { bit_width, max_seq } => (bit_width, max_seq),
        Integers::Exact => fitting_width(trace)?,
    };
    let sources: Vec<_> = spec.sources.files().map(|(_, file)| file).filter(|file| !file.builtin).collect();
    let steps = trace.states.len();
    let (min_trace, max_trace) = if spec.has_var() { (1, steps as i64) } else { (-1, -1) };
    let heading = format!(
        "<instance bitwidth=\"{bit_width}\" maxseq=\"{max_seq}\" mintrace=\"{min_trace}\" maxtrace=\"{max_trace}\" \
         command=\"{}\" filename=\"{}\" tracelength=\"{steps}\" looplength=\"{}\" backloop=\"{}\">",
        escaped(command),
        escaped(&sources.first().map(|root| absolute(&root.name)).unwrap_or_default()),
        steps - trace.loop_start,
        trace.loop_start,
    );
    let mut lines = vec!["<alloy builddate=\"unknown\">".to_owned()];
    for state in &trace.states {
        lines.push(heading.clone());
        XmlWriter { spec, state, lines: &mut lines }.instance();
        lines.push("</instance>".to_owned());
    }
    for file in sources {
        lines.push(format!(
            "<source filename=\"{}\" content=\"{}\"/>",
            escaped(&absolute(&file.name)),
            escaped(&file.text)
        ));
    }
    lines.push("</alloy>\n".to_owned());
    Ok(lines.join("\n"))
}

/// The bit width, and the longest sequence that it allows.
fn fitting_width(trace: &Trace) -> Result<(u32, u32), XmlError> {
    let bits = |number: i64| i64::BITS + 1 - (if number < 0 { !number } else { number }).leading_zeros();
    let mut width = DEFAULT_BIT_WIDTH;
    for relation in trace.states.iter().flat_map(|state| state.sigs.iter().chain(&state.fields)) {
        width = width.max(bits(relation.len() as i64).min(MAX_BIT_WIDTH));
        for value in relation.cells().into_iter().filter(|value| value.is_integer()) {
            width = width.max(value.as_small().map_or(u32::MAX, bits));
            if width > MAX_BIT_WIDTH {
                let number = trace.states[0].universe.name(value);
                let message =
                    format!("Alloy's integers have at most {MAX_BIT_WIDTH} bits, and {number} needs more");
                return Err(XmlError { message, line: 0, column: 0 });
            }
        }
    }
    Ok((width, (1 << (width - 1)) - 1))
}

fn escaped(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '"' => escaped.push_str("&quot;"),
            // XML has no way to write it.
            '\0' => escaped.push('\u{2400}'),
            _ if character.is_control() => escaped.push_str(&format!("&#x{:04x};", u32::from(character))),
            _ => escaped.push(character),
        }
    }
    escaped
}

fn id(kind: Kind) -> usize {
    match kind {
        Kind::Sig(sig) => FIRST_SIG_ID + sig.index(),
        Kind::SeqInt => SEQ_INT_ID,
        Kind::Int => INT_ID,
        // No instance that is written has these, since no search can choose them.
        Kind::Univ | Kind::Decimal | Kind::Instant => UNIV_ID,
        Kind::String => STRING_ID,
    }
}

fn types(kinds: &[Kind]) -> String {
    kinds.iter().map(|&kind| format!("<type ID=\"{}\"/>", id(kind))).collect::<Vec<_>>().join(" ")
}

fn flags(flags: &[(&str, bool)]) -> String {
    flags.iter().filter(|(_, is_set)| *is_set).map(|(name, _)| format!(" {name}=\"yes\"")).collect()
}

struct XmlWriter<'a> {
    spec: &'a TypedSpec,
    state: &'a State,
    lines: &'a mut Vec<String>,
}

impl XmlWriter<'_> {
    fn instance(&mut self) {
        let builtin = |label: &str, id: usize, parent: usize| {
            format!("label=\"{label}\" ID=\"{id}\" parentID=\"{parent}\" builtin=\"yes\"")
        };
        self.sig_element(&builtin("seq/Int", SEQ_INT_ID, INT_ID), &[], &[]);
        self.sig_element(&builtin("Int", INT_ID, UNIV_ID), &[], &[]);
        self.sig_element(&builtin("String", STRING_ID, UNIV_ID), &self.state.strings.cells(), &[]);
        for sig in self.spec.sig_ids() {
            self.sig(sig);
            for field in self.spec.field_ids().filter(|&field| self.spec[field].owner == sig) {
                if !self.state.open.contains(&Part::Field(field)) {
                    self.field(field);
                }
            }
        }
        self.sig_element(
            &format!("label=\"univ\" ID=\"{UNIV_ID}\" builtin=\"yes\""),
            &self.stray_atoms(),
            &[],
        );
    }

    /// Atoms that break a declaration by being in no signature. A reader must still meet them in one.
    fn stray_atoms(&self) -> Vec<StateValue> {
        let all = self.state.sigs.iter().chain(&self.state.fields).flat_map(Relation::cells);
        let mut strays: BTreeSet<_> = all.filter(|value| value.as_atom().is_some()).collect();
        for sig in self.spec.primary_sigs() {
            self.state[sig].for_each(|member| _ = strays.remove(&member[0]));
        }
        strays.into_iter().collect()
    }

    fn sig(&mut self, sig: SigId) {
        let declared = &self.spec[sig];
        let (parent, supersets) = match &declared.kind {
            SigKind::TopLevel => (Some(Kind::Univ), &[][..]),
            SigKind::Extends(parent) => (Some(Kind::Sig(*parent)), &[][..]),
            SigKind::Subset { parents, .. } => (None, &parents[..]),
        };
        let parent = parent.map(|parent| format!(" parentID=\"{}\"", id(parent))).unwrap_or_default();
        let flags = flags(&[
            ("abstract", declared.is_abstract),
            ("one", declared.multiplicity == Some(Multiplicity::One)),
            ("lone", declared.multiplicity == Some(Multiplicity::Lone)),
            ("some", declared.multiplicity == Some(Multiplicity::Some)),
            ("private", declared.is_private),
            ("enum", declared.is_enum),
            ("exact", matches!(declared.kind, SigKind::Subset { exact: true, .. })),
            ("var", declared.is_var),
        ]);
        let extensions: Vec<_> = self.spec.extensions(sig).collect();
        let mut own = self.state[sig].cells();
        own.retain(|&atom| !extensions.iter().any(|&extension| self.state[extension].contains(&[atom])));
        let attributes =
            format!("label=\"{}\" ID=\"{}\"{parent}{flags}", escaped(&declared.label), id(Kind::Sig(sig)));
        self.sig_element(&attributes, &own, supersets);
    }

    fn sig_element(&mut self, attributes: &str, atoms: &[StateValue], supersets: &[Kind]) {
        self.lines.push(format!("<sig {attributes}>"));
        for &atom in atoms {
            self.lines.push(format!("   {}", self.atom(atom)));
        }
        if !supersets.is_empty() {
            self.lines.push(format!("   {}", types(supersets)));
        }
        self.lines.push("</sig>".to_owned());
    }

    fn field(&mut self, field: FieldId) {
        let declared = &self.spec[field];
        self.lines.push(format!(
            "<field label=\"{}\" ID=\"{}\" parentID=\"{}\"{}>",
            escaped(&declared.name),
            FIRST_SIG_ID + self.spec.sigs.len() + field.index(),
            id(Kind::Sig(declared.owner)),
            flags(&[("private", declared.is_private), ("var", declared.is_var)]),
        ));
        self.state[field].for_each(|tuple| {
            let atoms: Vec<_> = tuple.iter().map(|&value| self.atom(value)).collect();
            self.lines.push(format!("   <tuple> {} </tuple>", atoms.join(" ")));
        });
        // The Analyzer takes a field's arity from its types, so even an empty type needs a product.
        let anything = [vec![Kind::Univ; declared.columns.len() + 1]];
        for product in if declared.products.is_empty() { &anything[..] } else { &declared.products } {
            self.lines.push(format!("   <types> {} </types>", types(product)));
        }
        self.lines.push("</field>".to_owned());
    }

    fn atom(&self, value: StateValue) -> String {
        let name = self.state.universe.name(value);
        // An object that stands for a number or a string must not be read back as one.
        let is_misleading = value.as_atom().is_some() && !matches!(AtomLabel::of(&name), AtomLabel::Atom);
        format!("<atom label=\"{}{}\"/>", if is_misleading { "Atom$" } else { "" }, escaped(&name))
    }
}

/// The Analyzer resolves a file's name in this way before it looks for it among the sources.
fn absolute(name: &str) -> String {
    let path = std::fs::canonicalize(name).or_else(|_| std::path::absolute(name));
    path.map_or_else(|_| name.to_owned(), |path| path.display().to_string())
}
