//! Building the list of grants: what is covered, and what must show through all the same.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use checkjail_model::{Grant, Tier, View};
use checkjail_policy::Route;

#[derive(Default)]
pub(crate) struct Grants {
    all: BTreeMap<PathBuf, Grant>,
    /// The paths that show through only because a command or a variable names them.
    shown: Vec<PathBuf>,
}

impl Grants {
    /// Replaces any grant at the same path, which holds no link.
    pub(crate) fn set(&mut self, path: impl Into<PathBuf>, view: View, origin: impl Into<String>) {
        let path: PathBuf = path.into();
        self.all.insert(path.clone(), Grant { path: path.into(), view, origin: origin.into() });
    }

    /// A grant for wherever `path` leads, if it exists. The links on the way still resolve.
    pub(crate) fn set_real(&mut self, path: &Path, view: View, origin: &str) {
        Route::of(path).into_iter().for_each(|route| self.set_at_end(route, view.clone(), origin));
    }

    pub(crate) fn set_at_end(&mut self, Route { links, end }: Route, view: View, origin: &str) {
        if view == View::Hidden {
            for shown in self.shown.extract_if(.., |shown| shown.starts_with(&end)) {
                self.all.remove(&shown);
            }
        } else {
            self.keep_links(links, origin);
        }
        if end.parent().is_some() {
            self.set(end, view, origin);
        }
    }

    /// Shows `path` read-only, if it leads into a folder that is covered by one of `covers`.
    pub(crate) fn show_through(&mut self, path: &Path, covers: &[View], origin: &str) {
        Route::of_file_or_folder(path)
            .into_iter()
            .for_each(|route| self.show_end(route, covers, origin));
    }

    pub(crate) fn show_end(&mut self, Route { links, end }: Route, covers: &[View], origin: &str) {
        self.keep_links(links, origin);
        if !self.all.contains_key(&end)
            && self.view_of(&end).is_some_and(|view| covers.contains(view))
        {
            self.set(&end, View::ReadOnly, origin);
            self.shown.push(end);
        }
    }

    fn keep_links(&mut self, links: Vec<(PathBuf, PathBuf)>, origin: &str) {
        for (link, target) in links {
            if !self.all.contains_key(&link) && is_cover(self.view_of(&link)) {
                self.set(link, View::Link(target.into()), origin);
            }
        }
    }

    /// Drops the grants below `folder`.
    pub(crate) fn clear_below(&mut self, folder: &Path) {
        self.all.retain(|path, _| path == folder || !path.starts_with(folder));
    }

    pub(crate) fn view_of(&self, path: &Path) -> Option<&View> {
        path.ancestors().find_map(|level| self.all.get(level)).map(|grant| &grant.view)
    }

    /// The grants in order, without those that would change nothing.
    pub(crate) fn finish(mut self, tier: Tier) -> Vec<Grant> {
        if tier == Tier::Landlock {
            self.all.retain(|_, grant| !matches!(grant.view, View::Link(_)));
            self.all
                .values_mut()
                .filter(|grant| grant.view == View::Private)
                .for_each(|grant| grant.view = View::Hidden);
        }
        let is_needed = |grant: &&Grant| {
            grant.view != View::Hidden
                || !is_cover(grant.path.parent().and_then(|folder| self.view_of(folder)))
        };
        self.all.values().filter(is_needed).cloned().collect()
    }
}

fn is_cover(view: Option<&View>) -> bool {
    matches!(view, Some(View::Private | View::Hidden))
}
