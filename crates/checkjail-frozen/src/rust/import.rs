//! `use` trees as flat lists, so that order and grouping don't count.

use std::fmt;
use std::ops::Range;

use super::MAX_DEPTH;
use super::lexer::Tokens;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Import<'a> {
    /// Starts with an empty segment after a leading `::`.
    pub(super) path: Vec<&'a str>,
    /// The name that it brings into scope, or `*`.
    pub(super) name: &'a str,
}

impl<'a> Import<'a> {
    /// Reads the tokens between `use` and `;`. Gives up on a tree of absurd depth.
    pub(super) fn flatten(tokens: &Tokens<'a>, tree: Range<usize>) -> Option<Vec<Self>> {
        let mut imports = Vec::new();
        let mut pending = vec![(Vec::new(), tree)];
        while let Some((mut path, tree)) = pending.pop() {
            let mut rest = tokens.outermost(tree);
            let stop = rest.find(|&index| match tokens.at(index) {
                "{" | "as" => true,
                "::" if !path.is_empty() => false,
                segment => {
                    path.push(segment.trim_start_matches("::"));
                    false
                }
            });
            if path.len() > MAX_DEPTH {
                return None;
            }
            if let Some(open) = stop.filter(|&index| tokens.at(index) == "{") {
                let branches = tokens.split_commas(tokens.inside(open));
                pending.extend(branches.into_iter().rev().map(|branch| (path.clone(), branch)));
                continue;
            }
            if path.len() > 1 {
                path.pop_if(|last| *last == "self");
            }
            let name = stop.map_or(*path.last()?, |index| tokens.at(index + 1));
            imports.push(Self { path, name });
        }
        Some(imports)
    }

    /// Whether it takes something from one of `roots` under that thing's own name.
    pub(super) fn is_plainly_from(&self, roots: &[&str]) -> bool {
        match self.path[..] {
            [root, name] | ["", root, name] => roots.contains(&root) && name == self.name,
            _ => false,
        }
    }
}

impl fmt::Display for Import<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "use {}", self.path.join("::"))?;
        if self.path.last() != Some(&self.name) {
            write!(f, " as {}", self.name)?;
        }
        Ok(())
    }
}
