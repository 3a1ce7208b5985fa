//! One spelling for all the ways that rustfmt may lay out the same tokens.

use std::borrow::Cow;
use std::ops::Range;

use super::attribute::Attribute;
use super::import::Import;
use super::lexer::Tokens;

/// How far to look for the `=>` of a pattern. The bound keeps hostile input linear.
const LOOKAHEAD: usize = 512;

pub(super) type Canonical<'a> = Vec<Cow<'a, str>>;

/// The tokens of `range`, without what rustfmt adds or removes and without harmless attributes.
pub(super) fn canonical<'a>(tokens: &Tokens<'a>, range: Range<usize>) -> Canonical<'a> {
    let mut writer = Writer {
        tokens,
        end: range.end,
        out: Vec::new(),
        group: Group::default(),
        outer: Vec::new(),
    };
    let mut index = range.start;
    while index < range.end {
        index = writer.step(index);
    }
    writer.out
}

struct Writer<'t, 'a> {
    tokens: &'t Tokens<'a>,
    end: usize,
    out: Canonical<'a>,
    group: Group,
    outer: Vec<Group>,
}

/// What is known inside one pair of brackets.
#[derive(Default)]
struct Group {
    /// What to write for the closing bracket.
    closer: &'static str,
    /// Whether it holds the rules of a `macro_rules!`.
    holds_rules: bool,
    in_closure_parameters: bool,
    /// Where the body of the latest closure or match arm starts.
    body: Option<usize>,
    /// Where the statement that is being read starts.
    statement: usize,
}

impl<'a> Writer<'_, 'a> {
    /// Writes what starts at `index`, and returns the index to go on from.
    fn step(&mut self, index: usize) -> usize {
        let tokens = self.tokens;
        if let Some(attribute) = Attribute::at(tokens, index)
            && attribute.is_harmless(tokens)
        {
            return attribute.tokens.end;
        }
        match (tokens.before(index), tokens.at(index)) {
            (_, "(" | "[" | "{") => self.open(index),
            (_, ")" | "]" | "}") => self.close(),
            (_, "|") => self.bar(index),
            (_, ";") => self.semicolon(index),
            (_, "=>") => {
                self.group.body = Some(index + 1);
                self.write("=>");
            }
            ("{" | "}" | ";", "use") => return self.imports(index),
            ("extern", "\"C\"") => {}
            (_, text) => self.write(text),
        }
        index + 1
    }

    fn write(&mut self, text: &'a str) {
        if matches!(text, ")" | "]" | "}" | ">" | "{" | ";" | "|" | "=") {
            self.out.pop_if(|last| last == ",");
        }
        let optional = text == "," && (self.ends_with(&["}"]) || self.ends_with(&[","]));
        if !optional && !text.is_empty() {
            self.out.push(text.into());
        }
    }

    fn ends_with(&self, tail: &[&str]) -> bool {
        let start = self.out.len().checked_sub(tail.len());
        start.is_some_and(|start| self.out[start..] == *tail)
    }

    fn open(&mut self, index: usize) {
        let tokens = self.tokens;
        let mut body = None;
        let holds_rules = index >= 3 && tokens.at(index - 3) == "macro_rules";
        let (opener, closer) = match tokens.at(index) {
            // Neither a macro's rules nor their sides mind which brackets they are in.
            _ if holds_rules || self.group.holds_rules => ("{", "}"),
            "(" if self.ends_with(&[")", "]", "#", "[", "derive"]) && self.follows_derive() => {
                self.out.truncate(self.out.len() - 5);
                (",", ")")
            }
            _ if self.ends_with(&["vec", "!"]) => ("[", "]"),
            "(" if self.doubles_parentheses(index) => ("", ""),
            "(" => ("(", ")"),
            "[" => ("[", "]"),
            _ if self.only_wraps_a_body(index) => {
                body = Some(index + 1);
                ("", if tokens.before(index) == "=>" { "," } else { "" })
            }
            _ => ("{", "}"),
        };
        self.write(opener);
        let group = Group { closer, holds_rules, body, statement: index + 1, ..Group::default() };
        self.outer.push(std::mem::replace(&mut self.group, group));
    }

    fn close(&mut self) {
        self.write(self.group.closer);
        self.group = self.outer.pop().unwrap_or_default();
    }

    /// Whether the attribute before the one being opened is a `derive` too.
    fn follows_derive(&self) -> bool {
        let earlier = self.out.iter().rev().take(LOOKAHEAD).skip(5);
        earlier.skip_while(|text| *text != "(").nth(1).is_some_and(|text| text == "derive")
    }

    fn doubles_parentheses(&self, open: usize) -> bool {
        let tokens = self.tokens;
        let after = tokens.skip(open);
        tokens.before(open) == "("
            && matches!([tokens.at(after), tokens.at(after + 1)], [")", _] | [",", ")"])
            && !tokens.inside(open).is_empty()
            && tokens.outermost(tokens.inside(open)).all(|index| tokens.at(index) != ",")
    }

    /// Whether these braces hold one expression, which is all of a closure's or an arm's body.
    fn only_wraps_a_body(&self, open: usize) -> bool {
        let tokens = self.tokens;
        let inside = tokens.inside(open);
        let whole = tokens.before(open) == "=>"
            || matches!(tokens.at(tokens.skip(open)), "," | ";" | ")" | "]" | "}");
        self.group.body == Some(open)
            && whole
            && !inside.is_empty()
            && tokens
                .outermost(inside)
                .all(|index| tokens.at(index) != ";" || self.ends_a_jump(open + 1, index))
    }

    /// Whether this `;` ends a block, after a `return` or the like: rustfmt adds those.
    fn ends_a_jump(&self, statement: usize, semicolon: usize) -> bool {
        let tokens = self.tokens;
        let jumps = |index| {
            matches!(tokens.at(index), "return" | "break" | "continue")
                && (index == statement || tokens.before(index) == "}")
        };
        tokens.at(semicolon + 1) == "}" && tokens.outermost(statement..semicolon).any(jumps)
    }

    fn semicolon(&mut self, index: usize) {
        let statement = std::mem::replace(&mut self.group.statement, index + 1);
        let idle = self.group.holds_rules || matches!(self.tokens.before(index), ";" | "{");
        if !idle && !self.ends_a_jump(statement, index) {
            self.write(";");
        }
    }

    fn bar(&mut self, index: usize) {
        let before = self.tokens.before(index);
        if self.group.in_closure_parameters {
            self.group.in_closure_parameters = false;
            self.group.body = Some(index + 1);
        } else if matches!(before, "{" | "," | "}") && self.starts_an_arm(index) {
            return;
        } else {
            // A bar opens a closure only where no operand comes before it.
            self.group.in_closure_parameters = self.group.body == Some(index)
                || matches!(
                    before,
                    "(" | "["
                        | "{"
                        | ","
                        | ";"
                        | "="
                        | ":"
                        | "&"
                        | "mut"
                        | "move"
                        | "async"
                        | "return"
                );
            if self.group.in_closure_parameters {
                return self.out.push("|".into());
            }
        }
        self.write("|");
    }

    fn starts_an_arm(&self, bar: usize) -> bool {
        let tokens = self.tokens;
        let mut ahead =
            tokens.outermost(bar..self.end).take(LOOKAHEAD).map(|index| tokens.at(index));
        // A brace before the bar may end an operand instead, as in `A { x } | B => …`.
        let after_pattern = tokens.before(bar) == "}"
            && self.group.body.is_none_or(|body| tokens.skip(body) != bar);
        !after_pattern
            && ahead.find(|text| matches!(*text, "=>" | "," | ";" | ")" | "]" | "}")) == Some("=>")
    }

    /// Writes a run of `use` statements in sorted order.
    fn imports(&mut self, start: usize) -> usize {
        let tokens = self.tokens;
        let mut imports = Vec::new();
        let mut index = start;
        while tokens.at(index) == "use"
            && let Some(end) = tokens
                .outermost(index + 1..self.end)
                .find(|&end| matches!(tokens.at(end), ";" | "use" | ")" | "]" | "}"))
            && tokens.at(end) == ";"
            && let Some(found) = Import::flatten(tokens, index + 1..end)
        {
            imports.extend(found);
            index = end + 1;
        }
        if index == start {
            self.write("use");
            return start + 1;
        }
        imports.sort();
        imports.dedup();
        self.out.extend(imports.iter().map(|import| import.to_string().into()));
        self.group.statement = index;
        index
    }
}
