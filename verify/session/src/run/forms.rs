//! Sends the lines of a log that have the form of an earlier line straight to the monitor.
//!
//! To read a line into a heap, map it and check its declarations takes far longer than the monitor's step. So a
//! line that has been through all that, and has conformed, leaves its form behind: its layout, the text of the
//! values that may not change, and a recipe for the others.
//!
//! The invariant is that a line gets the same verdict on either way. After `{"op": "open", "file": 7}`, the line
//! `{"op": "close", "file": 9}` takes the short way, and `{"op": "close", "file": "x"}` takes the long one, on
//! which it breaks the declaration of `file`.

use embee_heap::{Filling, Source, Stencil};
use embee_mapping::{LineRecipe, LineValues, Mapped};
use embee_monitor::{Monitor, MonitorStep, StepTemplate};
use foldhash::HashMap;

/// A line is tried against one layout after another, so they must stay few.
const MAX_LAYOUTS: usize = 256;
const MAX_FORMS: usize = 4096;
/// The same holds for the choices of fixed holes within a layout, and for the forms with the same text there.
const MAX_ALTERNATIVES: usize = 64;

/// How large the state of a line is.
#[derive(Clone, Copy)]
pub struct LineSize {
    pub scope: usize,
    pub objects: usize,
}

struct LineForm {
    recipe: LineRecipe,
    template: StepTemplate,
    size: LineSize,
    /// Some refusals wait for a second state of a kind, so the second line takes the long way too.
    is_confirmed: bool,
}

/// The forms of one layout that have the same fixed holes.
struct FormGroup {
    fixed: Vec<usize>,
    /// By the text in those holes: the positions of the forms.
    forms: HashMap<Vec<u8>, Vec<usize>>,
}

struct LineLayout {
    stencil: Stencil,
    groups: Vec<FormGroup>,
}

#[derive(Default)]
pub struct Forms {
    /// The one that fitted last is first.
    layouts: Vec<LineLayout>,
    forms: Vec<LineForm>,
    /// What the form that was found last has made of its line.
    values: LineValues,
    text: Vec<u8>,
}

fn fixed_text(fixed: &[usize], line: &[Filling<'_>], text: &mut Vec<u8>) {
    text.clear();
    for &hole in fixed {
        text.extend_from_slice(line[hole].text);
        text.push(b',');
    }
}

impl Forms {
    /// Takes the step, if the line has a known form.
    pub fn step(&mut self, source: &Source, monitor: &mut Monitor) -> Option<(MonitorStep, LineSize)> {
        let line = self.read(source.bytes()?)?;
        let found = self.find(&line, monitor)?;
        let form = Some(&self.forms[found]).filter(|form| form.is_confirmed)?;
        Some((monitor.step_alike(source.name(), &form.template, &self.values)?, form.size))
    }

    /// The line's values, if it has a known layout. That layout is then the first.
    fn read<'a>(&mut self, bytes: &'a [u8]) -> Option<Vec<Filling<'a>>> {
        let mut line = Vec::new();
        let fitting = self.layouts.iter().position(|layout| layout.stencil.read(bytes, &mut line))?;
        if fitting > 0 {
            self.layouts[..=fitting].rotate_right(1);
        }
        Some(line)
    }

    /// The position of a form of the first layout that fits the line.
    fn find(&mut self, line: &[Filling<'_>], monitor: &Monitor) -> Option<usize> {
        self.layouts[0].groups.iter().find_map(|group| {
            fixed_text(&group.fixed, line, &mut self.text);
            let fits =
                |&form: &usize| self.forms[form].recipe.apply(line, monitor.universe(), &mut self.values);
            group.forms.get(&self.text)?.iter().copied().find(fits)
        })
    }

    /// The line must be that of the monitor's latest step, and must have conformed.
    pub fn learn(
        &mut self,
        source: &Source,
        mapped: &Mapped,
        scope: usize,
        monitor: &mut Monitor,
    ) -> Option<()> {
        let bytes = source.bytes()?;
        let line = self.read(bytes).or_else(|| {
            let stencil =
                (self.layouts.len() < MAX_LAYOUTS).then(|| Stencil::new(bytes, source.limits()))??;
            self.layouts.insert(0, LineLayout { stencil, groups: Vec::new() });
            self.read(bytes)
        })?;
        if let Some(known) = self.find(&line, monitor) {
            self.forms[known].is_confirmed = true;
            return Some(());
        }
        let LineLayout { stencil, groups } = &mut self.layouts[0];
        (self.forms.len() < MAX_FORMS).then_some(())?;
        let recipe = mapped.line_recipe(stencil.holes(), &line, monitor.can_vary_values())?;
        if groups.len() < MAX_ALTERNATIVES && groups.iter().all(|group| group.fixed != recipe.fixed) {
            groups.push(FormGroup { fixed: recipe.fixed.clone(), forms: HashMap::default() });
        }
        let group = groups.iter_mut().find(|group| group.fixed == recipe.fixed)?;
        fixed_text(&group.fixed, &line, &mut self.text);
        let alike = Some(group.forms.entry(self.text.clone()).or_default())
            .filter(|it| it.len() < MAX_ALTERNATIVES)?;
        let template = monitor.template(mapped, &recipe.varying_fields())?;
        alike.push(self.forms.len());
        let size = LineSize { scope, objects: mapped.heap.object_count() as usize };
        self.forms.push(LineForm { recipe, template, size, is_confirmed: false });
        Some(())
    }
}
