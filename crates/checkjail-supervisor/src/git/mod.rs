//! Asking git. Its configuration and hooks are code, so it runs in a jail like everything else.

mod blobs;
mod checkout;
mod client;
mod commit;
mod facts;
mod follow;
mod import;
mod private;

pub(crate) use self::blobs::Blobs;
pub(crate) use self::checkout::{carry_over, check_out_merge_base};
pub(crate) use self::client::{Git, branch, repository};
pub(crate) use self::commit::{commit_changes, commit_paths, head_and_dirt, revert};
pub(crate) use self::facts::Inquiry;
pub(crate) use self::follow::has_brought;
pub(crate) use self::import::{forget_waiting, import_waiting};
pub(crate) use self::private::{PrivateGit, index_without_hidden, rescue};
