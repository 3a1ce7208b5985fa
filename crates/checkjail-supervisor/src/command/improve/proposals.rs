//! Asking the proposer, and refusing each proposal that aims at what it may not change.

use checkjail_model::{Class, Improvement, Proposal, Refusal, RelPath, Role, View};
use checkjail_policy::{Improve, Sight};
use checkjail_tree::Node;
use serde::Deserialize;
use serde_json::json;

use crate::consult::Speaker;
use crate::sealing::Standing;
use crate::session::Session;
use crate::{Error, Result};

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

impl Session<'_> {
    /// Fills in the next set of proposals and refusals. Nothing is written.
    pub(super) async fn propose(
        &self,
        settings: &Improve,
        standing: &Standing,
        improvement: &mut Improvement,
    ) -> Result<()> {
        let complete = |draft: &mut crate::jail::Draft<'_>| {
            // The tree is clean, so the holdouts are in the history.
            let folders = self
                .policy
                .repository
                .iter()
                .filter(|_| !settings.holdout.is_empty())
                .flat_map(|repository| [&repository.common, &repository.git]);
            folders.for_each(|folder| draft.grant(folder, View::Hidden, "`holdout`"));
            self.share(draft)
        };
        let (mut room, shared) = self
            .open_reader(Role::Judge, standing, Sight::Read, &settings.propose, complete)
            .await?;
        let n = improvement.iterations.len();
        room.env.set("CHECKJAIL_ITERATION", n.to_string());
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
        let answer =
            self.consult(&mut room, &shared, &speaker, &prompt.to_string()).await?.reply.answer;
        let answer = answer.and_then(|text| {
            checkjail_agents::judge::read_json::<Answer>(&text).map_err(|error| error.to_string())
        });
        let answer = answer.map_err(|why| {
            Error::Refused(self.mask.text(&format!("the proposer failed: {why}")))
        })?;

        improvement.refused.clear();
        for offered in answer.proposals {
            match self.vet(&offered, standing, &improvement.proposals) {
                Ok(proposal) => improvement.proposals.push(proposal),
                Err(reason) => improvement
                    .refused
                    .push(Refusal { path: offered.path.into(), reason: reason.into() }),
            }
        }
        Ok(())
    }

    fn vet(
        &self,
        offered: &Offered,
        Standing { seal, classifier, snapshot }: &Standing,
        accepted: &[Proposal],
    ) -> std::result::Result<Proposal, &'static str> {
        let spelled = std::path::Path::new(&offered.path);
        let path = RelPath::new(spelled.strip_prefix(&self.policy.workspace).unwrap_or(spelled))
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
            .map(|_| self.tree.read(&path, TEXT_LIMIT))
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
}
