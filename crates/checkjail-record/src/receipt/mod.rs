//! Signed receipts: an in-toto Statement v1 in a DSSE envelope, signed with Ed25519.
//!
//! It does no file I/O.
//!
//! ```
//! use checkjail_record::receipt::{SigningKey, Statement, open, sign};
//!
//! let key = SigningKey::generate();
//! let statement = Statement { version: 1, tree: "ab".repeat(32), predicate: [("gates", 3)] };
//! let mut receipt = Vec::new();
//! sign(&statement, &key, &mut receipt)?;
//!
//! let opened: Statement<Vec<(String, u32)>> = open(&receipt, &key.public())?;
//! assert_eq!(opened.tree, statement.tree);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod envelope;
mod error;
mod key;
mod statement;

pub use error::Error;
pub use key::{PublicKey, SigningKey};
pub use statement::{Statement, open, sign};
