//! A small experiment, in a folder of the home, which a jail would ordinarily show.

use std::path::{Path, PathBuf};

use support::{Invocation, Project, Ran, Running, wait_until};

/// Says that it has started, waits while there is a `hold`, and makes the gate pass for a dollar.
const MAKER: &str = r#"
echo "$1 $(basename "$PWD") $CHECKJAIL_COMPARE_RUN" >> "$OUT/started"
while [ -e "$OUT/hold" ]; do sleep 0.02; done
echo '{"cost_usd": 1}' > "$CHECKJAIL_RESULT_FILE"
touch done"#;

pub(crate) struct Experiment<'a> {
    pub(crate) project: &'a Project,
    pub(crate) folder: PathBuf,
    /// The one folder that makers write for real, which they know as `$OUT`.
    pub(crate) out: PathBuf,
}

impl<'a> Experiment<'a> {
    /// Each task runs `../../maker` once, and passes if there is a file `done`.
    pub(crate) fn new(project: &'a Project, tasks: &[&str]) -> Self {
        let (folder, out) = (project.home.join("experiment"), project.top.join("out"));
        project.folder(&out).folder(project.top.join("tmp")).script(folder.join("maker"), MAKER);
        let config = format!(
            "task = 'Finish'\nlimits.laps = 1\ngate = [{{ run = 'test -e done' }}]\n\
             [maker]\ncommand = ['../../maker', 'own']\nwrite = [{out:?}]\nset_env.OUT = {out:?}"
        );
        for task in tasks {
            project.file(folder.join("tasks").join(task).join("checkjail.toml"), &config);
        }
        Self { project, folder, out }
    }

    pub(crate) fn plan(&self, text: &str) -> &Self {
        self.project.file(self.folder.join("plan.toml"), format!("tasks = ['tasks/*']\n{text}"));
        self
    }

    pub(crate) fn script(&self, name: &str, body: &str) -> &Self {
        self.project.script(self.folder.join(name), body);
        self
    }

    pub(crate) fn command(&self, flags: &[&str]) -> Invocation {
        let compare =
            self.project.command(&["--json", "compare"]).args([self.folder.join("plan.toml")]);
        compare.args(flags).env("TMPDIR", self.project.top.join("tmp"))
    }

    pub(crate) fn compare(&self) -> Ran {
        self.command(&[]).run()
    }

    /// Starts it, and returns once a maker is being held.
    pub(crate) fn start_held(&self, flags: &[&str]) -> Running {
        let before = self.started().len();
        self.project.file(self.out.join("hold"), "");
        let running = self.command(flags).start();
        wait_until("a maker has started", || self.started().len() > before);
        running
    }

    pub(crate) fn release(&self) {
        std::fs::remove_file(self.out.join("hold")).unwrap();
    }

    /// A line for each maker so far: its argument, task and run.
    pub(crate) fn started(&self) -> Vec<String> {
        let lines = std::fs::read_to_string(self.out.join("started")).unwrap_or_default();
        lines.lines().map(Into::into).collect()
    }

    /// How many copies of tasks are on the disk.
    pub(crate) fn copies(&self) -> usize {
        entries(&self.project.top.join("tmp")).iter().filter(|it| it.join("copy").exists()).count()
    }

    pub(crate) fn store(&self) -> PathBuf {
        entries(&self.project.state.join("compare")).remove(0)
    }
}

pub(crate) fn entries(folder: &Path) -> Vec<PathBuf> {
    folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect()
}
