//! `checkjail doctor`: what this machine enforces, found by building real machine.

use std::os::fd::OwnedFd;

use checkjail_model::{Audit, Exit, Grant, Layer, Network, OsText, Plan, Resources, Tier, View};
use serde::Serialize;

use crate::error::{Error, Result};
use crate::jail::{Command, Kernel, Obstacle, Report, Shape, Warden};
use crate::machine::Machine;

/// How well one protection holds.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Strength {
    /// The kernel or the listener refuses the act.
    Enforced,
    /// The act can succeed, and the seal then fails the check.
    Caught,
    /// It holds with the exception that the note names.
    Partial,
    /// Nothing stops it.
    Missing,
}

/// One row of the table.
#[derive(Serialize)]
pub struct Protection {
    /// What is protected.
    pub name: &'static str,
    /// How well.
    pub status: Strength,
    /// What falls short, and the fix.
    pub note: Option<String>,
}

/// What `checkjail doctor` found.
#[derive(Serialize)]
pub struct Diagnosis {
    /// The kernel's release.
    pub kernel: String,
    /// Its Landlock ABI version.
    pub landlock_abi: u32,
    /// The tier that commands will use.
    pub tier: Tier,
    /// What keeps the jail from being stronger, and the fix.
    pub obstacle: Option<String>,
    /// Each protection.
    pub protections: Vec<Protection>,
}

/// Probes the strongest tier that works, or the one insisted on.
pub async fn doctor(tier: Option<Tier>) -> Result<Diagnosis> {
    let machine = Machine::new(Warden::spawn()?, tier, Network::Off);
    let kernel = machine.kernel().await?;
    let trial = try_command(&machine, Vec::new()).await?;
    let layer = Grant {
        path: "/usr/bin".into(),
        view: View::Layer(Layer::default()),
        origin: "doctor".into(),
    };
    let no_layer = match kernel.shape {
        Shape::Bare => Some("there are no mounts".into()),
        _ => match try_command(&machine, vec![layer]).await {
            Err(Error::Jail(error)) if error.obstacle == Obstacle::Layer => Some(error.cause),
            other => other.map(|_| None)?,
        },
    };
    Ok(Diagnosis {
        kernel: rustix::system::uname().release().to_string_lossy().into(),
        landlock_abi: kernel.landlock,
        tier: kernel.shape.tier(),
        obstacle: machine.obstacle.take().map(|error| error.to_string()),
        protections: protections(kernel, trial, no_layer),
    })
}

/// What running a command showed.
struct Trial {
    /// Why its audit was incomplete.
    gap: Option<String>,
    has_cgroup: bool,
}

/// Runs a shell in a jail with these grants.
async fn try_command(machine: &Machine, grants: Vec<Grant>) -> Result<Trial> {
    let plan = Plan {
        grants,
        guard: None,
        network: Network::Off,
        exceptions: Vec::new(),
        audit: Audit::Writes,
        resources: Resources { memory: None, processes: Some(16) },
        doors: Vec::new(),
        stand_ins: None,
        links: None,
    };
    let mut jail = machine.launch(Network::Off).await?.build(plan).await?;
    let stream = || std::io::pipe().map(|(reader, _)| OwnedFd::from(reader));
    jail.run(
        Command {
            argv: ["/bin/sh", "-c", ":"].map(OsText::from).into(),
            env: Vec::new(),
            cwd: "/".into(),
        },
        [stream()?, stream()?, stream()?],
    )?;
    let mut gap: Option<String> = None;
    loop {
        match jail.report().await? {
            Report::Gap(why) => gap = Some(why),
            Report::Ended(Exit::Code(0)) => {
                return Ok(Trial { gap, has_cgroup: jail.has_cgroup() });
            }
            Report::Ended(exit) => {
                return Err(std::io::Error::other(format!("/bin/sh {exit} in a jail")).into());
            }
            Report::NotStarted(errno) => {
                return Err(Error::NotStarted {
                    program: "/bin/sh".into(),
                    cause: std::io::Error::from_raw_os_error(errno),
                });
            }
            Report::Failed(error) => return Err(error.into()),
            Report::Access(_) | Report::MountPoint(_) | Report::Stopped => {}
        }
    }
}

fn protections(kernel: Kernel, trial: Trial, no_layer: Option<String>) -> Vec<Protection> {
    use Strength::{Caught, Enforced, Missing, Partial};
    let Trial { gap, has_cgroup } = trial;
    let is_bare = kernel.shape == Shape::Bare;
    let row = |name: &'static str, weakness: Option<(Strength, &str)>| Protection {
        name,
        status: weakness.map_or(Enforced, |(status, _)| status),
        note: weakness.map(|(_, note)| note.into()),
    };
    let in_bare = |note: &'static str| is_bare.then_some((Partial, note));
    let copies = no_layer.map(|why| format!("by a private copy, which is slower, since {why}"));
    let sockets = match (kernel.guards_sockets(), is_bare) {
        (true, _) => None,
        (false, false) => Some((
            Partial,
            "one that is bound after the jail starts takes datagrams, and connections unless network is \"public\"; Linux 7.1 closes this",
        )),
        (false, true) => Some((
            Partial,
            "they take datagrams, and with network = \"on\" a second thread can outrun the listener; Linux 7.1 closes this",
        )),
    };
    vec![
        row("protected paths can't change", None),
        row(
            "no new protected path",
            gap.as_ref()
                .map(|_| (Caught, "it is moved out after the turn, since there is no listener")),
        ),
        row(
            "frozen keys and inline tests",
            Some((
                Caught,
                "they share a file with the maker's work, so they are put back after the turn",
            )),
        ),
        row("the checker's writes are thrown away", copies.as_deref().map(|note| (Enforced, note))),
        row(
            "nothing else is writable",
            in_bare("System V IPC is shared with the host; tier full makes it private"),
        ),
        row(
            "secrets and state are unreadable",
            in_bare("a command that guesses a name can learn its size and times; tier full hides those"),
        ),
        row("the home is private", in_bare("the names of its files can be listed; tier full hides them")),
        row(
            "holdouts are hidden",
            in_bare("a command that guesses a name can learn its size and times"),
        ),
        row(
            "network = \"off\"",
            is_bare.then_some((
                Enforced,
                "the jail's own servers take ports of the host's",
            )),
        ),
        row(
            "network = \"public\"",
            kernel.is_listener_taken.then_some((Enforced, "by a proxy, since there is no listener: programs that use none have no network")),
        ),
        row("the host's named sockets", sockets),
        row(
            "the host's abstract sockets",
            (!kernel.scopes()).then_some((
                Partial,
                "they take datagrams, and connections with network = \"on\"; Linux 6.12 closes this",
            )),
        ),
        row(
            "the host's processes",
            (kernel.shape != Shape::Full)
                .then_some((Partial, "they can be listed, but not signalled or read")),
        ),
        row("no process outlives its lap", None),
        row(
            "memory and process limits",
            (!has_cgroup).then_some((Partial, "polled, so approximate; start checkjail with `systemd-run --user --scope -p Delegate=yes`")),
        ),
        row("the audit", gap.as_deref().map(|why| (Missing, why))),
    ]
}
