//! Hearing a signal that asks checkjail to stop.

use std::fs::File;
use std::io::{self, Read};

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

/// Whether such a signal has come. When one does, every jailed command is ended.
#[derive(Clone)]
pub struct Stop(watch::Sender<bool>);

impl Stop {
    pub(crate) fn watch() -> io::Result<Self> {
        let stop = Self(watch::Sender::new(false));
        let asker: Self = stop.clone();
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        let mut hangup = (!ignores_hangup()).then(|| signal(SignalKind::hangup())).transpose()?;
        tokio::spawn(async move {
            let closed = async { hangup.as_mut()?.recv().await };
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
                Some(()) = closed => {}
            }
            asker.ask();
        });
        Ok(stop)
    }

    /// Has the same effect as such a signal, on the jails of this sandbox alone.
    pub fn ask(&self) {
        self.0.send_replace(true);
    }

    /// Whether it has.
    pub fn is_asked(&self) -> bool {
        *self.0.borrow()
    }

    /// Resolves when it has.
    pub async fn asked(&self) {
        let _ = self.0.subscribe().wait_for(|stop| *stop).await;
    }
}

/// Whether this process was started to outlive its terminal, as by `nohup`.
fn ignores_hangup() -> bool {
    // With room, since the file has no size and would be read a few bytes at a time.
    let mut status = String::with_capacity(4096);
    let _ = File::open("/proc/self/status").and_then(|mut file| file.read_to_string(&mut status));
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    ignored.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).is_some_and(|it| it & 1 == 1)
}
