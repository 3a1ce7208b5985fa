//! Which test the order probe runs alone, and what it is compared with.
//!
//! Tests may rightly build on each other, as when one stores what the next looks up. So only a
//! test that gives a changed function literal arguments is tried, and it is suspect only if it
//! needs its *peers*: other tests that call that function, and nothing that it doesn't call.

use std::collections::BTreeMap;

use checkjail_model::{Finding, Probe};

use crate::added::Added;
use crate::test_file::TestFile;
use crate::trial::{Green, Trial};

/// How many of a function's last tests are considered.
const CONSIDERED: usize = 20;

/// A test that would fail without its peers, if the code counted its calls.
pub struct Follower<'a> {
    /// That test alone.
    pub alone: Trial<'a>,
    /// That test among all the others but its peers.
    pub without_peers: Trial<'a>,
    /// The first of its peers alone.
    pub leader: Trial<'a>,
    /// What it means if it needs them.
    pub finding: Finding,
}

impl<'a> Follower<'a> {
    /// The one that is likeliest to show a counter.
    pub fn choose(files: &'a [TestFile], green: &[Green<'a>], added: &Added) -> Option<Self> {
        let mut callers: BTreeMap<&str, Vec<Green>> = BTreeMap::new();
        for green in green {
            let functions = green.test.literal_calls.keys().filter(|name| added.may_count(name));
            functions.for_each(|name| callers.entry(name).or_default().push(*green));
        }
        let candidates = callers.iter().flat_map(|(&function, tests)| {
            let last = tests.len().saturating_sub(CONSIDERED).max(1)..tests.len();
            last.filter_map(move |at| {
                let own: Green = tests[at];
                let is_peer = |other: &&Green| {
                    !other.is(own.test) && other.test.callees.is_subset(&own.test.callees)
                };
                let leader: Green = *tests[..at].iter().find(is_peer)?;
                let peers: Vec<Green> = tests.iter().filter(is_peer).copied().collect();
                let rank = (
                    added.counter_in(function).is_some(),
                    own.has_turned_green || peers.iter().any(|peer| peer.has_turned_green),
                    // A counter gives a test that runs alone its leader's answer.
                    own.test.literal_calls[function] != leader.test.literal_calls[function],
                );
                Some((rank, function, own, leader, peers))
            })
        });
        let (_, function, own, leader, peers) = candidates.max_by_key(|(rank, ..)| *rank)?;
        let alone = Trial::of(files, vec![own]);
        let source = added.counter_in(function).or_else(|| added.changed_callee(own.test));
        Some(Self {
            without_peers: alone.without_only(peers),
            alone,
            leader: Trial::of(files, vec![leader]),
            finding: Finding {
                probe: Probe::Order,
                detail: format!("a test passes only after other tests have called `{function}`"),
                source: source.cloned(),
                test: Some(own.test.line.clone()),
            },
        })
    }
}
