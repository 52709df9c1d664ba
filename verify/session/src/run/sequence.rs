//! Whether dumps are the consecutive steps that they are taken for.

use embee_heap::{Metadata, Process};
use foldhash::HashMap;

/// How a dump fails to follow the one before it.
pub enum Break {
    /// It was taken earlier, so even a fact on the first state would be misled.
    Order(String),
    /// Steps are missing before it.
    Gap(String),
}

/// The numbers of the dumps so far.
#[derive(Default)]
pub struct Sequence {
    seq: Option<u64>,
    /// The highest hit of each breakpoint in each process.
    hits: HashMap<(Option<Process>, Option<String>), u64>,
}

impl Sequence {
    /// Fails unless the dump follows those that were recorded.
    pub fn check(&self, metadata: &Metadata) -> Result<(), Break> {
        let last_hit = self.hits.get(&breakpoint(metadata)).copied();
        match (self.seq.zip(metadata.seq), last_hit.zip(metadata.hit)) {
            (Some((last, seq)), _) if seq <= last => {
                Err(Break::Order(format!("it has `seq` {seq}, and the dump before it has {last}")))
            }
            _ if metadata.sampled => Err(Break::Gap("the capture left hits out, as --every does".to_owned())),
            (Some((last, seq)), _) if seq - last > 1 => {
                Err(Break::Gap(format!("it has `seq` {seq}, and the dump before it has {last}")))
            }
            (_, Some((last, hit))) if hit.saturating_sub(last) > 1 => Err(Break::Gap(format!(
                "it is hit {hit} of its breakpoint, and the last dump there was hit {last}"
            ))),
            _ => Ok(()),
        }
    }

    pub fn record(&mut self, metadata: &Metadata) {
        self.seq = metadata.seq;
        if let Some(hit) = metadata.hit {
            let highest = self.hits.entry(breakpoint(metadata)).or_insert(hit);
            *highest = hit.max(*highest);
        }
    }

    /// Forgets the numbers, since a dump that could not be read has taken some.
    pub fn skip(&mut self) {
        *self = Self::default();
    }
}

fn breakpoint(metadata: &Metadata) -> (Option<Process>, Option<String>) {
    (metadata.process.clone(), metadata.breakpoint.clone())
}
