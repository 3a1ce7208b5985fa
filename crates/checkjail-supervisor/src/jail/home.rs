//! The throw-away home of a role.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use checkjail_model::{BorrowedHome, Layer, OsText, Role};
use checkjail_policy::Home;
use checkjail_tree::files;

use super::Draft;
use crate::Result;
use crate::session::Session;

/// How long what a role writes to its home lasts.
pub(crate) enum HomeStore<'a> {
    /// As long as the jail.
    Jail,
    /// As long as this folder, which is made when it is first needed.
    Kept(&'a OnceCell<PathBuf>),
}

impl Session<'_> {
    /// Where setup's home lasts, for the other roles to find the packages that it fetched.
    pub(crate) fn setup_home(&self) -> PathBuf {
        self.state.path("setup-home")
    }

    /// Gives the jail a layer over the home or, where there can be none, a home of links.
    pub(crate) async fn lay_home(&self, draft: &mut Draft<'_>, store: HomeStore<'_>) -> Result<()> {
        let real: Option<&Path> = self.policy.host.own_home();
        let is_layer = match real {
            Some(real) => self.jails.can_layer(real).await?,
            None => false,
        };
        let part = if is_layer { "upper" } else { "links" };
        let below = Some(self.setup_home().join(part)).filter(|below| {
            self.policy.setup.is_some() && draft.site.role != Role::Setup && below.is_dir()
        });
        // A home of links is seen at its own path, which must leave room for a socket's name.
        let new_folder = || if is_layer { self.work.folder() } else { self.work.short_folder() };
        let folder = match store {
            HomeStore::Kept(kept) => match kept.get() {
                Some(folder) => Some(folder.clone()),
                None => Some(new_folder().map(|new| kept.get_or_init(|| new).clone())?),
            },
            HomeStore::Jail if is_layer && layers_fit_in_memory() => None,
            HomeStore::Jail => Some(draft.litter(new_folder()?)),
        };
        draft.site.home = match folder {
            Some(folder) if !is_layer => {
                let home = folder.join(part);
                files::make_private_folder(&home)?;
                let lenders = below.as_deref().into_iter().chain(real).map(OsText::from).collect();
                Home::Borrowed(BorrowedHome { home: home.into(), lenders })
            }
            store => Home::Layer(Layer {
                store: store.map(OsText::from),
                above: below.map(OsText::from),
                ..Layer::default()
            }),
        };
        Ok(())
    }
}

/// An overlay marks replaced folders with extended attributes, which tmpfs has since Linux 6.6.
pub(crate) fn layers_fit_in_memory() -> bool {
    let uname = rustix::system::uname();
    let release = uname.release().to_string_lossy();
    let mut numbers = release
        .split(|c: char| !c.is_ascii_digit())
        .map(|number| number.parse::<u32>().unwrap_or(0));
    (numbers.next(), numbers.next()) >= (Some(6), Some(6))
}
