//! The throw-away home of a role: a layer over the real one or, where there can be none, a folder
//! of links into it.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use checkjail_model::{BorrowedHome, Layer, OsText, RelPath, Role};
use checkjail_policy::Policy;
use checkjail_tree::{Tree, files};
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};

use crate::error::Result;
use crate::machine::{Machine, layers_fit_in_memory};
use crate::plan::{Additions, Home, Survey, is_closed_to};
use crate::temp::{TempFolder, TempFolders};

/// The part of a home's store that holds its files, for a layer and for a home of links.
const PARTS: [&str; 2] = ["upper", "links"];

/// Every folder of a store that may hold some of its files.
fn parts(store: &Path) -> [PathBuf; 3] {
    [store.join(PARTS[0]), store.join(Layer::LENT).join(PARTS[0]), store.join(PARTS[1])]
}

/// For each role, a folder of the user's settings without their credentials.
#[derive(Default)]
pub(crate) struct RedactedSettings(RefCell<BTreeMap<Role, TempFolder>>);

/// What jails have written to the home folder, kept from one to the next until this is dropped.
#[derive(Default)]
pub struct KeptHome(OnceCell<TempFolder>);

impl KeptHome {
    /// The file that a jail wrote at this path in the home, if it wrote one.
    pub fn read(&self, path: &RelPath, limit: usize) -> Option<Vec<u8>> {
        let store: &Path = self.0.get()?;
        parts(store).iter().find_map(|part| Tree::open(part).ok()?.read(path, limit).ok())
    }
}

/// Makes homes.
pub(crate) struct Homes<'a> {
    pub(crate) policy: &'a Policy,
    pub(crate) machine: &'a Machine,
    pub(crate) temp: &'a TempFolders,
    /// Where setup's home lasts, for the other roles to find the packages that it fetched.
    pub(crate) of_setup: PathBuf,
    pub(crate) redacted: &'a RedactedSettings,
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
        survey: &Survey,
        additions: &mut Additions,
    ) -> Result<Home> {
        let is_layer: bool = self.are_layers().await?;
        let part: &str = PARTS[usize::from(!is_layer)];
        let mut below: Vec<PathBuf> = Vec::new();
        if role != Role::Setup {
            below.extend(self.redacted_settings(role, survey)?);
        }
        if role != Role::Setup && self.policy.setup.is_some() {
            let [upper, lent, links] = parts(&self.of_setup);
            let of_setup = if is_layer { vec![lent, upper] } else { vec![links] };
            for part in of_setup.into_iter().filter(|part| part.is_dir()) {
                self.remove_credentials(&part, survey)?;
                below.push(part);
            }
        }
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
                let lenders = below.iter().map(PathBuf::as_path).chain(self.policy.host.own_home());
                let lenders: Vec<OsText> = lenders.map(OsText::from).collect();
                Home::Borrowed(BorrowedHome { home: home.into(), lenders })
            }
            store => Home::Layer(Layer {
                store: store.map(OsText::from),
                above: below.iter().map(OsText::from).collect(),
                ..Layer::default()
            }),
        })
    }

    fn in_home<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        path.strip_prefix(self.policy.host.own_home()?).ok()
    }

    /// `None` if the role is shown no file that holds a credential.
    fn redacted_settings(&self, role: Role, survey: &Survey) -> io::Result<Option<PathBuf>> {
        let mut folders = self.redacted.0.borrow_mut();
        if !folders.contains_key(&role) {
            for setting in &survey.settings {
                let real: &Path = &setting.found.route.end;
                let Some((text, inside)) = setting.redacted.as_ref().zip(self.in_home(real)) else {
                    continue;
                };
                if is_closed_to(self.policy, role, real) {
                    let folder = folders.remove(&role).map_or_else(|| self.temp.folder(), Ok)?;
                    let copy: PathBuf = folders.entry(role).or_insert(folder).join(inside);
                    files::make_private_folder(&copy.with_file_name(""))?;
                    fs_err::write(copy, text)?;
                }
            }
        }
        Ok(folders.get(&role).map(|folder| folder.to_path_buf()))
    }

    /// If setup changed a file that only it may read, its home holds a copy.
    fn remove_credentials(&self, part: &Path, survey: &Survey) -> io::Result<()> {
        let redacted =
            survey.settings.iter().filter(|it| it.redacted.is_some()).map(|it| &it.found);
        for inside in
            survey.registries.iter().chain(redacted).filter_map(|it| self.in_home(&it.route.end))
        {
            let copy: PathBuf = part.join(inside);
            // A link on the way may lead to the user's own file.
            let (flags, resolve) = (OFlags::PATH | OFlags::CLOEXEC, ResolveFlags::NO_SYMLINKS);
            if let Ok(handle) = openat2(CWD, copy.with_file_name(""), flags, Mode::empty(), resolve)
            {
                let folder = PathBuf::from(format!("/proc/self/fd/{}", handle.as_raw_fd()));
                files::remove_all(&folder.join(copy.file_name().unwrap_or_default()))?;
            }
        }
        Ok(())
    }
}
