//! Output that nobody reads, that can't be written, or that goes to a terminal.

use std::fs::File;
use std::process::{Command, Stdio};

use support::{Project, Ran};

use crate::{commands, unanswered};

/// A use of every command, and its status.
const USES: &[(&str, i32)] = &[
    ("--help", 0),
    ("help run", 0),
    ("--version", 0),
    ("nonsense", 2),
    ("-q demo", 0),
    ("init", 2),
    ("seal", 0),
    ("-vvv check", 1),
    ("--json check", 1),
    ("-v run --laps 1 -- sh -c 'echo talk; date +%N > answer'", 1),
    ("audit", 0),
    ("--json audit", 0),
    ("report", 0),
    ("runs", 0),
    ("diff", 0),
    ("accept", 2),
    ("pick 1", 2),
    ("undo", 0),
    ("exec --as maker -- no-such-program", 127),
    ("explain answer", 0),
    ("verify answer", 1),
    ("improve", 2),
    ("examine", 2),
    ("compare no-plan.toml --from none.csv", 2),
    ("hook install claude", 0),
    ("doctor", 0),
    ("generate completions bash", 0),
];

fn closed_pipe() -> Stdio {
    std::io::pipe().unwrap().1.into()
}

fn full_disk() -> Stdio {
    File::options().write(true).open("/dev/full").unwrap().into()
}

/// Goes through [`USES`] with redirected streams, and has `judge` look at each result.
fn each_use(redirect: fn(&mut Command) -> &mut Command, judge: fn(Ran, i32) -> bool) {
    let project = Project::ordinary();
    unanswered(&project);
    for (line, status) in USES {
        let mut call =
            project.command(&[]).args(shlex::split(line).unwrap()).env("TMPDIR", &project.top);
        redirect(&mut call.command);
        let ran = call.run();
        let shown = ran.to_string();
        assert!(judge(ran, *status), "`{line}` has status {status}, but {shown}");
    }
}

#[test]
fn every_command_is_among_the_uses() {
    for name in commands()[0].get_subcommands().map(clap::Command::get_name) {
        assert!(USES.iter().any(|(line, _)| line.split(' ').any(|word| word == name)), "{name}");
    }
}

#[test]
fn a_reader_that_has_left_changes_no_status() {
    each_use(
        |command| command.stdout(closed_pipe()).stderr(closed_pipe()),
        |ran, status| ran.status == status,
    );
}

#[test]
fn progress_that_cannot_be_written_changes_no_status() {
    each_use(|command| command.stderr(full_disk()), |ran, status| ran.status == status);
}

#[test]
fn a_result_that_cannot_be_written_is_an_error() {
    each_use(
        |command| command.stdout(full_disk()),
        |ran, status| match status {
            0 | 1 => ran.status == 5 && ran.stderr.contains("can't write to stdout: No space left"),
            _ => ran.status == status,
        },
    );
}

#[test]
fn only_a_terminal_gets_colour_and_no_color_turns_it_off() {
    let project = Project::ordinary();
    unanswered(&project);
    let has_colour =
        |ran: Ran| regex_lite::Regex::new(r"\x1b\[[0-9;]*m").unwrap().is_match(&ran.to_string());
    for line in
        ["--help", "nonsense", "-vvv check", "runs --prune --keep x", "verify nothing", "doctor"]
    {
        let words: Vec<&str> = line.split(' ').collect();
        let in_terminal = || {
            let script = "import pty, sys; pty.spawn(['checkjail'] + sys.argv[1:])";
            project.unjailed("python3").args(["-c", script]).args(&words).env("TERM", "xterm")
        };
        assert!(has_colour(in_terminal().run()), "{line}");
        assert!(!has_colour(in_terminal().env("NO_COLOR", "1").run()), "{line}");
        assert!(!has_colour(project.command(&words).env("TERM", "xterm").run()), "{line}");
    }
}
