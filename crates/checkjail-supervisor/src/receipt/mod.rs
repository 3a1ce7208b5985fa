//! Receipts: a signed statement that these gates passed on this tree.

mod claim;
mod key;
mod pages;
mod sign;
mod verify;

pub use self::claim::Claim;
pub(crate) use self::key::signing_key;
pub(crate) use self::sign::sign;
pub use self::verify::{Authenticity, verify};
