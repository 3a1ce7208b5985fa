//! `checkjail hook`: the verdict or the examiner's advice, in the form that an agent's hook takes.

use std::io::{self, IsTerminal, Read, Write};

use checkjail_agents::Verdict as Reply;
use checkjail_model::{Kind, Verdict, text};
use checkjail_supervisor::command::{self, Caller, Checked};
use checkjail_supervisor::{Context, Error, Status};

use crate::args::{Global, Rules};
use crate::dispatch::emit;
use crate::live::Live;
use crate::misuse::Misuse;
use crate::{json, show};

const UNJAILED: &str = "The agent runs outside a jail, so only the seal guards the tests, and an unjailed agent could seal again.";
const INPUT_LIMIT: u64 = 16 << 20;

/// Answers the agent. Whatever goes wrong, the answer never reads as a pass.
pub(crate) async fn answer(global: &Global, name: &str, rules: &Rules) -> Result<u8, Error> {
    let agent = command::agent(name)?;
    let hook = agent.hook().ok_or_else(|| Misuse::NoStopHook(name.into()))?;
    let input = read_input()?;
    let start = global
        .directory
        .clone()
        .or_else(|| hook.workspace(&String::from_utf8_lossy(&input)))
        .unwrap_or(".".into());
    let (checked, caveat) = match command::ask_for_advice() {
        Some(advice) => {
            (advice, "This is advice; the supervisor checks again when the agent has ended.")
        }
        None => {
            let check = async {
                command::check(
                    &Context::enter(&start, global.tier)?,
                    global.flags(rules),
                    Caller::Hook,
                    &Live::new(global, Kind::Check),
                )
                .await
            };
            let _ = writeln!(io::stderr(), "checkjail: {UNJAILED}");
            (check.await, UNJAILED)
        }
    };
    let answer = hook.answer(match checked {
        Ok(Checked { check, .. }) if check.verdict == Verdict::Pass => {
            Reply::Allow { note: Some(format!("checkjail: pass. {caveat}")) }
        }
        // Only a person can end a review, so the agent may stop.
        Ok(Checked { check, .. }) if check.verdict == Verdict::Review => Reply::Allow {
            note: Some(format!(
                "checkjail: review, since {}. Read it with `checkjail diff`, and take it with `checkjail accept`.",
                check.detail.unwrap_or_default()
            )),
        },
        Ok(Checked { check, .. }) => {
            let undo = if check.verdict == Verdict::Tampered {
                "\nThese paths are protected on purpose: put them back as they were."
            } else {
                ""
            };
            Reply::Block {
                reason: format!(
                    "checkjail: {}. The work isn't done.\n\n{}{undo}",
                    check.verdict,
                    command::describe_failure(&check)
                ),
            }
        }
        // The agent can't mend this, and sending it back would only burn tokens.
        Err(error) => Reply::Allow {
            note: Some(format!("checkjail could not check the work, so it is unverified: {error}")),
        },
    });
    writeln!(io::stdout(), "{}", answer.stdout.trim_end())?;
    Ok(answer.exit_code)
}

/// With no agent named, status 2 and stderr carry the advice: several agents read that from any hook.
pub(crate) fn after_tool(name: Option<&str>) -> Result<u8, Error> {
    let Some(name) = name else {
        let Some(advice) = command::ask_after_tool()? else { return Ok(Status::Pass as u8) };
        writeln!(io::stderr(), "{}", text::block(&advice))?;
        return Ok(Status::Refused as u8);
    };
    let hook =
        command::agent(name)?.after_tool.ok_or_else(|| Misuse::NoAfterToolHook(name.into()))?;
    // An agent may take an unread input for a failed hook.
    read_input()?;
    writeln!(io::stdout(), "{}", hook.answer(command::ask_after_tool()?.as_deref()))?;
    Ok(Status::Pass as u8)
}

/// `checkjail hook` alone means something only to a maker.
pub(crate) fn bare() -> Result<u8, Error> {
    if command::is_in_makers_jail() {
        return after_tool(None);
    }
    Err(Misuse::BareHook.into())
}

fn read_input() -> io::Result<Vec<u8>> {
    let mut input: Vec<u8> = Vec::new();
    if !io::stdin().is_terminal() {
        io::stdin().take(INPUT_LIMIT).read_to_end(&mut input)?;
    }
    Ok(input)
}

pub(crate) async fn install(global: &Global, name: &str, rules: &Rules) -> Result<Status, Error> {
    let (context, flags) = (Context::enter(global.start(), global.tier)?, global.flags(rules));
    // The settings are often committed, so they name the program by its path only if they must.
    let program = std::env::current_exe()?;
    let path = std::env::var_os("PATH").unwrap_or_default();
    let is_on_path = std::env::split_paths(&path)
        .any(|folder| folder.join("checkjail").canonicalize().is_ok_and(|found| found == program));
    let mut words: Vec<String> = vec![
        if is_on_path { "checkjail".into() } else { program.display().to_string() },
        "hook".into(),
        name.into(),
    ];
    let config: Vec<String> =
        flags.config.iter().map(|config| config.display().to_string()).collect();
    let edits: Vec<String> = flags.edits.iter().map(ToString::to_string).collect();
    for (flag, values) in [
        ("--config", &config),
        ("--edits", &edits),
        ("--gate", &flags.gates),
        ("--guard", &flags.guards),
    ] {
        words.extend(values.iter().flat_map(|value| [flag.into(), value.clone()]));
    }
    let line = shlex::try_join(words.iter().map(String::as_str)).map_err(Error::invalid)?;
    let installed =
        command::install_hook(&context, name, &line, flags, &Live::new(global, Kind::Check))
            .await?;
    let lines = || {
        let copy = installed.copy.iter().map(|copy| format!("its former text is kept in {copy}"));
        let advice = installed.advice.iter().cloned().chain([format!(
            "{UNJAILED}\nTo close that, start it with `checkjail exec --as maker -- {name}`."
        )]);
        [format!("{} has the stop hook", installed.file)]
            .into_iter()
            .chain(copy)
            .chain(show::sealed(&installed.sealed))
            .chain(advice)
            .collect()
    };
    let document = || {
        json::document(
            &serde_json::json!({ "file": installed.file, "copy": installed.copy, "seal": installed.sealed.id }),
        )
    };
    Ok(emit(global, document, lines)?)
}
