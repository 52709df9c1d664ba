//! A language server for specifications and their mappings.
//!
//! One thread answers the editor. After an edit it loads each affected specification afresh, which takes
//! milliseconds, so nothing is incremental. Dumps may take longer, so a second thread checks them.
//! The server writes no file and starts no program.

mod actions;
mod completion;
mod diagnostics;
mod documents;
mod dumps;
mod hover;
mod lines;
mod mentions;
mod navigation;
mod rename;
mod server;
mod workspace;

use lsp_server::Connection;
pub use server::serve;

#[derive(Debug, thiserror::Error)]
pub enum LspError {
    #[error("the editor broke the Language Server Protocol: {0}")]
    Protocol(#[from] lsp_server::ProtocolError),
    #[error("cannot talk to the editor: {0}")]
    Io(#[from] std::io::Error),
}

/// Serves until the editor leaves, and tells whether it asked for a shutdown first.
pub fn serve_stdio() -> Result<bool, LspError> {
    let (connection, threads) = Connection::stdio();
    let was_shut_down = serve(connection)?;
    threads.join()?;
    Ok(was_shut_down)
}
