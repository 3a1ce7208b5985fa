//! Where `improve` stands between two commands.

use checkjail_model::{Improvement, Iteration, RelPath};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::refusal::Refusal;
use crate::state::{State, Stored};

const VERSION: u32 = 1;
/// A later version is read too, to be refused with advice of its own.
pub(super) const FILE: Stored =
    Stored { name: "improve.json", version: u32::MAX, remedy: "delete it to start again" };

/// A person's answer to the proposals that await one.
pub enum Ack {
    /// None yet: show them.
    None,
    /// Apply them all.
    All,
    /// Apply these, counted from 1.
    Only(Vec<usize>),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Loop {
    version: u32,
    /// The commit and the tree that the proposals were made for.
    pub(super) head: String,
    pub(super) tree: String,
    /// Whether a person has approved what is left in `improvement.proposals`.
    pub(super) is_approved: bool,
    /// The commit of those proposals, once it has been scored below the best.
    pub(super) to_revert: Option<String>,
    pub(super) improvement: Improvement,
}

impl Loop {
    pub(super) fn starting_at(head: String) -> Self {
        Self {
            version: VERSION,
            head,
            tree: String::new(),
            is_approved: false,
            to_revert: None,
            improvement: Improvement::default(),
        }
    }

    pub(super) fn load(state: &State) -> Result<Option<Self>> {
        match FILE.read::<Self>(state)? {
            Some(Self { version, .. }) if version > VERSION => {
                Err(Refusal::LaterImprove(state.join(FILE.name).into(), version).into())
            }
            stored => Ok(stored),
        }
    }

    /// Once an iteration has its score, only the tree that was scored, or its revert, will do.
    pub(super) fn can_go_on(&self, head: &str, dirty: &[RelPath]) -> bool {
        let is_scored =
            |last: &Iteration| dirty.is_empty() && (last.commit == head || last.reverted);
        !self.improvement.proposals.is_empty()
            || self.improvement.iterations.last().is_some_and(is_scored)
    }

    pub(super) fn approve(&mut self, ack: &Ack) -> Result<()> {
        let proposals = &mut self.improvement.proposals;
        if let Ack::Only(numbers) = ack {
            if numbers.is_empty()
                || !numbers.iter().all(|number| (1..=proposals.len()).contains(number))
            {
                return Err(Refusal::NoSuchProposal(proposals.len()).into());
            }
            let mut number = 0;
            proposals.retain(|_| {
                number += 1;
                numbers.contains(&number)
            });
        }
        self.is_approved = true;
        Ok(())
    }
}
