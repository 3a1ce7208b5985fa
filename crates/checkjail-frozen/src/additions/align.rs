//! Finds the sealed tree inside the drafted one, and lists what was inserted where.

use std::collections::HashMap;

use super::objection::Objection;
use super::patterns::Grammar;
use super::tree::{ATTRIBUTES, Node};

/// A block or list that gained entries.
pub(super) struct Growth<'a> {
    /// The sealed nodes from the root down to, and without, `sealed`.
    pub(super) ancestors: Vec<&'a Node<'a>>,
    pub(super) sealed: &'a Node<'a>,
    pub(super) drafted: &'a Node<'a>,
    /// Imports are left out: their order is free, so they are compared as sets.
    pub(super) added: Vec<Added<'a>>,
}

pub(super) struct Added<'a> {
    pub(super) node: &'a Node<'a>,
    /// The sealed entry that follows it.
    pub(super) before: Option<&'a Node<'a>>,
}

pub(super) fn align<'a>(
    grammar: &Grammar,
    sealed: &'a Node<'a>,
    drafted: &'a Node<'a>,
) -> Result<Vec<Growth<'a>>, Objection> {
    let mut aligner = Aligner { grammar, ancestors: Vec::new(), growths: Vec::new() };
    aligner.node(sealed, drafted).map_err(|mismatch| Objection::Changes(mismatch.line))?;
    Ok(aligner.growths)
}

struct Mismatch {
    /// How far into the sealed text the match got.
    reached: usize,
    line: usize,
}

struct Aligner<'g, 'a> {
    grammar: &'g Grammar,
    ancestors: Vec<&'a Node<'a>>,
    growths: Vec<Growth<'a>>,
}

impl<'a> Aligner<'_, 'a> {
    fn node(&mut self, sealed: &'a Node<'a>, drafted: &'a Node<'a>) -> Result<(), Mismatch> {
        let mismatch = Mismatch { reached: sealed.start, line: drafted.line };
        let nodes = &self.grammar.nodes;
        if sealed.kind != drafted.kind || sealed.field != drafted.field {
            return Err(mismatch);
        }
        if sealed.shape == drafted.shape {
            return Ok(());
        }
        let may_grow = [&nodes.blocks, &nodes.lists, &nodes.arguments];
        if sealed.kind == ATTRIBUTES || may_grow.iter().any(|kinds| kinds.has(sealed)) {
            return self.list(sealed, drafted);
        }
        if sealed.children.is_empty() || sealed.children.len() != drafted.children.len() {
            return Err(mismatch);
        }
        let mut pairs = sealed.children.iter().zip(&drafted.children);
        self.ancestors.push(sealed);
        let result = pairs.try_for_each(|(old, new)| self.node(old, new));
        self.ancestors.pop();
        result
    }

    /// Pairs each sealed entry with the first drafted one that holds it. No drafted entry is tried
    /// twice, so the work is linear.
    fn list(&mut self, sealed: &'a Node<'a>, drafted: &'a Node<'a>) -> Result<(), Mismatch> {
        let imports = &self.grammar.nodes.imports;
        let entries = |list: &'a Node<'a>| list.children.iter().filter(|node| !imports.has(node));
        // How many more times a shape is still to come in the draft than in the sealed list.
        let mut spare: HashMap<usize, isize> = HashMap::new();
        entries(drafted).for_each(|node| *spare.entry(node.shape).or_default() += 1);
        entries(sealed).for_each(|node| *spare.entry(node.shape).or_default() -= 1);

        let mut candidates = entries(drafted);
        let mut added = Vec::new();
        for old in entries(sealed) {
            let mut best: Option<Mismatch> = None;
            let mut line = None;
            loop {
                let Some(new) = candidates.next() else {
                    let line = line.unwrap_or(drafted.children.last().unwrap_or(drafted).line);
                    return Err(best.unwrap_or(Mismatch { reached: old.start, line }));
                };
                // An unchanged copy further on is a better partner than a longer entry here.
                let comes_later = old.shape != new.shape && spare[&old.shape] >= 0;
                let is_new = spare[&new.shape] > 0;
                line = line.or(Some(new.line));
                *spare.entry(new.shape).or_default() -= 1;
                if !comes_later {
                    let Err(mismatch) = self.attempt(sealed, old, new) else { break };
                    if is_new && best.as_ref().is_none_or(|best| best.reached < mismatch.reached) {
                        best = Some(mismatch);
                    }
                }
                added.push(Added { node: new, before: Some(old) });
            }
            *spare.entry(old.shape).or_default() += 1;
        }
        added.extend(candidates.map(|node| Added { node, before: None }));
        if !added.is_empty() || self.grammar.nodes.blocks.has(sealed) {
            self.growths.push(Growth { ancestors: self.ancestors.clone(), sealed, drafted, added });
        }
        Ok(())
    }

    /// Aligns two entries of `list`, and forgets what it found if they don't match.
    fn attempt(
        &mut self,
        list: &'a Node<'a>,
        sealed: &'a Node<'a>,
        drafted: &'a Node<'a>,
    ) -> Result<(), Mismatch> {
        let found = self.growths.len();
        self.ancestors.push(list);
        let result = self.node(sealed, drafted);
        self.ancestors.pop();
        result.inspect_err(|_| self.growths.truncate(found))
    }
}
