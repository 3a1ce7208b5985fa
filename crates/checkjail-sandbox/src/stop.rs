//! Hearing a signal that asks checkjail to stop.

use std::io;

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

/// Whether such a signal has come. When one does, every jailed command is ended.
#[derive(Clone)]
pub struct Stop(watch::Receiver<bool>);

impl Stop {
    pub(crate) fn watch() -> io::Result<Self> {
        let (sender, receiver) = watch::channel(false);
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        tokio::spawn(async move {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
            sender.send_replace(true);
            sender.closed().await;
        });
        Ok(Self(receiver))
    }

    /// Whether it has.
    pub fn is_asked(&self) -> bool {
        *self.0.borrow()
    }

    /// Resolves when it has.
    pub async fn asked(&self) {
        let _ = self.0.clone().wait_for(|stop| *stop).await;
    }
}
