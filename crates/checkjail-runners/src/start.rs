//! Tells a runner that couldn't start from one whose tests don't build yet.

use crate::Catalog;
use crate::workspace::expression;

impl Catalog {
    /// The line of `output` which says that a runner couldn't start, and what to do about it.
    pub fn start_failure<'a>(&'a self, output: &'a str) -> Option<(&'a str, &'a str)> {
        let layers = self.names().flat_map(|name| self.layers(name));
        layers.flat_map(|source| &source.file.cannot_start).find_map(|rule| {
            let prints = expression(&rule.prints).ok()?;
            let line = output.lines().find(|line| prints.is_match(line.as_bytes()))?;
            Some((line.trim(), rule.fix.as_str()))
        })
    }
}
