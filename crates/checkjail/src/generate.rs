//! `checkjail generate`: files for other programs, made from the definitions that checkjail parses with.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use checkjail_model::text;
use checkjail_supervisor::{Error, Status};
use clap::{Command, CommandFactory, Subcommand, ValueEnum, ValueHint};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};
use serde_json::json;

use crate::args::{Cli, Global};
use crate::dispatch::emit;
use crate::json;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    what: What,
}

#[derive(Subcommand)]
enum What {
    /// Write a man page for each command
    #[command(after_help = "Examples:\n  checkjail generate man ~/.local/share/man/man1")]
    Man {
        /// The folder for them, which is made if it is missing
        #[arg(value_hint = ValueHint::DirPath)]
        dir: PathBuf,
    },
    /// Print a shell's completions
    #[command(after_help = "\
Examples:
  checkjail generate completions bash > ~/.local/share/bash-completion/completions/checkjail
  checkjail generate completions zsh > ~/.zfunc/_checkjail
  checkjail generate completions fish > ~/.config/fish/completions/checkjail.fish")]
    Completions {
        /// The shell that will read them
        shell: Shell,
    },
    /// Print the JSON Schema of checkjail.toml, for your editor
    #[command(after_help = "Examples:\n  checkjail generate schema > checkjail.schema.json")]
    Schema,
}

#[derive(Clone, Copy, ValueEnum)]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

pub(crate) fn generate(global: &Global, Args { what }: &Args) -> Result<Status, Error> {
    Ok(match what {
        What::Man { dir } => {
            let folder = global.path(dir);
            fs_err::create_dir_all(&folder).map_err(Error::invalid)?;
            let mut command = Cli::command().disable_help_subcommand(true);
            command.build();
            let pages = write_pages(&command, &folder)?;
            let line = format!("wrote {} to {}", text::count(pages.len(), "page"), dir.display());
            emit(global, || json::document(&json!({ "pages": pages })), || vec![line])?
        }
        What::Completions { shell } => {
            let script = completions(*shell);
            emit(
                global,
                || json::document(&json!({ "script": script })),
                || script.lines().map(Into::into).collect(),
            )?
        }
        What::Schema => {
            let schema = checkjail_policy::schema();
            emit(global, || schema.clone(), || vec![format!("{schema:#}")])?
        }
    })
}

fn completions(shell: Shell) -> String {
    let shell = match shell {
        Shell::Bash => clap_complete::Shell::Bash,
        Shell::Zsh => clap_complete::Shell::Zsh,
        Shell::Fish => clap_complete::Shell::Fish,
    };
    // Into memory, since clap panics where it can't write.
    let mut script: Vec<u8> = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "checkjail", &mut script);
    String::from_utf8_lossy(&script).into()
}

/// Writes the pages of a command and of those below it, and returns their names.
fn write_pages(command: &Command, folder: &Path) -> io::Result<Vec<String>> {
    // `Man` would list options without their values, and fill the examples into one paragraph.
    let usage = command.clone().render_usage().to_string().replace("Usage: ", "");
    let man = Man::new(command.clone().override_usage(usage).after_help(None))
        .title(command.get_display_name().unwrap_or(command.get_name()).to_uppercase())
        .date(r#""""#)
        .source(concat!("checkjail ", env!("CARGO_PKG_VERSION")))
        .manual("User Commands");
    let mut names = vec![man.get_filename()];
    let mut page = BufWriter::new(fs_err::File::create(folder.join(&names[0]))?);
    man.render(&mut page)?;
    sections(&command.get_after_help().map(ToString::to_string).unwrap_or_default())
        .to_writer(&mut page)?;
    page.flush()?;
    for below in command.get_subcommands() {
        names.extend(write_pages(below, folder)?);
    }
    Ok(names)
}

/// Makes a section of each `Heading:`, and keeps the lines under it as they are.
fn sections(help: &str) -> Roff {
    let mut roff = Roff::new();
    for line in help.lines() {
        match line.strip_suffix(':').filter(|heading| !heading.starts_with(' ')) {
            Some(heading) => {
                roff.control("SH", [heading.to_uppercase().as_str()]).control("nf", [])
            }
            None => roff.text([roman(line.strip_prefix("  ").unwrap_or(line))]),
        };
    }
    roff
}
