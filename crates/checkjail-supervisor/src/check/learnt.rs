//! What the checks since the seal have shown.

use std::collections::BTreeMap;
use std::io;

use checkjail_tree::Seal;
use checkjail_verdict::Known;
use serde::{Deserialize, Serialize};

use crate::state::State;

const FILE: &str = "learnt.json";
const VERSION: u32 = 1;

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Learnt {
    version: u32,
    /// The id of the seal that this goes with.
    seal: String,
    pub(super) has_checked: bool,
    /// Whether a target has failed.
    pub(crate) was_red: bool,
    /// By the hash of the gate's command.
    pub(super) known: BTreeMap<String, Known>,
}

impl Learnt {
    pub(crate) fn load(state: &State, seal: &Seal) -> io::Result<Self> {
        let stored = state.read::<Self>(FILE)?.filter(|learnt| learnt.seal == seal.id);
        if stored.as_ref().is_some_and(|learnt| learnt.version > VERSION) {
            let why = "the known tests are from a newer checkjail; `checkjail seal` forgets them";
            return Err(io::Error::new(io::ErrorKind::InvalidData, why));
        }
        Ok(stored.unwrap_or_else(|| Self {
            version: VERSION,
            seal: seal.id.clone(),
            ..Self::default()
        }))
    }

    pub(super) fn save(&self, state: &State) -> io::Result<()> {
        state.write(FILE, self)
    }
}
