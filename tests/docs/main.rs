//! The manual, the help and the generated files say what the binary does, and it meets a newcomer well.

#![allow(clippy::unwrap_used)]

mod action;
mod architecture;
mod command_lines;
mod configuration;
mod consoles;
mod generated;
mod length;
mod links;
mod manual;
mod messages;
mod mistakes;
mod recipes;
mod streams;

use support::Project;

/// Gives a project a task whose one gate passes once `answer` holds 42.
fn unanswered(project: &Project) -> &Project {
    project.file("answer", "41\n").file("tests/run.sh", "grep -x 42 answer\n");
    project
        .config("task = 'Mend it.'\nprotect.paths = ['tests']\n[[gate]]\nrun = 'sh tests/run.sh'")
}

/// The command and every one below it, `help` aside.
fn commands() -> Vec<clap::Command> {
    let mut all = vec![checkjail::command_line()];
    for index in 0.. {
        let Some(command) = all.get(index).cloned() else { break };
        all.extend(command.get_subcommands().filter(|below| below.get_name() != "help").cloned());
    }
    all
}
