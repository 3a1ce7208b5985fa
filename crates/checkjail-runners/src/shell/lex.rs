//! Cuts shell text into words and operators. `shlex` then removes each word's quotes.

use std::ops::Range;

/// A stretch of the text, in bytes.
pub(super) type Span = Range<usize>;

#[derive(Clone, Debug, Default)]
pub(crate) struct Word {
    pub(crate) text: String,
    /// Whether the shell would expand it, so that its value is unknown here.
    pub(crate) expands: bool,
    pub(super) span: Span,
    /// The commands in its `$(…)` and backquotes.
    pub(super) substitutions: Vec<Span>,
}

#[derive(Debug)]
pub(super) enum Token {
    Word(Word),
    /// A redirection, such as `2>&1`, of which the word is the target.
    Redirect(Span, Word),
    Operator(Span),
}

impl Token {
    pub(super) fn span(&self) -> Span {
        match self {
            Self::Word(word) => word.span.clone(),
            Self::Redirect(span, _) | Self::Operator(span) => span.clone(),
        }
    }
}

/// Each comes before those that it starts with.
const OPERATORS: &[&str] = &["&&", "||", "|&", ";;&", ";;", ";&", ";", "&", "|", "(", ")", "\n"];
const REDIRECTS: &[&str] =
    &["&>>", "&>", "<<<", "<<-", "<<", "<&", "<>", "<", ">>", ">&", ">|", ">"];

/// The tokens in one stretch of `text`.
pub(super) fn tokens(text: &str, span: Span) -> Vec<Token> {
    let mut lexer = Lexer { text: &text[..span.end], at: span.start, here_documents: Vec::new() };
    std::iter::from_fn(|| lexer.token()).collect()
}

struct Lexer<'a> {
    text: &'a str,
    at: usize,
    /// The delimiters of here-documents whose bodies start on the next line.
    here_documents: Vec<String>,
}

impl<'a> Lexer<'a> {
    fn token(&mut self) -> Option<Token> {
        self.skip_blanks();
        if self.eat("#") {
            self.at += self.rest().find('\n').unwrap_or(self.rest().len());
        }
        let start = self.at;
        self.rest().chars().next()?;
        if let Some(word) = self.arithmetic().or_else(|| self.process_substitution()) {
            return Some(Token::Word(word));
        }
        if let Some(redirect) = self.redirect() {
            return Some(redirect);
        }
        let Some(operator) = self.eat_one_of(OPERATORS) else {
            return Some(Token::Word(self.word()));
        };
        let span = start..self.at;
        if operator == "\n" {
            self.skip_here_documents();
        }
        Some(Token::Operator(span))
    }

    /// Bash's `((…))`, as a command named `((`.
    fn arithmetic(&mut self) -> Option<Word> {
        let start = self.at;
        if self.eat("((") {
            self.until_close('(', ')');
            if self.eat(")") {
                return Some(Word { text: "((".into(), span: start..self.at, ..Word::default() });
            }
        }
        self.at = start;
        None
    }

    /// Bash's `<(…)` and `>(…)`.
    fn process_substitution(&mut self) -> Option<Word> {
        let start = self.at;
        self.eat_one_of(&["<(", ">("])?;
        let substitutions = vec![self.until_close('(', ')')];
        Some(Word { expands: true, span: start..self.at, substitutions, ..Word::default() })
    }

    fn redirect(&mut self) -> Option<Token> {
        let start = self.at;
        self.at += self.rest().bytes().take_while(u8::is_ascii_digit).count();
        let Some(operator) = self.eat_one_of(REDIRECTS) else {
            self.at = start;
            return None;
        };
        self.skip_blanks();
        let target = self.process_substitution().unwrap_or_else(|| self.word());
        if matches!(operator, "<<" | "<<-") {
            self.here_documents.push(target.text.clone());
        }
        Some(Token::Redirect(start..self.at, target))
    }

    fn word(&mut self) -> Word {
        let start = self.at;
        let mut word = Word::default();
        // Without what stands in `$(…)`, whose quotes are its own.
        let mut quoted = String::new();
        let mut quote = None;
        let ends_word = |c: char| " \t\n;&|()<>".contains(c);
        while let Some(c) = self.next_if(|c| quote.is_some() || !ends_word(c)) {
            quoted.push(c);
            match (quote, c) {
                (Some(open), _) if c == open => quote = None,
                (Some('\''), _) => {}
                (None, '\'' | '"') => quote = Some(c),
                (_, '\\') => quoted.extend(self.next()),
                (_, '$') => {
                    word.expands = true;
                    word.substitutions.extend(self.expansion());
                }
                // The items of an array are no commands.
                (None, '=') if self.eat("(") => drop(self.until_close('(', ')')),
                (_, '`') => word.substitutions.push(self.until('`')),
                (None, '*' | '?') => word.expands = true,
                _ => {}
            }
        }
        word.span = start..self.at;
        word.expands |= !word.substitutions.is_empty() || quoted.starts_with('~');
        match shlex::split(&quoted) {
            Some(parts) => word.text = parts.concat(),
            None => word.expands = true,
        }
        word
    }

    /// Reads what is bracketed after a `$`, and gives its span if it is commands.
    fn expansion(&mut self) -> Option<Span> {
        if self.eat("{") {
            self.until_close('{', '}');
        } else if self.arithmetic().is_none() && self.eat("(") {
            return Some(self.until_close('(', ')'));
        }
        None
    }

    /// Reads past the bracket that closes one just read, and gives what lay between them.
    fn until_close(&mut self, open: char, close: char) -> Span {
        let start = self.at;
        let mut depth = 1;
        while let Some(c) = self.next() {
            match c {
                '\\' => drop(self.next()),
                '\'' | '"' => drop(self.until(c)),
                _ => depth += i32::from(c == open) - i32::from(c == close),
            }
            if depth == 0 {
                return start..self.at - 1;
            }
        }
        start..self.at
    }

    /// Reads past the closing `quote`, and gives what lay before it.
    fn until(&mut self, quote: char) -> Span {
        let start = self.at;
        while let Some(c) = self.next() {
            if c == quote {
                return start..self.at - 1;
            } else if c == '\\' && quote != '\'' {
                self.next();
            }
        }
        start..self.at
    }

    fn skip_here_documents(&mut self) {
        for delimiter in std::mem::take(&mut self.here_documents) {
            for line in self.rest().split_inclusive('\n') {
                self.at += line.len();
                if line.trim() == delimiter {
                    break;
                }
            }
        }
    }

    fn skip_blanks(&mut self) {
        while self.eat_one_of(&[" ", "\t", "\\\n"]).is_some() {}
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn next(&mut self) -> Option<char> {
        self.next_if(|_| true)
    }

    fn next_if(&mut self, is_wanted: impl FnOnce(char) -> bool) -> Option<char> {
        let c = self.rest().chars().next().filter(|&c| is_wanted(c))?;
        self.at += c.len_utf8();
        Some(c)
    }

    fn eat(&mut self, wanted: &'static str) -> bool {
        self.eat_one_of(&[wanted]).is_some()
    }

    fn eat_one_of(&mut self, choices: &[&'static str]) -> Option<&'static str> {
        let found = choices.iter().find(|choice| self.rest().starts_with(**choice))?;
        self.at += found.len();
        Some(found)
    }
}
