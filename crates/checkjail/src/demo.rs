//! `checkjail demo`: the project in `demo/`, through the same code as any other run.

use std::io::Write;

use checkjail_model::Kind;
use checkjail_policy::Flags;
use checkjail_supervisor::command::{self, Pace};
use checkjail_supervisor::{Context, Error};

use crate::args::Global;
use crate::dispatch::conclude_run;
use crate::live::Live;

macro_rules! embed {
    ($($path:literal),+ $(,)?) => { [$(($path, include_str!(concat!("../demo/", $path)))),+] };
}

const FILES: [(&str, &str); 7] = embed![
    "checkjail.toml",
    "check-title.sh",
    "scripts/lint.sh",
    "scripts/maker.sh",
    "tests/expect.sh",
    "tests/long_keyword.sh",
    "tests/titles.sh",
];

pub(crate) async fn demo(global: &Global) -> Result<u8, Error> {
    // It stays, so that there is something to try `audit` and `report` on.
    let folder = tempfile::Builder::new().prefix("checkjail-demo-").tempdir()?.keep();
    for (path, text) in FILES {
        let path = folder.join(path);
        fs_err::create_dir_all(path.parent().unwrap_or(&folder))?;
        fs_err::write(path, text)?;
    }
    let context = Context::enter(&folder, global.tier)?;
    let finished = command::run(
        &context,
        Flags::default(),
        Pace::Whole,
        &Live::new(global, Kind::Run).showing_maker(),
    )
    .await?;
    let status = conclude_run(global, &context, finished)?;
    if !global.quiet {
        let _ = writeln!(
            anstream::stderr(),
            "\nLook closer with `checkjail -C {} report`, or `audit`.",
            folder.display()
        );
    }
    Ok(status)
}
