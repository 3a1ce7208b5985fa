//! `checkjail check`.

use checkjail_model::{
    Audit, Check, Ending, Event, Evidence, GateKind, Kind, Reason, Role, Tier, Verdict,
};
use checkjail_policy::Flags;
use checkjail_verdict::unchecked;

use crate::check::{Learnt, Weight};
use crate::receipt::Grounds;
use crate::sealing::Standing;
use crate::session::Session;
use crate::turn::ask_for_advice;
use crate::{Context, Error, Observer, Result, Status};

/// The result of `checkjail check`.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Checked {
    /// The id of its journal.
    pub run: String,
    /// The tier that it ran in.
    pub tier: Tier,
    /// What it found.
    pub check: Check,
    /// The status, and what comes with a pass.
    pub ending: Ending,
    /// Whether a maker lived meanwhile, so that this is no verdict.
    pub is_advice: bool,
}

/// Whether a check may make or extend the seal.
#[derive(Clone, Copy)]
pub enum Sealing {
    /// It may.
    AsNeeded,
    /// It runs at an agent's bidding, so it may not.
    Never,
}

/// Verifies the seal and runs the targets and guards once.
pub async fn check(
    context: &Context,
    flags: Flags,
    sealing: Sealing,
    observer: &dyn Observer,
) -> Result<Checked> {
    let session = Session::load(context, flags, Role::Checker, observer)?;
    let makers = session.state.makers()?;
    let found = session.standing()?;
    // With the configuration deleted there is no gate either, and that is tampering.
    let tampered = found.as_ref().map(|standing| session.verify(standing)).transpose()?;
    if tampered.is_none_or(|tampered| tampered.is_empty()) {
        session.insist_on_gates()?;
    }
    let run = session.begin(Kind::Check).await?;
    let is_undisturbed = || Ok(!makers.is_live && session.state.makers()? == makers);
    let result = session.check_once(found, sealing, is_undisturbed).await;
    let (check, ending) = match result {
        Ok((check, ending)) => (check, session.end(Ok(ending), Error::status)?),
        Err(error) => return Err(session.fail(error, Error::status)),
    };
    Ok(Checked {
        run,
        tier: session.jails.tier().await?,
        check,
        ending,
        is_advice: !is_undisturbed()?,
    })
}

/// Inside a maker's jail, the supervisor's check. It has its own rules, so flags that would change
/// them get a note: the maker could take the answer for one about its own gates.
pub fn check_from_inside(flags: &Flags, observer: &dyn Observer) -> Option<Result<Checked>> {
    let advice = ask_for_advice()?;
    let given = [
        ("--gate", !flags.gates.is_empty()),
        ("--guard", !flags.guards.is_empty()),
        ("--protect", !flags.protect.is_empty()),
        ("--config", flags.config.is_some()),
        ("--key", flags.key.is_some()),
        ("--no-audit", flags.audit == Some(Audit::Off)),
        ("--audit-reads", flags.audit == Some(Audit::Reads)),
    ];
    for (flag, _) in given.iter().filter(|(_, is_given)| *is_given) {
        observer.event(&Event::Notice(format!(
            "{flag} is ignored inside a maker's jail, where the supervisor's own gates run"
        )));
    }
    Some(advice)
}

impl Session<'_> {
    pub(crate) fn insist_on_gates(&self) -> Result<()> {
        if self.policy.gates.iter().any(|spec| spec.gate.kind != GateKind::Holdout) {
            return Ok(());
        }
        Err(Error::Refused("there is no gate to check with: give --gate CMD, or let `checkjail init` write a checkjail.toml".into()))
    }

    async fn check_once(
        &self,
        found: Option<Standing>,
        sealing: Sealing,
        is_undisturbed: impl Fn() -> Result<bool>,
    ) -> Result<(Check, Ending)> {
        let tree = found.as_ref().map(|standing| standing.snapshot.clone());
        let held = match (sealing, found) {
            (Sealing::AsNeeded, found) => self.hold_seal(found).await,
            (Sealing::Never, Some(standing)) => self.insist_on_seal(&standing).map(|()| standing),
            (Sealing::Never, None) => Err(Error::Refused(
                "this workspace has no seal; a person makes one with `checkjail seal`".into(),
            )),
        };
        let mut standing = match held {
            Err(Error::Tampered(tampered)) => {
                let tree = tree.map(|snapshot| snapshot.hash().to_string()).unwrap_or_default();
                return self.conclude(Check {
                    verdict: Verdict::Tampered,
                    tampered,
                    ..unchecked(&self.gates(), tree, Reason::Tampered, None)
                });
            }
            other => other?,
        };
        let weight = if is_undisturbed()? { Weight::Verdict } else { Weight::Advice };
        if weight == Weight::Verdict
            && let Some(failure) = self.install(&mut standing).await?.failure
        {
            return self.conclude(unchecked(
                &self.gates(),
                standing.snapshot.hash().to_string(),
                Reason::Setup,
                Some(failure),
            ));
        }
        let (check, pass) = self.check(&mut standing, weight).await?;
        let (check, mut ending) = self.conclude(check)?;
        if !is_undisturbed()? {
            self.recorder
                .notice("a maker is at work here, so this check is advice: it gives no receipt")?;
            return Ok((check, ending));
        }
        self.tree.save_index()?;
        ending.dependencies =
            standing.seal.dependency_changes(&self.tree, &standing.snapshot, &self.objects)?;
        if let Some(pass) = pass {
            let evidence = if Learnt::load(&self.state, &standing.seal)?.was_red {
                Evidence::RedToGreen
            } else {
                Evidence::GuardsOnly
            };
            let grounds = Grounds {
                check: &check,
                evidence,
                holdout: None,
                dependencies: &ending.dependencies,
            };
            ending.receipt = Some(self.sign(&pass, &standing, grounds).await?.into());
            ending.evidence = Some(evidence);
        }
        Ok((check, ending))
    }

    pub(super) fn conclude(&self, check: Check) -> Result<(Check, Ending)> {
        self.recorder.record(&Event::Checked(check.clone()))?;
        let ending = Ending {
            status: Status::from(check.verdict) as u8,
            tampered: check.tampered.clone(),
            ..Ending::default()
        };
        Ok((check, ending))
    }
}
