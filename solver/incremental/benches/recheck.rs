//! The time of a recheck after one operation, on several structures.
//!
//! `cargo bench -p embee-incremental -- OBJECTS OPERATIONS [NAME]` prints a row for each. The times are the
//! thread's CPU time. The first recheck, which builds the tables and the views, has a column of its own.

#[path = "../tests/incremental/workloads/mod.rs"]
mod workloads;

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

fn cpu_time() -> Duration {
    let now = clock_gettime(ClockId::ThreadCPUTime);
    Duration::new(now.tv_sec as u64, now.tv_nsec as u32)
}

/// The resident memory in megabytes, where the system tells it as Linux does.
fn resident() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? / 1024)
}

fn main() {
    let is_timed = std::env::args().any(|arg| arg == "--bench");
    let args: Vec<_> = std::env::args().skip(1).filter(|arg| is_timed && !arg.starts_with('-')).collect();
    let number = |at: usize, default| args.get(at).map_or(default, |arg| arg.parse().expect("a number"));
    // `cargo test` runs this too, without `--bench`, and its arguments are not meant for it.
    let (objects, operations) =
        if is_timed { (number(0, 10_000), number(1, 20_000).max(10)) } else { (100, 10) };
    println!(
        "| Structure | Operation | First, ms | Median, µs | Mean, µs | Steps | In doubt | MB after a tenth, and all |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|--:|");
    for workload in workloads::WORKLOADS.iter().filter(|it| args.get(2).is_none_or(|name| name == it.name)) {
        let (mut world, mut operation) = workload.start(objects);
        let (mut times, mut doubts, mut early) = (vec![Duration::MAX; operations], 0, None);
        for (round, time) in times.iter_mut().enumerate() {
            operation(&mut world);
            let start = cpu_time();
            let in_doubt = world.incremental.recheck();
            *time = cpu_time() - start;
            doubts += in_doubt.len();
            in_doubt.into_iter().for_each(|constraint| world.incremental.confirm(constraint));
            early = if round == operations / 10 { resident() } else { early };
        }
        let first = times.remove(0);
        times.sort_unstable();
        println!(
            "| `{}` | {} | {:.0} | {:.1} | {:.1} | {} | {doubts} | {} |",
            workload.name,
            workload.operation,
            first.as_secs_f64() * 1e3,
            times[times.len() / 2].as_secs_f64() * 1e6,
            times.iter().sum::<Duration>().as_secs_f64() * 1e6 / times.len() as f64,
            world.incremental.steps() / operations as u64,
            early.zip(resident()).map_or_else(String::new, |(early, late)| format!("{early}, {late}")),
        );
    }
}
