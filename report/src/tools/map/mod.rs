//! How a specification's names meet a program's, as `embee map` shows it.

mod json;
mod text;

use std::time::Duration;

use embee_mapping::How;

pub use self::json::to_json;
pub use self::text::{write_text, write_times};

#[derive(Default)]
pub struct MapTimes {
    pub parse: Duration,
    pub read: Duration,
    pub map: Duration,
}

fn word(how: How) -> &'static str {
    match how {
        How::Unseen => "unseen",
        How::Open => "open",
        How::Extensions => "extensions",
        How::Constant => "constant",
        How::Defined => "defined",
        How::Free => "free",
        How::Expression => "expression",
        How::Type => "type",
        How::Field => "field",
        How::Failed => "failed",
    }
}
