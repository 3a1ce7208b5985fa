//! A pseudo-terminal between the user's terminal and a jailed command.
//!
//! The command never holds the real one, so it can't type into the shell that started checkjail.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::thread::JoinHandle;

use checkjail_model::OsText;
use rustix::process::{Signal, getpgrp, getpid, kill_process};
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, ptsname, unlockpt};
use rustix::termios::{self, OptionalActions, OutputModes, Termios};
use tokio::signal::unix::{SignalKind, signal};

/// Relays between the user's terminal and the command's.
pub struct Terminal {
    outer: OwnedFd,
    master: OwnedFd,
    /// The settings to go back to, if the keyboard is ours.
    saved: Option<Termios>,
    output: Option<JoinHandle<()>>,
    /// The inner terminal's name on the host.
    pub(crate) path: PathBuf,
}

impl Terminal {
    /// Puts a new terminal in place of each of `stdio` that is one.
    pub fn interpose(stdio: &mut [OwnedFd; 3]) -> io::Result<Option<Self>> {
        let Some(outer) = stdio
            .iter()
            .rev()
            .find(|stream| stream.is_terminal())
            .map(OwnedFd::try_clone)
            .transpose()?
        else {
            return Ok(None);
        };
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let master = openpt(flags)?;
        unlockpt(&master)?;
        let inner = ioctl_tiocgptpeer(&master, flags)?;
        let mut settings = termios::tcgetattr(&outer)?;
        // A background job that read the keyboard would be stopped.
        let has_keyboard = stdio[0].is_terminal()
            && termios::tcgetpgrp(&stdio[0]).map_or(true, |group| group == getpgrp());
        let saved = has_keyboard.then(|| settings.clone());
        if has_keyboard {
            let (mut keyboard, mut typed) =
                (File::from(stdio[0].try_clone()?), File::from(master.try_clone()?));
            std::thread::spawn(move || relay(&mut keyboard, &mut typed));
        } else {
            settings.output_modes.remove(OutputModes::OPOST);
        }
        termios::tcsetattr(&inner, OptionalActions::Now, &settings)?;
        for stream in stdio.iter_mut().filter(|stream| stream.is_terminal()) {
            *stream = inner.try_clone()?;
        }
        let (mut printed, mut screen) =
            (File::from(master.try_clone()?), File::from(outer.try_clone()?));
        let output = Some(std::thread::spawn(move || relay(&mut printed, &mut screen)));
        let path = OsText::from_bytes(ptsname(&master, Vec::new())?.into_bytes()).to_path_buf();
        let terminal = Self { outer, master, saved, output, path };
        terminal.take_over();
        Ok(Some(terminal))
    }

    fn take_over(&self) {
        if let Some(mut raw) = self.saved.clone() {
            raw.make_raw();
            let _ = termios::tcsetattr(&self.outer, OptionalActions::Drain, &raw);
        }
        self.resize();
    }

    /// Unread input is dropped: it may be the terminal's answer to something that the command printed.
    fn give_back(&self) {
        if let Some(saved) = &self.saved {
            let _ = termios::tcsetattr(&self.outer, OptionalActions::Flush, saved);
        }
    }

    fn resize(&self) {
        let _ = termios::tcgetwinsize(self.outer.as_fd())
            .and_then(|size| termios::tcsetwinsize(&self.master, size));
    }

    /// Passes changes of size on, for ever.
    pub(crate) async fn follow_size(&self) -> io::Error {
        match signal(SignalKind::window_change()) {
            Ok(mut changes) => loop {
                changes.recv().await;
                self.resize();
            },
            Err(error) => error,
        }
    }

    /// Stops checkjail as the command was stopped, and returns after `fg`.
    pub(crate) fn suspend(&self) {
        self.give_back();
        let _ = kill_process(getpid(), Signal::TSTP);
        self.take_over();
    }
}

/// Not `io::copy`, which may `splice` and so hold a terminal's lock while it waits.
fn relay(from: &mut File, to: &mut File) {
    let mut buffer = [0; 8192];
    while let Ok(read @ 1..) = io::Read::read(from, &mut buffer) {
        if io::Write::write_all(to, &buffer[..read]).is_err() {
            return;
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        // It ends when the last holder of the inner terminal has, with all their output shown.
        let _ = self.output.take().map(JoinHandle::join);
        self.give_back();
    }
}
