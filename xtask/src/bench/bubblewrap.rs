//! bubblewrap, given the namespaces, mounts and layers of a role in tier `full`.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use xshell::Shell;

use super::project::{Job, Project};
use crate::provision;

pub fn maker(sh: &Shell, project: &Project, protected: &[&str]) -> Result<Job> {
    let workspace = &project.workspace;
    let job = system(sh, project)?.args(&["--bind"]).args(&[workspace, workspace]);
    Ok(protect(job, workspace, protected))
}

pub fn checker(sh: &Shell, project: &Project, protected: &[&str]) -> Result<Job> {
    let job = system(sh, project)?.args(&["--unshare-net"]);
    Ok(protect(layer(job, &project.workspace), &project.workspace, protected))
}

/// All but the workspace.
fn system(sh: &Shell, project: &Project) -> Result<Job> {
    let mut job = Job::new(&[provision::bubblewrap(sh)?])
        .args(&["--unshare-user", "--unshare-pid", "--unshare-ipc", "--die-with-parent"])
        .args(&["--cap-drop", "ALL", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev"]);
    for folder in ["/tmp", "/var/tmp", "/run", "/dev/shm"] {
        job = job.args(&["--tmpfs", folder]);
    }
    job = hide(layer(job, &project.home), &project.state());

    // The temporary home holds no secrets, which leaves those of the system.
    let base: toml::Table = sh.read_file("policies/base.toml")?.parse()?;
    let secrets = base.get("secrets").and_then(toml::Value::as_array).context("no `secrets`")?;
    let secrets = secrets.iter().filter_map(toml::Value::as_str).map(Path::new);
    Ok(secrets.filter(|path| path.is_absolute() && File::open(path).is_ok()).fold(job, hide))
}

fn layer(job: Job, folder: &Path) -> Job {
    job.args(&["--overlay-src"]).args(&[folder]).args(&["--tmp-overlay"]).args(&[folder])
}

fn hide(job: Job, path: &Path) -> Job {
    let cover: &[&str] = if path.is_dir() { &["--tmpfs"] } else { &["--ro-bind", "/dev/null"] };
    job.args(cover).args(&[path])
}

fn protect(job: Job, workspace: &Path, paths: &[&str]) -> Job {
    let protected = paths.iter().chain(&["checkjail.toml", ".git"]).map(|it| workspace.join(it));
    protected.fold(job, |job, path| job.args(&["--ro-bind"]).args(&[&path, &path]))
}
