//! Ctrl-C and SIGTERM.

use ontograph_indexer::CancellationToken;
use tokio::signal::unix::{SignalKind, signal};

/// From here on, either signal cancels the token instead of ending the process.
pub fn cancellation() -> std::io::Result<CancellationToken> {
    let token = CancellationToken::new();
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        let (mut signals, token) = (signal(kind)?, token.clone());
        tokio::spawn(async move {
            signals.recv().await;
            token.cancel();
        });
    }
    Ok(token)
}
