//! Building the list of grants: what is covered, and what must show through all the same.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use checkjail_model::{Grant, Layer, View};
use checkjail_policy::Route;

#[derive(Default)]
pub(crate) struct Grants {
    all: BTreeMap<PathBuf, Grant>,
    /// The paths that show through only because a command or a variable names them.
    shown: Vec<PathBuf>,
    /// The hidden folders out of which paths may be lent, unlike those that hold secrets.
    closed: Vec<PathBuf>,
}

impl Grants {
    /// Replaces any grant at the same path, which holds no link.
    pub(crate) fn set(&mut self, path: impl Into<PathBuf>, view: View, origin: impl Into<String>) {
        let path: PathBuf = path.into();
        self.all.insert(path.clone(), Grant { path: path.into(), view, origin: origin.into() });
    }

    /// A grant for wherever `path` leads, if it exists. The links on the way still resolve.
    pub(crate) fn set_real(&mut self, path: &Path, view: View, origin: &str) {
        Route::of(path).into_iter().for_each(|route| self.set_at_end(&route, view.clone(), origin));
    }

    pub(crate) fn set_at_end(&mut self, Route { links, end }: &Route, view: View, origin: &str) {
        if view == View::Hidden {
            for shown in self.shown.extract_if(.., |shown| shown.starts_with(end)) {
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
            .for_each(|route| self.show_end(&route, covers, origin));
    }

    pub(crate) fn show_end(&mut self, Route { links, end }: &Route, covers: &[View], origin: &str) {
        self.keep_links(links, origin);
        if !self.all.contains_key(end)
            && self.view_of(end).is_some_and(|view| covers.contains(view))
        {
            self.set(end, View::ReadOnly, origin);
            self.shown.push(end.clone());
        }
    }

    pub(super) fn close(&mut self, folder: &Path, origin: &str) {
        self.set(folder, View::Hidden, origin);
        self.closed.push(folder.into());
    }

    /// Whether `path` is hidden only because it is in a closed folder.
    pub(super) fn is_closed(&self, path: &Path) -> bool {
        self.grant_for(path).is_some_and(|grant| {
            grant.view == View::Hidden && self.closed.iter().any(|closed| *closed == *grant.path)
        })
    }

    /// The same, and nothing below it shows.
    pub(crate) fn is_wholly_closed(&self, path: &Path) -> bool {
        let mut below =
            self.all.range(path.to_path_buf()..).take_while(|(it, _)| it.starts_with(path));
        self.is_closed(path) && below.all(|(_, grant)| grant.view == View::Hidden)
    }

    /// Shows where a route ends, if that is closed, or if it leads from there to a private folder.
    pub(super) fn lend(&mut self, Route { links, end }: &Route, origin: &str) {
        self.keep_links(links, origin);
        let is_closed_link =
            |(link, _): &(PathBuf, PathBuf)| self.closed.iter().any(|it| link.starts_with(it));
        let is_covered = self.is_closed(end)
            || (self.view_of(end) == Some(&View::Private) && links.iter().any(is_closed_link));
        if is_covered && !self.all.contains_key(end) {
            self.set(end, View::Lent, origin);
            self.shown.push(end.clone());
        }
    }

    /// Shows it even if it is a secret.
    pub(super) fn lend_secret(&mut self, route: &Route, origin: &str) {
        if self.all.get(&route.end).is_some_and(|grant| grant.view == View::Hidden) {
            self.set(&route.end, View::Lent, origin);
        }
        self.lend(route, origin);
    }

    pub(super) fn keep_links(&mut self, links: &[(PathBuf, PathBuf)], origin: &str) {
        for (link, target) in links {
            if !self.all.contains_key(link) && is_cover(self.view_of(link)) {
                self.set(link, View::Link(target.into()), origin);
            }
        }
    }

    /// Whether this very path is hidden, and not only a folder around it.
    pub(super) fn is_hidden_itself(&self, path: &Path) -> bool {
        self.all.get(path).is_some_and(|grant| grant.view == View::Hidden)
    }

    /// Drops the grants below `folder`.
    pub(crate) fn clear_below(&mut self, folder: &Path) {
        self.all.retain(|path, _| path == folder || !path.starts_with(folder));
    }

    pub(crate) fn view_of(&self, path: &Path) -> Option<&View> {
        self.grant_for(path).map(|grant| &grant.view)
    }

    fn grant_for(&self, path: &Path) -> Option<&Grant> {
        path.ancestors().find_map(|level| self.all.get(level))
    }

    /// The grants in order, without those that would change nothing. `home` is the user's if it is
    /// closed, with the layer that takes its writes if it has one.
    pub(crate) fn finish(
        &self,
        workspace: &Path,
        home: Option<(&Path, Option<&Layer>)>,
    ) -> Vec<Grant> {
        let layer_at = |path: &Path| home.filter(|(home, _)| *home == path && self.is_closed(home));
        let finish = |grant: &Grant| {
            let above: Option<&Grant> = grant.path.parent().and_then(|it| self.grant_for(it));
            let is_covered = is_cover(above.map(|above| &above.view));
            let view = match (&grant.view, layer_at(&grant.path)) {
                (_, Some((_, layer))) => layer.cloned().map_or(View::Hidden, View::Blank),
                (View::Link(_), _) if above.is_some_and(|it| it.view == View::Lent) => return None,
                (View::Lent, _) if !is_covered => return None,
                (View::Lent, _) => match above.and_then(|above| layer_at(&above.path)) {
                    Some((_, Some(_))) => View::Lent,
                    _ => View::ReadOnly,
                },
                // Commands start there, so it must exist.
                (View::Hidden, _) if is_covered && *grant.path != *workspace => return None,
                (view, _) => view.clone(),
            };
            Some(Grant { view, path: grant.path.clone(), origin: grant.origin.clone() })
        };
        self.all.values().filter_map(finish).collect()
    }
}

fn is_cover(view: Option<&View>) -> bool {
    matches!(view, Some(View::Private | View::Hidden))
}
