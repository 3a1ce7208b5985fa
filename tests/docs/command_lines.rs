//! Every `checkjail …` in the manual and the help is a command line that the real parser takes.

use clap::error::ErrorKind;
use regex_lite::Regex;

use crate::commands;
use crate::manual::pages;

/// Each call of checkjail in some shell text, up to the next operator or comment.
fn calls(script: &str) -> Vec<String> {
    let call = r#"(?m)(?:^[-+$ ]*|[;|&(] *|\b(?:while|do|run:|=yes) )(checkjail(?: +(?:'[^']*'|"[^"]*"|[^\s;|&<>)#'"])+)+)"#;
    let script = script.replace("\\\n", " ");
    Regex::new(call).unwrap().captures_iter(&script).map(|found| found[1].into()).collect()
}

fn parse(call: &str) -> Result<(), clap::Error> {
    match checkjail::command_line().try_get_matches_from(shlex::split(call).unwrap()) {
        Err(error) if error.use_stderr() => Err(error),
        _ => Ok(()),
    }
}

#[test]
fn calls_are_found_wherever_a_shell_has_them() {
    let script = "+while checkjail check --gate 'a; b'; do checkjail exec \\\n x < y; done\n\
                  $ git diff | checkjail runs   # why\ncargo install checkjail --locked";
    assert_eq!(
        calls(script),
        ["checkjail check --gate 'a; b'", "checkjail exec   x", "checkjail runs"]
    );
    assert!(parse("checkjail check --gates x").is_err());
}

#[test]
fn the_manuals_blocks_parse() {
    let mut count = 0;
    for page in pages() {
        for block in ["sh", "diff", "yaml"].iter().flat_map(|language| page.blocks_in(language)) {
            for call in calls(&block.text) {
                parse(&call).unwrap_or_else(|error| panic!("{:?}: {call}\n{error}", page.path));
                count += 1;
            }
        }
    }
    assert!(count >= 15, "only {count} calls were found");
}

#[test]
fn the_manuals_sentences_name_real_commands_and_flags() {
    let all = commands();
    let is_flag = |name: &str| {
        all.iter().flat_map(clap::Command::get_arguments).any(|arg| arg.get_long() == Some(name))
    };
    let is_command = |word: &str| all[0].find_subcommand(word).is_some();
    // Such as `checkjail index 1`, with which a stored file starts.
    let magic = Regex::new(r"^checkjail \w+ \d+$").unwrap();
    for page in pages() {
        for call in
            page.spans.iter().filter(|span| !magic.is_match(span)).flat_map(|span| calls(span))
        {
            // A sentence may name a command without its arguments.
            let is_partial = |error: &clap::Error| {
                use ErrorKind::{
                    DisplayHelpOnMissingArgumentOrSubcommand, MissingRequiredArgument,
                };
                matches!(
                    error.kind(),
                    MissingRequiredArgument | DisplayHelpOnMissingArgumentOrSubcommand
                )
            };
            if let Some(error) = parse(&call).err().filter(|error| !is_partial(error)) {
                panic!("{:?}: {call}\n{error}", page.path);
            }
        }
        // As in `run --resume`.
        for span in page.spans.iter().filter(|span| span.split(' ').next().is_some_and(is_command))
        {
            let own = span.split(" -- ").next().unwrap();
            for flag in own.split(' ').filter_map(|word| word.strip_prefix("--")) {
                assert!(is_flag(flag), "{:?}: `{span}` has no --{flag}", page.path);
            }
        }
    }
}

#[test]
fn every_commands_help_has_examples_of_it_that_parse() {
    for command in commands() {
        let name = command.get_name();
        let examples =
            calls(&command.get_after_help().map(ToString::to_string).unwrap_or_default());
        let is_own = |call: &String| call.split(' ').any(|word| word == name);
        assert!(examples.iter().any(is_own), "the help of `{name}` has no example of it");
        for call in examples {
            parse(&call).unwrap_or_else(|error| panic!("{call}\n{error}"));
        }
        for arg in command.get_arguments() {
            assert!(arg.get_help().is_some(), "`{name}` doesn't explain {arg}");
        }
    }
}
