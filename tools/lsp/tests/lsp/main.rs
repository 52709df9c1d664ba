//! Talks to the server as an editor does.

mod client;
mod dumps;
mod editing;
mod names;
mod random_edits;
