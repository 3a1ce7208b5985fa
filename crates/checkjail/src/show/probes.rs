//! What the probes found, and which of them ran.

use checkjail_model::{Check, Finding, Probe, Probed, text};

use super::style;

/// Each finding, with its source line beside its test line.
pub(super) fn findings(check: &Check) -> Vec<String> {
    let lines = |finding: &Finding| {
        let places = [("code", &finding.source), ("test", &finding.test)];
        let places = places
            .into_iter()
            .filter_map(|(what, line)| Some(format!("      {what} {}", line.as_ref()?)));
        [format!("  {} {finding}", style::warn("suspect,"))]
            .into_iter()
            .chain(places)
            .collect::<Vec<String>>()
    };
    check.findings().iter().flat_map(lines).collect()
}

/// Which ran, which couldn't, and what earlier laps were suspected of.
pub(super) fn coverage(check: &Check) -> Vec<String> {
    let Some(Probed { ran, not_run, findings, earlier }) = check.probes.as_deref() else {
        return Vec::new();
    };
    let ran = (!ran.is_empty()).then(|| format!("ran {}", text::some_of(ran, 9)));
    let not_run = not_run.chunk_by(|a, b| a.why == b.why).map(|alike| {
        let which: String = match alike.len() == Probe::ALL.len() {
            true => "none ran".into(),
            false => format!("{} didn't run", text::some_of(alike.iter().map(|it| it.probe), 9)),
        };
        format!("{which}, since {}", text::line(&alike[0].why))
    });
    let parts: Vec<String> = ran.into_iter().chain(not_run).collect();
    let earlier = earlier.iter().filter(|finding| !findings.contains(finding));
    let earlier =
        earlier.map(|finding| format!("{} {finding}", style::warn("an earlier lap was suspect,")));
    [style::dim(format_args!("probes: {}", parts.join("; ")))].into_iter().chain(earlier).collect()
}
