//! What the page needs from a journal beyond its summary.

use std::io;

use crate::audit::Forest;
use crate::journal::Reader;
use checkjail_model::{Event, GateKind, GateResult, Tamper};

use crate::html::paths::Paths;
use crate::html::processes::Processes;

pub(crate) struct Scan {
    pub(crate) paths: Paths,
    pub(crate) processes: Processes,
    pub(crate) holdouts: Vec<GateResult>,
    /// How many files the latest seal covers.
    pub(crate) sealed: Option<usize>,
    /// The edits of protected paths that the run's seals took in.
    pub(crate) accepted: Vec<Tamper>,
}

impl Scan {
    pub(crate) fn read(journal: Reader) -> io::Result<Self> {
        let mut scan = Self {
            paths: Paths::new(),
            processes: Processes::new(),
            holdouts: Vec::new(),
            sealed: None,
            accepted: Vec::new(),
        };
        let mut forest = Forest::default();
        for record in journal {
            let event = record?.event;
            if let Some(jail) = forest.push(&event) {
                scan.processes.add(jail);
            }
            match event {
                Event::Access(audited) => scan.paths.add(&audited),
                Event::Gate(gate) if gate.kind == GateKind::Holdout => scan.holdouts.push(gate),
                Event::Sealed { files, accepted, .. } => {
                    scan.sealed = Some(files);
                    scan.accepted.extend(accepted);
                }
                _ => {}
            }
        }
        forest.drain().for_each(|jail| scan.processes.add(jail));
        Ok(scan)
    }
}
