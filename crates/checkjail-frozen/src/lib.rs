//! Parts of a file that are sealed while the rest stays free: keys of a manifest, and the tests
//! inside a Rust source file. Also tells a draft that only adds tests from one that changes them.
//!
//! This crate is internal to checkjail and does no file I/O. A path only tells the file's type.
//!
//! ```
//! use checkjail_frozen::Parts;
//!
//! let parts = Parts::Keys(vec!["scripts.test".into()]);
//! let path = "package.json".as_ref();
//! let sealed = br#"{"scripts": {"test": "jest"}}"#;
//! let now = br#"{"scripts": {"test": "true"}, "private": true}"#;
//!
//! assert_eq!(parts.changed(path, Some(sealed), Some(now))?, ["scripts.test"]);
//! assert_eq!(
//!     parts.put_back(path, Some(sealed), Some(now))?.unwrap(),
//!     br#"{"scripts": {"test": "jest"}, "private": true}"#,
//! );
//! # Ok::<(), checkjail_frozen::Error>(())
//! ```

mod additions;
mod dependencies;
mod error;
mod keys;
mod parts;
mod rust;
pub mod syntax;
mod text;

pub use additions::objection;
pub use dependencies::{DependencyChange, dependency_changes, lists_dependencies};
pub use error::Error;
pub use keys::strings_at;
pub use parts::Parts;
pub use rust::{Declared, declaration, parent_files, submodule_files, test_module_files};
