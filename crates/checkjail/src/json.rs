//! The JSON documents. Programs depend on these fields: add to them, never remove one.

use std::io::{self, Write};

use checkjail_model::{Ending, ExamCheck, Examination, Grade, SCHEMA, Sitting, race_of};
use checkjail_record::journal::{Integrity, Summary};
use checkjail_supervisor::Error;
use checkjail_supervisor::command::{Authenticity, Checked, Sealed};
use serde::Serialize;
use serde_json::{Value, json};

use crate::show::{self, Listed};

pub(crate) fn print(document: &Value) -> io::Result<()> {
    writeln!(io::stdout(), "{document}")
}

/// The fields of `value`, after `schema`.
pub(crate) fn document(value: &impl Serialize) -> Value {
    merged(json!({ "schema": SCHEMA }), value)
}

fn merged(mut object: Value, more: &impl Serialize) -> Value {
    if let (Value::Object(fields), Value::Object(more)) = (&mut object, json!(more)) {
        fields.extend(more);
    }
    object
}

pub(crate) fn error(error: &Error, status: u8) -> Value {
    document(
        &json!({ "outcome": error.outcome(), "verdict": "error", "status": status, "error": error.to_string() }),
    )
}

pub(crate) fn checked(checked: &Checked) -> Value {
    let Checked { run, tier, check, ending, is_advice, .. } = checked;
    let Ending { outcome, receipt, evidence, holdout, dependencies, ignored_changes, .. } = ending;
    let more = json!({ "tier": tier, "run": run, "outcome": outcome, "holdout": holdout, "advice": is_advice, "receipt": receipt, "evidence": evidence, "dependencies": dependencies, "ignored_changes": ignored_changes });
    merged(document(check), &more)
}

/// For `run` and `report`.
pub(crate) fn run(summary: &Summary, prompt: Option<&str>) -> Value {
    let ending = summary.ending.clone().unwrap_or_default();
    let laps = summary.laps.iter().filter_map(|record| {
        let turn = record.turn.as_ref();
        let more = json!({ "task": record.task, "maker_exit": turn.and_then(|turn| turn.exit), "diff": turn.map(|turn| &turn.diff), "lost": turn.map(|turn| &turn.lost), "message": turn.and_then(|turn| turn.message.as_ref()) });
        Some(merged(json!(record.lap.as_ref()?), &more))
    });
    let last_turn = summary.laps.last().and_then(|record| record.turn.as_ref());
    let run = document(&json!({ "run": summary.start.run, "kind": summary.start.kind,
        "outcome": ending.outcome,
        "status": summary.ending.as_ref().map(|ending| ending.status),
        "detail": ending.detail,
        "tier": summary.tier,
        "workspace": summary.start.workspace,
        "started": summary.started,
        "task": summary.start.task,
        "evidence": ending.evidence,
        "own_tests": summary.latest_check.as_ref().map_or(&[][..], |check| &check.own_tests),
        "probes": summary.latest_check.as_ref().map(|check| &check.probes),
        "accepted": summary.is_accepted,
        "work": summary.work,
        "holdout": ending.holdout,
        "receipt": ending.receipt,
        "blocked": last_turn.and_then(|turn| turn.blocked.as_ref()),
        "patch": last_turn.and_then(|turn| turn.patch.as_ref()),
        "tampered": ending.tampered,
        "dependencies": ending.dependencies,
        "ignored_changes": ending.ignored_changes,
        "best_lap": ending.best_lap,
        "cost": summary.cost(),
        "requests": summary.requests(),
        "examiner": examiner(summary),
        "ledger": summary.ledger(),
        "time_ms": summary.time_ms,
        "bottleneck": summary.bottleneck(),
        "audit": { "mode": summary.start.audit, "accesses": summary.accesses, "denied": summary.denied, "gaps": summary.gaps },
        "notices": summary.notices,
        "prompt": prompt,
        "baseline": summary.baseline,
        "laps": laps.collect::<Vec<Value>>(),
        "check": summary.check,
        "exec": summary.turn,
        "tasks": summary.tasks,
        "current_task": summary.task,
        "attempts": summary.attempts,
        "cross_checks": summary.cross_checks,
        "picked": summary.picked,
    }));
    let improved = summary.improvement.as_ref().map(|improvement| {
        let latest = improvement
            .iterations
            .len()
            .saturating_sub(usize::from(improvement.proposals.is_empty()));
        merged(
            json!({ "iteration": latest, "score": improvement.best().map(|best| best.score) }),
            improvement,
        )
    });
    merged(run, &improved)
}

/// For `diff`.
pub(crate) fn work(summary: &Summary) -> Value {
    merged(document(&json!({ "run": summary.start.run })), &summary.net_change())
}

/// What was written, what the maker was shown, and what came of it.
pub(crate) fn examiner(summary: &Summary) -> Option<Value> {
    let state = summary.examination.as_ref()?;
    let Examination { exam, planned, is_delivered, latest } = state;
    let check = |ExamCheck { name, needs }: &ExamCheck| {
        let find = |sitting: &Option<Sitting>| {
            sitting
                .iter()
                .flat_map(|sitting| &sitting.results)
                .find(|result| result.name == *name)
                .cloned()
        };
        json!({ "name": name, "needs": needs, "at_delivery": find(planned), "latest": find(latest) })
    };
    Some(json!({
        "delivery": exam.delivery,
        "binding": exam.binding,
        "error": exam.error,
        "seal": exam.seal,
        "written": exam.checks.len(),
        "delivered": is_delivered,
        "delivered_at": summary.delivered_at,
        "lap": planned.as_ref().map(|sitting| sitting.lap),
        "errors": planned.iter().flat_map(|sitting| sitting.with(Grade::Error)).count(),
        "shown": state.shown().count(),
        "shown_passed": state.shown_passed(),
        "checks": exam.checks.iter().map(check).collect::<Vec<Value>>(),
    }))
}

pub(crate) fn runs(runs: &[Listed]) -> Value {
    let row = |Listed { run, summary, state, .. }: &Listed| {
        let known = summary.as_ref().map(|summary| {
            json!({
                "kind": summary.start.kind,
                "started": summary.started,
                "outcome": summary.ending.as_ref().and_then(|ending| ending.outcome),
                "tier": summary.tier,
                "laps": summary.laps.len(),
                "cost": summary.cost(),
                "diff": summary.net_change().size(),
                "task": summary.start.task,
                "workspace": summary.start.workspace,
            })
        });
        merged(json!({ "run": run, "state": state, "race": race_of(run) }), &known)
    };
    document(&json!({ "runs": runs.iter().map(row).collect::<Vec<Value>>() }))
}

pub(crate) fn sealed(Sealed { id, files, changes, kept }: &Sealed) -> Value {
    document(&json!({ "seal": id, "files": files, "changes": changes, "kept": kept }))
}

pub(crate) fn integrity(run: &str, integrity: &Integrity) -> Value {
    let (state, records) = match integrity {
        Integrity::Intact(records) => ("intact", Some(records)),
        Integrity::Live(records) => ("live", Some(records)),
        Integrity::Crashed(records) => ("crashed", Some(records)),
        Integrity::Broken(_) => ("broken", None),
    };
    document(
        &json!({ "run": run, "journal": state, "records": records, "detail": show::style::plain(&show::integrity(run, integrity)) }),
    )
}

pub(crate) fn verified(verified: &Authenticity) -> Value {
    document(&match verified {
        Authenticity::Forged(why) => {
            json!({ "valid": false, "authentic": false, "detail": why, "differences": [] })
        }
        Authenticity::Authentic(claim, differences) => json!({
            "valid": differences.is_empty(),
            "authentic": true,
            "run": claim.run,
            "time": claim.time,
            "tier": claim.tier,
            "evidence": claim.evidence,
            "shared": claim.shared,
            "differences": differences.iter().map(|(path, change)| json!({ "path": path, "change": change })).collect::<Vec<Value>>(),
        }),
    })
}
