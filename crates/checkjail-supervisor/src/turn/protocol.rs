//! What a maker is given, and what it may hand back.

use std::cell::OnceCell;
use std::io;
use std::path::{Path, PathBuf};

use checkjail_model::{Exit, OsText, Role, Turn, Usage};
use checkjail_tree::files::{self, Durability};
use serde_json::Value;

use super::blank_turn;
use crate::Result;
use crate::jail::{Job, Streams};
use crate::sealing::Standing;
use crate::session::Session;

/// The kernel takes no argument of 128 KiB or more.
const ARGUMENT_LIMIT: usize = 120 * 1024;
const RESULT_LIMIT: usize = 4 << 20;
const REASON_CHARS: usize = 4000;

impl Session<'_> {
    /// Runs the maker of lap `n` to its end. The turn has yet to be settled.
    pub(crate) async fn run_maker(
        &self,
        standing: &Standing,
        home: &OnceCell<PathBuf>,
        n: u32,
        prompt: &str,
        timeout_ms: u64,
    ) -> Result<Turn> {
        let (mut room, shared) =
            self.open_maker(standing, Some(home), |draft| self.share(draft)).await?;
        let prompt_file = shared.inside.join("prompt.md");
        fs_err::write(shared.outside.join("prompt.md"), prompt)?;
        let mut env = room.env.clone();
        env.set("CHECKJAIL_LAP", n.to_string());
        env.set("CHECKJAIL_PROMPT_FILE", &prompt_file);
        env.set("CHECKJAIL_RESULT_FILE", shared.inside.join("result.json"));
        let argv: Vec<OsText> =
            self.policy.command.iter().map(|word| fill_in(word, prompt, &prompt_file)).collect();
        let command = room.command(argv.iter().map(|word| word.as_os_str()), &env);
        let job = Job {
            command,
            streams: Streams::Merged { stdin: Some(crate::git::input(prompt.as_bytes())?) },
            timeout_ms: Some(timeout_ms),
        };

        let name = self.policy.command.first().map(ToString::to_string).unwrap_or_default();
        let doors = room.jail.take_doors();
        let output = self
            .while_advising(standing, doors, self.watch(&mut room, &name, job, |_, _| ()))
            .await?;
        let exit: Option<Exit> = self.go_on().is_ok().then_some(output.ran.exit);
        let mut turn = Turn {
            denials: output.ran.denials,
            ..blank_turn(Role::Maker, exit, output.ran.duration_ms)
        };
        self.read_result(&shared.outside.join("result.json"), &mut turn)?;
        // The next lap mounts the same home layer.
        room.jail.close();
        Ok(turn)
    }

    fn read_result(&self, path: &Path, turn: &mut Turn) -> io::Result<()> {
        let parse = |bytes: Vec<u8>| {
            let text = String::from_utf8_lossy(&bytes);
            let text = text.trim_start_matches('\u{feff}').trim();
            if text.is_empty() {
                Ok(serde_json::Map::new())
            } else {
                Ok(serde_json::from_str(text)?)
            }
        };
        let result: serde_json::Map<String, Value> =
            match files::read_untrusted(path, RESULT_LIMIT).and_then(parse) {
                Ok(result) => result,
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
                Err(error) => {
                    return self
                        .recorder
                        .notice(format!("the maker's result file is ignored: {error}"));
                }
            };
        let text = |key: &str| Some(self.mask.text(result.get(key)?.as_str()?));
        let short = |text: String| text.chars().take(REASON_CHARS).collect::<String>();
        let count = |key: &str| result.get(key)?.as_u64();
        turn.usage = Usage {
            cost_usd: result
                .get("cost_usd")
                .and_then(Value::as_f64)
                .filter(|usd| (0.0..1e9).contains(usd)),
            input_tokens: count("input_tokens"),
            output_tokens: count("output_tokens"),
            requests: count("requests"),
            model: text("model").map(short),
        };
        turn.blocked = match result.get("blocked") {
            Some(Value::Bool(true)) => Some("the maker gave no reason".into()),
            _ => text("blocked").filter(|why| !why.trim().is_empty()).map(short),
        };
        if let Some(patch) = text("patch").filter(|_| turn.blocked.is_some()) {
            let folder = self.state.kept();
            files::make_private_folder(&folder)?;
            let file = folder.join(format!("lap-{}.patch", self.recorder.progress().lap));
            files::replace(
                &file,
                format!("{}\n", patch.trim_end_matches('\n')).as_bytes(),
                Durability::Synced,
            )?;
            turn.patch = Some(file.into());
        }
        Ok(())
    }
}

/// Replaces `{prompt_file}` and `{prompt}`, and nothing in what replaces them.
fn fill_in(word: &OsText, prompt: &str, file: &Path) -> OsText {
    let Some(word) = word.to_str().filter(|word| word.contains("{prompt")) else {
        return word.clone();
    };
    let file = file.to_string_lossy();
    let fill = |prompt: &str| {
        word.split("{prompt}")
            .map(|part| part.replace("{prompt_file}", &file))
            .collect::<Vec<String>>()
            .join(prompt)
    };
    let whole = fill(prompt);
    if whole.len() <= ARGUMENT_LIMIT {
        whole.into()
    } else {
        fill(&format!("Your instructions are in the file {file}. Read all of it and follow them."))
            .into()
    }
}
