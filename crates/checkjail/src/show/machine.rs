//! The results of `doctor` and `explain`.

use checkjail_model::text;
use checkjail_supervisor::command::{Diagnosis, Explanation, Protection, RoleRights, Strength};

use super::{style, table};

pub(crate) fn diagnosis(diagnosis: &Diagnosis) -> Vec<String> {
    let Diagnosis { kernel, landlock_abi, tier, obstacle, protections } = diagnosis;
    let row = |Protection { name, status, note }: &Protection| {
        let status = match status {
            Strength::Enforced => style::good("enforced"),
            Strength::Caught => style::warn("caught by the seal"),
            Strength::Partial => style::warn("partial"),
            Strength::Missing => style::bad("missing"),
        };
        vec![(*name).into(), status, note.clone().unwrap_or_default()]
    };
    let mut lines = vec![
        format!("Linux {kernel}, Landlock ABI {landlock_abi}: tier {}", style::bold(tier)),
        String::new(),
    ];
    lines.extend(table(&protections.iter().map(row).collect::<Vec<Vec<String>>>()));
    lines.extend(
        obstacle.iter().map(|obstacle| format!("\nA stronger jail can't be had: {obstacle}")),
    );
    lines
}

pub(crate) fn explanation(explanation: &Explanation) -> Vec<String> {
    let Explanation { path, class, frozen, roles, to_change } = explanation;
    let class = class.map_or("outside the workspace", |class| class.word());
    let row = |rights: &RoleRights| {
        vec![
            format!("  {}", rights.role),
            rights.rights.into(),
            style::dim(text::line(&rights.origin)),
        ]
    };
    let mut lines = vec![format!("{}: {class}", style::bold(path))];
    lines.extend(table(&roles.iter().map(row).collect::<Vec<Vec<String>>>()));
    lines.extend(frozen.iter().map(|part| format!("  frozen: {}", text::line(part))));
    lines.extend(to_change.iter().map(|line| text::line(line).into_owned()));
    lines
}
