//! Which current item each sealed one has become.

use std::collections::{HashMap, HashSet};

use super::item::{Content, Item, Scope};

pub(super) struct Pairing<'s, 'a> {
    /// The sealed items that hold tests, in order, each with its partner. A `use` has none.
    pub(super) sealed: Vec<(&'s Item<'a>, Option<&'s Item<'a>>)>,
    /// The current items that are nobody's partner, in order.
    pub(super) added: Vec<&'s Item<'a>>,
}

impl<'s, 'a> Pairing<'s, 'a> {
    pub(super) fn new(old: &'s Scope<'a>, new: &'s Scope<'a>) -> Self {
        let key = |item: &'s Item<'a>| (item.kind, item.name.as_str());
        let mut namesakes: HashMap<_, Vec<_>> = HashMap::new();
        for item in &new.items {
            namesakes.entry(key(item)).or_default().push(item);
        }

        // Names repeat, under different `cfg`s and in macro calls. So the untouched items pair up
        // first, the maker's too, lest a deleted test claim its namesake.
        let mut pairs: Vec<_> = old.items.iter().map(|item| (item, None)).collect();
        for (item, partner) in &mut pairs {
            let candidates = namesakes.entry(key(item)).or_default();
            *partner = candidates
                .iter()
                .position(|other| same(item, other))
                .map(|index| candidates.remove(index));
        }
        pairs.retain(|(item, _)| item.holds_tests());
        for (item, partner) in &mut pairs {
            if partner.is_none() && !matches!(item.content, Content::Imports(..)) {
                let candidates = namesakes.entry(key(item)).or_default();
                let best = (0..candidates.len())
                    .rev()
                    .max_by_key(|&index| likeness(item, candidates[index]));
                *partner = best.map(|index| candidates.remove(index));
            }
        }

        let mut added: Vec<_> = namesakes.into_values().flatten().collect();
        added.sort_by_key(|item| item.tokens.start);
        Self { sealed: pairs, added }
    }
}

fn same(old: &Item, new: &Item) -> bool {
    old.spelling().is_some() && old.spelling() == new.spelling()
}

/// Ranks namesakes: by owner, then by how many items inside are the same, then by their names.
fn likeness(old: &Item, new: &Item) -> (bool, usize, usize) {
    let [before, after] =
        [old, new].map(|item| item.scope().map(Scope::descendants).unwrap_or_default());
    let spellings: HashSet<_> = before.iter().filter_map(|item| item.spelling()).collect();
    let names: HashSet<_> = before.iter().map(|item| &item.name).collect();
    (
        old.owner == new.owner,
        after
            .iter()
            .filter_map(|item| item.spelling())
            .filter(|each| spellings.contains(each))
            .count(),
        after.iter().filter(|item| names.contains(&item.name)).count(),
    )
}
