//! Finds the simple commands in shell text, and the folder that each runs in.

use std::mem;

use super::call::{Call, Lookup};
use super::lex::{Token, Word, tokens};
use super::scripts::inline_script;
use crate::folder::Folder;

/// How far to follow `$(…)` and `sh -c`. It bounds the stack on hostile text.
const MAX_DEPTH: usize = 16;

/// Words that come before a command and aren't part of it.
#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "!", "{", "}", "if", "then", "elif", "else", "fi", "while", "until", "do", "done",
];

/// Every simple command in `text`, in the order in which they start.
pub(crate) fn calls(text: &str) -> Vec<Call> {
    let mut parser = Parser::default();
    parser.script(text, Some(Folder::ROOT));
    parser.calls
}

/// The call, if `text` is one simple command that expands nothing and keeps its environment.
pub(crate) fn only_call(text: &str) -> Option<Call> {
    let literal = |token| match token {
        Token::Word(word) if !word.expands => Some(word),
        _ => None,
    };
    let words: Vec<Word> = tokens(text.trim()).into_iter().map(literal).collect::<Option<_>>()?;
    let call = Call::new(&words, Some(Folder::ROOT), Lookup::Path)?;
    call.keeps_environment().then_some(call)
}

#[derive(Default)]
struct Parser {
    calls: Vec<Call>,
    functions: Vec<String>,
    lookup: Lookup,
    depth: usize,
}

impl Parser {
    fn script(&mut self, text: &str, mut folder: Option<Folder>) {
        if self.depth == MAX_DEPTH {
            return;
        }
        self.depth += 1;
        let mut outer_folders = Vec::new();
        let mut words: Vec<Word> = Vec::new();
        // What ends a stretch with no commands in it: a pattern of `case`, or a `[[` test.
        let mut skip_to = None;
        for token in tokens(text).into_iter().chain([Token::Separator]) {
            match token {
                Token::Word(word) => {
                    for inner in &word.substitutions {
                        // `$((…))` is arithmetic.
                        if !inner.starts_with('(') {
                            self.script(inner, folder.clone());
                        }
                    }
                    match word.text.as_str() {
                        text if skip_to == Some(text) || text == "esac" => skip_to = None,
                        _ if skip_to.is_some() => {}
                        "case" if words.is_empty() => skip_to = Some(")"),
                        "[[" if words.is_empty() => skip_to = Some("]]"),
                        text if words.is_empty() && KEYWORDS.contains(&text) => {}
                        _ => words.push(word),
                    }
                }
                Token::Close if skip_to == Some(")") => skip_to = None,
                _ if skip_to.is_some() => {}
                Token::Redirect => {}
                Token::Open => {
                    // A word before a parenthesis names a function.
                    self.functions.extend(words.drain(..).map(|word| word.text));
                    outer_folders.push(folder.clone());
                }
                Token::Close | Token::Separator | Token::EndOfCase => {
                    self.command(&mem::take(&mut words), &mut folder);
                    match token {
                        Token::Close => folder = outer_folders.pop().unwrap_or(folder),
                        Token::EndOfCase => skip_to = Some(")"),
                        _ => {}
                    }
                }
            }
        }
        self.depth -= 1;
    }

    fn command(&mut self, words: &[Word], folder: &mut Option<Folder>) {
        if words.iter().any(|word| word.text.starts_with("PATH=")) {
            self.lookup = Lookup::Elsewhere;
        }
        let Some(call) = Call::new(words, folder.clone(), self.lookup) else {
            return;
        };
        match call.program.text.as_str() {
            "cd" | "pushd" => {
                let target = call.words.iter().find(|word| !word.text.starts_with('-'));
                *folder = target.and_then(|target| call.enter(target));
            }
            "popd" => *folder = None,
            // A sourced file may define functions or change PATH, as `activate` does.
            "." | "source" => self.lookup = Lookup::Elsewhere,
            _ if self.functions.contains(&call.program.text) => return,
            _ => {}
        }
        let inline = inline_script(&call).map(|text| (text.to_owned(), call.folder.clone()));
        self.calls.push(call);
        if let Some((text, folder)) = inline {
            self.script(&text, folder);
        }
    }
}
