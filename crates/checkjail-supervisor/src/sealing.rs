//! Rule 1: when the seal is made, extended and verified.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use checkjail_model::{Classifier, Event, Rules, Tamper};
use checkjail_tree::{Keeper, Seal, Snapshot};

use crate::session::Session;
use crate::{Error, Result};

pub(crate) const SEAL_FILE: &str = "seal.json";

/// A seal, and the tree as it last stood under that seal's rules.
#[derive(Clone)]
pub(crate) struct Standing {
    pub(crate) seal: Rc<Seal>,
    pub(crate) classifier: Rc<Classifier>,
    pub(crate) snapshot: Rc<Snapshot>,
}

/// The seal and the snapshot that last verified, which needn't be compared again. Neither can
/// change while it is held here: `Rc::make_mut` moves a value away from its weak pointers.
#[derive(Default)]
pub(crate) struct Unbroken(RefCell<(Weak<Seal>, Weak<Snapshot>)>);

impl Session<'_> {
    /// The stored seal with a new snapshot, if there is a seal.
    pub(crate) fn standing(&self) -> Result<Option<Standing>> {
        let Some(seal) = Seal::load(&self.state.path(SEAL_FILE))? else { return Ok(None) };
        let classifier = Rc::new(Classifier::new(seal.rules.clone())?);
        Ok(Some(Standing {
            snapshot: self.tree.snapshot(&classifier)?,
            seal: seal.into(),
            classifier,
        }))
    }

    pub(crate) fn refresh(&self, standing: &mut Standing) -> Result<()> {
        standing.snapshot = self.tree.snapshot(&standing.classifier)?;
        Ok(())
    }

    pub(crate) fn verify(
        &self,
        Standing { seal, classifier, snapshot }: &Standing,
    ) -> Result<Vec<Tamper>> {
        let pair = (Rc::downgrade(seal), Rc::downgrade(snapshot));
        let Unbroken(last) = &self.unbroken;
        if last.borrow().0.ptr_eq(&pair.0) && last.borrow().1.ptr_eq(&pair.1) {
            return Ok(Vec::new());
        }
        let tampered = seal.verify(&self.tree, snapshot, classifier, &self.objects)?;
        if tampered.is_empty() {
            last.replace(pair);
        }
        Ok(tampered)
    }

    /// Undoes differences that [`Self::verify`] found.
    pub(crate) fn undo<'t>(
        &self,
        Standing { seal, classifier, snapshot }: &Standing,
        tampered: impl IntoIterator<Item = &'t Tamper>,
        keeper: &mut Keeper<'_>,
    ) -> Result<()> {
        Ok(seal.undo_all(tampered, snapshot, classifier, &self.objects, keeper)?)
    }

    pub(crate) fn insist_on_seal(&self, standing: &Standing) -> Result<()> {
        let tampered = self.verify(standing)?;
        if tampered.is_empty() { Ok(()) } else { Err(Error::Tampered(tampered)) }
    }

    /// For `exec` and `check`: makes a seal where there is none, and extends an unbroken one.
    pub(crate) async fn hold_seal(&self, found: Option<Standing>) -> Result<Standing> {
        if let Some(standing) = found {
            self.insist_on_seal(&standing)?;
            self.policy.check_protected(&standing.classifier, self.tree.path())?;
            if self.new_rules(&standing.seal).is_empty() {
                return Ok(standing);
            }
        }
        let _lock = self.state.lock_seal()?;
        // Another command may have sealed while this one waited.
        let Some(standing) = self.standing()? else {
            return self
                .make_seal(self.policy.rules.clone(), self.policy.flag_rules.clone(), Vec::new())
                .await;
        };
        self.insist_on_seal(&standing)?;
        let new: Rules = self.new_rules(&standing.seal);
        let additions = standing.seal.additions(&standing.snapshot, &standing.classifier);
        let mut seal: Seal = Rc::unwrap_or_clone(standing.seal);
        seal.from_flags
            .extend(new.iter().filter(|pattern| self.policy.flag_rules.contains(pattern)).cloned());
        let classifier = Classifier::new([seal.rules.clone(), new].concat())?;
        self.policy.check_protected(&classifier, self.tree.path())?;
        let snapshot = self.tree.snapshot(&classifier)?;
        seal.extend(&self.tree, &snapshot, &classifier, &self.objects, &additions)?;
        let standing = Standing { seal: seal.into(), classifier: classifier.into(), snapshot };
        // A live maker's jail doesn't protect the new paths, so they hold for this command alone.
        if self.holds_maker_lock() || !self.state.makers()?.is_live {
            standing.seal.save(&self.state.path(SEAL_FILE))?;
        }
        self.insist_on_seal(&standing).map(|()| standing)
    }

    /// The patterns that are asked for now, and that the seal lacks.
    pub(crate) fn new_rules(&self, seal: &Seal) -> Rules {
        if seal.rules.starts_with(&self.policy.rules) {
            return Rules::new();
        }
        let is_sealed = |pattern: &&checkjail_model::Pattern| {
            seal.rules.iter().any(|old| {
                (old.list, &old.text, &old.keys) == (pattern.list, &pattern.text, &pattern.keys)
            })
        };
        self.policy.rules.iter().filter(|pattern| !is_sealed(pattern)).cloned().collect()
    }

    /// For `run`: accepts the protected paths as they are, unless a maker may have left them so.
    pub(crate) async fn seal_afresh(&self) -> Result<Standing> {
        let _lock = self.state.lock_seal()?;
        let accepted =
            self.standing()?.map(|old| self.verify(&old)).transpose()?.unwrap_or_default();
        if self.state.is_open() && !accepted.is_empty() {
            return Err(Error::Tampered(accepted));
        }
        self.make_seal(self.policy.rules.clone(), self.policy.flag_rules.clone(), accepted).await
    }

    pub(crate) async fn make_seal(
        &self,
        rules: Rules,
        from_flags: Rules,
        accepted: Vec<Tamper>,
    ) -> Result<Standing> {
        let classifier = Classifier::new(rules)?;
        self.policy.check_protected(&classifier, self.tree.path())?;
        let snapshot = self.tree.snapshot(&classifier)?;
        let git = self.git_facts(&snapshot).await?;
        let id = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S-%6f").to_string();
        let mut seal = Seal::new(id, git, &self.tree, &snapshot, &classifier, &self.objects)?;
        seal.from_flags = from_flags;
        seal.save(&self.state.path(SEAL_FILE))?;
        self.state.clear_marks()?;
        self.recorder.record(&Event::Sealed {
            seal: seal.id.clone(),
            files: seal.files(),
            accepted,
        })?;
        for (link, target) in seal.unprotected_targets(&snapshot, self.tree.path()).iter().take(5) {
            self.recorder.notice(format!(
                "the protected link {link} leads to {target}, which isn't protected"
            ))?;
        }
        for source in seal.unparsed_sources(&snapshot).take(5) {
            self.recorder.notice(format!(
                "{source} is over 16 MiB, so any tests in it aren't sealed; protect the whole file"
            ))?;
        }
        Ok(Standing { seal: seal.into(), classifier: classifier.into(), snapshot })
    }
}
