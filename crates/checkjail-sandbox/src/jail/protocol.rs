//! What the supervisor and a warden say to each other.

use checkjail_model::{Access, Exit, Network, OsText, Plan, Tier};
use serde::{Deserialize, Serialize};

use crate::jail::Error;

/// The namespaces that a jail has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shape {
    /// All of them.
    Full,
    /// All but the PID namespace, which is no use where `/proc` can't be replaced.
    SharedPids,
    /// None.
    Bare,
}

impl Shape {
    /// The tier that this shape belongs to.
    pub fn tier(self) -> Tier {
        match self {
            Self::Full | Self::SharedPids => Tier::Full,
            Self::Bare => Tier::Landlock,
        }
    }
}

/// What a warden found that it can enforce.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Kernel {
    /// The namespaces that it has.
    pub shape: Shape,
    /// The Landlock ABI version.
    pub landlock: u32,
    /// Whether an outer sandbox has the one seccomp listener that a process can have.
    pub is_listener_taken: bool,
}

impl Kernel {
    /// Whether Landlock governs truncation.
    pub(crate) fn guards_truncation(self) -> bool {
        self.landlock >= 3
    }

    /// Whether Landlock can refuse TCP connections.
    pub(crate) fn guards_tcp(self) -> bool {
        self.landlock >= 4
    }

    /// Whether the listener decides where sockets lead, since no namespace does.
    pub(crate) fn mediates_sockets(self, network: Network) -> bool {
        network == Network::Public || (network == Network::Off && self.shape == Shape::Bare)
    }

    /// Whether Landlock keeps signals and abstract sockets inside the jail.
    pub fn scopes(self) -> bool {
        self.landlock >= 6
    }

    /// Whether Landlock refuses connections to the host's named sockets.
    pub fn guards_sockets(self) -> bool {
        self.landlock >= 9
    }
}

/// A program to run in a jail.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Command {
    /// The program and its arguments.
    pub argv: Vec<OsText>,
    /// The whole environment.
    pub env: Vec<(OsText, OsText)>,
    /// Where it starts.
    pub cwd: OsText,
}

/// From the supervisor.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Order {
    /// The first order: make the namespaces.
    Begin(Shape, Network),
    /// Comes with the descriptors of a cgroup, if the limits have one.
    Build(Box<Plan>),
    /// Comes with three descriptors: stdin, stdout and stderr.
    Run(Command),
    /// For the command's process group.
    Signal(i32),
    /// End the command and all that it started.
    Kill,
}

/// From the warden, before any command runs.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Answer {
    Begun(Kernel),
    /// Comes with the plan's doors, then the workspace layer's upper folder if there is one.
    Built,
    Failed(Error),
}

/// From the warden, while a command runs.
#[derive(Debug, Serialize, Deserialize)]
pub enum Report {
    /// A process touched a path.
    Access(Access),
    /// The audit is incomplete, and why.
    Gap(String),
    /// A scratch folder was made inside a read-only one, to mount a private folder on.
    MountPoint(OsText),
    /// The command was stopped, as by Ctrl-Z.
    Stopped,
    /// The command has ended, and so has every process that it started.
    Ended(Exit),
    /// The program couldn't be run, with the `errno`.
    NotStarted(i32),
    /// The command couldn't be confined, so it wasn't run.
    Failed(Error),
}
