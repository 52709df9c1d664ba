//! From dumps to verdicts: reads, maps and checks them, in parallel where it can and in order always.

mod batch;
mod explore;
mod feed;
mod history;
mod load;
mod ordered;
mod picture;
mod pipeline;
mod program;

pub use batch::Batch;
pub use embee_monitor::Ending;
pub use explore::{Evaluation, Explorer};
pub use feed::Feed;
pub use load::{Loaded, load_trace, message};
pub use picture::picture;
pub use pipeline::{Pipeline, Settings, default_mapping};
