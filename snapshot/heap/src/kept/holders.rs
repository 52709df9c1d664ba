//! The records that refer to one record, each as often as it does.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::Slot;

const FEW: usize = 16;

#[derive(Clone)]
pub enum Holders {
    Few(SmallVec<[Slot; 4]>),
    /// With their counts, so that one of a million is removed without a search.
    Many(Box<HashMap<Slot, u32>>),
}

impl Default for Holders {
    fn default() -> Self {
        Self::Few(SmallVec::new())
    }
}

impl Holders {
    #[inline]
    pub fn add(&mut self, holder: Slot) {
        match self {
            Self::Few(few) if few.len() < FEW => few.push(holder),
            Self::Few(few) => {
                let few = std::mem::take(few);
                *self = Self::Many(Box::default());
                few.into_iter().chain([holder]).for_each(|holder| self.add(holder));
            }
            Self::Many(many) => *many.entry(holder).or_default() += 1,
        }
    }

    /// Takes away one of the holder's references, and says whether it has another.
    #[inline]
    pub fn remove(&mut self, holder: Slot) -> bool {
        match self {
            Self::Few(few) => {
                if let Some(place) = few.iter().position(|&known| known == holder) {
                    few.swap_remove(place);
                }
                few.contains(&holder)
            }
            Self::Many(many) => match many.get_mut(&holder) {
                Some(count) if *count > 1 => {
                    *count -= 1;
                    true
                }
                _ => {
                    many.remove(&holder);
                    // Visiting the holders takes time in proportion to the table, not to their number.
                    if many.len() < many.capacity() / 8 {
                        many.shrink_to_fit();
                    }
                    false
                }
            },
        }
    }

    pub fn count(&self, holder: Slot) -> usize {
        match self {
            Self::Few(few) => few.iter().filter(|&&known| known == holder).count(),
            Self::Many(many) => many.get(&holder).map_or(0, |&count| count as usize),
        }
    }

    /// Each holder as often as it refers.
    pub fn with_repeats(&self) -> impl Iterator<Item = Slot> {
        let times = move |holder| if matches!(self, Self::Few(_)) { 1 } else { self.count(holder) };
        self.iter().flat_map(move |holder| std::iter::repeat_n(holder, times(holder)))
    }

    /// A holder may come more than once.
    pub fn iter(&self) -> impl Iterator<Item = Slot> {
        let (few, many) = match self {
            Self::Few(few) => (&few[..], None),
            Self::Many(many) => (&[][..], Some(many.keys())),
        };
        few.iter().chain(many.into_iter().flatten()).copied()
    }
}
