//! Naming the line of `checkjail.toml` that would give a command what its jail kept from it.
//!
//! Reads aren't trapped, so a closed path is noticed where it is named: in the arguments of a
//! process, or in what the command printed last.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use checkjail_model::hosts::{Host, Target, special};
use checkjail_model::{Access, Decision, Exit, Network, Op, OsText, Role, text};
use checkjail_policy::{Policy, Route};

use crate::gateways::GATEWAY;
use crate::plan::Grants;
use crate::{Stream, Watcher};

const MOST_HINTS: usize = 3;
const MOST_WORDS: usize = 4096;
const TAIL_BYTES: usize = 16 << 10;
const DNS_PORT: u16 = 53;

/// Notes what one command asked for, on its way to another watcher.
pub(crate) struct Clues<'a> {
    next: &'a mut dyn Watcher,
    refused: Vec<Target>,
    words: BTreeSet<OsText>,
    tail: Vec<u8>,
}

impl<'a> Clues<'a> {
    pub(crate) fn of(next: &'a mut dyn Watcher) -> Self {
        Self { next, refused: Vec::new(), words: BTreeSet::new(), tail: Vec::new() }
    }
}

impl Watcher for Clues<'_> {
    fn access(&mut self, access: Access) -> io::Result<()> {
        let Access { process, op, path, decision, .. } = &access;
        match op {
            // It says why in its answer, and no line of `network` would help.
            Op::Connect if process.exe == GATEWAY.into() => {}
            Op::Connect if *decision == Decision::Deny && self.refused.len() < MOST_HINTS => {
                let target = path.to_str().filter(|it| !it.starts_with(['/', '@']));
                let target = target.filter(|it| it.contains(':')).and_then(Target::of_url);
                self.refused.extend(target.filter(|target| !self.refused.contains(target)));
            }
            Op::Exec if self.words.len() < MOST_WORDS => {
                let words = process.argv.iter().filter(|word| word.bytes().contains(&b'/'));
                self.words.extend(words.cloned());
            }
            _ => {}
        }
        self.next.access(access)
    }

    fn output(&mut self, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        self.tail.extend(&bytes[bytes.len().saturating_sub(TAIL_BYTES)..]);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES));
        self.next.output(stream, bytes)
    }

    fn gap(&mut self, why: String) -> io::Result<()> {
        self.next.gap(why)
    }

    fn hint(&mut self, hint: String) -> io::Result<()> {
        self.next.hint(hint)
    }

    fn tick(&mut self) -> io::Result<()> {
        self.next.tick()
    }
}

/// Turns the clues of one jail's commands into hints.
pub(crate) struct Hints {
    pub(crate) policy: Rc<Policy>,
    pub(crate) role: Role,
    pub(crate) grants: Grants,
    /// By any jail so far.
    pub(crate) given: Rc<RefCell<HashSet<String>>>,
}

impl Hints {
    /// Those that are new. `home` is `HOME` as the command had it.
    pub(crate) fn of(&self, clues: &Clues<'_>, exit: Exit, home: Option<&Path>) -> Vec<String> {
        let has_failed = exit != Exit::Code(0);
        // An agent gets over a refusal and exits 0. A passing test may well expect one.
        let refused = clues.refused.iter().filter(|_| has_failed || self.role != Role::Checker);
        let mut hints: Vec<String> = refused.map(|target| self.for_host(target)).collect();
        if has_failed {
            let printed = text::decode(&clues.tail);
            let texts = clues.words.iter().filter_map(|word| word.to_str()).chain([&*printed]);
            let pieces = texts.flat_map(|text| {
                let is_break = |c: char| c.is_whitespace() || "\"'`‘’()<>[]:,;=".contains(c);
                text.split(['"', '\'', '\n']).chain(text.split(is_break))
            });
            let folders: BTreeSet<PathBuf> =
                pieces.filter_map(|it| self.closed_folder(it, home)).collect();
            let is_outermost =
                |it: &&PathBuf| !it.ancestors().skip(1).any(|it| folders.contains(it));
            hints.extend(
                folders.iter().filter(is_outermost).take(MOST_HINTS).map(|it| self.for_path(it)),
            );
        }
        hints.retain(|hint| self.given.borrow_mut().insert(hint.clone()));
        hints
    }

    /// Judges and the examiner have the maker's rights.
    fn table(&self) -> Role {
        if matches!(self.role, Role::Checker | Role::Setup) { self.role } else { Role::Maker }
    }

    fn for_host(&self, target: &Target) -> String {
        let (role, table) = (self.role, self.policy.role(self.role));
        let mut entries: Vec<String> = table.hosts.iter().map(ToString::to_string).collect();
        entries.extend(table.exceptions.iter().map(ToString::to_string));
        let is_local = match target.host {
            Host::Loopback => true,
            Host::Address(address) => special(address).is_some() && target.port != DNS_PORT,
            Host::Name(_) => false,
        };
        // A list serves only the programs that use its proxy, and the ports of the host's loopback.
        let is_listable = matches!(target.host, Host::Loopback | Host::Name(_));
        if table.network == Network::Public || !is_listable {
            entries.insert(0, Network::Public.to_string());
        }
        if table.network == Network::Public || is_local || is_listable {
            entries.push(target.to_string());
        }
        let value = match &entries[..] {
            [word] if !is_listable => format!("{word:?}"),
            list => format!("{list:?}"),
        };
        format!(
            "the {role} may not reach {target}; to allow it: [{}] network = {value}",
            self.table()
        )
    }

    fn for_path(&self, path: &Path) -> String {
        let in_home = self.policy.host.home.iter().find_map(|home| path.strip_prefix(home).ok());
        let name = in_home.map_or(path.into(), |rest| Path::new("~").join(rest));
        let name = name.to_string_lossy();
        format!(
            "{} is hidden from the {}; if it is needed: [{}] read = [{}]",
            text::line(&name),
            self.role,
            self.table(),
            serde_json::Value::from(&*name)
        )
    }

    /// What to open, if this word is a path that is closed.
    fn closed_folder(&self, word: &str, home: Option<&Path>) -> Option<PathBuf> {
        // As in `-I/home/me/include`.
        let word =
            word.strip_prefix('-').map_or(word, |it| it.trim_start_matches(char::is_alphabetic));
        let path: PathBuf = self.policy.host.expand(Some(word).filter(|it| it.contains('/'))?)?;
        let path: PathBuf = match home.and_then(|home| path.strip_prefix(home).ok()) {
            Some(rest) => self.policy.host.home.as_ref()?.join(rest),
            None if path.is_absolute() || path.starts_with("..") => {
                self.policy.workspace.join(path)
            }
            None => return None,
        };
        let path: PathBuf = Route::of(&path)?.end;
        // The folder of a file, or the whole installation if it is part of one.
        let is_part = |folder: &&Path| {
            let mut parts = self.policy.home_rules.installation.iter();
            folder.ends_with("bin") || parts.any(|part| folder.ends_with(part))
        };
        let installation = path.ancestors().filter(is_part).filter_map(Path::parent);
        let folder = path.parent().filter(|_| path.is_file());
        let mut wider = installation.chain(folder).chain([&*path]);
        let is_closed = |path: &&Path| {
            self.grants.is_wholly_closed(path)
                && self.policy.host.home.as_deref() != Some(path)
                && self.policy.home_rules.mixed.iter().all(|mixed| mixed.path != **path)
        };
        wider.find(is_closed).filter(|_| is_closed(&&*path)).map(Into::into)
    }
}
