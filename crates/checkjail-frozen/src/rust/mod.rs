//! Tests that share a Rust file with the code that they test.
//!
//! The file is cut into tokens and then into items, with no grammar for what is inside an item.
//! So the maker's half-written code doesn't hide the tests beside it, and new syntax needs no
//! change here.

mod attribute;
mod broken;
mod canonical;
mod compare;
mod import;
mod item;
mod lexer;
mod modules;
mod pairing;
mod shadow;

use std::path::Path;

use memchr::memmem;

use crate::Error;
use crate::error::Syntax;
use crate::parts::Frozen;
use crate::text::{Text, apply};
use compare::compare;
use item::Scope;
use lexer::Tokens;
pub use modules::{Declared, declaration, parent_files, submodule_files, test_module_files};

/// Bounds all recursion. Whatever is nested deeper is taken as one opaque piece.
const MAX_DEPTH: usize = 64;

/// Edits that overlap are applied in separate rounds; a few always do for real files.
const REPAIR_ROUNDS: usize = 4;

/// Whose a piece of code is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Owner {
    /// Free to change.
    Maker,
    /// Only a test build has it. Sealed, unless it is new.
    Tests,
}

pub(crate) struct Tests {
    /// The owner of the file's top level.
    pub(crate) owner: Owner,
    /// The modules whose declarations are sealed too.
    pub(crate) modules: Vec<String>,
}

impl Tests {
    pub(crate) fn new(path: &Path, owner: Owner) -> Result<Self, Error> {
        if path.extension().is_some_and(|extension| extension == "rs") {
            Ok(Self { owner, modules: Vec::new() })
        } else {
            Err(Error::UnknownType { path: path.into(), expected: "a Rust source file" })
        }
    }

    /// A quick search that rules out most files without tests.
    fn may_be_in(&self, text: &[u8]) -> bool {
        let mentions = |word: &&str| memmem::find(text, word.as_bytes()).is_some();
        self.owner == Owner::Tests || ["test", "bench", "quickcheck"].iter().any(mentions)
    }

    /// The sealed tokens. A file with no test in it has nothing to lose by being broken.
    fn sealed<'a>(&self, text: &'a str) -> Result<Tokens<'a>, Syntax> {
        match Tokens::new(text) {
            Err(_) if !self.may_be_in(text.as_bytes()) => Tokens::new(""),
            result => result,
        }
    }
}

impl Frozen for Tests {
    fn present(&self, text: &[u8]) -> Result<bool, Syntax> {
        if !self.may_be_in(text) {
            return Ok(false);
        }
        let text = Text::decode(Some(text))?;
        Ok(Scope::of_file(&Tokens::new(&text.body)?, self.owner).holds_tests())
    }

    fn changed(&self, sealed: &str, now: &str) -> Result<Vec<String>, Syntax> {
        let sealed = self.sealed(sealed)?;
        Ok(match Tokens::new(now) {
            Ok(now) => compare(&sealed, &now, self).into_iter().map(|each| each.name).collect(),
            Err(_) => broken::lost(&sealed, now, self.owner),
        })
    }

    fn repair(&self, sealed: &str, now: &str) -> Option<String> {
        let sealed = self.sealed(sealed).ok()?;
        let mut text = now.to_owned();
        for _ in 0..REPAIR_ROUNDS {
            let findings = compare(&sealed, &Tokens::new(&text).ok()?, self);
            if findings.is_empty() {
                return Some(text);
            }
            text = apply(&text, findings.into_iter().map(|each| each.undo).collect());
        }
        None
    }
}
