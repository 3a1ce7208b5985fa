//! TAP streams. The tests are the points that have no subtests, named by the points above them.
//!
//! - A parent counts only if it fails and no subtest does. `# SKIP` and `# TODO` skip a test.
//! - A name is like `title > leads`. Over 64 levels of subtests are refused.
//! - The file is node's `location`, which it gives only for failures.
//! - The report is incomplete after `Bail out!`, if node couldn't load a file, or if the stream or a
//!   subtest has no plan, two plans, or points that differ from its plan.

use super::builder::{Builder, is_script, portable};
use super::origin::Origin;
use super::tap_line::{Line, Point, Yaml, indent};
use super::{Format, Report, ReportError, Status};

const SUBTEST_INDENT: usize = 4;
const DEPTH_LIMIT: usize = 64;

/// The stream itself, or the subtests of one point.
#[derive(Default)]
struct Level<'a> {
    /// Where its tests start in the report.
    first_test: usize,
    plan: Option<usize>,
    /// The number of each point so far.
    numbers: Vec<usize>,
    /// A point that came before its subtests, and waits for their `}`.
    held: Option<Point<'a>>,
}

#[derive(Default)]
struct Reader<'a> {
    builder: Builder,
    levels: Vec<Level<'a>>,
}

pub(super) fn read(text: &str) -> Result<Report, ReportError> {
    let mut reader = Reader::default();
    let mut lines = text.lines().peekable();
    while let Some(text) = lines.next() {
        let depth = indent(text) / SUBTEST_INDENT;
        let Some(line) = Line::parse(text[depth * SUBTEST_INDENT..].trim_end()) else {
            continue;
        };
        if depth > DEPTH_LIMIT {
            return Err(malformed(format!("its subtests nest over {DEPTH_LIMIT} deep")));
        }
        match line {
            Line::BailOut(reason) => {
                reader.builder.incomplete(
                    format!("the run bailed out: {reason}").trim_end_matches([':', ' ']),
                );
                return Ok(reader.builder.report);
            }
            // A script that runs several packages prints one stream after another.
            Line::Version if depth == 0 => reader.restart(),
            Line::Version => {}
            Line::Plan(count) => reader.plan(depth, count),
            Line::Point(mut point) => {
                point.yaml = Yaml::take(&mut lines);
                let deeper = |next: &&str| indent(next) == (depth + 1) * SUBTEST_INDENT;
                if text.trim_end().ends_with(" {") && lines.peek().is_none_or(deeper) {
                    reader.hold(depth, point);
                } else {
                    reader.point(depth, point)?;
                }
            }
            Line::CloseBrace => {
                if let Some(point) = reader.levels.get_mut(depth).and_then(|at| at.held.take()) {
                    reader.point(depth, point)?;
                }
            }
        }
    }
    if reader.levels.is_empty() {
        return Err(malformed("no line is a plan or a test point; is the TAP reporter on?"));
    }
    reader.end_stream();
    Ok(reader.builder.report)
}

fn malformed(cause: impl Into<String>) -> ReportError {
    ReportError::Malformed(Format::Tap, cause.into())
}

impl<'a> Reader<'a> {
    fn level(&mut self, depth: usize) -> &mut Level<'a> {
        let first_test = self.builder.report.tests.len();
        while self.levels.len() <= depth {
            self.levels.push(Level { first_test, ..Level::default() });
        }
        &mut self.levels[depth]
    }

    fn plan(&mut self, depth: usize, count: usize) {
        if self.level(depth).plan.replace(count).is_some() {
            self.builder.incomplete("there are two plans for the same tests");
        }
    }

    fn hold(&mut self, depth: usize, mut point: Point<'a>) {
        point.name.truncate(point.name.trim_end_matches([' ', '{']).len());
        if self.level(depth).held.replace(point).is_some() {
            self.builder.incomplete("a subtest started and never ended");
        }
    }

    fn point(&mut self, depth: usize, point: Point) -> Result<(), ReportError> {
        let numbers = &mut self.level(depth).numbers;
        numbers.push(point.number.unwrap_or(numbers.len() + 1));
        self.abandon(depth + 2);
        let Some(subtests) = self.levels.drain(depth + 1..).next() else {
            return self.leaf(depth, &point);
        };
        let first_test = subtests.first_test;
        if let Some(fault) = subtests.fault() {
            self.builder.incomplete(format!("under `{:.100}`, {fault}", point.name));
        }

        let prefix = format!("{} > ", portable(&point.name));
        let count = self.builder.report.tests.len() - first_test;
        self.builder.charge(prefix.len().saturating_mul(count))?;
        let tests = &mut self.builder.report.tests[first_test..];
        for test in &mut *tests {
            test.name.insert_str(0, &prefix);
            if point.status == Status::Skipped {
                test.status = Status::Skipped;
            }
        }
        // A parent counts only for what its subtests don't show, such as a hook that failed.
        let shown = tests.iter().any(|test| test.status == point.status);
        if point.status == Status::Passed || shown {
            return Ok(());
        }
        self.leaf(depth, &point)
    }

    fn leaf(&mut self, depth: usize, point: &Point) -> Result<(), ReportError> {
        let Point { name, status, yaml, .. } = point;
        let message = yaml.get("error").or_else(|| yaml.get("message"));
        let message = message.as_deref().unwrap_or(point.reason);
        if *status == Status::Passed && yaml.get("type").is_some_and(|kind| kind == "suite") {
            return Ok(());
        }
        let from_node = yaml.get("duration_ms").is_some();
        if from_node && depth == 0 && is_script(name) {
            return self.builder.add_file(name, *status, message);
        }
        let location = yaml.get("location");
        let file = location.as_deref().and_then(|at| at.rsplitn(3, ':').nth(2));
        let origin = file.map(Origin::path).unwrap_or_default();
        let name = if name.is_empty() { "(unnamed)" } else { portable(name) };
        self.builder.add(name.to_owned(), *status, message, origin)
    }

    /// Drops the levels from `depth` on, which no point will close.
    fn abandon(&mut self, depth: usize) {
        if self.levels.len() > depth {
            self.levels.truncate(depth);
            self.builder.incomplete("a subtest started and never ended");
        }
    }

    fn restart(&mut self) {
        self.end_stream();
        self.level(0);
    }

    fn end_stream(&mut self) {
        self.abandon(1);
        if let Some(fault) = self.levels.pop().and_then(Level::fault) {
            self.builder.incomplete(fault);
        }
    }
}

impl Level<'_> {
    fn fault(mut self) -> Option<String> {
        let ran = self.numbers.len();
        self.numbers.sort_unstable();
        match self.plan {
            None => Some("there is no plan".to_owned()),
            Some(plan) if plan != ran => Some(format!("the plan says {plan}, but {ran} ran")),
            Some(plan) => (1..=plan)
                .find(|number| self.numbers.binary_search(number).is_err())
                .map(|number| format!("test {number} of the plan is missing")),
        }
    }
}
