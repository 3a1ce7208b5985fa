//! The order of the runs, and which of them are a shard's. Every machine works out the same.

use std::str::FromStr;

use crate::Plan;
use crate::random::Random;
use crate::row::{Key, Label};

/// One of several equal parts of an experiment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    pub(super) index: usize,
    pub(super) count: usize,
}

impl Shard {
    /// The only part.
    pub const WHOLE: Self = Self { index: 1, count: 1 };

    pub(super) fn may_overlap(self, other: Self) -> bool {
        self.count != other.count || self.index == other.index
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |(index, count): (&str, &str)| {
            Some(Self { index: index.parse().ok()?, count: count.parse().ok()? })
        };
        let shard = text.split_once('/').and_then(parse);
        shard
            .filter(|it| (1..=it.count).contains(&it.index))
            .ok_or("write it like 2/3; I counts from 1 to N")
    }
}

/// Round after round over the tasks. The arms of one task and round follow each other, in one
/// shard, so that neither the hour nor the machine favours an arm.
pub(super) fn schedule(plan: &Plan, mut tasks: Vec<&str>, shard: Shard) -> Vec<Key> {
    // The bootstrap's streams count up from 0.
    let mut random = Random::new(plan.seed, u64::MAX);
    let mut arms: Vec<&str> = plan.arms.iter().map(|arm| arm.name.as_str()).collect();
    let mut turns = (1..=shard.count).cycle();
    let mut keys: Vec<Key> = Vec::new();
    for run in (1..=plan.runs.unwrap_or(1)).map(Label::Number) {
        random.shuffle(&mut tasks);
        for task in &tasks {
            random.shuffle(&mut arms);
            if turns.next() == Some(shard.index) {
                let key =
                    |arm: &&str| Key { arm: (*arm).into(), task: (*task).into(), run: run.clone() };
                keys.extend(arms.iter().map(key));
            }
        }
    }
    keys
}
