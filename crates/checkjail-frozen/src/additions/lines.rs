//! Reviews a draft line by line: a shell script, or code in a language that has no parser.

use std::collections::HashSet;
use std::ops::Range;

use super::Draft;
use super::neighbours::words;
use super::objection::Objection;
use super::patterns::{Files, Script};

/// How far an inserted run is moved up in search of the place where it was really inserted.
const MAX_SLIDE: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub(super) number: usize,
    pub(super) text: &'a str,
}

impl<'a> Line<'a> {
    pub(super) fn all(text: &'a str) -> impl Iterator<Item = Self> {
        text.lines().zip(1..).map(|(text, number)| Self { number, text })
    }
}

/// The runs of `drafted` that are left once every sealed line is found there, in order.
pub(super) fn insertions(
    sealed: &[Line],
    drafted: &[Line],
) -> Result<Vec<Range<usize>>, Objection> {
    let mut runs = Vec::new();
    let mut next = 0;
    for old in sealed {
        let Some(skipped) = drafted[next..].iter().position(|new| new.text == old.text) else {
            let line = drafted.get(next).or(drafted.last()).map_or(1, |line| line.number);
            return Err(Objection::Changes(line));
        };
        runs.push(next..next + skipped);
        next += skipped + 1;
    }
    runs.push(next..drafted.len());
    runs.retain(|run| !run.is_empty());
    Ok(runs)
}

pub(super) fn review(draft: Draft, script: &Script) -> Result<(), Objection> {
    let new = code_lines(draft.drafted, script);
    let Some(sealed) = draft.sealed else { return review_new_file(draft, script, &new) };
    let old = code_lines(sealed, script);
    let mut suffix = new.iter().rev().zip(old.iter().rev());
    let ending =
        suffix.position(|(new, old)| new.text != old.text || !script.endings.matches(new.text));
    let review = Review {
        script,
        lines: &new,
        words: old.iter().flat_map(|line| words(line.text)).collect(),
        functions: old.iter().filter_map(|line| script.definitions.find(line.text)).collect(),
        is_strict: draft.path.extension().is_some_and(|it| it == "bats")
            || old.iter().any(|line| script.strict.matches(line.text)),
        ending: new.len() - ending.unwrap_or(old.len().min(new.len())),
    };

    let mut sealed_from = 0;
    for run in insertions(&old, &new)? {
        // A new test that starts like the sealed one after it is first found a line too low.
        let can_slide = |by: &usize| {
            run.start >= sealed_from + by && new[run.start - by].text == new[run.end - by].text
        };
        let mut higher = (1..=MAX_SLIDE).take_while(can_slide);
        if let Err(objection) = review.run(run.clone())
            && !higher.any(|by| review.run(run.start - by..run.end - by).is_ok())
        {
            return Err(objection);
        }
        sealed_from = run.end;
    }
    Ok(())
}

/// The lines that aren't blank or comments, without their indentation.
fn code_lines<'a>(text: &'a str, script: &Script) -> Vec<Line<'a>> {
    let mut is_continued = false;
    let lines = Line::all(text).map(|line| Line { text: line.text.trim(), ..line });
    lines
        .filter(|line| {
            // After a backslash, even an empty line matters: it ends the command.
            let matters =
                is_continued || !(line.text.is_empty() || script.comments.matches(line.text));
            is_continued = matters && line.text.ends_with('\\');
            matters
        })
        .collect()
}

fn review_new_file(draft: Draft, script: &Script, lines: &[Line]) -> Result<(), Objection> {
    if let Some(line) = lines.iter().find(|line| script.global.matches(line.text)) {
        return Err(Objection::Applies(line.number, line.text.into()));
    }
    lines.iter().try_for_each(|line| require_no_look(script, line))?;
    // A program in a folder that the tests have on their `PATH`.
    let name = draft.path.file_name().unwrap_or_default().to_string_lossy();
    if !name.contains('.') && draft.neighbours.all().iter().any(|it| it.mentions(&name)) {
        return Err(Objection::Shadows(name.into()));
    }
    Ok(())
}

fn require_no_look(script: &Script, line: &Line) -> Result<(), Objection> {
    let looks = script.looks.matches(line.text) && !Files::get().not_sources.matches(line.text);
    if looks { Err(Objection::Looks(line.number)) } else { Ok(()) }
}

struct Review<'a> {
    script: &'a Script,
    lines: &'a [Line<'a>],
    /// Every word of the sealed code, and those that it defines.
    words: HashSet<&'a str>,
    functions: HashSet<&'a str>,
    /// Whether any failing command ends the script.
    is_strict: bool,
    /// Where the last lines start, which test nothing.
    ending: usize,
}

impl Review<'_> {
    fn run(&self, run: Range<usize>) -> Result<(), Objection> {
        let script = self.script;
        let (first, last) = (self.lines[run.start], self.lines[run.end - 1]);
        let before = run.start.checked_sub(1).map(|index| self.lines[index].text);
        let after = self.lines.get(run.end).map(|line| line.text);
        if before.is_some_and(|line| script.continued.matches(line))
            || after.is_some_and(|line| script.continuing.matches(line))
            || script.continuing.matches(first.text)
            || script.continued.matches(last.text)
        {
            return Err(Objection::Wraps(first.number));
        }
        let is_last = after.is_none_or(|line| script.block_ends.matches(line));
        if is_last && before.is_some_and(|line| self.only_counts_last(line)) {
            return Err(Objection::HidesStatus(first.number));
        }

        // For each open block, whether it is a new test or function, which doesn't run here.
        let mut open: Vec<bool> = Vec::new();
        let mut is_continued = false;
        for line in &self.lines[run.clone()] {
            let bare = script.quoted.remove(line.text);
            if script.unclosed.matches(&bare) {
                return Err(Objection::Wraps(line.number));
            }
            if script.file_wide.matches(line.text) || script.global.matches(line.text) {
                return Err(Objection::Applies(line.number, line.text.into()));
            }
            require_no_look(script, line)?;
            let is_inside = open.first() == Some(&true);
            let is_test = script.tests.matches(line.text);
            if !is_inside {
                let is_free = run.end >= self.ending || is_test || is_continued;
                self.outer_line(line, &bare, is_free)?;
            }
            let (opens, closes) = (script.opens.count(&bare), script.closes.count(&bare));
            // A line such as `} else {` must not close a sealed block.
            if closes > open.len() + opens || (open.is_empty() && script.block_ends.matches(&bare))
            {
                return Err(Objection::Wraps(line.number));
            }
            open.resize(open.len() + opens - closes, is_test || is_continued);
            is_continued = script.continued.matches(line.text) || (is_test && opens == 0);
        }
        if open.is_empty() { Ok(()) } else { Err(Objection::Wraps(first.number)) }
    }

    /// Reviews a line that runs among sealed ones. Unless it `is_free`, it must only check.
    fn outer_line(&self, line: &Line, bare: &str, is_free: bool) -> Result<(), Objection> {
        let script = self.script;
        if script.stops.matches(bare) {
            return Err(Objection::Stops(line.number, line.text.into()));
        }
        let defined = script.definitions.find(line.text);
        let is_function = script.tests.matches(line.text);
        if let Some(name) = defined.filter(|name| self.words.contains(name))
            && (is_function || !is_free)
        {
            return Err(Objection::Redefines(line.number, name.into()));
        }
        let calls_sealed = words(bare).next().is_some_and(|word| self.functions.contains(word));
        if is_free || defined.is_some() || calls_sealed || script.checks.matches(bare) {
            return Ok(());
        }
        Err(Objection::Runs(line.number, line.text.into()))
    }

    /// Whether a failure of this command is only noticed because nothing comes after it.
    fn only_counts_last(&self, line: &str) -> bool {
        let script = self.script;
        let calls_sealed = words(line).next().is_some_and(|word| self.functions.contains(word));
        let is_fatal = self.is_strict && !script.never_fatal.matches(line);
        script.unchecked.matches(line)
            && !script.checked.matches(line)
            && !is_fatal
            && !calls_sealed
    }
}
