//! The process trees.

use std::sync::Arc;

use crate::audit::{Jail, Node};
use checkjail_model::text;

use crate::html::shortlist::{Rank, Shortlist};
use crate::html::show;

const PROCESSES: usize = 1500;

/// Processes up to this depth outrank deeper ones, so that every jail keeps its outline.
const OUTLINE: usize = 1;

/// A process's further denials are left to the table of paths.
const DENIALS: usize = 5;

pub(crate) struct Process {
    /// The title of its jail, shared by the jail's processes.
    jail: Arc<str>,
    pub(crate) depth: usize,
    pub(crate) pid: u32,
    pub(crate) command: String,
    pub(crate) summary: Vec<String>,
    pub(crate) denials: String,
}

pub(crate) struct Tree<'a> {
    pub(crate) title: &'a str,
    pub(crate) processes: Vec<&'a Process>,
}

impl Tree<'_> {
    pub(crate) fn has_denials(&self) -> bool {
        self.processes.iter().any(|process| !process.denials.is_empty())
    }
}

pub(crate) struct Processes {
    /// Keyed by their place in the order of drawing.
    shown: Shortlist<usize, Process>,
    total: usize,
}

impl Processes {
    pub(crate) fn new() -> Self {
        Self { shown: Shortlist::new(PROCESSES), total: 0 }
    }

    pub(crate) fn add(&mut self, jail: Jail) {
        let title = Arc::<str>::from(show::line(jail.title()));
        for node in &jail.nodes {
            let rank = match node {
                Node { denials, .. } if !denials.is_empty() => Rank::Denied,
                Node { depth: ..=OUTLINE, .. } if jail.part == 0 => Rank::Notable,
                _ => Rank::Other,
            };
            self.total += 1;
            self.shown.admit(rank, self.total, || Process {
                jail: Arc::clone(&title),
                depth: node.depth.min(8),
                pid: node.process.pid,
                command: node.command(300),
                summary: node.summary().collect(),
                denials: text::some_of(node.denials.keys().map(show::line), DENIALS),
            });
        }
    }

    pub(crate) fn trees(&self) -> Vec<Tree<'_>> {
        let mut shown: Vec<_> = self.shown.iter().collect();
        shown.sort_unstable_by_key(|(place, _)| **place);
        let shown: Vec<_> = shown.into_iter().map(|(_, process)| process).collect();
        let jails = shown.chunk_by(|a, b| Arc::ptr_eq(&a.jail, &b.jail));
        jails.map(|jail| Tree { title: &jail[0].jail, processes: jail.to_vec() }).collect()
    }

    pub(crate) fn left_out(&self) -> usize {
        self.total.saturating_sub(PROCESSES)
    }
}
