//! Makes a failure that a shell command would drop fail the whole command.
//!
//! `pytest | tail` and `pytest; echo done` exit 0 whatever pytest does. `set -e` misses pipes,
//! `a && b` and `$(…)`. Dash has no `pipefail`, and that option would make
//! `! pytest | grep FAILED` succeed. So each command whose status would be dropped gets a watch,
//! which signals an outer shell and hands the status on. The commands run as they would have.
//!
//! | command | result |
//! |---|---|
//! | `a \| tail`, `a; echo done`, `a && b; c`, `echo "$(a)"`, `a & wait`, `sh -c 'a; b'`, a loop | Fails if `a` does. |
//! | `a \|\| b`, `if a; then`, `a; rc=$?; …; exit $rc`, `[ -f .env ] && . ./.env; b` | The script decides. |
//! | `yes \| head -1`, `! grep a f \| grep b` | A text tool may be cut off, and a search whose output is read may find nothing. Any other program runs to its end. |
//! | `pytest &`, `a &> log`, `[ -x a ] && ./a; b`, `pytest && echo yes \|\| echo no` | Refused, with what to write. |

use super::call::{Call, file_name};
use super::lex::Span;
use super::purpose::{Purpose, all_are, any_runs_tests};
use super::quote;
use super::scripts::inline_script;
use super::syntax::{Chain, Command, Kind, Pipeline, SyntaxError, parse};

const SHELL: &str = "/bin/sh";

/// The kernel's limit on one argument, less room for what [`OUTER`] adds.
const ARGUMENT_LIMIT: usize = 127 << 10;

/// Runs `$1`. Two signals keep a missing program apart from a failure.
const OUTER: &str = r#"lost=0; trap lost=1 USR1; trap lost=127 USR2
/bin/sh -c "checkjail_shell=$$; $1" || exit; exit $lost"#;

/// `checkjail_watch NAME STATUSES` follows a command that has failed, and excuses those statuses.
/// `checkjail_drain` reads what a stage left, so that no SIGPIPE cuts short the tests before it.
/// It is all one line, so that the shell's messages keep their line numbers.
const FUNCTIONS: &str = concat!(
    r#"checkjail_watch() { set -- $? "$1" " 0 ${2-} "; case $3 in *" $1 "*) return $1;; esac; "#,
    r#"echo "$2 exited $1; put \`|| true\` after a command that need not succeed" >&2; "#,
    r#"case $1 in 127) kill -s USR2 $checkjail_shell;; *) kill -s USR1 $checkjail_shell;; esac; "#,
    r#"return $1; }; "#,
    r#"checkjail_drain() { set -- $?; head -c 268435456 >/dev/null; return $1; }; "#,
);

/// A command of which checkjail can't tell whether it has failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnclearStatus {
    /// It can't be read.
    #[error("checkjail can't read the command, as {0}; fix it, or put it in a script")]
    Syntax(#[from] SyntaxError),
    /// Tests run in the background, and nothing takes their status.
    #[error(
        "`{0} &` runs in the background, where its status is lost; \
         remove the `&`, or add `pid=$!` after it and `wait $pid` later"
    )]
    Background(String),
    /// `&>` under `sh`.
    #[error("to sh, `{0}` may run the command in the background; write `>FILE 2>&1`")]
    BashRedirect(String),
    /// `a && b` before other commands, where `a` may be a condition.
    #[error(
        "in `{0}`, the first command may be a condition or a check; \
         write `if …; then …; fi` for a condition, or add `|| exit` for a check"
    )]
    ConditionOrCheck(String),
    /// Tests fail, and the command only says so.
    #[error("`{0}` succeeds even if its tests fail; add `exit 1` for that case")]
    NeverFails(String),
    /// `sh -c "…"` with a text that only the running shell knows.
    #[error("a failure inside {0} would be lost; put that text in single quotes, or in a script")]
    Expanded(String),
    /// With its watches it would not fit into one argument.
    #[error("the command has too many parts; put it in a script")]
    TooLong,
}

type Result<T> = std::result::Result<T, UnclearStatus>;

/// The program and arguments that run `command`, and fail if a part of it fails unheeded.
pub fn shell_argv(command: &str) -> Result<Vec<String>> {
    let words: Vec<String> = match Rewrite::script(command, "sh", Place::WHOLE)? {
        None => vec![command.into()],
        Some(text) if text.len() > ARGUMENT_LIMIT => return Err(UnclearStatus::TooLong),
        Some(text) => vec![OUTER.into(), SHELL.into(), text],
    };
    Ok([SHELL.into(), "-c".into()].into_iter().chain(words).collect())
}

/// What becomes of a command's status.
#[derive(Clone, Copy)]
struct Place {
    is_dropped: bool,
    /// Whether the script shows that it expects failures here, so that only those of tests count.
    is_lenient: bool,
    /// Whether the output is what the script is after, so that a search may find nothing.
    is_read: bool,
    depth: usize,
}

impl Place {
    const WHOLE: Self = Self { is_dropped: false, is_lenient: false, is_read: false, depth: 0 };

    fn used(self) -> Self {
        Self { is_dropped: false, ..self }
    }

    fn dropped(self) -> Self {
        Self { is_dropped: true, ..self }
    }

    fn counts(self, calls: &[Call]) -> bool {
        any_runs_tests(calls) || !(self.is_lenient || self.is_read && only_filters(calls))
    }
}

struct Rewrite<'a> {
    text: &'a str,
    shell: &'a str,
    /// Text to put in place of a span, which is mostly empty.
    edits: Vec<(Span, String)>,
    /// Where the last call stands that could fail the script.
    last_check: usize,
    /// Whether the script keeps hold of its background commands, which a watch would hide.
    manages_jobs: bool,
    kills: bool,
    /// For each `wait`, whether it names a process and so gives its status.
    waits: Vec<bool>,
}

impl<'a> Rewrite<'a> {
    /// `text` with its watches, if it needs any.
    fn script(text: &'a str, shell: &'a str, place: Place) -> Result<Option<String>> {
        let list = parse(text, 0..text.len(), place.depth)?;
        let calls: Vec<Call> = list.iter().flat_map(Chain::calls).collect();
        let checks = calls.iter().filter(|call| {
            !matches!(call.purpose(), Purpose::Print | Purpose::Housekeeping | Purpose::Filter)
        });
        let waits = calls.iter().filter(|call| call.tool() == "wait");
        let kills = text.contains("kill");
        let mut rewrite = Self {
            text,
            shell,
            edits: Vec::new(),
            last_check: checks.map(|call| call.program.span.start).max().unwrap_or(0),
            manages_jobs: kills || text.contains("$!"),
            kills,
            waits: waits.map(|call| call.first_argument().is_some()).collect(),
        };
        rewrite.list(&list, place)?;
        Ok(rewrite.finish())
    }

    fn finish(mut self) -> Option<String> {
        self.edits.sort_by_key(|(span, _)| span.start);
        let (mut text, mut done) = (String::from(FUNCTIONS), 0);
        for (span, new) in &self.edits {
            text.extend([&self.text[done..span.start], new]);
            done = span.end;
        }
        (!self.edits.is_empty()).then(|| text + &self.text[done..])
    }

    fn list(&mut self, list: &[Chain], mut place: Place) -> Result<()> {
        place.depth += 1;
        // After `rc=$?`, what comes before the use of `$rc` is there to tidy up.
        let mut tidying = 0..0;
        for (index, chain) in list.iter().enumerate() {
            let later = &list[index + 1..];
            let here = Place { is_lenient: place.is_lenient || tidying.contains(&index), ..place };
            if chain.is_background {
                self.background(chain, here)?;
            } else if later.is_empty() {
                self.chain(chain, here)?;
            } else if let Some(distance) = self.use_of_status(later) {
                self.chain(chain, here.used())?;
                tidying = index + 1..index + 1 + distance;
            } else {
                self.chain(chain, here.dropped())?;
            }
        }
        Ok(())
    }

    /// Which of `later` acts on the status of the command before them.
    fn use_of_status(&self, later: &[Chain]) -> Option<usize> {
        let text = |chain: &Chain| &self.text[chain.span.clone()];
        let first = later.first().filter(|first| text(first).contains("$?"))?;
        let Some(saved) = text(first).strip_suffix("=$?") else {
            return first.may_fail().then_some(0);
        };
        let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let name = saved.rsplit(|c| !is_name(c)).next()?;
        let acts = |chain: &Chain| {
            text(chain).split(|c| !is_name(c)).any(|word| word == name) && chain.may_fail()
        };
        let kept = later[1..].iter().take_while(|chain| text(chain) != text(first));
        kept.map(acts).position(|acts| acts).map(|distance| distance + 1)
    }

    fn background(&mut self, chain: &Chain, place: Place) -> Result<()> {
        let is_taken = self.manages_jobs && self.waits.contains(&true);
        let is_watched = !self.manages_jobs && self.waits.contains(&false);
        // A server is there for a later command, and isn't expected to end by itself.
        let is_server = !any_runs_tests(&chain.calls())
            && self.last_check > chain.span.end
            && (self.kills || self.waits.is_empty());
        let decides = chain.may_fail() && !only_filters(&chain.calls());
        if decides && !is_taken && !is_watched && !is_server {
            return Err(UnclearStatus::Background(self.excerpt(&chain.span)));
        }
        self.chain(chain, Place { is_dropped: is_watched, ..place })
    }

    fn chain(&mut self, chain: &Chain, place: Place) -> Result<()> {
        let [before @ .., last] = &chain.pipelines[..] else { return Ok(()) };
        if let ([], [only], false) = (before, &last.stages[..], last.is_negated) {
            self.command(only, place)?;
            // Inside any other, each command has got a watch of its own.
            if only.call().is_none_or(|call| call.purpose() == Purpose::Jump) {
                return Ok(());
            }
        } else if last.is_fallback && is_true(last) {
            return Ok(());
        } else if only_reports_failure(chain) {
            return Err(UnclearStatus::NeverFails(self.excerpt(&chain.span)));
        } else {
            let is_condition = place.is_dropped && self.is_condition(chain, place)?;
            before.iter().try_for_each(|pipeline| self.pipeline(pipeline, place.used()))?;
            self.pipeline(last, place.used())?;
            if is_condition {
                return Ok(());
            }
        }
        let calls = chain.calls();
        // As `cat log` does, ahead of the command that decides.
        let only_shows = only_filters(&calls) && self.last_check > chain.span.end;
        if place.is_dropped && chain.may_fail() && place.counts(&calls) && !only_shows {
            let is_search = place.is_read && all_are(&last.calls(), SEARCHES);
            let watch = watch(&calls, if is_search { "1" } else { "" });
            // Before `||`, a sourced file would lose its `set -e`.
            let sources = calls.iter().any(|call| matches!(call.tool(), "." | "source" | "eval"));
            let joint = if sources && !chain.is_background { ";" } else { " ||" };
            self.insert(chain.span.end, format!("{joint} {watch}"));
        }
        Ok(())
    }

    /// Whether `a && b` means "if a, then b", so that `a` may fail.
    fn is_condition(&self, chain: &Chain, place: Place) -> Result<bool> {
        let [first, rest @ ..] = &chain.pipelines[..] else { return Ok(false) };
        if rest.last().is_none_or(|last| last.is_fallback) {
            return Ok(false);
        }
        let asks = |calls: &[Call]| !calls.is_empty() && all_are(calls, SEARCHES);
        let is_question = first.stages.last().is_some_and(|stage| asks(&stage.calls()));
        let then: Vec<Call> = rest.iter().flat_map(Pipeline::calls).collect();
        let has_later_check = self.last_check > chain.span.end;
        if let Some(jump) = then.last().filter(|call| call.purpose() == Purpose::Jump) {
            let gives_up =
                then.len() == 1 && jump.tool() == "break" && any_runs_tests(&first.calls());
            return if gives_up || !(has_later_check || is_question || is_failing_exit(jump)) {
                Err(UnclearStatus::NeverFails(self.excerpt(&chain.span)))
            } else {
                Ok(true)
            };
        }
        if !is_question || asks(&then) {
            Ok(false)
        } else if all_are(&then, &[Purpose::Housekeeping, Purpose::Prepare]) {
            Ok(true)
        } else if has_later_check && place.counts(&then) {
            Err(UnclearStatus::ConditionOrCheck(self.excerpt(&chain.span)))
        } else {
            Ok(false)
        }
    }

    fn pipeline(&mut self, pipeline: &Pipeline, place: Place) -> Result<()> {
        let is_shown = pipeline.stages[1..].iter().all(|it| only_filters(&it.calls()));
        let mut is_drained = false;
        for (index, stage) in pipeline.stages.iter().enumerate() {
            let calls = stage.calls();
            let is_watched = index + 1 < pipeline.stages.len()
                && !all_are(&calls, &[Purpose::Print, Purpose::Housekeeping])
                && place.counts(&calls)
                && !self.text.contains("PIPESTATUS");
            let is_filter = calls.iter().all(|call| {
                !matches!(call.purpose(), Purpose::Test | Purpose::Other | Purpose::Jump)
            });
            let searches = calls.iter().any(|call| SEARCHES.contains(&call.purpose()));
            let excused = match is_filter {
                true if searches && (index > 0 || !is_shown || place.is_read) => "1 141",
                true => "141",
                false => "",
            };
            let mut after = String::new();
            if is_watched {
                // `&& :` keeps `set -e` from ending the stage here.
                after += &format!(" || {} && :", watch(&calls, excused));
            }
            if is_drained {
                after += if is_watched { "; checkjail_drain" } else { " && :; checkjail_drain" };
            }
            if !after.is_empty() {
                self.insert(stage.span.start, "{ ".into());
            }
            self.command(stage, place.used())?;
            if !after.is_empty() {
                self.insert(stage.span.end, after + "; }");
            }
            is_drained = is_watched && !is_filter;
        }
        Ok(())
    }

    fn command(&mut self, command: &Command, place: Place) -> Result<()> {
        self.refuse_bash_redirect(command)?;
        self.substitutions(command, place)?;
        match &command.kind {
            Kind::Simple => command.call().map_or(Ok(()), |call| self.inline(&call, place)),
            Kind::Group(body) | Kind::Subshell(body) => self.list(body, place),
            Kind::Function { body, .. } => self.list(body, place.used()),
            Kind::Choice { conditions, branches } => {
                let calls = |lists: &[Vec<Chain>]| -> Vec<Call> {
                    lists.iter().flatten().flat_map(Chain::calls).collect()
                };
                let then = calls(branches);
                let only_prints = branches.iter().flatten().count() == then.len()
                    && all_are(&then, &[Purpose::Print]);
                if only_prints && any_runs_tests(&calls(conditions)) {
                    return Err(UnclearStatus::NeverFails(self.excerpt(&command.span)));
                }
                conditions.iter().try_for_each(|list| self.list(list, place.used()))?;
                branches.iter().try_for_each(|list| self.list(list, place))
            }
            Kind::Loop { condition, body } => {
                self.list(condition, place.used())?;
                // A loop that tries until a success ends with the status of its last try.
                let retries = body.last().is_some_and(|chain| {
                    chain.pipelines.len() > 1
                        && chain.calls().last().is_some_and(|call| call.tool() == "break")
                });
                self.list(body, if retries { place } else { place.dropped() })
            }
        }
    }

    fn substitutions(&mut self, command: &Command, place: Place) -> Result<()> {
        let spans: Vec<Span> = command.substitutions().collect();
        let call = command.call();
        let is_assignment = matches!(command.kind, Kind::Simple) && call.is_none();
        let is_compared = call.is_some_and(|call| call.purpose() == Purpose::Probe)
            || matches!(command.kind, Kind::Choice { .. });
        for (index, span) in spans.iter().enumerate() {
            // An assignment has the status of its last substitution.
            let gives_status = is_assignment && index + 1 == spans.len();
            let inner = Place {
                is_dropped: place.is_dropped || !gives_status,
                is_lenient: place.is_lenient || is_compared,
                is_read: true,
                ..place
            };
            self.list(&parse(self.text, span.clone(), place.depth)?, inner)?;
        }
        Ok(())
    }

    /// The text of `sh -c TEXT`.
    fn inline(&mut self, call: &Call, place: Place) -> Result<()> {
        let Some(word) = inline_script(call) else { return Ok(()) };
        match Rewrite::script(&word.text, file_name(&call.program.text), place.used()) {
            Ok(None) => {}
            Err(UnclearStatus::Syntax(_)) if word.expands => {}
            Ok(Some(_)) if word.expands => {
                return Err(UnclearStatus::Expanded(self.excerpt(&word.span)));
            }
            Ok(Some(text)) => {
                let new = format!(r#""checkjail_shell=$checkjail_shell; "{}"#, quote(&text));
                if new.len() > ARGUMENT_LIMIT {
                    return Err(UnclearStatus::TooLong);
                }
                self.edits.push((word.span.clone(), new));
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn refuse_bash_redirect(&self, command: &Command) -> Result<()> {
        let mut spans = command.redirects.iter().map(|(span, _)| span);
        match spans.find(|span| self.text[span.start..].starts_with("&>")) {
            Some(span) if matches!(self.shell, "sh" | "dash") => {
                Err(UnclearStatus::BashRedirect(self.excerpt(span)))
            }
            _ => Ok(()),
        }
    }

    fn insert(&mut self, at: usize, text: String) {
        self.edits.push((at..at, text));
    }

    fn excerpt(&self, span: &Span) -> String {
        let words: Vec<&str> = self.text[span.clone()].split_whitespace().collect();
        checkjail_model::text::line(&format!("{:.100}", words.join(" "))).into_owned()
    }
}

const SEARCHES: &[Purpose] = &[Purpose::Probe, Purpose::Search];

fn only_filters(calls: &[Call]) -> bool {
    !calls.is_empty() && all_are(calls, &[Purpose::Filter])
}

/// It names only a program, since arguments may hold secrets.
fn watch(calls: &[Call], excused: &'static str) -> String {
    let main = calls.iter().find(|call| call.runs_tests()).or(calls.last());
    let is_plain = |name: &&str| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-[".contains(c))
    };
    let name = main.map(Call::tool).filter(is_plain).unwrap_or("a command");
    format!("checkjail_watch '{name}' '{excused}'")
}

fn is_true(pipeline: &Pipeline) -> bool {
    matches!(&pipeline.calls()[..], [only] if matches!(only.tool(), "true" | ":"))
}

fn is_failing_exit(call: &Call) -> bool {
    matches!(call.tool(), "exit" | "return")
        && call.first_argument().is_some_and(|status| status != "0")
}

/// Whether it is like `pytest && echo passed || echo failed`.
fn only_reports_failure(chain: &Chain) -> bool {
    let prints = |pipeline: &Pipeline| {
        let calls = pipeline.calls();
        !calls.is_empty() && all_are(&calls, &[Purpose::Print])
    };
    matches!(&chain.pipelines[..], [.., tests, passed, failed]
        if failed.is_fallback && prints(passed) && prints(failed) && any_runs_tests(&tests.calls()))
}
