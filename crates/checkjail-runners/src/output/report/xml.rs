//! Parses XML that may be hostile.
//!
//! It must be well formed UTF-8, with or without a byte order mark. It is refused if it has a DTD,
//! over 4 million nodes, 64 levels, 64 attributes on an element or 16 namespaces in scope.

use memchr::{memchr, memchr3, memmem};
use roxmltree::{Document, ParsingOptions};

use super::{Format, ReportError};

/// roxmltree recurses once for each level, and compares attributes and namespaces in pairs.
const DEPTH_LIMIT: usize = 64;
const ATTRIBUTE_LIMIT: usize = 64;
const NAMESPACE_LIMIT: usize = 16;
const NODE_LIMIT: u32 = 4_000_000;

#[derive(PartialEq)]
enum Ending {
    Closed,
    Open,
}

pub(super) fn malformed(cause: impl ToString) -> ReportError {
    ReportError::Malformed(Format::Junit, cause.to_string())
}

/// A DTD is refused, so no entity can expand or name a file.
pub(super) fn parse(bytes: &[u8]) -> Result<Document<'_>, ReportError> {
    let ending = survey(bytes)?;
    let text = match str::from_utf8(bytes) {
        Ok(text) => text,
        Err(error) if error.error_len().is_none() => return Err(ReportError::Cut(Format::Junit)),
        Err(error) => return Err(malformed(error)),
    };
    let options = ParsingOptions { nodes_limit: NODE_LIMIT, ..ParsingOptions::default() };
    Document::parse_with_options(text.trim_ascii_start(), options).map_err(|error| match error {
        roxmltree::Error::NodesLimitReached => malformed(format!("it has over {NODE_LIMIT} nodes")),
        roxmltree::Error::UnexpectedCloseTag(..) => malformed(error),
        _ if ending == Ending::Open => ReportError::Cut(Format::Junit),
        _ => malformed(error),
    })
}

/// Walks over the markup without recursion, to enforce the limits before roxmltree sees it.
fn survey(mut rest: &[u8]) -> Result<Ending, ReportError> {
    // For each open element, the number of namespaces that it and its parents declare.
    let mut open: Vec<usize> = Vec::new();
    while let Some(at) = memchr(b'<', rest) {
        let markup = &rest[at + 1..];
        let after = match markup {
            [b'!', b'-', b'-', comment @ ..] => after(comment, "-->"),
            [b'!', b'[', data @ ..] => after(data, "]]>"),
            [b'!', ..] => return Err(malformed("it has a DTD, which isn't allowed")),
            [b'?', instruction @ ..] => after(instruction, "?>"),
            [b'/', tag @ ..] => after(tag, ">").inspect(|_| {
                open.pop();
            }),
            tag => start_tag(tag)?.map(|StartTag { end, namespaces }| {
                if !tag[..end].ends_with(b"/") {
                    open.push(open.last().unwrap_or(&0) + namespaces);
                }
                &tag[end + 1..]
            }),
        };
        if open.last() > Some(&NAMESPACE_LIMIT) {
            return Err(malformed(format!("over {NAMESPACE_LIMIT} namespaces are in scope")));
        }
        if open.len() > DEPTH_LIMIT {
            return Err(malformed(format!("its elements nest over {DEPTH_LIMIT} deep")));
        }
        match after {
            Some(after) => rest = after,
            None => return Ok(Ending::Open),
        }
    }
    Ok(if open.is_empty() { Ending::Closed } else { Ending::Open })
}

fn after<'a>(bytes: &'a [u8], end: &str) -> Option<&'a [u8]> {
    memmem::find(bytes, end.as_bytes()).map(|at| &bytes[at + end.len()..])
}

struct StartTag {
    /// The position of its `>`.
    end: usize,
    namespaces: usize,
}

/// `None` if the tag never ends.
fn start_tag(tag: &[u8]) -> Result<Option<StartTag>, ReportError> {
    let (mut at, mut namespaces) = (0, 0);
    for _ in 0..=ATTRIBUTE_LIMIT {
        let Some(next) = memchr3(b'>', b'"', b'\'', &tag[at..]) else {
            return Ok(None);
        };
        namespaces += usize::from(memmem::find(&tag[at..at + next], b"xmlns").is_some());
        at += next;
        if tag[at] == b'>' {
            return Ok(Some(StartTag { end: at, namespaces }));
        }
        let Some(length) = memchr(tag[at], &tag[at + 1..]) else {
            return Ok(None);
        };
        at += length + 2;
    }
    Err(malformed(format!("an element has over {ATTRIBUTE_LIMIT} attributes")))
}
