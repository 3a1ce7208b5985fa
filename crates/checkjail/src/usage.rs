//! A command line that asks for help, or that is wrong.

use std::process::ExitCode;

use checkjail_supervisor::{Error, Status};
use clap::error::{ContextKind, ContextValue, ErrorKind};

use crate::dispatch::unless_reader_left;
use crate::json;

pub(crate) fn answer(mut error: clap::Error) -> ExitCode {
    let words = std::env::args_os().skip(1).take_while(|word| word != "--");
    let words: Vec<String> = words.map(|word| word.to_string_lossy().into()).collect();
    let command = command_in(&words);
    if let Some(tip) = command.and_then(|command| tip(command, &error)) {
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    let printed = unless_reader_left(error.print());
    let status = match (error.use_stderr(), printed) {
        (false, Ok(())) => Status::Pass,
        (false, Err(failure)) => {
            crate::complain(&failure.into());
            Status::Error
        }
        // Like `env` and `timeout`, `exec` keeps its own failures apart from its command's.
        (true, _) if command == Some("exec") => Status::NoJail,
        (true, _) => Status::Refused,
    };
    if status == Status::Refused && words.iter().any(|word| word == "--json") {
        let message: String = error.to_string().trim_start_matches("error: ").trim_end().to_owned();
        let _ = json::print(&json::error(&Error::Invalid(message.into()), status as u8));
    }
    ExitCode::from(status as u8)
}

/// The first word that is no global option or its value. The parser stops short of it at a mistake.
fn command_in(words: &[String]) -> Option<&str> {
    let top = crate::command_line();
    let takes_value = |word: &str| {
        top.get_arguments().filter(|arg| arg.get_action().takes_values()).any(|arg| {
            arg.get_long().is_some_and(|long| word == format!("--{long}"))
                || arg
                    .get_short()
                    .is_some_and(|short| !word.starts_with("--") && word.ends_with(short))
        })
    };
    let mut words = words.iter();
    loop {
        let word = words.next()?;
        if !word.starts_with('-') {
            return Some(word);
        }
        if takes_value(word) {
            words.next();
        }
    }
}

/// Where a word belongs that was given with no option before it.
fn tip(command: &str, error: &clap::Error) -> Option<&'static str> {
    let word = error.get(ContextKind::InvalidArg)?.to_string();
    if error.kind() != ErrorKind::UnknownArgument || word.starts_with('-') {
        return None;
    }
    match command {
        "run" | "examine" => Some("a task goes after --task, in quotes, and a command after `--`"),
        "check" => Some("a command to check with goes after --gate, in quotes"),
        "seal" => Some("a path to protect goes after --protect"),
        _ => None,
    }
}
