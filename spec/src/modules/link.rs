//! Binds the parameters of opened modules, and merges modules that got the same arguments.

use foldhash::HashMap;

use super::{ModuleId, Modules, ROOT, SigRef};
use crate::Diagnostic;

pub fn link(mut modules: Modules) -> Result<Modules, Vec<Diagnostic>> {
    // An argument may be a parameter, or a signature of a module that is yet to be merged.
    loop {
        let order = modules.assign_paths();
        let (progress, errors) = modules.bind_arguments(&order);
        if !modules.merge(&order) && !progress {
            return if errors.is_empty() { Ok(modules.keep(&order)) } else { Err(errors) };
        }
    }
}

impl Modules {
    /// Returns the modules that the root reaches, the nearest first.
    fn assign_paths(&mut self) -> Vec<ModuleId> {
        let mut order = vec![ROOT];
        let mut seen = vec![false; self.all.len()];
        self.all[ROOT].path = "this".into();
        let mut next = 0;
        while let Some(&module) = order.get(next) {
            let prefix = if module == ROOT { String::new() } else { format!("{}/", self[module].path) };
            for index in 0..self[module].opens.len() {
                let open = &self[module].opens[index];
                let (target, path) = (open.target, format!("{prefix}{}", open.alias));
                if !std::mem::replace(&mut seen[target], true) {
                    self.all[target].path = path;
                    order.push(target);
                }
            }
            next += 1;
        }
        order
    }

    /// Returns whether any module got its arguments, and why the others did not.
    fn bind_arguments(&mut self, order: &[ModuleId]) -> (bool, Vec<Diagnostic>) {
        let (mut progress, mut errors) = (false, Vec::new());
        for &module in order {
            for index in 0..self[module].opens.len() {
                let open = &self[module].opens[index];
                let target = open.target;
                if self[module].args.is_none() || self[target].args.is_some() {
                    continue;
                }
                match open.syntax.args.iter().map(|arg| self.find_sig(module, arg)).collect() {
                    Ok(args) => {
                        self.all[target].args = Some(args);
                        progress = true;
                    }
                    Err(error) => errors.push(error),
                }
            }
        }
        (progress, errors)
    }

    /// Returns whether any two were merged.
    fn merge(&mut self, order: &[ModuleId]) -> bool {
        let mut first = HashMap::default();
        let mut merged: Vec<ModuleId> = self.ids().collect();
        // Modules that are no longer reached count too, since an argument may still name their signatures.
        for module in order.iter().copied().chain(self.ids()) {
            if let Some(args) = &self[module].args {
                merged[module] = *first.entry((self[module].file, args.clone())).or_insert(module);
            }
        }
        self.renumber(&merged)
    }

    /// Returns whether any reference changed.
    fn renumber(&mut self, new_ids: &[ModuleId]) -> bool {
        let mut changed = false;
        let mut update = |id: &mut ModuleId| changed |= std::mem::replace(id, new_ids[*id]) != *id;
        for module in &mut self.all {
            module.opens.iter_mut().for_each(|open| update(&mut open.target));
            for arg in module.args.iter_mut().flatten() {
                if let SigRef::Declared(id, _) = arg {
                    update(id);
                }
            }
        }
        changed
    }

    fn keep(mut self, order: &[ModuleId]) -> Self {
        let mut new_ids = vec![ROOT; self.all.len()];
        order.iter().enumerate().for_each(|(new, &old)| new_ids[old] = new);
        self.renumber(&new_ids);
        Self { all: order.iter().map(|&old| self.all[old].clone()).collect() }
    }
}
