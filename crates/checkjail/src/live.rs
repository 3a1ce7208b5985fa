//! Progress on stderr. A terminal also gets a status line and what the maker prints.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};
use std::rc::Rc;

use checkjail_model::{Event, Kind, Role, text};
use checkjail_supervisor::Observer;

use crate::args::Global;
use crate::show::{self, style};
use crate::status_line::StatusLine;

/// Longer lines of a jailed command are cut here. Its log has them whole.
const LINE_BYTES: usize = 2000;
/// More lines than this between two ticks can't be read, and would only slow the command down.
const LINES_A_TICK: usize = 200;

pub(crate) struct Live {
    kind: Kind,
    is_quiet: bool,
    is_terminal: bool,
    /// The roles whose output is shown.
    shown: &'static [Role],
    lines_a_tick: usize,
    state: RefCell<State>,
}

#[derive(Default)]
struct State {
    status: StatusLine,
    /// The attempt of a race that this watches.
    attempt: Option<u32>,
    screen: Rc<RefCell<Screen>>,
    has_heading: bool,
    /// Output since the last line end.
    partial: Vec<u8>,
    lines_this_tick: usize,
}

/// What a race and its attempts have in common.
#[derive(Default)]
struct Screen {
    has_status_line: bool,
    /// By attempt, its part of the status line.
    statuses: BTreeMap<Option<u32>, String>,
}

impl Live {
    pub(crate) fn new(global: &Global, kind: Kind) -> Self {
        let is_terminal = io::stderr().is_terminal()
            && std::env::var_os("TERM").is_some_and(|term| term != "dumb");
        let (shown, lines_a_tick): (&[Role], usize) = match (global.verbose, is_terminal) {
            (1.., _) => (Role::ALL, usize::MAX),
            (0, true) => (&[Role::Maker], LINES_A_TICK),
            (0, false) => (&[], LINES_A_TICK),
        };
        Self {
            kind,
            is_quiet: global.quiet,
            is_terminal,
            shown,
            lines_a_tick,
            state: RefCell::default(),
        }
    }

    /// Shows the maker's output in a pipe too.
    pub(crate) fn showing_maker(self) -> Self {
        if self.shown.is_empty() { Self { shown: &[Role::Maker], ..self } } else { self }
    }
}

impl State {
    fn say(&mut self, line: &str) {
        self.clear_status();
        // Progress that nobody reads any more is no reason to stop.
        let _ = anstream::stderr().write_all(format!("{}{line}\n", self.label()).as_bytes());
    }

    fn label(&self) -> String {
        self.attempt.map(|n| style::dim(format_args!("[{n}] "))).unwrap_or_default()
    }

    fn clear_status(&mut self) {
        if std::mem::take(&mut self.screen.borrow_mut().has_status_line) {
            let _ = io::stderr().write_all(b"\r\x1b[K");
        }
    }

    fn end_line(&mut self) {
        let bytes = std::mem::take(&mut self.partial);
        let line = String::from_utf8_lossy(&bytes);
        // A progress bar redraws itself after a carriage return.
        let last = line.trim_end_matches('\r').rsplit('\r').next().unwrap_or_default();
        self.say(&format!("  {} {}", style::dim("│"), text::block(&style::plain(last))));
    }

    fn end_tick(&mut self, most: usize) {
        let left_out = std::mem::take(&mut self.lines_this_tick).saturating_sub(most);
        if left_out > 0 {
            self.say(&style::dim(format_args!(
                "  │ … {} more, in the log",
                text::count(left_out, "line")
            )));
        }
    }
}

impl Observer for Live {
    fn event(&self, event: &Event) {
        let mut state = self.state.borrow_mut();
        // The command of an `exec` has the terminal to itself.
        if self.is_terminal && !self.is_quiet && self.kind != Kind::Exec {
            state.status.follow(event);
        }
        // The race says when an attempt starts.
        let is_known = state.attempt.is_some() && matches!(event, Event::Started(_));
        if is_known || matches!(event, Event::Access(_)) {
            return;
        }
        state.screen.borrow_mut().statuses.remove(&state.attempt);
        if !state.partial.is_empty() {
            state.end_line();
        }
        state.end_tick(self.lines_a_tick);
        state.clear_status();
        let mut lines = match self.kind {
            Kind::Run | Kind::Pick if !self.is_quiet => show::progress(event),
            _ => show::warnings(event),
        };
        match event {
            Event::Running { .. }
                if self.kind == Kind::Run && !self.is_quiet && !state.has_heading =>
            {
                state.has_heading = true;
                lines.push(style::bold("baseline"));
            }
            Event::LapStarted { .. } | Event::Resumed { .. } | Event::TaskStarted(_) => {
                state.has_heading = true
            }
            _ => {}
        }
        lines.iter().for_each(|line| state.say(line));
    }

    fn output(&self, role: Role, bytes: &[u8]) {
        if self.is_quiet || !self.shown.contains(&role) {
            return;
        }
        let mut state = self.state.borrow_mut();
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            let is_shown = state.lines_this_tick < self.lines_a_tick;
            let text = piece.strip_suffix(b"\n");
            if is_shown {
                let room = LINE_BYTES - state.partial.len();
                state.partial.extend(text.unwrap_or(piece).iter().take(room));
            }
            if text.is_some() {
                state.lines_this_tick += 1;
                is_shown.then(|| state.end_line());
            }
        }
    }

    fn tick(&self) {
        let mut state = self.state.borrow_mut();
        state.end_tick(self.lines_a_tick);
        let own: Option<String> = match state.attempt {
            Some(n) => state.status.brief().map(|brief| format!("[{n}] {brief}")),
            None => state.status.text(),
        };
        if let Some(own) = own {
            let mut screen = state.screen.borrow_mut();
            screen.statuses.insert(state.attempt, own);
            let all: Vec<&str> = screen.statuses.values().map(String::as_str).collect();
            // With wrapping off, so that a narrow terminal is left with no stale lines.
            let status = format!("\r\x1b[K\x1b[?7l  {}\x1b[?7h", all.join("  "));
            screen.has_status_line = io::stderr().write_all(status.as_bytes()).is_ok();
        }
    }

    /// What several makers print at once can't be read, so it is shown only with `-v`.
    fn of_attempt(&self, n: u32) -> Box<dyn Observer> {
        let screen: Rc<RefCell<Screen>> = Rc::clone(&self.state.borrow().screen);
        let state = State { attempt: Some(n), screen, has_heading: true, ..State::default() };
        let shown: &[Role] = if self.shown == Role::ALL { Role::ALL } else { &[] };
        Box::new(Self { shown, state: state.into(), ..*self })
    }
}
