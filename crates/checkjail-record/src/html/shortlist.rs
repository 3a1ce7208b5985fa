//! A bounded collection in which what matters more pushes out what matters less.

use std::collections::BTreeMap;
use std::hash::Hash;

use indexmap::IndexMap;

/// How much a reviewer needs to see something, most first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rank {
    Denied,
    Notable,
    Other,
}

pub(crate) struct Shortlist<K, V> {
    room: usize,
    ranks: BTreeMap<Rank, IndexMap<K, V>>,
}

impl<K: Hash + Eq, V> Shortlist<K, V> {
    pub(crate) fn new(room: usize) -> Self {
        Self { room, ranks: BTreeMap::new() }
    }

    /// The item with this key, unless it is new and nothing of a lower rank can make room for it.
    pub(crate) fn admit(&mut self, rank: Rank, key: K, new: impl FnOnce() -> V) -> Option<&mut V> {
        if !self.ranks.get(&rank).is_some_and(|items| items.contains_key(&key)) {
            if self.room == 0 {
                let lower = self.ranks.iter_mut().rev().take_while(|(other, _)| **other > rank);
                lower.map(|(_, items)| items).find_map(IndexMap::pop)?;
            } else {
                self.room -= 1;
            }
        }
        Some(self.ranks.entry(rank).or_default().entry(key).or_insert_with(new))
    }

    /// By rank, then in order of arrival.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.ranks.values().flatten()
    }
}
