//! `checkjail runs --prune`.

use checkjail_tree::files::remove_all;

use crate::context::Context;
use crate::error::Result;
use crate::originals::Originals;
use crate::run::resumable;

/// Removes all runs but the newest `keep`, and returns their ids. The seal, a run that is live or
/// can be resumed, and kept files always stay, and so does every receipt.
pub fn prune(context: &Context, keep: usize) -> Result<Vec<String>> {
    let (journals, state) = (context.journals(), &context.state);
    let mut runs = journals.list()?;
    if runs.is_empty() {
        return Ok(runs);
    }
    let resumable = resumable(&journals)?.ok();
    runs.truncate(runs.len().saturating_sub(keep));
    runs.retain(|run| !journals.is_live(run) && resumable.as_ref() != Some(run));
    for run in &runs {
        let receipt = journals.folder(run).join("receipt.json");
        if receipt.exists() {
            checkjail_tree::files::make_private_folder(&state.join("receipts"))?;
            fs_err::rename(receipt, state.join("receipts").join(format!("{run}.json")))?;
        }
        journals.remove(run)?;
    }
    // The copies that diffs are made from, which the next run makes again.
    if resumable.is_none() && !state.makers()?.is_live {
        remove_all(&Originals::folder(state))?;
    }
    Ok(runs)
}
