//! Asking the proposer, and refusing each proposal that aims at what it may not change.

use checkjail_agents::judge::read_json;
use checkjail_model::{self as model, Class, Improvement, Proposal, RelPath, Role};
use checkjail_policy::Improve;
use checkjail_sandbox::{GitView, Workspace};
use checkjail_tree::{Node, SealedTree};
use serde::Deserialize;
use serde_json::json;

use crate::consult::{self, Speaker};
use crate::error::Result;
use crate::refusal::Refusal;
use crate::services::Services;

const MOST_PROPOSALS: usize = 5;
const TEXT_LIMIT: usize = 4 << 20;

#[derive(Deserialize)]
struct Answer {
    proposals: Vec<Offered>,
}

#[derive(Deserialize)]
struct Offered {
    path: String,
    content: String,
    #[serde(default)]
    criterion: String,
    #[serde(default)]
    why: String,
}

/// Fills in the next set of proposals and refusals. Nothing is written.
pub(super) async fn propose(
    services: &Services<'_>,
    settings: &Improve,
    tree: &SealedTree,
    improvement: &mut Improvement,
) -> Result<()> {
    let mut request =
        consult::request(services, Role::Judge, Workspace::ReadOnly(tree), &settings.propose);
    // The tree is clean, so the holdouts are in the history.
    if !settings.holdout.is_empty() {
        request.git = GitView::Hidden("`holdout`");
    }
    let mut jail = services.sandbox.open(&request).await?;
    let n = improvement.iterations.len();
    jail.env.set("CHECKJAIL_ITERATION", n.to_string());
    let prompt = json!({
        "iteration": n,
        "bar": settings.bar,
        "most_proposals": MOST_PROPOSALS,
        "current": improvement.best(),
        "iterations": improvement.iterations,
        "refused": improvement.refused,
    });
    let speaker = Speaker {
        name: "propose",
        command: &settings.propose,
        agent: None,
        timeout_ms: settings.timeout_ms,
    };
    let answer = speaker.ask(services, &mut jail, &prompt.to_string()).await?.reply.answer;
    let answer =
        answer.and_then(|text| read_json::<Answer>(&text).map_err(|error| error.to_string()));
    let answer: Answer = answer.map_err(Refusal::ProposerFailed)?;
    improvement.refused.clear();
    for offered in answer.proposals {
        match vet(&offered, tree, &improvement.proposals) {
            Ok(proposal) => improvement.proposals.push(proposal),
            Err(reason) => improvement
                .refused
                .push(model::Refusal { path: offered.path.into(), reason: reason.into() }),
        }
    }
    Ok(())
}

fn vet(
    offered: &Offered,
    SealedTree { files, seal, classifier, snapshot, .. }: &SealedTree,
    accepted: &[Proposal],
) -> std::result::Result<Proposal, &'static str> {
    let spelled = std::path::Path::new(&offered.path);
    let path = RelPath::new(spelled.strip_prefix(files.path()).unwrap_or(spelled))
        .filter(|path| !path.is_root());
    let path = path
        .filter(|path| !path.bytes().contains(&0) && path.iter().all(|part| part.len() < 256))
        .ok_or("it is no path inside the workspace")?;
    // In lower case, for file systems that ignore case.
    let parts: Vec<String> =
        path.iter().map(|part| part.to_string_lossy().to_lowercase()).collect();
    let node = |path: &RelPath| snapshot.get(path).map(|entry| &entry.node);
    let is_plain = path.folders().all(|folder| node(&folder).is_none_or(Node::is_folder))
        && node(&path).is_none_or(|node| node.hash().is_some());
    let objections = [
        (
            parts.iter().any(|part| {
                [".git", ".gitignore", ".gitattributes", ".gitmodules"].contains(&part.as_str())
            }),
            "it belongs to git",
        ),
        (parts[0] == "evals", "it is under evals/"),
        (!is_plain, "it leads through a link, or to something that is no regular file"),
        (classifier.marks(&path, || false).class() == Class::Scratch, "it is scratch"),
        (
            classifier.marks(&path, || false).class() != Class::Ordinary || seal.covers(&path),
            "it is protected, as scenarios and scorers are",
        ),
        (
            path.folders().any(|folder| snapshot.get(&folder.child(".git".as_ref())).is_some()),
            "it is in another repository",
        ),
        (seal.git.ignored().file(&path), "git ignores it"),
        (
            accepted.iter().any(|other| other.path.covers(&path) || path.covers(&other.path)),
            "another proposal has the same path",
        ),
        (accepted.len() >= MOST_PROPOSALS, "an iteration takes at most five proposals"),
    ];
    if let Some((_, reason)) = objections.into_iter().find(|(applies, _)| *applies) {
        return Err(reason);
    }
    let old = node(&path)
        .map(|_| files.read(&path, TEXT_LIMIT))
        .transpose()
        .map_err(|_| "the file can't be read, or is larger than 4 MiB")?;
    if old.as_deref() == Some(offered.content.as_bytes()) {
        return Err("it changes nothing");
    }
    let diff = checkjail_tree::text_diff(
        &String::from_utf8_lossy(&old.unwrap_or_default()),
        &offered.content,
    );
    Ok(Proposal {
        criterion: offered.criterion.clone(),
        content: offered.content.clone(),
        why: offered.why.clone(),
        path,
        diff,
    })
}
