//! Time as bars, in percent of the page's width.

use crate::journal::{LapRecord, Summary};
use checkjail_model::{Role, Times, text};

pub(crate) struct Segment {
    pub(crate) who: &'static str,
    pub(crate) time: String,
    pub(crate) start: f64,
    pub(crate) width: f64,
}

/// The parts of `times` that aren't zero, side by side from `start_ms` on an axis of `axis_ms`.
fn segments(times: Times, mut start_ms: u64, axis_ms: u64) -> Vec<Segment> {
    let percent = |ms: u64| (ms as f64 * 1e4 / axis_ms as f64).round() / 100.0;
    let parts = times.parts().into_iter().filter(|(_, ms)| *ms > 0);
    let segments = parts.map(|(who, ms)| {
        let start = percent(start_ms);
        start_ms += ms;
        Segment { who, time: text::millis(ms), start, width: percent(ms) }
    });
    segments.collect()
}

/// A lap with no verdict has only its maker's time.
pub(crate) fn lap_times(record: &LapRecord) -> Times {
    let maker = record.turn.as_ref().map_or(0, |turn| turn.duration_ms);
    record.lap.as_ref().map_or(Times { maker, ..Times::default() }, |lap| lap.time_ms)
}

/// A bar for each lap, each starting where the one before it ends.
pub(crate) fn laps(summary: &Summary) -> Vec<Vec<Segment>> {
    let axis_ms = summary.laps.iter().map(|record| lap_times(record).total()).sum();
    let bars = summary.laps.iter().map(lap_times).scan(0, |start_ms, times| {
        let bar = segments(times, *start_ms, axis_ms);
        *start_ms += times.total();
        Some(bar)
    });
    bars.collect()
}

/// The whole run as one bar.
pub(crate) fn by_role(summary: &Summary) -> Vec<Segment> {
    let mut times = summary.time_ms;
    let unjudged = summary.laps.iter().filter(|record| record.lap.is_none());
    for turn in unjudged.filter_map(|record| record.turn.as_ref()).chain(&summary.turn) {
        *match turn.role {
            Role::Maker => &mut times.maker,
            Role::Checker => &mut times.checker,
            Role::Judge => &mut times.judge,
            Role::Examiner => &mut times.examiner,
            Role::Setup | Role::Notifier => &mut times.setup,
        } += turn.duration_ms;
    }
    segments(times, 0, times.total())
}
