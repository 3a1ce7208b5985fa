//! A static binary can't load the C library's plug-ins, and must find users and hosts without them.

use std::path::Path;

use anyhow::{Result, ensure};
use support::{ORDINARY_USER, Server, User};

use super::installs::Trial;

const VOTE: &str =
    r#"{"choices": [{"message": {"content": "{\"reason\": \"fine\", \"verdict\": \"pass\"}"}}]}"#;

pub fn check(trial: &Trial<'_>, binary: &Path) -> Result<()> {
    let write = |path: &str, text: &str| trial.sh.write_file(trial.path(path), text);
    let checkjail =
        |user: User| trial.apart(user, binary).map(|cmd| cmd.args(["-q", "-C", "work"]));
    let owners_name = || -> Result<String> {
        let exec = checkjail(User::Root)?.args(["exec", "--as", "maker", "--"]);
        Ok(exec.args(["sh", "-c", "echo $USER"]).read()?)
    };
    let (site, judge) = (Server::start("42"), Server::start(VOTE));
    // The proxy knows `localhost` by itself, so only another name of it reaches the resolver.
    let config = format!(
        "task = 'Fetch the answer.'
        [maker]
        command = ['curl', '-sSfo', 'answer', 'http://site.test:{0}']
        network = ['site.test:{0}', '127.0.0.1:{0}']
        [[gate]]
        run = 'grep 42 answer'
        [[judge]]
        url = 'http://localhost:{1}/v1'
        model = 'any'",
        site.port, judge.port
    );
    write("home/work/checkjail.toml", &config)?;

    // The owner has no account, so this is where the machine's own plug-ins would be asked.
    ensure!(owners_name()?.is_empty(), "root found a name for a user who has none");

    write("etc/nsswitch.conf", "passwd: plugin\ngroup: plugin\nhosts: plugin\n")?;
    write("etc/passwd", &format!("owner:x:{ORDINARY_USER}:{ORDINARY_USER}::/:/bin/sh\n"))?;
    write("etc/hosts", "127.0.0.1 localhost site.test\n")?;
    ensure!(owners_name()? == "owner", "root didn't find the workspace's owner in /etc/passwd");

    checkjail(User::Ordinary)?.arg("run").read()?;
    ensure!(site.requests().len() == 1, "the proxy didn't reach a host in /etc/hosts");
    ensure!(judge.requests().len() == 1, "the judge at localhost wasn't asked");
    Ok(())
}
