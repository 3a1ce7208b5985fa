//! Rust's tokens, with each bracket matched to its partner.
//!
//! No grammar is applied and nothing recurses, so half-written code and deep nesting both pass.

use std::ops::Range;

use crate::error::Syntax;

/// Words that the item reader acts on. Only for these does `r#` make a different token.
const KEYWORDS: &[&str] = &[
    "as", "async", "break", "const", "continue", "enum", "extern", "fn", "for", "impl", "let",
    "macro", "mod", "pub", "return", "static", "struct", "trait", "type", "unsafe", "use",
];

struct Token<'a> {
    text: &'a str,
    bytes: Range<usize>,
    /// Where the doc comments before this token start, or else the token itself.
    lead: usize,
    /// The index of the closing bracket if this token opens one, else its own.
    last: usize,
}

/// A file's tokens, which are addressed by index. Comments are left out.
pub(super) struct Tokens<'a> {
    pub(super) source: &'a str,
    /// The first byte after any `#!` line.
    pub(super) start: usize,
    list: Vec<Token<'a>>,
}

impl<'a> Tokens<'a> {
    /// Fails only where rustc must: on a bracket, string or comment that is never closed.
    pub(super) fn new(source: &'a str) -> Result<Self, Syntax> {
        let fault = |at: usize, reason| Syntax::at_line(source[..at].split('\n').count(), reason);
        let start = shebang_len(source);
        let mut list: Vec<Token> = Vec::new();
        let mut open = Vec::new();
        let mut docs = None;
        let mut at = start;
        while at < source.len() {
            let (kind, len) = scan(&source[at..])
                .ok_or_else(|| fault(at, "a quote or comment is never closed"))?;
            let bytes = at..at + len;
            at = bytes.end;
            let text = &source[bytes.clone()];
            match kind {
                Kind::Space | Kind::InnerDoc => continue,
                Kind::OuterDoc => {
                    docs.get_or_insert(bytes.start);
                    continue;
                }
                Kind::Code => {}
            }

            let index = list.len();
            match text {
                "(" | "[" | "{" => open.push(index),
                ")" | "]" | "}" => match open.pop().map(|opener| &mut list[opener]) {
                    Some(opener) if closer(opener.text) == text => opener.last = index,
                    _ => return Err(fault(bytes.start, "a closing bracket matches nothing")),
                },
                _ => {}
            }
            let plain =
                text.strip_prefix("r#").filter(|name| is_name(name) && !KEYWORDS.contains(name));
            let lead = docs.take().unwrap_or(bytes.start);
            list.push(Token { text: plain.unwrap_or(text), bytes, lead, last: index });
        }
        match open.pop() {
            Some(opener) => Err(fault(list[opener].bytes.start, "a bracket is never closed")),
            None => Ok(Self { source, start, list }),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.list.len()
    }

    /// The token's text, which is empty past the end.
    pub(super) fn at(&self, index: usize) -> &'a str {
        self.list.get(index).map_or("", |token| token.text)
    }

    /// The text of the token before, which is empty at the start.
    pub(super) fn before(&self, index: usize) -> &'a str {
        index.checked_sub(1).map_or("", |index| self.at(index))
    }

    /// The index after this token, or after the whole group if it opens one.
    pub(super) fn skip(&self, index: usize) -> usize {
        self.list.get(index).map_or(index, |token| token.last) + 1
    }

    /// The tokens between the bracket at `open` and its partner.
    pub(super) fn inside(&self, open: usize) -> Range<usize> {
        open + 1..self.skip(open) - 1
    }

    /// The indexes in `range`, without the insides or ends of groups.
    pub(super) fn outermost(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(range.start), |&index| Some(self.skip(index)))
            .take_while(move |&index| index < range.end)
    }

    /// The non-empty pieces of `range` between its outermost commas.
    pub(super) fn split_commas(&self, range: Range<usize>) -> Vec<Range<usize>> {
        let commas = self.outermost(range.clone()).filter(|&index| self.at(index) == ",");
        let mut start = range.start;
        commas
            .chain([range.end])
            .map(|end| std::mem::replace(&mut start, end + 1)..end)
            .filter(|piece| !piece.is_empty())
            .collect()
    }

    /// The bytes of a non-empty range of tokens, with the doc comments before it.
    pub(super) fn bytes(&self, range: &Range<usize>) -> Range<usize> {
        self.list[range.start].lead..self.end_of(range.end - 1)
    }

    pub(super) fn start_of(&self, index: usize) -> usize {
        self.list[index].bytes.start
    }

    pub(super) fn end_of(&self, index: usize) -> usize {
        self.list[index].bytes.end
    }

    pub(super) fn text(&self, range: &Range<usize>) -> &'a str {
        &self.source[self.bytes(range)]
    }
}

pub(super) fn is_name(text: &str) -> bool {
    !text.is_empty() && word_len(text) == text.len()
}

fn closer(opener: &str) -> &'static str {
    match opener {
        "(" => ")",
        "[" => "]",
        _ => "}",
    }
}

enum Kind {
    /// White space, or a comment that is no documentation.
    Space,
    OuterDoc,
    InnerDoc,
    Code,
}

/// `#!` starts a line that rustc skips, unless the next token makes it an attribute.
fn shebang_len(source: &str) -> usize {
    let Some(mut rest) = source.strip_prefix("#!") else {
        return 0;
    };
    while let Some((Kind::Space, len)) = scan(rest) {
        rest = &rest[len..];
    }
    if rest.starts_with('[') { 0 } else { line_len(source) }
}

/// The kind and length of what `text` starts with; `None` if it has no end.
fn scan(text: &str) -> Option<(Kind, usize)> {
    let first = text.chars().next()?;
    let len = match text.as_bytes() {
        _ if is_space(first) => {
            return Some((Kind::Space, text.len() - text.trim_start_matches(is_space).len()));
        }
        [b'/', b'/', ..] => return Some((comment_kind(text), line_len(text))),
        [b'/', b'*', ..] => return Some((comment_kind(text), block_comment_len(text)?)),
        [b'"', ..] => with_suffix(text, quoted_len(text)?),
        [b'\'', ..] => lifetime_len(text).or_else(|| Some(with_suffix(text, quoted_len(text)?)))?,
        [b':', b':', ..] | [b'=', b'>', ..] => 2,
        _ if is_word(first) => word_or_raw_len(text)?,
        _ => first.len_utf8(),
    };
    Some((Kind::Code, len))
}

fn is_space(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{200e}' | '\u{200f}')
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || !(c.is_ascii() || is_space(c))
}

pub(super) fn word_len(text: &str) -> usize {
    text.find(|c| !is_word(c)).unwrap_or(text.len())
}

fn line_len(text: &str) -> usize {
    text.find('\n').unwrap_or(text.len())
}

/// A word that touches a literal is its suffix, so the `r` of `""r"\"` starts no raw string.
fn with_suffix(text: &str, len: usize) -> usize {
    len + word_len(&text[len..])
}

fn comment_kind(text: &str) -> Kind {
    match &text.as_bytes()[1..] {
        [_, b'!', ..] => Kind::InnerDoc,
        [b'/', b'/', b'/', ..] | [b'*', b'*', b'*' | b'/', ..] => Kind::Space,
        [b'/', b'/', ..] | [b'*', b'*', ..] => Kind::OuterDoc,
        _ => Kind::Space,
    }
}

fn block_comment_len(text: &str) -> Option<usize> {
    let (mut at, mut depth) = (2, 1_usize);
    while depth > 0 {
        match text.as_bytes().get(at..at + 2)? {
            b"/*" => (at, depth) = (at + 2, depth + 1),
            b"*/" => (at, depth) = (at + 2, depth - 1),
            _ => at += 1,
        }
    }
    Some(at)
}

fn quoted_len(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    // rustc takes `'''` as one character, though it then complains.
    let mut at = if text.starts_with("'''") { 2 } else { 1 };
    while *bytes.get(at)? != bytes[0] {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    Some(at + 1)
}

fn lifetime_len(text: &str) -> Option<usize> {
    let len = 1 + word_len(&text[1..]);
    (len > 1 && !text[len..].starts_with('\'')).then_some(len)
}

fn word_or_raw_len(text: &str) -> Option<usize> {
    let (word, rest) = text.split_at(word_len(text));
    let after_hashes = rest.trim_start_matches('#');
    let hashes = &rest[..rest.len() - after_hashes.len()];
    match (word, after_hashes.strip_prefix('"')) {
        ("r" | "br" | "cr", Some(content)) => {
            let (_, after) = content.split_once(&format!("\"{hashes}"))?;
            Some(with_suffix(text, text.len() - after.len()))
        }
        ("r", None) if hashes == "#" => Some(2 + word_len(after_hashes)),
        _ => Some(word.len()),
    }
}
