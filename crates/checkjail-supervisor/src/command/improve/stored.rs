//! Where `improve` stands between two commands.

use checkjail_model::{Improvement, Iteration, RelPath};
use serde::{Deserialize, Serialize};

use super::Ack;
use crate::state::State;
use crate::{Error, Result};

pub(super) const FILE: &str = "improve.json";
const VERSION: u32 = 1;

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
        match state.read::<Self>(FILE)? {
            Some(Self { version, .. }) if version > VERSION => Err(Error::Refused(format!(
                "{} has version {version}, from a later release of checkjail; use that release, or delete the file to start again",
                state.path(FILE).display()
            ))),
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
                return Err(Error::Refused(format!(
                    "--only takes numbers from 1 to {}",
                    proposals.len()
                )));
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
