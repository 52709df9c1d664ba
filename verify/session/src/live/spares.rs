//! Followers whose base has ended, which a new base may take over with all that they have compiled.
//!
//! A whole dump is a change like any other to a follower, so the choice among them affects only the cost. One
//! whose receiver had the same type is likely to keep its state.

use super::follower::Follower;

const MOST_SPARES: usize = 16;

/// The latest is the last.
#[derive(Default)]
pub(super) struct SpareFollowers(Vec<Follower>);

impl SpareFollowers {
    pub fn add(&mut self, follower: Follower) {
        if self.0.len() == MOST_SPARES {
            self.0.remove(0);
        }
        self.0.push(follower);
    }

    pub fn take(&mut self, receiver_type: &[u8]) -> Option<Follower> {
        let place = self.0.iter().rposition(|spare| spare.follows(receiver_type))?;
        Some(self.0.remove(place))
    }
}
