//! Unit propagation with two watched literals, and a trail that can be cut back. It never learns.

pub(super) struct Propagator {
    /// The clauses of two or more literals, each ended by 0. The first two of each are watched.
    clauses: Vec<i32>,
    /// By [`slot`]: the clauses that watch the literal, each with another of its literals.
    watches: Vec<Vec<(u32, i32)>>,
    /// By [`slot`].
    is_true: Vec<bool>,
    trail: Vec<i32>,
}

fn slot(lit: i32) -> usize {
    2 * lit.unsigned_abs() as usize + usize::from(lit < 0)
}

impl Propagator {
    /// `None` if propagation alone refutes the clauses, which are each ended by 0.
    pub fn new(variables: usize, clauses: &[i32]) -> Option<Self> {
        let slots = 2 * variables + 2;
        let mut this = Self {
            clauses: Vec::new(),
            watches: vec![Vec::new(); slots],
            is_true: vec![false; slots],
            trail: Vec::new(),
        };
        let mut units = Vec::new();
        for clause in clauses.split_inclusive(|&lit| lit == 0) {
            let mut clause = clause[..clause.len() - 1].to_vec();
            clause.sort_unstable();
            clause.dedup();
            match clause[..] {
                [] => return None,
                [unit] => units.push(unit),
                [first, second, ..] => {
                    let start = this.clauses.len() as u32;
                    this.watches[slot(first)].push((start, second));
                    this.watches[slot(second)].push((start, first));
                    this.clauses.extend(clause.iter().chain(&[0]));
                }
            }
        }
        units.into_iter().all(|unit| this.assume(unit)).then_some(this)
    }

    pub fn is_true(&self, lit: i32) -> bool {
        self.is_true[slot(lit)]
    }

    pub fn is_open(&self, lit: i32) -> bool {
        !self.is_true(lit) && !self.is_true(-lit)
    }

    /// A mark for [`Self::undo`].
    pub fn mark(&self) -> usize {
        self.trail.len()
    }

    pub fn undo(&mut self, mark: usize) {
        self.trail.drain(mark..).for_each(|lit| self.is_true[slot(lit)] = false);
    }

    /// Makes the literal true, with all that follows. After `false`, the trail must be cut back.
    pub fn assume(&mut self, lit: i32) -> bool {
        if !self.is_open(lit) {
            return self.is_true(lit);
        }
        let mut next = self.trail.len();
        self.set(lit);
        while let Some(&lit) = self.trail.get(next) {
            next += 1;
            let mut watchers = std::mem::take(&mut self.watches[slot(-lit)]);
            let mut consistent = true;
            watchers.retain_mut(|watcher| {
                !consistent || self.is_true(watcher.1) || self.visit(watcher, -lit, &mut consistent)
            });
            self.watches[slot(-lit)] = watchers;
            if !consistent {
                return false;
            }
        }
        true
    }

    fn set(&mut self, lit: i32) {
        self.is_true[slot(lit)] = true;
        self.trail.push(lit);
    }

    /// Returns whether the clause must go on watching the literal that has become false.
    fn visit(&mut self, (start, other): &mut (u32, i32), falsified: i32, consistent: &mut bool) -> bool {
        let clause = &mut self.clauses[*start as usize..];
        if clause[0] == falsified {
            clause.swap(0, 1);
        }
        *other = clause[0];
        if self.is_true[slot(*other)] {
            return true;
        }
        let mut rest = clause[2..].iter().take_while(|&&lit| lit != 0);
        if let Some(offset) = rest.position(|&lit| !self.is_true[slot(-lit)]) {
            clause.swap(1, offset + 2);
            self.watches[slot(clause[1])].push((*start, *other));
            return false;
        }
        if self.is_true(-*other) {
            *consistent = false;
        } else {
            self.set(*other);
        }
        true
    }
}
