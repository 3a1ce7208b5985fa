//! The line at the bottom of a terminal, which says what a run is doing.

use std::time::Instant;

use checkjail_model::{Event, Op, text};

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];

/// What the events so far have said.
pub(crate) struct StatusLine {
    started: Instant,
    lap: Option<u32>,
    /// Absent until a call has a known cost.
    spent_usd: Option<f64>,
    /// What runs, and since when.
    running: Option<(String, Instant)>,
    /// The program that it last started.
    program: Option<String>,
}

impl Default for StatusLine {
    fn default() -> Self {
        Self { started: Instant::now(), lap: None, spent_usd: None, running: None, program: None }
    }
}

impl StatusLine {
    pub(crate) fn follow(&mut self, event: &Event) {
        if let Event::Access(audited) = event {
            let name = audited.access.path.file_name().filter(|_| audited.access.op == Op::Exec);
            self.program = name.map(|name| name.display().to_string()).or(self.program.take());
            return;
        }
        (self.running, self.program) = (None, None);
        match event {
            Event::Running { role, name } => {
                self.running = Some((format!("{role}: {name:.50}"), Instant::now()));
            }
            Event::LapStarted { n, .. } => self.lap = Some(*n),
            Event::Call(call) => {
                for usd in call.costs().flatten() {
                    *self.spent_usd.get_or_insert(0.0) += usd;
                }
            }
            _ => {}
        }
    }

    /// A short form, for a line that several attempts share. `None` while nothing runs.
    pub(crate) fn brief(&self) -> Option<String> {
        let (what, since) = self.running.as_ref()?;
        let role: &str = what.split(':').next().unwrap_or_default();
        let spent = self.spent_usd.map(|usd| format!(" ${usd:.2}")).unwrap_or_default();
        let time: String = text::millis(since.elapsed().as_millis() as u64);
        Some(format!("lap {} {role} {time}{spent}", self.lap.unwrap_or_default()))
    }

    /// `None` while nothing runs.
    pub(crate) fn text(&self) -> Option<String> {
        let (what, since) = self.running.as_ref()?;
        let millis = |since: &Instant| text::millis(since.elapsed().as_millis() as u64);
        let parts = [
            self.lap.map(|n| format!("lap {n}")),
            Some(millis(&self.started)),
            self.spent_usd.map(|usd| format!("${usd:.2} so far")),
            Some(format!("{what} for {}", millis(since))),
            self.program.as_ref().map(|program| format!("last ran {program:.30}")),
        ];
        let spinner: &str = SPINNER[(since.elapsed().as_millis() / 100 % 10) as usize];
        let parts: Vec<String> = parts.into_iter().flatten().collect();
        Some(format!("{spinner} {}", text::line(&parts.join(" · "))))
    }
}
