//! The throw-away home of a role: a layer over the real one.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use checkjail_model::{Keeper, Layer, OsText, RelPath, Role};
use checkjail_policy::Policy;
use checkjail_tree::{Tree, files};
use fs_err::os::unix::fs::OpenOptionsExt;

use crate::error::Result;
use crate::jail::Overrides;
use crate::machine::{Machine, layers_fit_in_memory};
use crate::plan::{Additions, Home, Survey, is_closed_to};
use crate::temp::{TempFolder, TempFolders};

/// The folders of a store that hold its files, topmost first.
fn parts(store: &Path, keeper: Keeper) -> Vec<PathBuf> {
    match keeper {
        Keeper::Kernel => vec![store.join(Layer::LENT).join("upper"), store.join("upper")],
        Keeper::Listener => vec![Overrides::open(store.into()).files()],
    }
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
        self.parts().find_map(|part| part.read(path, limit).ok())
    }

    /// Gives that file, if there is one, these bytes. No jail may have this home meanwhile.
    pub fn update(&self, path: &RelPath, bytes: &[u8]) -> io::Result<()> {
        for written in self.parts().filter_map(|part| part.place(path).ok()) {
            if written.path.symlink_metadata().is_ok_and(|found| found.is_file()) {
                // It may be another name of some other file, so it isn't written in place.
                fs_err::remove_file(&written.path)?;
                let mut options = fs_err::OpenOptions::new();
                let options = options.write(true).create_new(true).mode(0o600);
                options.open(&written.path)?.write_all(bytes)?;
            }
        }
        Ok(())
    }

    fn parts(&self) -> impl Iterator<Item = Tree> {
        let in_store =
            |store: &TempFolder| [Keeper::Kernel, Keeper::Listener].map(|it| parts(store, it));
        let folders = self.0.get().into_iter().flat_map(in_store).flatten();
        folders.filter_map(|folder| Tree::open(&folder).ok())
    }
}

/// Makes homes.
pub(crate) struct Homes<'a> {
    pub(crate) policy: &'a Policy,
    pub(crate) machine: &'a Machine,
    pub(crate) temp: &'a TempFolders,
    /// Where setup's home lasts, for the other roles to find the packages that it fetched.
    pub(crate) of_setup: PathBuf,
    /// For an attempt of a race, that of the setup which ran before the race.
    pub(crate) of_earlier_setup: Option<PathBuf>,
    pub(crate) redacted: &'a RedactedSettings,
}

impl Homes<'_> {
    pub(crate) async fn keeper(&self) -> Result<Keeper> {
        Ok(match self.policy.host.own_home() {
            Some(real) if !self.machine.can_layer(real).await? => Keeper::Listener,
            _ => Keeper::Kernel,
        })
    }

    pub(crate) async fn make(
        &self,
        role: Role,
        kept: Option<&KeptHome>,
        survey: &Survey,
        additions: &mut Additions,
    ) -> Result<Home> {
        let keeper: Keeper = self.keeper().await?;
        let mut below: Vec<PathBuf> = Vec::new();
        if role != Role::Setup {
            below.extend(self.redacted_settings(role, survey)?);
        }
        let own = Some(&self.of_setup).filter(|_| role != Role::Setup);
        for store in own.into_iter().chain(&self.of_earlier_setup) {
            let is_there = |part: &PathBuf| self.policy.setup.is_some() && part.is_dir();
            for part in parts(store, keeper).into_iter().filter(is_there) {
                self.remove_credentials(&part, survey)?;
                below.push(part);
            }
        }
        let new_folder = || self.temp.folder();
        let store: Option<PathBuf> = match kept {
            _ if role == Role::Setup => Some(self.of_setup.clone()),
            Some(KeptHome(kept)) => match kept.get() {
                Some(folder) => Some(folder.to_path_buf()),
                None => Some(new_folder().map(|new| kept.get_or_init(|| new).to_path_buf())?),
            },
            None if keeper == Keeper::Kernel && layers_fit_in_memory() => None,
            None => Some(additions.own(new_folder()?)),
        };
        if let (Keeper::Listener, Some(store)) = (keeper, &store) {
            files::make_private_folder(store)?;
        }
        Ok(Home::Layer(Layer {
            keeper,
            store: store.map(OsText::from),
            above: below.iter().map(OsText::from).collect(),
            ..Layer::default()
        }))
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
        let part = Tree::open(part)?;
        let redacted =
            survey.settings.iter().filter(|it| it.redacted.is_some()).map(|it| &it.found);
        for inside in
            survey.registries.iter().chain(redacted).filter_map(|it| self.in_home(&it.route.end))
        {
            // A link on the way may lead to the user's own file.
            if let Some(copy) = RelPath::new(inside).and_then(|path| part.place(&path).ok()) {
                files::remove_all(&copy.path)?;
            }
        }
        Ok(())
    }
}
