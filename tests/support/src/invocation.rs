//! Running one program, and what it printed.

use std::ffi::OsStr;
use std::fmt;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

/// A program that is yet to start.
pub struct Invocation {
    /// For whatever the methods here don't offer.
    pub command: Command,
    pub(crate) in_container: bool,
    pub(crate) stdin: Vec<u8>,
}

impl Invocation {
    /// Adds arguments.
    pub fn args<T: AsRef<OsStr>>(mut self, args: impl IntoIterator<Item = T>) -> Self {
        self.command.args(args);
        self
    }

    /// Sets a variable.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Gives it this on stdin.
    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.stdin = bytes.into();
        self.command.stdin(Stdio::piped());
        self
    }

    /// Starts it.
    pub fn start(mut self) -> Running {
        let spawn = || {
            if self.in_container {
                crate::container::enter();
            }
            self.command.spawn().unwrap_or_else(|error| {
                panic!(
                    "can't start {:?}: {error}; `cargo xtask test` installs the tools",
                    self.command.get_program()
                )
            })
        };
        let mut child = std::thread::scope(|scope| scope.spawn(spawn).join().unwrap());
        if let Some(mut pipe) = child.stdin.take() {
            std::thread::spawn(move || pipe.write_all(&self.stdin));
        }
        Running(Some(child))
    }

    /// Runs it to its end.
    pub fn run(self) -> Ran {
        self.start().wait()
    }
}

/// A program that runs. It is killed if the test ends first.
pub struct Running(Option<Child>);

impl Running {
    /// Its process.
    pub fn child(&mut self) -> &mut Child {
        self.0.as_mut().unwrap()
    }

    /// Sends it a signal.
    pub fn signal(&mut self, signal: Signal) {
        kill_process(Pid::from_child(self.child()), signal).unwrap();
    }

    /// Waits for its end.
    pub fn wait(mut self) -> Ran {
        let output = self.0.take().unwrap().wait_with_output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let status = output.status.code().unwrap_or_else(|| -output.status.signal().unwrap());
        Ran { status, stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

/// A program that has ended.
pub struct Ran {
    /// Its exit status, or minus the signal that killed it.
    pub status: i32,
    /// What it printed there.
    pub stdout: String,
    /// What it printed there.
    pub stderr: String,
}

impl Ran {
    /// Asserts the status.
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert!(self.status == status, "expected status {status}, but {self}");
        self
    }

    /// Asserts that the status isn't 0.
    #[track_caller]
    pub fn fails(self) -> Self {
        assert!(self.status != 0, "expected a failure, but {self}");
        self
    }

    /// Asserts that stdout or stderr holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "expected {text:?}, but {self}"
        );
        self
    }

    /// Asserts that neither does.
    #[track_caller]
    pub fn omits(self, text: &str) -> Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "didn't expect {text:?}, but {self}"
        );
        self
    }

    /// Stdout as one JSON document.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("stdout is no JSON ({error}): {self}"))
    }

    /// Stdout as one JSON document a line.
    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout
            .lines()
            .map(|line| {
                serde_json::from_str(line)
                    .unwrap_or_else(|error| panic!("{line:?} is no JSON: {error}"))
            })
            .collect()
    }
}

impl fmt::Display for Ran {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "it exited {}\n--- stdout\n{}--- stderr\n{}",
            self.status, self.stdout, self.stderr
        )
    }
}
