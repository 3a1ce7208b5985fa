//! Fills in a runner's gate and setup for one folder.

use std::collections::BTreeMap;

use super::tree::way_up;
use super::{Gate, Install, Site, uv};
use crate::folder::Folder;
use crate::glob::variants;
use crate::source::{Condition, File, SetupRule};

/// How often a word's value may hold further words.
const MAX_DEPTH: usize = 4;

/// One runner in one folder.
pub(super) struct Recipe<'a> {
    site: &'a Site<'a>,
    runner: &'a str,
    folder: Folder,
    /// The runner's own file first.
    layers: Vec<&'a File>,
    /// What `{NAME}` stands for, ahead of the runner's own words.
    words: BTreeMap<String, String>,
    install: Option<Install>,
}

/// A rule's `when` and `unless`.
type Conditions<'a> = [&'a Option<Condition>; 2];

impl<'a> Recipe<'a> {
    pub(super) fn new(site: &'a Site<'a>, runner: &'a str, folder: &Folder) -> Self {
        let mut recipe = Self::without_setup(site, runner, folder);
        let setups = recipe.layers.iter().flat_map(|file| &file.setup);
        if let Some((setup, root)) = recipe.choose(setups, |it| [&it.when, &it.unless]) {
            let up = way_up(folder, &root);
            let words = setup.words.iter();
            recipe.words =
                words.map(|(name, it)| (name.clone(), it.replace("{up}", &up))).collect();
            recipe.install = Some(Self::without_setup(site, runner, &root).install(setup));
        }
        recipe
    }

    fn without_setup(site: &'a Site<'a>, runner: &'a str, folder: &Folder) -> Self {
        let layers = site.catalog.layers(runner).into_iter().rev().map(|it| &it.file).collect();
        Self { site, runner, folder: folder.clone(), layers, words: BTreeMap::new(), install: None }
    }

    pub(super) fn with(mut self, name: &str, value: impl Into<String>) -> Self {
        self.words.insert(name.into(), value.into());
        self
    }

    /// The first of the runner's own gates that fits the folder.
    pub(super) fn gate(self) -> Option<Gate> {
        let gates = &self.layers.iter().find(|file| !file.gate.is_empty())?.gate;
        let (rule, _) = self.choose(gates.iter(), |it| [&it.when, &it.unless])?;
        let file = rule.when.as_ref().and_then(|when| self.file_of(when, &self.folder));
        let recipe = self.with("file", file.unwrap_or_default());
        Some(recipe.gate_of(&rule.run, rule.report.clone()))
    }

    pub(super) fn gate_of(&self, run: &str, report: Option<String>) -> Gate {
        Gate {
            label: self.runner.into(),
            runner: self.runner.into(),
            folder: self.folder.clone(),
            run: self.fill(run).trim().into(),
            report,
            install: self.install.clone(),
            scratch: Vec::new(),
        }
    }

    fn install(mut self, setup: &SetupRule) -> Install {
        if setup.tool == "uv" {
            self.words.extend(uv::words(&self.site.tree, &self.folder));
        }
        let patterns = |patterns: &[String]| {
            let filled = patterns.iter().map(|pattern| self.fill(pattern));
            let moved = filled.filter_map(|pattern| match pattern.starts_with("../") {
                true => Some(Folder::ROOT.pattern(self.folder.enter(&pattern)?.as_str())),
                false => Some(self.folder.pattern(&pattern)),
            });
            moved.collect()
        };
        Install {
            tool: if setup.tool.is_empty() { self.runner.into() } else { setup.tool.clone() },
            run: self.fill(&setup.run).trim().trim_end_matches(" &&\ntrue").into(),
            inputs: patterns(&setup.inputs),
            outputs: patterns(&setup.outputs),
            folder: self.folder.clone(),
        }
    }

    /// `text` with each `{NAME}` replaced. Other braces are the shell's, and stay.
    fn fill(&self, text: &str) -> String {
        self.fill_to_depth(text, MAX_DEPTH)
    }

    fn fill_to_depth(&self, text: &str, depth: usize) -> String {
        let mut parts = text.split('{');
        let mut filled = String::from(parts.next().unwrap_or_default());
        for part in parts {
            let word = part.split_once('}').filter(|_| depth > 0 && !filled.ends_with('$'));
            match word.and_then(|(name, rest)| Some((self.word(name)?, rest))) {
                Some((value, rest)) => filled += &(self.fill_to_depth(&value, depth - 1) + rest),
                None => filled.extend(["{", part]),
            }
        }
        filled
    }

    fn word(&self, name: &str) -> Option<String> {
        self.words.get(name).cloned().or_else(|| {
            let rules = self.layers.iter().flat_map(|file| &file.word).filter(|it| it.name == name);
            let (rule, place) = self.choose(rules, |it| [&it.when, &it.unless])?;
            Some(rule.value.replace("{up}", &way_up(&self.folder, &place)))
        })
    }

    /// The rule whose `when` holds nearest to the folder, else the first that has none; and where.
    fn choose<T>(
        &self,
        rules: impl Iterator<Item = &'a T>,
        conditions: fn(&T) -> Conditions<'_>,
    ) -> Option<(&'a T, Folder)> {
        let places = rules.filter_map(|rule| {
            let [when, unless] = conditions(rule);
            if unless.as_ref().and_then(|unless| self.place_of(unless)).is_some() {
                return None;
            }
            let place = match when {
                Some(when) => Some(self.place_of(when)?),
                None => None,
            };
            Some((rule, place))
        });
        let depth = |place: &Option<Folder>| place.as_ref().map(|place| place.names().count());
        let (rule, place) = places.min_by_key(|(_, place)| std::cmp::Reverse(depth(place)))?;
        Some((rule, place.unwrap_or_else(|| self.folder.clone())))
    }

    /// The nearest folder in which `condition` holds.
    fn place_of(&self, condition: &Condition) -> Option<Folder> {
        let most = if condition.upward { usize::MAX } else { 1 };
        self.folder.ancestors().take(most).find(|folder| self.file_of(condition, folder).is_some())
    }

    /// The file that makes `condition` hold in `folder`.
    fn file_of(&self, condition: &Condition, folder: &Folder) -> Option<String> {
        let tree = &self.site.tree;
        condition.files.iter().find(|file| tree.has(folder, file)).cloned().or_else(|| {
            condition.matches.iter().find_map(|(files, expression)| {
                variants(files).into_iter().find(|file| tree.matches(folder, file, expression))
            })
        })
    }
}
