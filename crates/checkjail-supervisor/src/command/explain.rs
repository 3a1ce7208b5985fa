//! `checkjail explain`: each role's rights to a path, from the very plans that jails are built from.

use std::path::{Path, PathBuf};

use checkjail_model::{
    Class, Classifier, Decision, EditMode, Layout, List, OsText, Pattern, Plan, RelPath, Rights,
    Role, View,
};
use checkjail_policy::{Flags, Policy};
use checkjail_tree::Seal;
use checkjail_tree::files::resolve_existing;
use serde::Serialize;

use crate::context::Context;
use crate::drafts;
use crate::error::Result;
use crate::sealing::seal_file;

/// What the policy says of one path.
#[derive(Serialize)]
pub struct Explanation {
    /// With links resolved; relative if it is in the workspace.
    pub path: OsText,
    /// Its class, if it is in the workspace.
    pub class: Option<Class>,
    /// The keys or items that are sealed in a file that is otherwise the maker's.
    pub frozen: Vec<String>,
    /// Each role's rights.
    pub roles: Vec<RoleRights>,
    /// What to add to `checkjail.toml` to change them.
    pub to_change: Vec<String>,
}

/// One role's rights to a path.
#[derive(Serialize)]
pub struct RoleRights {
    /// The role.
    pub role: Role,
    /// Whether it sees what is there.
    pub read: bool,
    /// Whether its writes succeed.
    pub write: bool,
    /// The same in words, with what becomes of its writes.
    pub rights: &'static str,
    /// The line of policy behind that.
    pub origin: String,
}

/// Explains `path`, which is relative to the current folder and need not exist.
pub fn explain(context: &Context, flags: Flags, path: &Path) -> Result<Explanation> {
    let policy = Policy::load(&context.workspace, context.host.clone(), flags)?;
    let expanded: PathBuf =
        path.to_str().and_then(|path| policy.host.expand(path)).unwrap_or(path.into());
    let path = resolve_existing(&context.cwd.join(expanded));
    let seal = Seal::load(&seal_file(&context.state))?;
    let earlier = seal.iter().flat_map(|seal| &seal.from_flags);
    let classifier = Classifier::new(policy.rules.iter().chain(earlier).cloned().collect())?;
    let inside = RelPath::below(&policy.workspace, &path);
    let subject = Subject { is_folder: path.is_dir(), path: &path, classifier: &classifier };
    let class =
        inside.as_ref().map(|inside| classifier.marks(inside, || subject.is_folder).class());

    let mut layout = Layout::default();
    let is_there = seal
        .as_ref()
        .zip(inside.as_ref())
        .map_or(path.exists(), |(seal, inside)| seal.holds(inside));
    layout
        .read_only
        .extend(inside.clone().filter(|_| class.is_some_and(Class::is_sealed) && is_there));
    layout.hidden.extend(inside.clone().filter(|_| class == Some(Class::Hidden)));
    let rights = |role: Role| -> Result<RoleRights> {
        let plan: Plan =
            checkjail_sandbox::preview(&policy, role, &classifier, layout.clone(), &context.state)?;
        Ok(subject.rights(role, &plan, inside.as_ref()))
    };
    let roles: Vec<RoleRights> =
        [Role::Maker, Role::Checker, Role::Judge].into_iter().map(rights).collect::<Result<_>>()?;
    Ok(Explanation {
        frozen: inside
            .iter()
            .filter(|_| class == Some(Class::Ordinary))
            .flat_map(|inside| subject.frozen(inside))
            .collect(),
        to_change: match &inside {
            Some(inside) => subject.changes_inside(inside, policy.edits),
            None => changes_outside(&path, &policy, &roles),
        },
        path: inside.map_or(path.as_path().into(), |inside| {
            if inside.is_root() { ".".into() } else { (&*inside).into() }
        }),
        class,
        roles,
    })
}

struct Subject<'a> {
    path: &'a Path,
    is_folder: bool,
    classifier: &'a Classifier,
}

impl Subject<'_> {
    fn rights(&self, role: Role, plan: &Plan, inside: Option<&RelPath>) -> RoleRights {
        let (rights, grant) = (Rights::new(plan), plan.grant_for(self.path));
        let class = inside.map(|inside| self.classifier.marks(inside, || self.is_folder).class());
        let view = grant.map(|grant| &grant.view);
        let is_blank = matches!(view, Some(View::Blank(_)));
        let write = rights.write(self.path, || self.is_folder) == Decision::Allow
            || view == Some(&View::Device);
        let starts_empty = view == Some(&View::Private)
            || is_blank
            || (role == Role::Checker && class == Some(Class::Scratch));
        let read = rights.read(self.path) == Decision::Allow && !starts_empty;
        let has_drafts = plan.guard.as_ref().is_some_and(|guard| guard.drafts.is_some());
        let is_draft = has_drafts && class.is_some_and(Class::is_sealed);
        let words = match (read, write, view) {
            _ if is_blank => "doesn't find it; writes are thrown away",
            (_, true, _) if starts_empty => "finds it empty; writes are thrown away",
            (_, true, _) if is_draft && class == Some(Class::Installed) => {
                "reads; writes are thrown away"
            }
            (_, true, _) if is_draft => "reads; writes are drafts",
            (_, true, Some(View::Layer(_) | View::Lent)) => "reads; writes are thrown away",
            (_, true, _) => "reads and writes",
            (true, _, Some(View::Socket)) => "connects",
            (true, ..) => "reads only",
            (false, ..) => "can't read or write",
        };
        let pattern = inside
            .and_then(|inside| self.deciding(inside))
            .map(|pattern| format!("{}: \"{}\"", pattern.origin, pattern.text));
        let origin = match (pattern, class, grant) {
            (_, _, Some(grant)) if grant.view == View::Hidden && class != Some(Class::Hidden) => {
                grant.origin.clone()
            }
            (Some(pattern), ..) => pattern,
            (None, Some(Class::Git), _) => "`.git` is read-only".into(),
            (None, _, Some(grant)) => grant.origin.clone(),
            (None, _, None) => "the rest of the file system".into(),
        };
        RoleRights { role, read, write, rights: words, origin }
    }

    fn deciding(&self, inside: &RelPath) -> Option<&Pattern> {
        let marks = self.classifier.marks(inside, || self.is_folder);
        let list = match marks.class() {
            Class::Hidden => List::Hide,
            Class::Scratch => List::Scratch,
            Class::Installed => List::Installed,
            Class::Protected if marks.has(List::Always) => List::Always,
            Class::Protected if marks.has(List::AllowNew) && !self.path.exists() => List::AllowNew,
            Class::Protected | Class::Ordinary | Class::Git => List::Protect,
        };
        self.classifier.deciding(list, inside, || self.is_folder)
    }

    fn frozen(&self, inside: &RelPath) -> Vec<String> {
        let marks = self.classifier.marks(inside, || self.is_folder);
        let keys = self.classifier.freezing(inside).filter(|_| marks.has(List::Keys));
        let keys = keys.flat_map(|pattern| {
            pattern.keys.iter().map(|key| format!("{key} ({})", pattern.origin))
        });
        keys.chain(marks.has(List::RustTests).then(|| "its #[cfg(test)] items".into())).collect()
    }

    fn changes_inside(&self, inside: &RelPath, edits: EditMode) -> Vec<String> {
        let marks = self.classifier.marks(inside, || self.is_folder);
        let name = Pattern::exactly(List::Protect, inside, "").text.split_off(1);
        let line = |aim: &str, key: &str, lift: &str| {
            format!("to {aim}: {key} = [{}]", serde_json::Value::from(format!("{lift}{name}")))
        };
        match marks.class() {
            Class::Git => vec!["to hide it: [maker] git = \"hidden\"".into()],
            Class::Protected if marks.has(List::Always) => Vec::new(),
            // Lifting a test's protection would let the maker empty it.
            Class::Protected | Class::Installed if marks.is_draftable() => {
                let draft = "to let the maker draft changes to it: [protect] edits = \"draft\"";
                let add = (!self.path.exists())
                    .then(|| line("let the maker add it", "[protect] allow_new", ""));
                let advice =
                    [draft.into()].into_iter().chain(add).filter(|_| edits == EditMode::Refuse);
                let lift =
                    line("stop protecting it, if no gate relies on it", "[protect] paths", "!");
                let is_test = marks.has(List::Tests)
                    || marks.has(List::Config)
                    || drafts::has_test_word(inside);
                advice.chain((!is_test).then_some(lift)).collect()
            }
            Class::Protected | Class::Installed => {
                vec![line("let the maker change it", "[protect] paths", "!")]
            }
            Class::Hidden => vec![line("let every role read it", "[protect] hide", "!")],
            Class::Scratch => vec![line("have it count as work", "scratch", "!")],
            Class::Ordinary => vec![
                line("protect it", "[protect] paths", ""),
                line("let gates write it", "scratch", ""),
            ],
        }
    }
}

fn changes_outside(path: &Path, policy: &Policy, roles: &[RoleRights]) -> Vec<String> {
    if path.starts_with(&policy.host.state) {
        return Vec::new();
    }
    let in_home = policy
        .host
        .home
        .as_ref()
        .and_then(|home| path.strip_prefix(home).ok())
        .map(|rest| Path::new("~").join(rest));
    let name = serde_json::Value::from(in_home.as_deref().unwrap_or(path).to_string_lossy());
    let is_socket = path
        .metadata()
        .is_ok_and(|found| std::os::unix::fs::FileTypeExt::is_socket(&found.file_type()));
    let line = |rights: &RoleRights| {
        let (aim, key) = match (is_socket, rights.read) {
            (true, _) => ("connect", "sockets"),
            (false, false) => ("read it", "read"),
            (false, true) => ("write it for real", "write"),
        };
        format!("to let the {0} {aim}: [{0}] {key} = [{name}]", rights.role)
    };
    roles
        .iter()
        .filter(|rights| {
            rights.role != Role::Judge && !["reads and writes", "connects"].contains(&rights.rights)
        })
        .map(line)
        .collect()
}
