//! One runner's file, as it is written. `docs/runners.md` has an example.
//!
//! Patterns are those of `checkjail.toml`. For a preset given as `NAME:FOLDER`, those that don't
//! begin with `**/` start at that folder.
//!
//! The build script reads this module too, so it uses nothing else of the crate.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize};
use toml::Spanned;

type Words = Vec<String>;

/// Declares a table in which every key is optional, and an unknown one is an error.
macro_rules! table {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $key:ident: $type:ty,)+ }) => {
        $(#[$meta])*
        #[derive(Default, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub(crate) struct $name {
            $($(#[$doc])* pub(crate) $key: $type,)+
        }
    };
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Source {
    /// The path that `explain` cites.
    pub(crate) origin: String,
    /// The offset of each line feed.
    pub(crate) line_ends: Vec<usize>,
    pub(crate) file: File,
}

impl Source {
    pub(crate) fn parse(origin: &str, text: &str) -> Result<Self, toml::de::Error> {
        let line_ends = text.match_indices('\n').map(|(offset, _)| offset).collect();
        Ok(Self { origin: origin.into(), line_ends, file: toml::from_str(text)? })
    }
}

table!(File {
    /// Presets to build on.
    include: Words,
    /// Protected files that should each hold a test.
    tests: Vec<Located>,
    /// The tests' data and helpers.
    support: Vec<Located>,
    /// Files that steer the runner. They can't be created either.
    protect: Vec<Located>,
    /// Installed packages, which only setup may write.
    installed: Vec<Located>,
    /// Caches and build output. These win over protection, so they must never match source.
    scratch: Vec<Located>,
    /// Files whose `#[cfg(test)]` items are sealed.
    rust_tests: Vec<Located>,
    /// Scratch of which the checker keeps its own copy.
    cache: Words,
    /// The frozen keys of each file.
    keys: BTreeMap<Located, Words>,
    /// Variables for gates.
    env: BTreeMap<String, String>,
    detect: Detect,
    configured: Vec<Configured>,
    operands: Option<Operands>,
    call: Vec<CallRule>,
    script: Option<ScriptRule>,
    choose: Option<ChooseRule>,
    cannot_start: Vec<StartRule>,
    project: Project,
    /// The gates that `init` can write, each under its `when` and `unless`.
    gate: Vec<GateRule>,
    /// The `[setup]` tables that `init` can write, each under its `when` and `unless`.
    setup: Vec<SetupRule>,
    word: Vec<WordRule>,
});

table!(
    /// What chooses the preset where there is no `checkjail.toml`.
    Detect {
        /// Calls of the runner: a program, then arguments that it must have.
        commands: Words,
        /// Programs that aren't the runner, but may start it.
        launchers: Words,
        files: Words,
        mentions: BTreeMap<String, Words>,
    }
);

table!(
    /// A setting of the runner's own that names files.
    Configured {
        /// For each file, the key in it.
        keys: BTreeMap<String, String>,
        list: Listed,
        /// Whether a value holds several, with spaces between them.
        split: bool,
        /// Whether a value with no slash matches at any depth.
        floats: bool,
    }
);

/// What the files that a setting names are.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Listed {
    #[default]
    Tests,
    Protect,
    /// Folders to which the runner confines its search.
    Searched,
    /// Folders in which it doesn't search.
    Skipped,
}

table!(
    /// How the runner's arguments name files.
    Operands {
        /// The tests in a folder that is named, as a pattern. Empty if `tests` says it all.
        folder: String,
        /// Options whose value is a file that the runner loads.
        loads: Words,
        /// Other options whose value may be a path.
        valued: Words,
        /// With one of these, the operands needn't be tests.
        unless: Words,
    }
);

table!(
    /// How to get a report from a call that a user wrote.
    CallRule {
        /// As in `detect.commands`.
        commands: Words,
        /// Options with which it runs no tests or reports otherwise. A trailing `*` makes a prefix.
        unless: Words,
        report: String,
        env: BTreeMap<String, String>,
    }
);

table!(
    /// The gate for a package script that ends in a call of the runner.
    ScriptRule {
        /// The dependency that shows the runner.
        package: String,
        unless: Words,
        /// Added to the script's end.
        arguments: String,
        /// The gate, around `{script}`.
        run: Option<String>,
        report: String,
        /// Whether at a monorepo's root it also runs the tests of the members.
        covers_members: bool,
    }
);

table!(
    /// How to have a call run only some tests.
    ChooseRule {
        /// As in `detect.commands`.
        commands: Words,
        /// Added to the call, around `{files}`, `{names}` or `{pattern}`.
        arguments: String,
        /// Options with which that wouldn't work.
        unless: Words,
    }
);

table!(
    /// What the runner prints when no change to the code could make it start.
    StartRule {
        /// A regular expression.
        prints: String,
        fix: String,
    }
);

table!(
    /// Which folders `init` writes a gate for.
    Project {
        /// A project's folder holds one of these. `.` stands for the workspace's root.
        manifests: Words,
        /// Whether one inside another is a project of its own.
        nested: bool,
        /// It must hold a file that fits one of these patterns, and matches its regular expression.
        needs: BTreeMap<String, String>,
        /// Whether it is only for a root that has no other gate.
        fallback: bool,
        /// Presets whose gate, in the same folder or above, makes this one needless.
        yields_to: Words,
        /// Presets whose gates, in the same folder or below, this one stands in for.
        replaces: Words,
        /// Build output beside each manifest below the project's own.
        module_scratch: Words,
    }
);

table!(
    /// Holds in a folder if any one of its parts does.
    Condition {
        files: Words,
        /// For each file, a regular expression.
        matches: BTreeMap<String, String>,
        /// Whether a folder above will do.
        upward: bool,
    }
);

table!(GateRule {
    when: Option<Condition>,
    unless: Option<Condition>,
    run: String,
    report: Option<String>,
});

table!(SetupRule {
    when: Option<Condition>,
    unless: Option<Condition>,
    tool: String,
    run: String,
    inputs: Words,
    outputs: Words,
    /// What `{NAME}` stands for in a gate that has this setup.
    words: BTreeMap<String, String>,
});

table!(
    /// What `{name}` stands for in a command.
    WordRule {
        when: Option<Condition>,
        unless: Option<Condition>,
        name: String,
        value: String,
    }
);

/// A pattern, and its offset in the file.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct Located(pub(crate) String, pub(crate) usize);

impl<'de> Deserialize<'de> for Located {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            let text = Spanned::<String>::deserialize(deserializer)?;
            let offset = text.span().start;
            Ok(Self(text.into_inner(), offset))
        } else {
            Deserialize::deserialize(deserializer).map(|(text, offset)| Self(text, offset))
        }
    }
}
