//! Turns what was written for a terminal into plain text.

const ESCAPE: u8 = 0x1b;
const BELL: u8 = 0x07;

/// The most bytes that a line shown to a person may have.
const LINE_LIMIT: usize = 300;

/// Drops escape sequences, and makes a line feed of each carriage return that moves over text.
pub(crate) fn plain(mut bytes: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(bytes.len());
    while let Some(at) = memchr::memchr2(ESCAPE, b'\r', bytes) {
        text.extend_from_slice(&bytes[..at]);
        let rest = &bytes[at + 1..];
        bytes = match (bytes[at], rest.first()) {
            (ESCAPE, _) => after_escape(rest),
            (_, Some(b'\n' | b'\r')) => rest,
            _ => {
                text.push(b'\n');
                rest
            }
        };
    }
    text.extend_from_slice(bytes);
    text
}

/// Skips the rest of an ECMA-48 sequence. A broken one never swallows a line break.
fn after_escape(bytes: &[u8]) -> &[u8] {
    let (body, ends): (_, fn(&u8) -> bool) = match bytes {
        [b'[', body @ ..] => (body, |byte| !matches!(byte, 0x20..=0x3f)),
        [b']', body @ ..] => (body, |byte| matches!(*byte, BELL | ESCAPE | b'\n')),
        body => (body, |byte| !matches!(byte, 0x20..=0x2f)),
    };
    let end = body.iter().position(ends).unwrap_or(body.len());
    match &body[end..] {
        [BELL | 0x30..=0x7e, rest @ ..] => rest,
        rest => rest,
    }
}

/// One line, safe to show: valid UTF-8 of bounded length, with no control characters but tabs.
pub(crate) fn printable(line: &[u8]) -> String {
    let line = line.trim_ascii_end();
    let mut text = String::from_utf8_lossy(&line[..line.len().min(2 * LINE_LIMIT)]).into_owned();
    text.retain(|c| c == '\t' || !c.is_control());
    if text.len() > LINE_LIMIT {
        text.truncate(text.floor_char_boundary(LINE_LIMIT - '…'.len_utf8()));
        text.push('…');
    }
    text
}
