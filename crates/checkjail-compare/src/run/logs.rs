//! What is kept of a child's run, once its work folder is gone.

use std::io;
use std::path::Path;

use checkjail_record::journal::Journals;
use checkjail_tree::files;

use super::work_folder::WorkFolder;

pub(super) const PAGE_FILE: &str = "report.html";

/// Copies the journal, logs and receipt of the work folder's run into `folder`, and writes its page there.
pub(super) fn keep(work: &WorkFolder, folder: &Path) -> io::Result<()> {
    if !work.is_ours() {
        return Ok(());
    }
    let workspaces = files::if_present(fs_err::read_dir(work.state().join("checkjail/workspaces")));
    for workspace in workspaces?.into_iter().flatten() {
        let journals = Journals::at(workspace?.path());
        let Some(run) = journals.list()?.pop() else { continue };
        files::remove_all(folder)?;
        files::make_private_folder(folder)?;
        for entry in fs_err::read_dir(journals.folder(&run))? {
            let name = entry?.file_name();
            if name.to_str().is_some_and(is_kept) {
                files::copy_all(&journals.folder(&run).join(&name), &folder.join(name))?;
            }
        }
        let mut page: Vec<u8> = Vec::new();
        // A run that was killed before its first record has no page.
        if checkjail_record::html::report(&journals, &run, &mut page).is_ok() {
            fs_err::write(folder.join(PAGE_FILE), page)?;
        }
    }
    Ok(())
}

/// The rest serves only to resume or undo a run in its workspace.
fn is_kept(name: &str) -> bool {
    name.ends_with(".log") || ["journal.jsonl", "receipt.json", "exam"].contains(&name)
}
