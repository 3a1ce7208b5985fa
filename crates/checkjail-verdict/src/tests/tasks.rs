use checkjail_model::{Check, GateKind, GateResult, Reason};

use super::{failure, run_of};
use crate::{narrow, tolerate};

fn named(name: &str, report: &str) -> GateResult {
    GateResult { name: name.into(), ..run_of(report).result }
}

#[test]
fn whatever_was_green_before_a_task_guards_it() {
    let gates = [("own", "-a@0"), ("green", "+a@0"), ("partly", "+a@0 -b@0"), ("later", "-a@0")];
    let gates = gates.map(|(name, report)| named(name, report)).into();
    let check = narrow(Check { gates, ..failure("t", Reason::Gate) }, &["own".into()], &[]);
    let kinds: Vec<_> =
        check.gates.iter().map(|it| (it.name.as_str(), it.kind, it.passed())).collect();
    let guard = |name| (name, GateKind::Guard, true);
    assert_eq!(kinds, [("own", GateKind::Target, false), guard("green"), guard("partly")]);

    let holds = |report| tolerate(named("partly", report), &check.gates[2]).passed();
    assert!(holds("+a@0 -b@0") && holds("+a@0 +b@0"));
    assert!(!holds("-a@0 -b@0") && !holds("-a@0 +b@0") && !holds("-b@0") && !holds(""));
    assert!(!tolerate(named("green", "-a@0"), &check.gates[1]).passed());
}
