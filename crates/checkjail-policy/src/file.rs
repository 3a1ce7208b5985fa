//! `checkjail.toml`, as it is written. The comments on its keys are the text of its JSON Schema.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use checkjail_model::GateKind;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::command::Words;
use crate::examiner::ExaminerTable;
use crate::improve::ImproveTable;
use crate::judges::JudgeTable;
use crate::price::Price;
use crate::spanned::Spanned;
use crate::tasks::TaskTable;

pub(crate) type Text = Spanned<String>;

/// What checkjail protects, runs and checks in one workspace.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "checkjail.toml")]
pub(crate) struct File {
    /// What the maker is to do.
    pub(crate) task: Option<Text>,
    /// A file that holds the task, in place of `task`.
    pub(crate) task_file: Option<Text>,
    /// Caches and build output: never sealed or counted as change, and empty for the checker.
    pub(crate) scratch: Vec<Text>,
    /// What no role may change.
    pub(crate) protect: Protect,
    /// The command that does the work.
    pub(crate) maker: Maker,
    /// The jail in which gates run.
    pub(crate) checker: Checker,
    /// Installs dependencies, in a jail of its own.
    pub(crate) setup: Option<Setup>,
    /// Shell commands whose exit status is evidence.
    pub(crate) gate: Vec<Gate>,
    /// `false` turns off the search for code that is fitted to its tests.
    pub(crate) probes: Option<bool>,
    /// Commands or models that read the work and can veto a pass.
    pub(crate) judge: Vec<Spanned<JudgeTable>>,
    /// Writes checks from the task alone, before the maker starts.
    pub(crate) examiner: Option<Spanned<ExaminerTable>>,
    /// Several tasks in order, in place of `task`.
    pub(crate) tasks: Vec<TaskTable>,
    /// A command that is told how a run ended.
    pub(crate) on_end: Option<Words>,
    /// The rubric and commands of `checkjail improve`.
    pub(crate) improve: Option<ImproveTable>,
    /// When a run gives up.
    pub(crate) limits: Limits,
    /// Which accesses are recorded.
    pub(crate) audit: Audit,
    /// Prices by model, for the gateway and for agents that report tokens but no cost. `*` stands for any model.
    pub(crate) prices: BTreeMap<String, Price>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Protect {
    /// Gitignore patterns; a plain name starts at the workspace's root.
    pub(crate) paths: Vec<Text>,
    /// Test runners whose files are protected, such as `pytest` or `pytest:backend`.
    pub(crate) presets: Vec<Text>,
    /// Whether the maker's edits to protected files are refused, or kept apart as drafts.
    #[schemars(with = "crate::schema::Edits")]
    pub(crate) edits: Option<checkjail_model::EditMode>,
    /// Protected files that the maker may add. A pass must also hold without them.
    pub(crate) allow_new: Vec<Text>,
    /// Protected, and readable by holdout gates only.
    pub(crate) hide: Vec<Text>,
    /// By file, the dotted keys that may not change while the rest of it may.
    pub(crate) keys: BTreeMap<String, Spanned<Vec<String>>>,
}

/// The keys that every role's table has.
#[derive(Clone, Default)]
pub(crate) struct Rights {
    pub(crate) network: Option<Spanned<toml::Value>>,
    pub(crate) env: Vec<Text>,
    pub(crate) set_env: BTreeMap<String, Text>,
    pub(crate) sockets: Vec<Text>,
    pub(crate) read: Vec<Text>,
    pub(crate) write: Vec<Text>,
    pub(crate) memory: Option<Size>,
    pub(crate) processes: Option<NonZeroU32>,
}

/// A table with [`Rights`] and keys of its own. `#[serde(flatten)]` would lose the line numbers,
/// and the error for an unknown key.
macro_rules! role_table {
    ($name:ident { $($(#[$meta:meta])* $key:ident: $type:ty,)+ }) => {
        #[derive(Default, Deserialize, JsonSchema)]
        #[serde(default, deny_unknown_fields)]
        pub(crate) struct $name {
            $($(#[$meta])* pub(crate) $key: $type,)+
            /// What it may reach. The default is `public` for the maker, `off` for the checker and `on` for setup.
            #[schemars(with = "Option<crate::schema::Network>")]
            network: Option<Spanned<toml::Value>>,
            /// Variables to pass on; a trailing `*` makes a prefix. Their values are masked in the record.
            env: Vec<Text>,
            /// Variables to set.
            set_env: BTreeMap<String, Text>,
            /// Sockets of the host that it may use.
            sockets: Vec<Text>,
            /// Paths that it may read, though they are hidden by default.
            read: Vec<Text>,
            /// Paths outside the workspace that it may really write. The checker may also name paths inside, and writes a throw-away copy of those.
            write: Vec<Text>,
            /// A limit on all its processes together.
            memory: Option<Size>,
            /// A limit on its processes and threads.
            processes: Option<NonZeroU32>,
        }

        impl $name {
            pub(crate) fn take_rights(&mut self) -> Rights {
                use std::mem::take;
                Rights {
                    network: self.network.take(),
                    env: take(&mut self.env),
                    set_env: take(&mut self.set_env),
                    sockets: take(&mut self.sockets),
                    read: take(&mut self.read),
                    write: take(&mut self.write),
                    memory: self.memory,
                    processes: self.processes,
                }
            }
        }
    };
}

role_table!(Maker {
    /// Its program and arguments. `{prompt}` and `{prompt_file}` are replaced.
    command: Option<Spanned<Vec<String>>>,
    /// An agent's preset, such as `claude`, in place of `command`.
    agent: Option<Text>,
    /// The model, for `agent`.
    model: Option<String>,
    /// Further options for `agent`.
    args: Vec<String>,
    /// How long one turn may take.
    timeout: Option<Millis>,
    /// Whether it can read the git repository, also commit to it, or not see it.
    git: GitMode,
    /// The API whose key stays outside the jail, or `false` to give an agent its key.
    #[schemars(with = "Option<crate::schema::Gateway>")]
    gateway: Option<Spanned<toml::Value>>,
});

role_table!(Checker {
    /// Scratch folders of which the checker keeps its own copy.
    cache: Vec<Text>,
});

role_table!(Setup {
    /// A shell command.
    run: Option<Text>,
    /// It runs again when these change.
    inputs: Vec<Text>,
    /// What it installs, which is protected from every other role.
    outputs: Vec<Text>,
    /// How long it may take.
    timeout: Option<Millis>,
});

/// What a maker can do with the repository.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum GitMode {
    /// Read it.
    #[default]
    Read,
    /// Commit, in a private git folder from which the supervisor imports.
    Commit,
    /// Nothing.
    Hidden,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Gate {
    /// The gate's name in results. By default it is the start of its command.
    pub(crate) name: Option<Text>,
    /// Given to `sh -c`. The script that it executes is protected.
    pub(crate) run: Text,
    /// A `target`, the default, fails until the task is done. A `guard` must keep passing.
    /// A `holdout` runs once after a pass, unseen by the maker.
    #[schemars(with = "Option<String>", extend("enum" = GateKind::ALL))]
    pub(crate) kind: Option<GateKind>,
    /// How long one run of it may take.
    pub(crate) timeout: Option<Millis>,
    /// How it says which tests it ran. A plain call of a known runner has a default.
    #[schemars(extend("enum" = crate::gates::report_words().collect::<Vec<_>>()))]
    pub(crate) report: Option<Text>,
    /// A pass counts only if it holds this many times.
    pub(crate) repeat: Option<NonZeroU32>,
    /// The tests that decide it. Each must be reported as passed, and others may fail.
    #[serde(default)]
    pub(crate) must_pass: Vec<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Limits {
    /// Halt after this many laps.
    pub(crate) laps: Option<NonZeroU32>,
    /// Escalate after this many failed laps in a row that get no further.
    pub(crate) escalate_after: Option<NonZeroU32>,
    /// Halt after this long.
    pub(crate) time: Option<Millis>,
    /// Halt once this many dollars are known to be spent.
    pub(crate) cost_usd: Option<Dollars>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Audit {
    /// Record reads as well.
    pub(crate) reads: bool,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(extend("minimum" = 0))]
pub(crate) struct Dollars(pub(crate) f64);

impl TryFrom<f64> for Dollars {
    type Error = String;

    fn try_from(usd: f64) -> Result<Self, String> {
        (usd.is_finite() && usd >= 0.0)
            .then_some(Self(usd))
            .ok_or_else(|| format!("{usd} is no amount of dollars"))
    }
}

/// A length of time, such as `"90s"` or `"1h 30m"`.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "toml::Value")]
#[schemars(with = "String")]
pub(crate) struct Millis(pub(crate) u64);

impl TryFrom<toml::Value> for Millis {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let time =
            value.as_str().and_then(|text| humantime::parse_duration(&text.to_lowercase()).ok());
        let millis =
            time.and_then(|time| u32::try_from(time.as_millis()).ok()).filter(|millis| *millis > 0);
        millis.map(|millis| Self(millis.into())).ok_or_else(|| {
            format!(r#"{value} is no length of time; write it with a unit, like "90s", "30m" or "2h", up to 49 days"#)
        })
    }
}

/// A number of bytes, such as `"512M"` or `"2GiB"`.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "toml::Value")]
#[schemars(with = "String")]
pub(crate) struct Size(pub(crate) u64);

impl TryFrom<toml::Value> for Size {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let bytes = value
            .as_str()
            .and_then(|text| parse_size::Config::new().with_binary().parse_size(text).ok());
        bytes.filter(|bytes| *bytes >= 1 << 20).map(Self).ok_or_else(|| {
            format!(r#"{value} is no amount of memory; write it with a unit, like "512M" or "2G""#)
        })
    }
}
