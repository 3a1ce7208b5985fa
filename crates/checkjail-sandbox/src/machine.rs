//! What this machine gives, found by trying it.

use std::cell::{Cell, OnceCell, RefCell};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use checkjail_model::{Network, OsText, Tier};
use checkjail_policy::Policy;

use crate::error::{Error, Result};
use crate::jail::{self, Kernel, Launch, Obstacle, Shape, Warden};
use crate::plan::Survey;

/// The tier and the kernel features that work here.
pub(crate) struct Machine {
    wanted: Option<Tier>,
    kernel: OnceCell<Kernel>,
    /// The probe, which becomes the first jail.
    spare: RefCell<Option<Launch>>,
    /// For the first plan, and when it was made.
    survey: Cell<Option<(Survey, Instant)>>,
    /// Why tier `full` can't be had.
    pub(crate) obstacle: RefCell<Option<jail::Error>>,
    layers_work: Cell<bool>,
    mount_points: OnceCell<Vec<PathBuf>>,
}

impl Machine {
    pub(crate) fn new(warden: Warden, wanted: Option<Tier>, network: Network) -> Self {
        let shape = if wanted == Some(Tier::Landlock) { Shape::Bare } else { Shape::Full };
        Self {
            wanted,
            kernel: OnceCell::new(),
            spare: Some(warden.begin(shape, network)).into(),
            survey: Cell::default(),
            obstacle: RefCell::default(),
            layers_work: Cell::new(true),
            mount_points: OnceCell::new(),
        }
    }

    /// Does what can be done for the first plan while its warden starts.
    pub(crate) fn look_ahead(&self, policy: &Policy) {
        self.survey.set(Some((Survey::of(policy), Instant::now())));
        self.mount_points.get_or_init(mount_points);
    }

    /// A secret may have appeared if sealing, or a wait for it, came between.
    pub(crate) fn survey(&self, policy: &Policy) -> Survey {
        let fresh =
            self.survey.take().filter(|(_, made)| made.elapsed() < Duration::from_millis(20));
        fresh.map_or_else(|| Survey::of(policy), |(survey, _)| survey)
    }

    /// The strongest jail that works, or the one that was insisted on.
    pub(crate) async fn kernel(&self) -> Result<Kernel> {
        loop {
            if let Some(kernel) = self.kernel.get() {
                return Ok(*kernel);
            }
            let mut launch =
                self.spare.take().map_or_else(|| Launch::start(Shape::Bare, Network::On), Ok)?;
            match launch.probe().await {
                Ok(kernel) => drop(self.kernel.set(kernel)),
                Err(error) => {
                    let weaker = match error.obstacle {
                        Obstacle::Proc => Shape::SharedPids,
                        Obstacle::Namespaces if self.wanted.is_none() => Shape::Bare,
                        _ => return Err(error.into()),
                    };
                    tracing::debug!("trying {weaker:?}: {}", error.cause);
                    self.obstacle.replace(Some(error));
                    launch = Launch::start(weaker, launch.network())?;
                }
            }
            self.spare.replace(Some(launch));
        }
    }

    pub(crate) async fn tier(&self) -> Result<Tier> {
        Ok(self.kernel().await?.shape.tier())
    }

    pub(crate) async fn launch(&self, network: Network) -> Result<Launch> {
        let shape = self.kernel().await?.shape;
        let spare = self
            .spare
            .borrow_mut()
            .take_if(|spare| spare.network() == network || shape == Shape::Bare);
        Ok(spare.map_or_else(|| Launch::start(shape, network), Ok)?)
    }

    /// Whether to try an overlay on `folder`. The kernel refuses one that would uncover a mount.
    pub(crate) async fn can_layer(&self, folder: &Path) -> Result<bool> {
        let is_below = |point: &PathBuf| point != folder && point.starts_with(folder);
        Ok(self.tier().await? == Tier::Full
            && self.layers_work.get()
            && !self.mount_points.get_or_init(mount_points).iter().any(is_below))
    }

    /// Calls `build`, and once more without layers if the kernel refuses one.
    pub(crate) async fn with_or_without_layers<T>(
        &self,
        build: impl AsyncFn() -> Result<T>,
    ) -> Result<T> {
        match build().await {
            Err(Error::Jail(error)) if error.obstacle == Obstacle::Layer => {
                self.layers_work.set(false);
                tracing::debug!("using copies: {error}");
                build().await
            }
            other => other,
        }
    }
}

fn mount_points() -> Vec<PathBuf> {
    // With room, since the file has no size and would be read a few bytes at a time.
    let mut table: Vec<u8> = Vec::with_capacity(8192);
    let _ = File::open("/proc/self/mounts").and_then(|mut file| file.read_to_end(&mut table));
    let unescape = |field: &[u8]| {
        let mut pieces = field.split(|byte| *byte == b'\\');
        let mut bytes: Vec<u8> = pieces.next()?.into();
        for piece in pieces {
            let (octal, rest) = piece.split_at_checked(3)?;
            bytes.push(u8::from_str_radix(str::from_utf8(octal).ok()?, 8).ok()?);
            bytes.extend(rest);
        }
        Some(OsText::from_bytes(bytes).to_path_buf())
    };
    table
        .split(|byte| *byte == b'\n')
        .filter_map(|line| unescape(line.split(|byte| *byte == b' ').nth(1)?))
        .collect()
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
