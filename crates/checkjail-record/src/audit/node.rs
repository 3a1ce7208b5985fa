//! One process of a tree, and what it touched.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use checkjail_model::{Access, Decision, Op, OsText, Process};
use indexmap::IndexMap;

use crate::audit::style::clip;

/// How many paths a summary names for each operation.
const NAMED: usize = 3;

/// An operation and its paths.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Touch {
    /// The operation.
    pub op: Op,
    /// Its path or address.
    pub path: OsText,
    /// The second path of a rename or link.
    pub to: Option<OsText>,
}

impl Touch {
    /// `path`, or `path → to`.
    pub fn paths(&self) -> String {
        match &self.to {
            Some(to) => format!("{} → {to}", self.path),
            None => self.path.to_string(),
        }
    }

    pub(crate) fn weight(&self) -> usize {
        size_of::<Self>()
            + self.path.bytes().len()
            + self.to.as_ref().map_or(0, |to| to.bytes().len())
    }
}

impl From<&Access> for Touch {
    fn from(Access { op, path, to, .. }: &Access) -> Self {
        Self { op: *op, path: path.clone(), to: to.clone() }
    }
}

impl fmt::Display for Touch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.op, self.paths())
    }
}

/// A process between two `exec` calls. What it turns into is shown as its child.
#[derive(Clone, Debug)]
pub struct Node {
    /// Who it is.
    pub process: Arc<Process>,
    /// How many of its ancestors are in the tree.
    pub depth: usize,
    /// What it was refused, and how often.
    pub denials: IndexMap<Touch, u64>,
    allowed: BTreeMap<Op, Tally>,
}

#[derive(Clone, Debug, Default)]
struct Tally {
    named: Vec<Touch>,
    /// Calls rather than paths: telling paths apart would mean keeping them all.
    further_calls: u64,
}

impl Node {
    pub(crate) fn new(process: Arc<Process>) -> Self {
        Self { process, depth: 0, denials: IndexMap::new(), allowed: BTreeMap::new() }
    }

    /// Returns roughly how many bytes the node grew by.
    pub(crate) fn note(&mut self, access: &Access) -> usize {
        let touch = Touch::from(access);
        let weight = 2 * touch.weight();
        if access.decision == Decision::Deny {
            let count = self.denials.entry(touch).or_default();
            *count += 1;
            return if *count == 1 { weight } else { 0 };
        }
        if access.op == Op::Exec {
            return 0;
        }
        let tally = self.allowed.entry(access.op).or_default();
        if tally.named.contains(&touch) {
            0
        } else if tally.named.len() < NAMED {
            tally.named.push(touch);
            weight
        } else {
            tally.further_calls += 1;
            0
        }
    }

    /// Its command line in at most `width` characters, with arguments that hold spaces quoted.
    pub fn command(&self, width: usize) -> String {
        let Process { exe, argv, .. } = &*self.process;
        let words = if argv.is_empty() { std::slice::from_ref(exe) } else { argv };
        let words = words.iter().take(width).map(|word| match word.to_string() {
            word if word.is_empty() || word.contains(' ') => format!("'{word}'"),
            word => word,
        });
        clip(words.collect::<Vec<_>>().join(" "), width)
    }

    /// A line for each operation that it was allowed: `write a, b, c and 20 more calls`.
    pub fn summary(&self) -> impl Iterator<Item = String> {
        self.allowed.iter().map(|(op, Tally { named, further_calls })| {
            let paths: Vec<_> = named.iter().map(|touch| clip(touch.paths(), 60)).collect();
            let rest = match further_calls {
                0 => String::new(),
                1 => " and 1 more call".into(),
                calls => format!(" and {calls} more calls"),
            };
            format!("{op} {}{rest}", paths.join(", "))
        })
    }
}
