//! The sort that a deadline can stop.

use std::time::Duration;

use embee_state::{Deadline, Stop};

#[test]
fn a_long_sort_is_right_before_the_deadline_and_stops_after_it() {
    let scattered: Vec<u64> = (0..140_001).map(|at| at * 7919 % 50_021).collect();
    let mut expected = scattered.clone();
    expected.sort_unstable();
    for mut items in [scattered.clone(), expected.clone(), expected.iter().rev().copied().collect()] {
        assert_eq!(Deadline::after(Some(Duration::from_secs(3600))).sort_by(&mut items, &u64::cmp), Ok(()));
        assert!(items == expected);
    }
    let passed = Deadline::after(Some(Duration::ZERO));
    assert_eq!(passed.sort_by(&mut scattered.clone(), &u64::cmp), Err(Stop::Timeout));
}
