//! `checkjail.toml`, as it is written. `docs/configuration.md` says what each key means.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use checkjail_model::GateKind;
use serde::Deserialize;
use toml::Spanned;

use crate::examiner::ExaminerTable;
use crate::graded::{ImproveTable, JudgeTable, TaskTable, Words};

pub(crate) type Text = Spanned<String>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct File {
    pub(crate) task: Option<Text>,
    pub(crate) task_file: Option<Text>,
    pub(crate) scratch: Vec<Text>,
    pub(crate) protect: Protect,
    pub(crate) maker: Maker,
    pub(crate) checker: Checker,
    pub(crate) setup: Option<Setup>,
    pub(crate) gate: Vec<Gate>,
    pub(crate) judge: Vec<Spanned<JudgeTable>>,
    pub(crate) examiner: Option<Spanned<ExaminerTable>>,
    pub(crate) tasks: Vec<TaskTable>,
    pub(crate) on_end: Option<Words>,
    pub(crate) improve: Option<ImproveTable>,
    pub(crate) limits: Limits,
    pub(crate) audit: Audit,
    pub(crate) prices: BTreeMap<String, Price>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Protect {
    pub(crate) paths: Vec<Text>,
    pub(crate) presets: Vec<Text>,
    pub(crate) allow_new: Vec<Text>,
    pub(crate) hide: Vec<Text>,
    pub(crate) keys: BTreeMap<String, Spanned<Vec<String>>>,
}

/// The keys that every role's table has.
#[derive(Default)]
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
        #[derive(Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub(crate) struct $name {
            $($(#[$meta])* pub(crate) $key: $type,)+
            network: Option<Spanned<toml::Value>>,
            env: Vec<Text>,
            set_env: BTreeMap<String, Text>,
            sockets: Vec<Text>,
            read: Vec<Text>,
            write: Vec<Text>,
            memory: Option<Size>,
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
    command: Option<Spanned<Vec<String>>>,
    agent: Option<Text>,
    model: Option<String>,
    args: Vec<String>,
    timeout: Option<Millis>,
    git: GitMode,
});

role_table!(Checker {
    cache: Vec<Text>,
});

role_table!(Setup {
    run: Option<Text>,
    inputs: Vec<Text>,
    outputs: Vec<Text>,
    timeout: Option<Millis>,
});

/// What a maker can do with the repository.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Gate {
    pub(crate) name: Option<Text>,
    pub(crate) run: Text,
    pub(crate) kind: Option<GateKind>,
    pub(crate) timeout: Option<Millis>,
    pub(crate) report: Option<Text>,
    pub(crate) repeat: Option<NonZeroU32>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Limits {
    pub(crate) laps: Option<NonZeroU32>,
    pub(crate) escalate_after: Option<NonZeroU32>,
    pub(crate) time: Option<Millis>,
    pub(crate) cost_usd: Option<Dollars>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Audit {
    pub(crate) reads: bool,
}

/// Dollars for a million tokens.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Price {
    pub(crate) input: Dollars,
    pub(crate) output: Dollars,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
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
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "toml::Value")]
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
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "toml::Value")]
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
