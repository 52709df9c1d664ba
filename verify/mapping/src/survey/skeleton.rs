//! Writes a survey as a mapping file that means what the survey found.
//!
//! If `Node` matched the type `demo.Node`, the file has `Node = "demo/Node"`. A name that matched nothing is
//! written as a comment, for the user to complete.

use embee_spec::{SigId, TypedSpec};
use embee_state::Part;

use super::{How, MappingSurvey, Match};
use crate::datum::Datum;
use crate::names;
use crate::rules::{MappingRule, Tag};

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

fn key(name: &str) -> String {
    let is_bare = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_bare { name.to_owned() } else { quoted(name) }
}

fn sig_key(spec: &TypedSpec, sig: SigId) -> String {
    let is_shared = spec.sigs.iter().filter(|other| other.name == spec[sig].name).count() > 1;
    key(if is_shared { spec[sig].label.trim_start_matches("this/") } else { &spec[sig].name })
}

impl MappingSurvey<'_> {
    /// The lines of the mapping in use are kept. What did not match is there as a comment.
    pub fn mapping_file(&self) -> String {
        let table = |is_sig: bool| -> String {
            let matches = self.matches.iter().filter(|found| matches!(found.part, Part::Sig(_)) == is_sig);
            matches.filter_map(|found| self.line(found)).map(|line| line + "\n").collect()
        };
        let mut others: toml::Table = self.mapping.rules.text.parse().unwrap_or_default();
        others.retain(|name, _| !matches!(name, "sig" | "field"));
        let gap = if others.is_empty() { "" } else { "\n" };
        format!(
            "# On the left stands a name of the specification. On the right stands a name of the program,\n\
             # or an Alloy expression over the program's own types and fields.\n\n\
             [sig]\n{}\n[field]\n{}{gap}{others}",
            table(true),
            table(false),
        )
    }

    fn line(&self, found: &Match) -> Option<String> {
        let (rules, spec) = (&self.mapping.rules, self.mapping.spec());
        let (key, own, rule) = match found.part {
            Part::Sig(sig) => (sig_key(spec, sig), &spec[sig].name, &rules.sigs[sig.index()]),
            Part::Field(id) => {
                let field = &spec[id];
                (
                    format!("{}.{}", sig_key(spec, field.owner), key(&field.name)),
                    &field.name,
                    &rules.fields[id.index()],
                )
            }
        };
        let remark = match (rule, found.how, &found.program[..]) {
            (MappingRule::Free, ..) => return Some(format!("{key} = {{ free = true }}")),
            (MappingRule::Tagged(Tag { member, value }), ..) => {
                let value = if let Datum::Text(text) = value { quoted(text) } else { value.to_string() };
                return Some(format!("{key} = {{ {} = {value} }}", self::key(&member.text)));
            }
            (MappingRule::Line(line), ..) => {
                let call = line.called().map(|name| format!("{{ call = {} }}", quoted(name)));
                return Some(format!("{key} = {}", call.unwrap_or_else(|| quoted(&line.text))));
            }
            (_, How::Defined | How::Extensions, _) => return None,
            (_, How::Type, [name]) => {
                let parts = names::segments(name);
                let is_plain = parts.iter().all(|part| names::is_identifier(part));
                return Some(format!(
                    "{key} = {}",
                    quoted(&if is_plain { parts.join("/") } else { name.clone() })
                ));
            }
            (_, How::Field, [name]) if names::is_identifier(name.trim_start_matches('#')) => {
                return Some(format!("{key} = {}", quoted(name)));
            }
            (_, How::Type | How::Field | How::Constant, _) => "matched by name",
            (_, How::Open, _) => "open: it takes whatever reaches it through a field",
            (_, How::Failed, _) => "no match: give the program's name, or an expression",
            _ => "not seen in the program",
        };
        Some(format!("# {key} = {}  # {remark}", quoted(own)))
    }
}
