//! From a role and what was prepared for it to a plan, which is never edited afterwards.

mod blueprint;
mod grants;
mod site;
mod survey;

pub(crate) use self::blueprint::Blueprint;
pub use self::blueprint::preview;
pub(crate) use self::site::{Additions, Home, Placement, Site};
pub(crate) use self::survey::Survey;
