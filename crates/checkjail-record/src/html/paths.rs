//! The table of paths by role.

use std::collections::BTreeSet;

use checkjail_model::{Audited, Decision, Op, Role, text};
use indexmap::IndexSet;

use crate::html::shortlist::{Rank, Shortlist};
use crate::html::show;

const ROWS: usize = 4000;

/// How many programs a row names.
const PROGRAMS: usize = 3;

#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub(crate) role: Role,
    pub(crate) decision: Decision,
    pub(crate) op: Op,
    pub(crate) paths: String,
}

#[derive(Default)]
pub(crate) struct Row {
    pub(crate) calls: u64,
    laps: BTreeSet<u32>,
    programs: IndexSet<String>,
}

impl Row {
    pub(crate) fn laps(&self) -> String {
        text::some_of(&self.laps, 4)
    }

    pub(crate) fn programs(&self) -> String {
        let named = text::some_of(self.programs.iter().take(PROGRAMS), PROGRAMS);
        named + if self.programs.len() > PROGRAMS { " and others" } else { "" }
    }
}

pub(crate) struct Paths {
    pub(crate) rows: Shortlist<Key, Row>,
    pub(crate) roles: BTreeSet<Role>,
    pub(crate) allowed: u64,
    pub(crate) denied: u64,
}

impl Paths {
    pub(crate) fn new() -> Self {
        Self { rows: Shortlist::new(ROWS), roles: BTreeSet::new(), allowed: 0, denied: 0 }
    }

    pub(crate) fn add(&mut self, Audited { lap, role, access }: &Audited) {
        let (op, decision) = (access.op, access.decision);
        let is_change = !matches!(op, Op::Exec | Op::Read | Op::Connect);
        let in_workspace = access.to.iter().chain([&access.path]).any(|path| path.is_relative());
        let (rank, calls) = match decision {
            Decision::Deny => (Rank::Denied, &mut self.denied),
            Decision::Allow if is_change && in_workspace => (Rank::Notable, &mut self.allowed),
            Decision::Allow => (Rank::Other, &mut self.allowed),
        };
        *calls += 1;
        self.roles.insert(*role);
        let paths = show::line(crate::audit::Touch::from(access).paths());
        let key = Key { role: *role, decision, op, paths };
        if let Some(row) = self.rows.admit(rank, key, Row::default) {
            row.calls += 1;
            row.laps.insert(*lap);
            if row.programs.len() <= PROGRAMS {
                row.programs.insert(show::program(&access.process.exe));
            }
        }
    }

    /// How many denied and how many allowed accesses have no row, if any have none.
    pub(crate) fn left_out(&self) -> Option<(u64, u64)> {
        let shown = |decision| {
            let rows = self.rows.iter().filter(|(key, _)| key.decision == decision);
            rows.map(|(_, row)| row.calls).sum::<u64>()
        };
        let missing = (self.denied - shown(Decision::Deny), self.allowed - shown(Decision::Allow));
        (missing != (0, 0)).then_some(missing)
    }
}
