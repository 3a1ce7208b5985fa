//! The examiner's checks.

use checkjail_model::{
    Delivery, Exam, Examination, Grade, Graded, Occasion, OsText, Sitting, text,
};
use checkjail_record::journal::Summary;

use super::style;

pub(super) fn written(exam: &Exam) -> Vec<String> {
    let count = text::count(exam.checks.len(), "check");
    let time = style::dim(format_args!("({})", text::millis(exam.duration_ms)));
    let failure = exam
        .error
        .iter()
        .map(|why| format!("  {} {}", style::warn("the examiner failed:"), text::line(why)));
    failure.chain([format!("  the examiner wrote {count} {time}")]).collect()
}

pub(super) fn sitting(sitting: &Sitting) -> Vec<String> {
    let heading = match sitting.occasion {
        Occasion::Early if sitting.with(Grade::Error).next().is_some() => {
            "after a write, put off by an error"
        }
        Occasion::Early => "while the maker works",
        Occasion::End => "on the final tree",
        Occasion::Baseline => "on the untouched tree",
        Occasion::Stop | Occasion::Gate => "now that the maker has stopped",
    };
    let heading = style::dim(format_args!("  the examiner's checks, {heading}"));
    [heading].into_iter().chain(sitting.results.iter().flat_map(graded)).collect()
}

fn graded(result: &Graded) -> Vec<String> {
    let (mark, word) = match result.status {
        Grade::Pass => (style::good("✓"), ""),
        Grade::Fail => (style::bad("✗"), ""),
        Grade::Error => (style::warn("!"), "error, "),
    };
    let time = style::dim(format_args!("({word}{})", text::millis(result.duration_ms)));
    let message = result.message.lines().take(3).map(|line| format!("      {}", text::line(line)));
    let wrote = (!result.wrote.is_empty()).then(|| {
        format!("      it changed or left {}, which no gate may", text::some_of(&result.wrote, 3))
    });
    let name = style::bold(text::line(&result.name));
    [format!("  {mark} check {name} {time}")].into_iter().chain(message).chain(wrote).collect()
}

/// `examiner: 3 checks, delivered early in lap 1; 1 of the 2 shown passed in the end`.
pub(super) fn outcome(state: &Examination) -> String {
    let shown = state.shown().count();
    let fate = match (state.planned.as_ref(), state.exam.delivery) {
        _ if state.exam.checks.is_empty() => return "examiner: no checks were written".into(),
        (Some(sitting), _) if state.is_delivered && shown == 0 => format!("run in lap {}; none failed", sitting.lap),
        (Some(sitting), delivery) if state.is_delivered => format!(
            "delivered {} lap {}; {} of the {shown} shown passed in the end",
            if delivery == Delivery::Early { "early, in" } else { "after" },
            sitting.lap,
            state.shown_passed()
        ),
        (Some(sitting), _) if !sitting.has_news() => "not delivered: each ended in an error".into(),
(Some(_), _) => "not delivered: no lap was left".into(),
        (None, Delivery::Stop) => "not delivered: the maker never finished a lap".into(),
        (None, Delivery::Early) if state.latest.as_ref().is_some_and(|latest| latest.occasion == Occasion::Early) => {
            "not delivered: one always ended in an error".into()
        }
        (None, Delivery::Early) => {
            "not delivered: the maker never ran `checkjail hook` with all the files there that they need".into()
        }
    };
    let errors = state.planned.iter().flat_map(|sitting| sitting.with(Grade::Error)).count();
    let errors = if errors > 0 && state.is_delivered {
        format!("; {errors} ended in an error")
    } else {
        String::new()
    };
    format!("examiner: {}, {fate}{errors}", text::count(state.exam.checks.len(), "check"))
}

/// The result of `checkjail examine`, whose checks are in `folder`.
pub(crate) fn examined(summary: &Summary, folder: &OsText) -> Vec<String> {
    let Some(Examination { exam, latest, .. }) = &summary.examination else { return Vec::new() };
    let mut lines = written(exam);
    let Some(baseline) = latest else { return lines };
    lines.extend(sitting(baseline));
    lines.extend(summary.cost().usd.map(|_| format!("cost {}", summary.cost())));
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    lines.push(format!(
        "\nThe checks are in {folder}. Read them: a model's checks are often wrong."
    ));
    lines.push("To make gates of those that you keep, add this to checkjail.toml:".into());
    if folder.is_relative() {
        lines.push(format!("\n[protect]\npaths = [{}]", quoted(&folder.to_string())));
    }
    for result in &baseline.results {
        let folder = std::path::Path::new(".").join(folder);
        let word = |path: &std::path::Path| {
            shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned()
        };
        let run =
            format!("CHECKJAIL_CHECKS_DIR={} {}", word(&folder), word(&folder.join(&result.name)));
        let kind = if result.status == Grade::Pass { "guard" } else { "target" };
        let table = format!(
            "\n[[gate]]\nname = {}\nrun = {}\nkind = \"{kind}\"",
            quoted(&result.name),
            quoted(&run)
        );
        lines.push(text::block(&table).into());
    }
    lines
}
