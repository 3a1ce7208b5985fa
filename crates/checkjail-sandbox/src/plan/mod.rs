//! From a role and what was prepared for it to a plan, which is never edited afterwards.

mod blueprint;
mod exceptions;
mod grants;
mod private_home;
mod settings;
mod site;
mod survey;

pub(crate) use self::blueprint::Blueprint;
pub use self::blueprint::preview;
pub(crate) use self::exceptions::{exceptions, names_own_base_url};
pub(crate) use self::grants::Grants;
pub(crate) use self::private_home::is_closed_to;
pub(crate) use self::site::{Additions, Home, Placement, Site, WorkspaceCopy};
pub(crate) use self::survey::Survey;
