//! Finds the first failing line in a stream of output, in bounded memory.

mod excerpt;
mod rules;
mod window;

use excerpt::Passage;
use rules::Rank;
use window::Window;

use crate::output::text::printable;

/// Output is searched in blocks of this size, so the borders of the caller's chunks don't matter.
const BLOCK: usize = 256 * 1024;

/// Why a gate failed, in its own words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// The line of the output that a person would point at.
    pub line: String,
    /// The lines around it, the first account of a cause, and the end of the output: 4 KB at most.
    pub excerpt: String,
}

/// Watches a gate's merged stdout and stderr for the first failing line.
#[derive(Debug, Default)]
pub struct Scanner {
    block: Vec<u8>,
    window: Window,
    /// The earliest line of the highest rank so far.
    best: Option<Clue>,
    /// Many runners name the failed tests in one place and explain them in another.
    detail: Option<Passage>,
    last_line: Option<String>,
}

#[derive(Debug)]
struct Clue {
    rank: Rank,
    line: String,
    context: Passage,
}

impl Scanner {
    /// A scanner that has seen nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes the next piece of output, which may end anywhere.
    pub fn feed(&mut self, mut chunk: &[u8]) {
        while !chunk.is_empty() {
            let (fits, rest) = chunk.split_at(chunk.len().min(BLOCK - self.block.len()));
            self.block.extend_from_slice(fits);
            chunk = rest;
            if self.block.len() == BLOCK {
                let whole_lines = memchr::memrchr2(b'\n', b'\r', &self.block);
                self.admit(whole_lines.map_or(BLOCK, |at| at + 1));
                self.search(self.window.settled());
                self.window.slide();
            }
        }
    }

    /// The failure that the output shows, or its last line. `None` if it was blank.
    pub fn finish(mut self) -> Option<Failure> {
        self.admit(self.block.len());
        self.search(self.window.len());
        let last_line = self.last_line?;
        let (line, context) = self.best.map(|clue| (clue.line, clue.context)).unzip();
        let passages = [context, self.detail].into_iter().flatten().collect();
        Some(Failure {
            line: line.unwrap_or(last_line),
            excerpt: excerpt::join(passages, &self.window),
        })
    }

    fn admit(&mut self, length: usize) {
        self.window.push(&self.block[..length]);
        self.block.drain(..length);
        if let Some(line) = self.window.last_line() {
            self.last_line = Some(printable(line));
        }
    }

    fn search(&mut self, end: usize) {
        while let Some(at) = self.window.next_match(end, rules::find) {
            let line = self.window.line(&at).trim_ascii();
            let rule = rules::classify(line);
            if rule.detail && self.detail.is_none() {
                self.detail = Some(Passage::around(&self.window, at.start));
            }
            if rule.rank > self.best.as_ref().map_or(Rank::Noise, |clue| clue.rank) {
                self.best = Some(Clue {
                    rank: rule.rank,
                    line: printable(line),
                    context: Passage::around(&self.window, at.start),
                });
            }
        }
    }
}
