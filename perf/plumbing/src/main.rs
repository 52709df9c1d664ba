//! Compares Embee's own plumbing with the crates that could replace it.
//!
//! The results stand beside the code that they justify. To measure again, run one of these in this folder:
//!
//! ```text
//! RAYON_NUM_THREADS=1 cargo run --release -- json DUMP...
//! cargo run --release -- classes CLASS_FILE_FOLDER
//! cargo run --release -- order
//! ```

mod classes;
mod json;
mod order;

use std::error::Error;
use std::hint::black_box;
use std::path::Path;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

const REPEATS: usize = 7;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["json", ref dumps @ ..] => json::compare(dumps)?,
        ["classes", folder] => classes::compare(Path::new(folder))?,
        ["order"] => order::compare(),
        _ => return Err("usage: plumbing json DUMP... | classes FOLDER | order".into()),
    }
    Ok(())
}

/// Prints the least processor time that the work took, over all threads, in several runs.
fn time<T>(name: &str, work: impl Fn() -> T) {
    let now = || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap_or_default();
    let once = |_| {
        let start = now();
        black_box(work());
        now() - start
    };
    let least = (0..REPEATS).map(once).min().unwrap_or_default();
    println!("  {name:<50}{:>7.1} ms", least.as_secs_f64() * 1e3);
}
