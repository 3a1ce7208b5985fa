//! Who touched what.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::OsText;

words! {
    /// Whose jail a process runs in.
    Role {
        /// Does the work.
        Maker = "maker",
        /// Runs the gates.
        Checker = "checker",
        /// Reads and votes.
        Judge = "judge",
        /// Installs dependencies.
        Setup = "setup",
        /// Runs `on_end`.
        Notifier = "notifier",
        /// Writes checks from the task alone.
        Examiner = "examiner",
    }
}

words! {
    /// What a process asked the kernel for.
    Op {
        /// To run a program.
        Exec = "exec",
        /// To open for reading.
        Read = "read",
        /// To create, truncate or open for writing.
        Write = "write",
        /// To remove a file or folder.
        Delete = "delete",
        /// To move `path` to `to`.
        Rename = "rename",
        /// To make a folder.
        Mkdir = "mkdir",
        /// To make `path` a hard or symbolic link to `to`.
        Link = "link",
        /// To change mode, owner, times or extended attributes.
        Attr = "attr",
        /// To connect a socket.
        Connect = "connect",
    }
}

words! {
    /// What the policy says of an access.
    Decision {
        /// The policy has nothing against it. It may still have failed.
        Allow = "allow",
        /// The policy forbids it.
        Deny = "deny",
    }
}

impl Decision {
    /// `Allow` if the condition holds.
    pub fn allow_if(condition: bool) -> Self {
        if condition { Self::Allow } else { Self::Deny }
    }

    /// `Allow` if both are.
    pub fn and(self, other: Self) -> Self {
        self.max(other)
    }
}

/// A jailed process, between two `exec` calls.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    /// Its id, as the jail sees it.
    pub pid: u32,
    /// Its parent's.
    pub ppid: u32,
    /// Its program.
    pub exe: OsText,
    /// Its arguments, the first included.
    pub argv: Vec<OsText>,
}

/// One system call. For an `exec`, `process` has the new program and arguments.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    /// Who asked.
    pub process: Arc<Process>,
    /// For what.
    pub op: Op,
    /// On which path, with links resolved, or which address.
    pub path: OsText,
    /// The second path of a rename or link.
    pub to: Option<OsText>,
    /// What the policy says.
    pub decision: Decision,
}

/// A refused access, in short.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Denial {
    /// What was refused.
    pub op: Op,
    /// On which path or address.
    pub path: OsText,
    /// The second path of a rename or link.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<OsText>,
    /// The program that asked.
    pub exe: OsText,
}

impl From<&Access> for Denial {
    fn from(access: &Access) -> Self {
        let Access { process, op, path, to, .. } = access;
        Self { op: *op, path: path.clone(), to: to.clone(), exe: process.exe.clone() }
    }
}

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.op, self.path)?;
        if let Some(to) = &self.to {
            write!(f, " to {to}")?;
        }
        write!(f, " ({})", OsText::from(self.exe.file_name().unwrap_or_default()))
    }
}
