//! When the seal is made, extended and verified.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use checkjail_model::{Classifier, Event, List, Pattern, RelPath, Rules, Tamper, text};
use checkjail_tree::{Seal, SealedTree, Snapshot, files};

use crate::authorship::Authorship;
use crate::error::{Error, Result};
use crate::git::Inquiry;
use crate::history::KilledTurn;
use crate::refusal::Refusal;
use crate::services::Services;
use crate::{baseline, dotenv, drafts, git};

/// The origin of the patterns for the files that a report places tests in.
pub(crate) const FROM_REPORT: &str = "the baseline's report, which places tests in it";

/// In the state's folder, or an attempt's run.
pub(crate) fn seal_file(folder: &Path) -> PathBuf {
    folder.join("seal.json")
}

/// Fails if the tree differs from its seal.
pub(crate) fn insist(tree: &SealedTree) -> Result<()> {
    let tampered: Vec<Tamper> = tree.verify()?;
    if tampered.is_empty() { Ok(()) } else { Err(Error::Tampered(tampered)) }
}

/// Makes and loads the workspace's seal.
pub(crate) struct Sealer<'a>(pub(crate) &'a Services<'a>);

impl Sealer<'_> {
    /// The stored seal with a new snapshot, if there is a seal. What a maker that was killed has
    /// left is rescued first.
    pub(crate) fn load(&self) -> Result<Option<SealedTree>> {
        let Some(seal) = Seal::load(&seal_file(&self.0.state))? else { return Ok(None) };
        let classifier = Classifier::new(seal.rules.clone())?;
        let snapshot = self.0.files.snapshot(&classifier)?;
        let mut tree: SealedTree = self.join(seal, classifier, snapshot)?;
        if self.0.is_alone()? {
            self.rescue(&mut tree)?;
        }
        Ok(Some(tree))
    }

    fn rescue(&self, tree: &mut SealedTree) -> Result<()> {
        let Services { state, .. } = self.0;
        if KilledTurn::find(self.0)?.is_none() && !drafts::has_open_turn(state) {
            return Ok(());
        }
        // Two commands may find the same killed turn.
        let lock: File = files::open_lock(&state.join("rescue.lock"))?;
        lock.lock()?;
        let killed: Option<KilledTurn> = KilledTurn::find(self.0)?;
        drafts::take_back(self.0, tree, &Authorship::default())?;
        git::rescue(self.0)?;
        Ok(killed.map_or(Ok(()), |turn| turn.record(self.0, tree))?)
    }

    /// Like [`Self::load`], but seals anew if all that differs is what a checkout or pull brought.
    pub(crate) async fn load_following_git(&self) -> Result<Option<SealedTree>> {
        let Services { state, recorder, .. } = self.0;
        let Some(tree) = self.load()? else { return Ok(None) };
        let tampered: Vec<Tamper> = tree.verify()?;
        if tampered.is_empty()
            || !self.0.is_alone()?
            || !git::has_brought(self.0, &tree, &tampered).await?
        {
            return Ok(Some(tree));
        }
        let _lock = state.lock_seal()?;
        let (rules, from_flags) = self.rules_with(&tree.seal.from_flags);
        let sealed: SealedTree = self.make(rules, from_flags, tampered.clone()).await?;
        let paths: String = text::some_of(tampered.iter().map(|it| &it.path), 5);
        recorder.notice(format!("sealed {paths} as git's new HEAD has them"))?;
        Ok(Some(sealed))
    }

    /// The policy's patterns, and those of them that flags gave, each with these earlier flags'.
    pub(crate) fn rules_with(&self, earlier: &Rules) -> (Rules, Rules) {
        let with_earlier = |rules: &Rules| {
            rules.iter().filter(|rule| !earlier.contains(rule)).chain(earlier).cloned().collect()
        };
        (with_earlier(&self.0.policy.rules), with_earlier(&self.0.policy.flag_rules))
    }

    /// For `exec` and `check`: makes a seal where there is none, and extends an unbroken one.
    pub(crate) async fn hold(&self, found: Option<SealedTree>) -> Result<SealedTree> {
        let Services { policy, state, files, .. } = self.0;
        if let Some(tree) = found {
            insist(&tree)?;
            policy.check_protected(&tree.classifier, tree.path())?;
            if self.new_rules(&tree.seal).is_empty() {
                return Ok(tree);
            }
        }
        let _lock = state.lock_seal()?;
        // Another command may have sealed while this one waited.
        let Some(tree) = self.load()? else {
            return self.make(policy.rules.clone(), policy.flag_rules.clone(), Vec::new()).await;
        };
        insist(&tree)?;
        let (new, additions) = (self.new_rules(&tree.seal), tree.additions());
        let mut seal: Seal = Rc::unwrap_or_clone(tree.seal);
        seal.from_flags.extend(new.iter().filter(|it| policy.flag_rules.contains(it)).cloned());
        let classifier = Classifier::new([seal.rules.clone(), new].concat())?;
        policy.check_protected(&classifier, files.path())?;
        let snapshot = files.snapshot(&classifier)?;
        seal.extend(files, &snapshot, &classifier, &state.objects(), &additions)?;
        // A live maker's jail doesn't protect the new paths, so they hold for this command alone.
        if self.0.is_alone()? {
            seal.save(&seal_file(state))?;
        }
        let tree: SealedTree = self.join(seal, classifier, snapshot)?;
        insist(&tree).map(|()| tree)
    }

    /// Extends the seal of a tree that has just been verified to further files of tests.
    pub(crate) fn add_tests(&self, tree: &mut SealedTree, paths: &BTreeSet<RelPath>) -> Result<()> {
        let Services { state, files, recorder, .. } = self.0;
        if paths.is_empty() {
            return Ok(());
        }
        let _lock = state.lock_seal()?;
        let mut seal: Seal = (*tree.seal).clone();
        let new = paths.iter().flat_map(|path| {
            [List::Protect, List::Tests].map(|list| Pattern::exactly(list, path, FROM_REPORT))
        });
        let classifier = Classifier::new(seal.rules.iter().cloned().chain(new).collect())?;
        let snapshot = files.snapshot(&classifier)?;
        if snapshot.hash() != tree.snapshot.hash() {
            return Err(Refusal::ChangedWhileSealing.into());
        }
        seal.extend(files, &snapshot, &classifier, &state.objects(), &tree.additions())?;
        seal.save(&seal_file(state))?;
        *tree = self.join(seal, classifier, snapshot)?;
        let paths: String = text::some_of(paths, 5);
        Ok(recorder.notice(format!("sealed {paths} too, since the runner found tests there"))?)
    }

    /// The patterns that are asked for now, and that the seal lacks.
    pub(crate) fn new_rules(&self, seal: &Seal) -> Rules {
        let rules: &Rules = &self.0.policy.rules;
        if seal.rules.starts_with(rules) {
            return Rules::new();
        }
        let is_sealed = |new: &&Pattern| {
            seal.rules
                .iter()
                .any(|old| (old.list, &old.text, &old.keys) == (new.list, &new.text, &new.keys))
        };
        rules.iter().filter(|pattern| !is_sealed(pattern)).cloned().collect()
    }

    /// For `run`: accepts the protected paths as they are, unless a maker may have left them so.
    pub(crate) async fn afresh(&self) -> Result<SealedTree> {
        let Services { policy, state, .. } = self.0;
        let _lock = state.lock_seal()?;
        let accepted: Vec<Tamper> = self.load()?.map_or(Ok(Vec::new()), |old| old.verify())?;
        if state.is_open() && !accepted.is_empty() {
            return Err(Error::Tampered(accepted));
        }
        self.make(policy.rules.clone(), policy.flag_rules.clone(), accepted).await
    }

    /// Seals the tree as it is. The caller holds the seal's lock.
    pub(crate) async fn make(
        &self,
        rules: Rules,
        from_flags: Rules,
        accepted: Vec<Tamper>,
    ) -> Result<SealedTree> {
        let Services { policy, state, files, recorder, .. } = self.0;
        tracing::debug!("sealing");
        let mut inquiry = Inquiry::open(self.0).await?;
        let hooks: Rules = inquiry.hooks().await?;
        let hooks = hooks.into_iter().filter(|hook| !rules.contains(hook));
        let classifier = Classifier::new(rules.iter().cloned().chain(hooks).collect())?;
        policy.check_protected(&classifier, files.path())?;
        let snapshot = files.snapshot(&classifier)?;
        let facts = inquiry.facts(&snapshot).await?;
        let id = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S-%6f").to_string();
        let mut seal = Seal::new(id, facts, files, &snapshot, &classifier, &state.objects())?;
        seal.from_flags = from_flags;
        seal.save(&seal_file(state))?;
        state.clear_marks()?;
        baseline::forget(state)?;
        recorder.record(&Event::Sealed { seal: seal.id.clone(), files: seal.files(), accepted })?;
        for (link, target) in seal.unprotected_targets(&snapshot, files.path()).iter().take(5) {
            recorder.notice(format!(
                "the protected link {link} leads to {target}, which isn't protected"
            ))?;
        }
        for source in seal.unparsed_sources(&snapshot).take(5) {
            recorder.notice(format!(
                "{source} is over 16 MiB, so any tests in it aren't sealed; protect the whole file"
            ))?;
        }
        self.join(seal, classifier, snapshot)
    }

    fn join(
        &self,
        seal: Seal,
        classifier: Classifier,
        snapshot: Rc<Snapshot>,
    ) -> Result<SealedTree> {
        let (files, objects) = (Rc::clone(&self.0.files), self.0.state.objects());
        let tree = SealedTree::new(files, objects, seal, classifier, snapshot)?;
        self.0.policy.mask.add(dotenv::secrets(&tree));
        Ok(tree)
    }
}
