//! Which state folder is a workspace's.
//!
//! It is named after the workspace's path. So that the seal and the runs follow a project whose
//! folder is renamed, each also records its owner, and `owners/ID` leads from a folder to its state.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use checkjail_tree::{Hash, files};

/// In a state folder, a link whose text is the workspace's path.
const WORKSPACE: &str = "workspace";
/// And one whose text is that folder's id.
const OWNER: &str = "owner";

/// The state folder of `workspace`, which need not exist yet. If the workspace has been renamed
/// since checkjail last ran there, this brings its state along.
pub(crate) fn find(root: &Path, workspace: &Path) -> io::Result<PathBuf> {
    let own: PathBuf = root.join("workspaces").join(name_for(workspace));
    let id: PathBuf = id_of(workspace)?;
    let is_owned = |folder: &Path| folder.join(OWNER).read_link().is_ok_and(|owner| owner == id);
    if is_owned(&own) {
        return Ok(own);
    }
    // A folder that is still at its old path too is mounted twice, and hasn't moved.
    let has_moved = |former: &PathBuf| {
        let old = former.join(WORKSPACE).read_link().ok();
        !old.is_some_and(|old| {
            old.canonicalize().is_ok_and(|real| real == old) && id_of(&old).is_ok_and(|it| it == id)
        })
    };
    let former = root.join("owners").join(&id).canonicalize().ok();
    if let Some(former) = former.filter(|former| is_owned(former) && has_moved(former)) {
        // The state of whatever project had this path before is set aside, and can still follow it.
        if let Ok(other) = own.join(OWNER).read_link() {
            let aside: PathBuf = own.with_added_extension(&other);
            fs_err::rename(&own, &aside)?;
            files::replace_symlink(&aside, &root.join("owners").join(other))?;
        } else if own.exists() {
            fs_err::rename(&own, own.with_added_extension(std::process::id().to_string()))?;
        }
        fs_err::rename(former, &own)?;
        record_owner(&own, workspace)?;
    }
    Ok(own)
}

/// Makes the state folder if need be, and records whose it is.
pub(crate) fn claim(folder: &Path, workspace: &Path) -> io::Result<()> {
    if folder.join(OWNER).read_link().ok() == Some(id_of(workspace)?) {
        return Ok(());
    }
    files::make_private_folder(folder)?;
    record_owner(folder, workspace)
}

fn record_owner(folder: &Path, workspace: &Path) -> io::Result<()> {
    let id: PathBuf = id_of(workspace)?;
    let owners: PathBuf = folder.ancestors().nth(2).unwrap_or(folder).join("owners");
    files::make_private_folder(&owners)?;
    files::replace_symlink(folder, &owners.join(&id))?;
    files::replace_symlink(workspace, &folder.join(WORKSPACE))?;
    files::replace_symlink(&id, &folder.join(OWNER))
}

fn name_for(workspace: &Path) -> String {
    let name = workspace.file_name().unwrap_or_default().to_string_lossy();
    let is_plain = |c: &char| c.is_ascii_alphanumeric() || "-_".contains(*c);
    let name: String = name.chars().filter(is_plain).take(24).collect();
    format!("{name}-{:.16}", Hash::of(workspace.as_os_str().as_encoded_bytes()))
}

/// What a rename leaves alone: the inode's number and, since numbers are used again, its birth.
/// Where a file system doesn't record that, its device has to do.
fn id_of(folder: &Path) -> io::Result<PathBuf> {
    let found = fs_err::metadata(folder)?;
    let birth = found.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    Ok(format!("{}-{}", found.ino(), birth.map_or(found.dev().into(), |birth| birth.as_nanos()))
        .into())
}
