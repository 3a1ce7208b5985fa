//! What an attribute means for tests.

use std::ops::Range;

use super::MAX_DEPTH;
use super::lexer::Tokens;

/// Attributes that can't change whether a test runs or what it does. Any other is sealed.
const HARMLESS: &[&str] = &[
    "allow",
    "clippy",
    "cold",
    "crate_name",
    "crate_type",
    "deny",
    "deprecated",
    "doc",
    "expect",
    "feature",
    "forbid",
    "inline",
    "macro_use",
    "must_use",
    "no_std",
    "recursion_limit",
    "rustfmt",
    "track_caller",
    "type_length_limit",
    "warn",
    "windows_subsystem",
];

/// The last path segments, beside `*_test`, that make a function a test.
const TESTS: &[&str] =
    &["test", "bench", "proptest", "quickcheck", "rstest", "test_case", "test_matrix"];

/// `#[…]` or `#![…]`.
pub(super) struct Attribute {
    pub(super) tokens: Range<usize>,
    content: Range<usize>,
}

impl Attribute {
    pub(super) fn at(tokens: &Tokens, index: usize) -> Option<Self> {
        let open = match [0, 1, 2].map(|offset| tokens.at(index + offset)) {
            ["#", "[", _] => index + 1,
            ["#", "!", "["] => index + 2,
            _ => return None,
        };
        Some(Self { tokens: index..tokens.skip(open), content: tokens.inside(open) })
    }

    pub(super) fn is_inner(&self) -> bool {
        self.content.start == self.tokens.start + 3
    }

    pub(super) fn is_harmless(&self, tokens: &Tokens) -> bool {
        self.effects(tokens).iter().all(|effect| {
            let name = tokens.at(effect.start);
            // `allow::erase` would be somebody's macro, not the built-in attribute.
            let is_tool = matches!(name, "clippy" | "rustfmt");
            HARMLESS.contains(&name) && is_tool == (tokens.at(effect.start + 1) == "::")
        })
    }

    /// Whether it marks a test, or an item that only a test build has.
    pub(super) fn is_for_tests(&self, tokens: &Tokens) -> bool {
        let start = self.content.start;
        if tokens.at(start) == "cfg" {
            return needs_test(tokens, start + 2, 0);
        }
        self.effects(tokens).into_iter().any(|effect| {
            let path = effect.map(|index| tokens.at(index));
            let name = path.take_while(|word| !matches!(*word, "(" | "=")).last();
            name.is_some_and(|name| TESTS.contains(&name) || name.ends_with("_test"))
        })
    }

    /// The files that it names as `path = "…"`.
    pub(super) fn paths<'a>(&self, tokens: &Tokens<'a>) -> Vec<&'a str> {
        let paths =
            self.effects(tokens).into_iter().filter(|effect| tokens.at(effect.start) == "path");
        paths.filter_map(|effect| tokens.at(effect.start + 2).split('"').nth(1)).collect()
    }

    /// The attributes that it may apply: itself, or those inside `cfg_attr`.
    fn effects(&self, tokens: &Tokens) -> Vec<Range<usize>> {
        let mut effects = Vec::new();
        let mut pending = vec![self.content.clone()];
        while let Some(next) = pending.pop() {
            if tokens.at(next.start) == "cfg_attr" && tokens.at(next.start + 1) == "(" {
                pending
                    .extend(tokens.split_commas(tokens.inside(next.start + 1)).into_iter().skip(1));
            } else {
                effects.push(next);
            }
        }
        effects
    }
}

/// Whether the `cfg` predicate at `index` can hold only in a test build.
fn needs_test(tokens: &Tokens, index: usize, depth: usize) -> bool {
    if tokens.at(index + 1) != "(" || depth == MAX_DEPTH {
        return tokens.at(index) == "test";
    }
    let operands = tokens.split_commas(tokens.inside(index + 1));
    let needs = |operand: &Range<usize>| needs_test(tokens, operand.start, depth + 1);
    match tokens.at(index) {
        "all" => operands.iter().any(needs),
        "any" => !operands.is_empty() && operands.iter().all(needs),
        _ => false,
    }
}
