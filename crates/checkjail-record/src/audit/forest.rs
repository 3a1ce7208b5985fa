//! Builds a process tree for each jail from a stream of events.

use checkjail_model::{Audited, Event, Role, text};

use crate::audit::Node;
use crate::audit::family::Family;
use crate::audit::filter::Sieve;

/// A jail that holds more bytes than this is handed out in parts.
const BUDGET: usize = 6 << 20;

/// The processes of a jail, or the next part of them.
#[derive(Clone, Debug)]
pub struct Jail {
    /// 0 before the first lap.
    pub lap: u32,
    /// Whose jail.
    pub role: Role,
    /// The gate's name, or the program.
    pub name: String,
    /// Counts from 0.
    pub part: usize,
    /// Never empty. Each comes before its children; one whose parent made no recorded call, or
    /// is in an earlier part, is a root.
    pub nodes: Vec<Node>,
}

impl Jail {
    /// `lap 2 · checker · tests`.
    pub fn title(&self) -> String {
        let lap = (self.lap > 0).then(|| format!("lap {}", self.lap));
        let name = (!self.name.is_empty()).then(|| text::line(&self.name).into_owned());
        let words: Vec<_> =
            [lap, Some(self.role.to_string()), name].into_iter().flatten().collect();
        words.join(" · ") + if self.part > 0 { " (continued)" } else { "" }
    }
}

/// The jails that are still open: one for each role, since a maker can ask for a check.
#[derive(Default)]
pub struct Forest {
    sieve: Sieve,
    open: Vec<Open>,
}

struct Open {
    jail: Jail,
    family: Family,
}

impl Open {
    fn new(role: Role, name: String) -> Self {
        let jail = Jail { lap: 0, role, name, part: 0, nodes: Vec::new() };
        Self { jail, family: Family::default() }
    }

    fn take(&mut self) -> Option<Jail> {
        let nodes = Some(self.family.take_news()).filter(|nodes| !nodes.is_empty())?;
        let jail = Jail { nodes, ..self.jail.clone() };
        self.jail.part += 1;
        Some(jail)
    }
}

impl Forest {
    pub(crate) fn with(sieve: Sieve) -> Self {
        Self { sieve, open: Vec::new() }
    }

    /// Returns the jail that this event ends or fills, if any.
    pub fn push(&mut self, event: &Event) -> Option<Jail> {
        match event {
            Event::Running { role, name } => {
                let ended = self.close(*role);
                self.open.push(Open::new(*role, name.clone()));
                ended
            }
            Event::Access(audited) => self.add(audited),
            Event::Turn(turn) => self.close(turn.role),
            Event::Gate(_) => self.close(Role::Checker),
            Event::Setup { .. } => self.close(Role::Setup),
            _ => None,
        }
    }

    /// What has happened in the open jails since they were last handed out.
    pub fn drain(&mut self) -> impl Iterator<Item = Jail> {
        self.open.iter_mut().filter_map(Open::take)
    }

    fn position(&self, role: Role) -> Option<usize> {
        self.open.iter().position(|open| open.jail.role == role)
    }

    fn close(&mut self, role: Role) -> Option<Jail> {
        self.open.remove(self.position(role)?).take()
    }

    fn add(&mut self, audited: &Audited) -> Option<Jail> {
        let index = self.position(audited.role).unwrap_or_else(|| {
            self.open.push(Open::new(audited.role, String::new()));
            self.open.len() - 1
        });
        let open = &mut self.open[index];
        open.jail.lap = audited.lap;
        if self.sieve.admits(audited) {
            open.family.note(&audited.access);
        } else {
            open.family.place(&audited.access);
        }
        if open.family.weight < BUDGET {
            return None;
        }
        let full = open.take();
        open.family = Family::default();
        full
    }
}
