//! The lines of TAP, versions 12 to 14.

use std::iter::Peekable;
use std::str::Lines;

use super::Status;

pub(super) enum Line<'a> {
    Version,
    Plan(usize),
    Point(Point<'a>),
    BailOut(&'a str),
    /// Ends the subtests that follow a point with a `{`.
    CloseBrace,
}

pub(super) struct Point<'a> {
    pub(super) number: Option<usize>,
    pub(super) name: String,
    pub(super) status: Status,
    pub(super) reason: &'a str,
    pub(super) yaml: Yaml<'a>,
}

impl<'a> Line<'a> {
    /// Reads a line that has lost its indentation. Anything else in a stream is to be ignored.
    pub(super) fn parse(text: &'a str) -> Option<Self> {
        if let Some(rest) = after_word(text, "ok") {
            Some(Self::Point(Point::parse(rest, Status::Passed)))
        } else if let Some(rest) = after_word(text, "not ok") {
            Some(Self::Point(Point::parse(rest, Status::Failed)))
        } else if let Some(rest) = text.strip_prefix("1..") {
            rest.split('#').next()?.trim().parse().ok().map(Self::Plan)
        } else if let Some(reason) = after_caseless(text, "bail out!") {
            Some(Self::BailOut(reason.trim()))
        } else if text.starts_with("TAP version ") {
            Some(Self::Version)
        } else {
            (text == "}").then_some(Self::CloseBrace)
        }
    }
}

impl<'a> Point<'a> {
    fn parse(text: &'a str, status: Status) -> Self {
        let first_word = text.split_whitespace().next().unwrap_or_default();
        let number = first_word.parse().ok();
        let text = number.and(after_word(text, first_word)).unwrap_or(text);
        let text = after_word(text, "-").unwrap_or(text);

        let mut point =
            Self { number, name: String::new(), status, reason: "", yaml: Yaml::default() };
        let mut chars = text.chars();
        while let Some(c) = chars.next() {
            match c {
                '\\' if chars.as_str().starts_with(['\\', '#']) => point.name.extend(chars.next()),
                '#' if point.name.is_empty() || point.name.ends_with([' ', '\t']) => {
                    let rest = chars.as_str().trim_start();
                    if let Some(reason) = directive(rest) {
                        (point.status, point.reason) = (Status::Skipped, reason);
                        break;
                    }
                    if rest.starts_with("time=") {
                        break;
                    }
                    point.name.push(c);
                }
                c => point.name.push(c),
            }
        }
        point.name.truncate(point.name.trim_end().len());
        point
    }
}

/// The reason that follows `SKIP`, `Skipped:` or `TODO`.
fn directive(text: &str) -> Option<&str> {
    let rest = after_caseless(text, "skip").or_else(|| after_caseless(text, "todo"))?;
    Some(rest.trim_start_matches(|c: char| !c.is_whitespace()))
}

fn after_word<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    let rest = text.strip_prefix(word)?;
    (rest.is_empty() || rest.starts_with(char::is_whitespace)).then(|| rest.trim_start())
}

fn after_caseless<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (head, rest) = text.split_at_checked(prefix.len())?;
    head.eq_ignore_ascii_case(prefix).then_some(rest)
}

pub(super) fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

/// The block of diagnostics after a point. Only its top-level scalars are of use.
#[derive(Default)]
pub(super) struct Yaml<'a> {
    margin: usize,
    lines: Vec<&'a str>,
}

impl<'a> Yaml<'a> {
    /// Takes the block that comes next, if any, so that nothing in it is read as TAP.
    pub(super) fn take(lines: &mut Peekable<Lines<'a>>) -> Self {
        let Some(opening) = lines.next_if(|line| indent(line) > 0 && line.trim() == "---") else {
            return Self::default();
        };
        let mut yaml = Self { margin: indent(opening), lines: Vec::new() };
        let inside = |line: &&str| indent(line) >= yaml.margin || line.trim().is_empty();
        while let Some(line) = lines.next_if(inside) {
            if indent(line) == yaml.margin && line.trim() == "..." {
                break;
            }
            yaml.lines.push(line);
        }
        yaml
    }

    pub(super) fn get(&self, key: &str) -> Option<String> {
        let (at, value) = self.lines.iter().enumerate().find_map(|(at, line)| {
            let value = line.get(self.margin..)?.strip_prefix(key)?.strip_prefix(':')?;
            Some((at, value.trim()))
        })?;
        if !value.is_empty() && !value.starts_with(['|', '>']) {
            return Some(value.trim_matches(['\'', '"']).to_owned());
        }
        let below = self.lines[at + 1..].iter().copied();
        let block = below.take_while(|line| indent(line) > self.margin || line.trim().is_empty());
        Some(block.collect::<Vec<_>>().join("\n"))
    }
}
