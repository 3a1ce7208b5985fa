//! The structure of shell text: POSIX's grammar, and the few forms that bash adds to it.

use super::call::{Call, Lookup};
use super::lex::{Span, Token, Word, tokens};

/// How deep commands may nest, also through `$(…)` and `sh -c`. It bounds the stack.
pub(super) const MAX_DEPTH: usize = 32;

/// The words and operators that end a list.
const CLOSERS: &[&str] =
    &["then", "elif", "else", "fi", "do", "done", "esac", "}", ")", ";;", ";&", ";;&"];

/// Why shell text can't be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SyntaxError {
    /// A word or operator is out of place.
    #[error("it has an unexpected {0:.40?}")]
    Unexpected(String),
    /// Something is left open.
    #[error("it ends in the middle of a command")]
    Unfinished,
    /// Commands nest too deeply.
    #[error("it nests over {MAX_DEPTH} levels deep")]
    TooDeep,
}

type Result<T> = std::result::Result<T, SyntaxError>;

/// Commands that run one after another.
pub(super) type List = Vec<Chain>;

/// Pipelines joined by `&&` and `||`. There is at least one.
pub(super) struct Chain {
    pub(super) span: Span,
    pub(super) pipelines: Vec<Pipeline>,
    /// Whether `&` follows it.
    pub(super) is_background: bool,
}

pub(super) struct Pipeline {
    /// Whether `||` comes before it.
    pub(super) is_fallback: bool,
    pub(super) is_negated: bool,
    /// There is at least one.
    pub(super) stages: Vec<Command>,
}

pub(super) struct Command {
    pub(super) span: Span,
    pub(super) kind: Kind,
    /// Those of a simple command, or those that `for` and `case` go through.
    pub(super) words: Vec<Word>,
    pub(super) redirects: Vec<(Span, Word)>,
}

pub(super) enum Kind {
    Simple,
    Group(List),
    Subshell(List),
    /// `if`, or `case`, which has no conditions.
    Choice {
        conditions: Vec<List>,
        branches: Vec<List>,
    },
    /// The condition of `for` is empty.
    Loop {
        condition: List,
        body: List,
    },
    Function {
        name: String,
        body: List,
    },
}

impl Command {
    /// What a simple command runs.
    pub(super) fn call(&self) -> Option<Call> {
        let is_simple = matches!(self.kind, Kind::Simple);
        is_simple.then(|| Call::new(&self.words, None, Lookup::Path))?
    }

    /// The lists directly inside it.
    pub(super) fn lists(&self) -> Vec<&List> {
        match &self.kind {
            Kind::Simple => Vec::new(),
            Kind::Group(body) | Kind::Subshell(body) | Kind::Function { body, .. } => vec![body],
            Kind::Choice { conditions, branches } => conditions.iter().chain(branches).collect(),
            Kind::Loop { condition, body } => vec![condition, body],
        }
    }

    /// Its own call, or all those inside it.
    pub(super) fn calls(&self) -> Vec<Call> {
        let inner = self.lists().into_iter().flatten().flat_map(Chain::calls);
        self.call().into_iter().chain(inner).collect()
    }

    /// The commands in the `$(…)` of its own words.
    pub(super) fn substitutions(&self) -> impl Iterator<Item = Span> {
        let targets = self.redirects.iter().map(|(_, target)| target);
        self.words.iter().chain(targets).flat_map(|word| word.substitutions.clone())
    }
}

impl Pipeline {
    pub(super) fn calls(&self) -> Vec<Call> {
        self.stages.iter().flat_map(Command::calls).collect()
    }
}

impl Chain {
    pub(super) fn commands(&self) -> impl Iterator<Item = &Command> {
        self.pipelines.iter().flat_map(|pipeline| &pipeline.stages)
    }

    pub(super) fn calls(&self) -> Vec<Call> {
        self.pipelines.iter().flat_map(Pipeline::calls).collect()
    }
}

/// Reads one stretch of `text`, which lies `depth` levels inside other commands.
pub(super) fn parse(text: &str, span: Span, depth: usize) -> Result<List> {
    let mut tokens = tokens(text, span);
    tokens.reverse();
    let mut parser = Parser { text, tokens, end: 0, depth };
    let list = parser.list()?;
    if parser.tokens.is_empty() { Ok(list) } else { Err(parser.unexpected()) }
}

struct Parser<'a> {
    text: &'a str,
    /// The next one is last.
    tokens: Vec<Token>,
    /// Where the token that was read last ends.
    end: usize,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn list(&mut self) -> Result<List> {
        if self.depth >= MAX_DEPTH {
            return Err(SyntaxError::TooDeep);
        }
        self.depth += 1;
        let mut list = List::new();
        self.skip_line_breaks();
        while self.peek().is_some_and(|next| !CLOSERS.contains(&next)) {
            let chain = self.chain()?;
            let is_ended = chain.is_background || self.eat(";") || self.eat("\n");
            list.push(chain);
            if !is_ended {
                break;
            }
            self.skip_line_breaks();
        }
        self.depth -= 1;
        Ok(list)
    }

    fn chain(&mut self) -> Result<Chain> {
        let start = self.start();
        let mut pipelines = vec![self.pipeline()?];
        while let Some(operator) = self.peek().filter(|next| ["&&", "||"].contains(next)) {
            self.next();
            self.skip_line_breaks();
            pipelines.push(Pipeline { is_fallback: operator == "||", ..self.pipeline()? });
        }
        Ok(Chain { span: start..self.end, pipelines, is_background: self.eat("&") })
    }

    fn pipeline(&mut self) -> Result<Pipeline> {
        let is_negated = self.eat("!");
        let mut stages = vec![self.command()?];
        while self.eat("|") || self.eat("|&") {
            self.skip_line_breaks();
            stages.push(self.command()?);
        }
        Ok(Pipeline { is_fallback: false, is_negated, stages })
    }

    fn command(&mut self) -> Result<Command> {
        let start = self.start();
        let mut words = Vec::new();
        let kind = self.compound(&mut words)?;
        let mut redirects = Vec::new();
        loop {
            match self.tokens.last() {
                Some(Token::Redirect(span, target)) => {
                    redirects.push((span.clone(), target.clone()));
                }
                Some(Token::Word(word)) if matches!(kind, Kind::Simple) => words.push(word.clone()),
                _ if self.end > start => break,
                _ => return Err(self.unexpected()),
            }
            self.next();
        }
        Ok(Command { span: start..self.end, kind, words, redirects })
    }

    /// Reads a command that starts with a keyword or bracket, and nothing of any other.
    fn compound(&mut self, words: &mut Vec<Word>) -> Result<Kind> {
        let second = self.tokens.iter().rev().nth(1).map(|token| &self.text[token.span()]);
        if self.eat("(") {
            self.list_until(")").map(Kind::Subshell)
        } else if self.eat("{") {
            self.list_until("}").map(Kind::Group)
        } else if self.eat("if") {
            self.conditional()
        } else if self.eat("while") || self.eat("until") {
            Ok(Kind::Loop { condition: self.list_until("do")?, body: self.list_until("done")? })
        } else if self.eat("for") {
            *words = self.words_until("do")?;
            Ok(Kind::Loop { condition: List::new(), body: self.list_until("done")? })
        } else if self.eat("case") {
            *words = self.words_until("in")?;
            self.cases()
        } else if self.peek() == Some("[[") {
            *words = self.words_until("]]")?;
            Ok(Kind::Simple)
        } else if self.eat("function") || second == Some("(") {
            self.function()
        } else {
            Ok(Kind::Simple)
        }
    }

    fn conditional(&mut self) -> Result<Kind> {
        let (mut conditions, mut branches) = (Vec::new(), Vec::new());
        loop {
            conditions.push(self.list_until("then")?);
            branches.push(self.list()?);
            if !self.eat("elif") {
                break;
            }
        }
        self.eat("else");
        branches.push(self.list_until("fi")?);
        Ok(Kind::Choice { conditions, branches })
    }

    fn cases(&mut self) -> Result<Kind> {
        let mut branches = Vec::new();
        self.skip_line_breaks();
        while !self.eat("esac") {
            self.words_until(")")?;
            branches.push(self.list()?);
            if self.peek().is_some_and(|next| next.starts_with(';')) {
                self.next();
            }
            self.skip_line_breaks();
        }
        Ok(Kind::Choice { conditions: Vec::new(), branches })
    }

    fn function(&mut self) -> Result<Kind> {
        let name = self.peek().unwrap_or_default().to_owned();
        self.next();
        if self.eat("(") {
            self.expect(")")?;
        }
        self.skip_line_breaks();
        let closer = if self.eat("(") { ")" } else { self.expect("{").map(|()| "}")? };
        Ok(Kind::Function { name, body: self.list_until(closer)? })
    }

    fn list_until(&mut self, closer: &str) -> Result<List> {
        let list = self.list()?;
        self.expect(closer).map(|()| list)
    }

    /// Operators on the way are passed over.
    fn words_until(&mut self, closer: &str) -> Result<Vec<Word>> {
        let mut words = Vec::new();
        while !self.eat(closer) {
            if let Token::Word(word) = self.next().ok_or(SyntaxError::Unfinished)? {
                words.push(word);
            }
        }
        Ok(words)
    }

    fn skip_line_breaks(&mut self) {
        while self.eat("\n") {}
    }

    /// The next token as it is written, so that a quoted word is no keyword.
    fn peek(&self) -> Option<&'a str> {
        self.tokens.last().map(|token| &self.text[token.span()])
    }

    fn start(&self) -> usize {
        self.tokens.last().map_or(self.end, |token| token.span().start)
    }

    fn next(&mut self) -> Option<Token> {
        self.tokens.pop().inspect(|token| self.end = token.span().end)
    }

    fn eat(&mut self, wanted: &str) -> bool {
        self.peek() == Some(wanted) && self.next().is_some()
    }

    fn expect(&mut self, wanted: &str) -> Result<()> {
        if self.eat(wanted) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn unexpected(&self) -> SyntaxError {
        self.peek().map_or(SyntaxError::Unfinished, |next| SyntaxError::Unexpected(next.into()))
    }
}
