//! Cuts shell text into words and operators. `shlex` then removes each word's quotes.

use std::iter::Peekable;
use std::str::Chars;

#[derive(Clone, Debug, Default)]
pub(crate) struct Word {
    pub(crate) text: String,
    /// Whether the shell would expand it, so that its value is unknown here.
    pub(crate) expands: bool,
    /// The commands in its `$(…)` and backquotes.
    pub(super) substitutions: Vec<String>,
}

#[derive(Debug)]
pub(super) enum Token {
    Word(Word),
    /// A redirection, with its target.
    Redirect,
    /// `;`, `&`, `|` or a line break. `&&` and `||` are two of them.
    Separator,
    /// `;;`
    EndOfCase,
    Open,
    Close,
}

const OPERATORS: &str = ";&|()<>\n";

pub(super) fn tokens(text: &str) -> Vec<Token> {
    let mut lexer = Lexer { chars: text.chars().peekable(), here_documents: Vec::new() };
    std::iter::from_fn(|| lexer.token()).collect()
}

struct Lexer<'a> {
    chars: Peekable<Chars<'a>>,
    /// The delimiters of here-documents whose bodies start on the next line.
    here_documents: Vec<String>,
}

impl Lexer<'_> {
    fn token(&mut self) -> Option<Token> {
        self.skip_blanks();
        if self.eat("#") {
            while self.chars.next_if(|&c| c != '\n').is_some() {}
        }
        let Some(operator) = self.chars.next_if(|&c| OPERATORS.contains(c)) else {
            self.chars.peek()?;
            let word = self.word();
            let is_descriptor = word.text.parse::<u8>().is_ok() && self.eat("<>");
            return Some(if is_descriptor { self.redirect() } else { Token::Word(word) });
        };
        Some(match operator {
            '(' if self.chars.peek() == Some(&'(') => {
                // `((…))` is arithmetic.
                self.until_close();
                Token::Separator
            }
            '(' => Token::Open,
            ')' => Token::Close,
            '<' | '>' => self.redirect(),
            '&' if self.eat(">") => self.redirect(),
            ';' if self.eat(";") => Token::EndOfCase,
            '\n' => {
                self.skip_here_documents();
                Token::Separator
            }
            _ => Token::Separator,
        })
    }

    /// Reads what follows the first character of a redirection.
    fn redirect(&mut self) -> Token {
        let is_here_document = self.eat("<") && !self.eat("<");
        self.eat(if is_here_document { "-" } else { ">&|" });
        self.skip_blanks();
        let target = self.word();
        if is_here_document {
            self.here_documents.push(target.text);
        }
        Token::Redirect
    }

    fn word(&mut self) -> Word {
        let mut word = Word::default();
        let mut raw = String::new();
        let mut quote = None;
        let ends_word = |c| " \t".contains(c) || OPERATORS.contains(c);
        while let Some(c) = self.chars.next_if(|&c| quote.is_some() || !ends_word(c)) {
            raw.push(c);
            match (quote, c) {
                (Some(open), _) if c == open => quote = None,
                (Some('\''), _) => {}
                (None, '\'' | '"') => quote = Some(c),
                (_, '\\') => raw.extend(self.chars.next()),
                (_, '$') if self.eat("(") => word.substitutions.push(self.until_close()),
                // The items of an array are no commands.
                (None, '=') if self.eat("(") => drop(self.until_close()),
                (_, '`') => word.substitutions.push(self.until('`')),
                (_, '$') | (None, '*' | '?') => word.expands = true,
                _ => {}
            }
        }
        word.expands |= !word.substitutions.is_empty() || raw.starts_with('~');
        match shlex::split(&raw) {
            Some(parts) => word.text = parts.concat(),
            None => word.expands = true,
        }
        word
    }

    fn until_close(&mut self) -> String {
        let mut depth = 1;
        let is_inside = |&c: &char| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            depth > 0
        };
        self.chars.by_ref().take_while(is_inside).collect()
    }

    fn until(&mut self, end: char) -> String {
        self.chars.by_ref().take_while(|&c| c != end).collect()
    }

    fn skip_here_documents(&mut self) {
        for delimiter in std::mem::take(&mut self.here_documents) {
            while self.chars.peek().is_some() && self.until('\n').trim_start() != delimiter {}
        }
    }

    fn skip_blanks(&mut self) {
        loop {
            if self.chars.clone().take(2).eq(['\\', '\n']) {
                self.chars.nth(1);
            } else if !self.eat(" \t") {
                return;
            }
        }
    }

    fn eat(&mut self, any_of: &str) -> bool {
        self.chars.next_if(|&c| any_of.contains(c)).is_some()
    }
}
