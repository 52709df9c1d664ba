//! The lines of a log that have the form of an earlier line.
//!
//! To read a line into a heap, map it and check its declarations takes far longer than the monitor's step. So a
//! line that has been through all that, and has conformed, leaves its form behind. A later line of that form goes
//! straight to the monitor.
//!
//! The invariant is that nothing but the monitor could tell the two lines apart. A value may vary only if no
//! field reads it, or if it is copied into a field of which only the type is checked. After
//! `{"op": "open", "file": 7}`, the line `{"op": "close", "file": 9}` takes the short way, and
//! `{"op": "close", "file": "x"}` takes the long one, on which it breaks the declaration of `file`.

use embee_heap::{Scalar, Source, Stencil};
use embee_mapping::{Column, Mapped, Role};
use embee_monitor::{Monitor, Mould, Step};
use embee_spec::{BinaryOp, Constant, Constraint, ConstraintKind, ExprId, ExprKind, FieldId, Spec};
use embee_state::{Atom, Value};

/// Each line is tried against all the forms, so they must stay few.
const MAX_FORMS: usize = 256;

/// What a line may have in place of a value.
enum Hole {
    Anything,
    /// A value for this field. An instant must be like the first in having a zone or not.
    Cell {
        field: FieldId,
        column: Column,
        has_zone: Option<bool>,
    },
}

struct Form {
    stencil: Stencil<Hole>,
    mould: Mould,
    record: Atom,
    scope: usize,
    /// Some refusals wait for a second state of a kind, so the second line takes the long way too.
    is_confirmed: bool,
}

#[derive(Default)]
pub struct Forms {
    /// The one that fitted last is first.
    forms: Vec<Form>,
    learnt: usize,
    values: Vec<(FieldId, Value)>,
}

impl Forms {
    /// Takes the step, if the line has a known form. Gives the scope of its state too.
    pub fn step(&mut self, source: &Source, monitor: &mut Monitor) -> Option<(Step, usize)> {
        let fitting = self.find(source.bytes()?, monitor)?;
        self.forms[..=fitting].rotate_right(1);
        let form = Some(&self.forms[0]).filter(|form| form.is_confirmed)?;
        Some((monitor.step_alike(source.name(), &form.mould, form.record, &self.values), form.scope))
    }

    fn find(&mut self, line: &[u8], monitor: &Monitor) -> Option<usize> {
        self.forms.iter().position(|form| {
            self.values.clear();
            form.stencil.read(line, |hole, scalar| {
                let &Hole::Cell { field, column, has_zone } = hole else { return true };
                let value = column.cell(&scalar, monitor.universe()).filter(|it| it.has_zone() == has_zone);
                value.map(|value| self.values.push((field, value))).is_some()
            })
        })
    }

    /// To be called after each step that took the long way. A form lasts only while its objects do.
    pub fn review(&mut self, monitor: &Monitor) {
        self.forms.retain(|form| monitor.has_objects_of(&form.mould));
    }

    /// The line must be that of the monitor's latest step, and must have conformed. `fixed` has the fields whose
    /// values are checked outside the monitor.
    pub fn learn(
        &mut self,
        source: &Source,
        mapped: &Mapped,
        scope: usize,
        fixed: &[bool],
        monitor: &mut Monitor,
    ) -> Option<()> {
        let line = source.bytes()?;
        if let Some(known) = self.find(line, monitor) {
            self.forms[known].is_confirmed = true;
            return Some(());
        }
        let record = (self.learnt < MAX_FORMS).then(|| mapped.lone_record())??;
        let hole = |name: &str, scalar: Scalar<'_>| match mapped.role_of(record, name) {
            Role::Unread => Some(Hole::Anything),
            Role::Copied(field, column) if !fixed[field.index()] => {
                let value = column.cell(&scalar, &mapped.state.universe)?;
                let is_copy = mapped.state[field].cells() == [Value::atom(record), value];
                is_copy.then_some(Hole::Cell { field, column, has_zone: value.has_zone() })
            }
            _ => None,
        };
        let stencil = Stencil::new(line, source.limits(), hole)?;
        self.forms.push(Form { stencil, mould: monitor.mould()?, record, scope, is_confirmed: false });
        self.learnt += 1;
        Some(())
    }
}

/// By field: whether one of these constraints could tell one value of its type from another.
pub fn fixed_fields<'a>(spec: &Spec, constraints: impl Iterator<Item = &'a Constraint>) -> Vec<bool> {
    let mut fixed = vec![false; spec.fields.len()];
    for constraint in constraints.filter(|constraint| !only_gives_a_type(spec, constraint)) {
        let reads = spec.reads(constraint.formula);
        let is_strings = |&part: &ExprId| spec[part].kind == ExprKind::Constant(Constant::String);
        let is_declaration = matches!(constraint.kind, ConstraintKind::SigDeclaration(_));
        if reads.universe && !is_declaration || spec.reachable([constraint.formula]).iter().any(is_strings) {
            fixed.fill(true);
        }
        reads.fields.iter().for_each(|field| fixed[field.index()] = true);
    }
    fixed
}

/// Whether it is a declaration such as `file: lone Int`, with nothing but a multiplicity and a type.
fn only_gives_a_type(spec: &Spec, constraint: &Constraint) -> bool {
    let ConstraintKind::FieldDeclaration(field) = constraint.kind else { return false };
    spec.reachable([constraint.formula]).into_iter().all(|part| match spec[part].kind {
        ExprKind::Field(other) => other == field,
        ExprKind::Sig(sig) => sig == spec[field].owner,
        ExprKind::Constant(
            Constant::Int | Constant::String | Constant::Decimal | Constant::Instant | Constant::Univ,
        )
        | ExprKind::Binary(BinaryOp::Join | BinaryOp::Product | BinaryOp::DomainRestriction, ..)
        | ExprKind::Var(_)
        | ExprKind::And(_)
        | ExprKind::In(..)
        | ExprKind::Test(..)
        | ExprKind::Quantified { .. } => true,
        _ => false,
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_field_that_is_checked_beyond_its_type_is_fixed() {
        let text = "one sig Root { var op: String, var file: lone Int, var small, kind: Int, var level: 1 + 2 } { small < 5 }";
        let spec = embee_spec::load_str("test.als", text).unwrap();
        assert_eq!(super::fixed_fields(&spec, spec.constraints.iter()), [false, false, true, false, true]);
    }
}
