//! Sealed tests in a file whose brackets or quotes don't close.
//!
//! Such a file can't compile, so it can't pass, and it is compared in full once it does. Until
//! then it is enough that the text of each sealed item is still there.

use super::Owner;
use super::item::{Content, Scope};
use super::lexer::Tokens;

/// Names the sealed items whose text `now` no longer holds.
pub(super) fn lost(sealed: &Tokens, now: &str, owner: Owner) -> Vec<String> {
    lost_from(sealed, &Scope::of_file(sealed, owner), "", &squeeze(now))
}

fn lost_from(tokens: &Tokens, scope: &Scope, path: &str, now: &str) -> Vec<String> {
    let mut lost = Vec::new();
    for item in scope.items.iter().filter(|item| item.holds_tests()) {
        let label = item.label(path);
        match &item.content {
            Content::Scope(inner) => {
                lost.extend(lost_from(tokens, inner, &format!("{label}::"), now))
            }
            Content::Tokens(_) => {
                let text =
                    &tokens.source[tokens.start_of(item.head)..tokens.bytes(&item.tokens).end];
                if !now.contains(&squeeze(text)) {
                    lost.push(label);
                }
            }
            Content::Imports(..) => {}
        }
    }
    lost
}

/// Drops line comments and the characters that formatting moves, without trusting any quote.
fn squeeze(text: &str) -> String {
    let code = text.lines().map(|line| line.split_once("//").map_or(line, |(code, _)| code));
    code.flat_map(str::chars).filter(|&c| !c.is_whitespace() && !"{},;".contains(c)).collect()
}
