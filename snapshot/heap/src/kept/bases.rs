//! The bases of all the processes of a run.

use foldhash::HashMap;

use super::{Base, ChangeError, DumpRole, When};
use crate::Limits;

/// A base that its agent will not refer to again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Forgotten {
    pub process: u64,
    /// `None` for all those of the process.
    pub base: Option<u32>,
}

impl Forgotten {
    pub fn covers(self, (process, base): (u64, u32)) -> bool {
        self.process == process && self.base.is_none_or(|forgotten| forgotten == base)
    }
}

/// Many a base never gets a change, so its text is not read before it does.
pub enum LazyBase {
    Text(Vec<u8>),
    Read(Box<Base>),
}

impl LazyBase {
    pub fn read(&mut self, limits: Limits) -> Result<&mut Base, ChangeError> {
        if let Self::Text(text) = self {
            *self = Self::Read(Box::new(Base::new(text, limits)?));
        }
        match self {
            Self::Read(base) => Ok(base),
            Self::Text(_) => unreachable!("it has just been read"),
        }
    }
}

/// Turns each change into the whole dump that it stands for.
#[derive(Default)]
pub struct Bases(HashMap<(u64, u32), LazyBase>);

impl Bases {
    /// `line` is without its mark: see [`DumpRole::strip`].
    pub fn whole(&mut self, process: u64, role: DumpRole, line: Vec<u8>) -> Result<Vec<u8>, ChangeError> {
        match role {
            DumpRole::Alone => {}
            DumpRole::Base(number) => drop(self.0.insert((process, number), LazyBase::Text(line.clone()))),
            DumpRole::Change(number) => {
                let base = self.0.get_mut(&(process, number)).ok_or(ChangeError::UnknownBase(number))?;
                let base = base.read(Limits::default())?;
                return base.apply(&line).map(|()| base.dump(When::After));
            }
        }
        Ok(line)
    }

    pub fn forget(&mut self, forgotten: Forgotten) {
        self.0.retain(|&base, _| !forgotten.covers(base));
    }
}
