//! The throw-away home of a role: a layer over the real one or, where there can be none, a folder
//! of links into it.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use checkjail_model::{BorrowedHome, Layer, OsText, RelPath, Role};
use checkjail_policy::Policy;
use checkjail_tree::{Tree, files};

use crate::error::Result;
use crate::machine::{Machine, layers_fit_in_memory};
use crate::plan::{Additions, Home};
use crate::temp::{TempFolder, TempFolders};

/// The part of a home's store that holds its files, for a layer and for a home of links.
const PARTS: [&str; 2] = ["upper", "links"];

/// What jails have written to the home folder, kept from one to the next until this is dropped.
#[derive(Default)]
pub struct KeptHome(OnceCell<TempFolder>);

impl KeptHome {
    /// The file that a jail wrote at this path in the home, if it wrote one.
    pub fn read(&self, path: &RelPath, limit: usize) -> Option<Vec<u8>> {
        let store: &Path = self.0.get()?;
        PARTS.iter().find_map(|part| Tree::open(&store.join(part)).ok()?.read(path, limit).ok())
    }
}

/// Makes homes.
pub(crate) struct Homes<'a> {
    pub(crate) policy: &'a Policy,
    pub(crate) machine: &'a Machine,
    pub(crate) temp: &'a TempFolders,
    /// Where setup's home lasts, for the other roles to find the packages that it fetched.
    pub(crate) of_setup: PathBuf,
}

impl Homes<'_> {
    pub(crate) async fn are_layers(&self) -> Result<bool> {
        match self.policy.host.own_home() {
            Some(real) => self.machine.can_layer(real).await,
            None => Ok(false),
        }
    }

    pub(crate) async fn make(
        &self,
        role: Role,
        kept: Option<&KeptHome>,
        additions: &mut Additions,
    ) -> Result<Home> {
        let is_layer: bool = self.are_layers().await?;
        let part: &str = PARTS[usize::from(!is_layer)];
        let below = Some(self.of_setup.join(part))
            .filter(|below| self.policy.setup.is_some() && role != Role::Setup && below.is_dir());
        // A home of links is seen at its own path, which must leave room for a socket's name.
        let new_folder = || if is_layer { self.temp.folder() } else { self.temp.short_folder() };
        let store: Option<PathBuf> = match kept {
            _ if role == Role::Setup => Some(self.of_setup.clone()),
            Some(KeptHome(kept)) => match kept.get() {
                Some(folder) => Some(folder.to_path_buf()),
                None => Some(new_folder().map(|new| kept.get_or_init(|| new).to_path_buf())?),
            },
            None if is_layer && layers_fit_in_memory() => None,
            None => Some(additions.own(new_folder()?)),
        };
        Ok(match store {
            Some(store) if !is_layer => {
                let home: PathBuf = store.join(part);
                files::make_private_folder(&home)?;
                let lenders = below.as_deref().into_iter().chain(self.policy.host.own_home());
                let lenders: Vec<OsText> = lenders.map(OsText::from).collect();
                Home::Borrowed(BorrowedHome { home: home.into(), lenders })
            }
            store => Home::Layer(Layer {
                store: store.map(OsText::from),
                above: below.map(OsText::from).into_iter().collect(),
                ..Layer::default()
            }),
        })
    }
}
