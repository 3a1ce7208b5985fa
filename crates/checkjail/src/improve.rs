//! `checkjail improve`.

use std::io::{self, IsTerminal, Write};

use checkjail_model::{Kind, Outcome};
use checkjail_supervisor::command::{self, Ack};
use checkjail_supervisor::{Context, Error};

use crate::args::{Global, Rules};
use crate::dispatch::conclude_run;
use crate::live::Live;

pub(crate) async fn improve(global: &Global, mut ack: Ack) -> Result<u8, Error> {
    let context = Context::enter(global.start(), global.tier)?;
    loop {
        let finished = command::improve(
            &context,
            global.flags(&Rules::default()),
            ack,
            &Live::new(global, Kind::Improve),
        )
        .await?;
        let awaits_person = finished
            .ending
            .as_ref()
            .is_ok_and(|ending| ending.outcome == Some(Outcome::AwaitingAck));
        let status = conclude_run(global, &context, finished)?;
        let can_ask = awaits_person
            && !global.json
            && io::stdin().is_terminal()
            && io::stdout().is_terminal();
        ack = match if can_ask { ask().await? } else { Ack::None } {
            Ack::None => return Ok(status),
            answer => answer,
        };
    }
}

async fn ask() -> Result<Ack, Error> {
    write!(io::stderr(), "Apply? [y]es, [N]o, or numbers such as 1,3: ")?;
    let answer = tokio::select! {
        line = tokio::task::spawn_blocking(|| io::stdin().lines().next().transpose()) => line.map_err(io::Error::other)??,
        _ = tokio::signal::ctrl_c() => return Err(Error::Interrupted),
    };
    let answer = answer.unwrap_or_default().trim().to_lowercase();
    let numbers: Result<Vec<usize>, _> =
        answer.split(',').map(|number| number.trim().parse()).collect();
    Ok(if ["y", "yes"].contains(&answer.as_str()) {
        Ack::All
    } else {
        numbers.map_or(Ack::None, Ack::Only)
    })
}
