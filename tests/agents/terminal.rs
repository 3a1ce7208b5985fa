//! `exec` and `run` on a real terminal, driven through tmux.

use support::{Project, Running, jail_test, wait_until};

use crate::{broken, stand_in};

/// An interactive shell in a tmux server of the test's own.
struct Screen<'a> {
    project: &'a Project,
    _server: Running,
}

impl<'a> Screen<'a> {
    fn open(project: &'a Project) -> Self {
        let server = project
            .in_tier("tmux")
            .args(["-S", "../tmux", "-f", "/dev/null", "-D"])
            .env("SHELL", "/bin/sh")
            .start();
        wait_until("tmux listens", || project.has("../tmux"));
        let screen = Self { project, _server: server };
        screen.tmux(&["new-session", "-d", "-x", "100", "-y", "50", "PS1='outer> ' bash --norc"]);
        screen.wait_for("outer>");
        screen
    }

    fn tmux(&self, args: &[&str]) -> String {
        self.project.unjailed("tmux").args(["-S", "../tmux"]).args(args).run().exits(0).stdout
    }

    fn enter(&self, line: &str) {
        self.tmux(&["send-keys", line, "Enter"]);
    }

    fn text(&self) -> String {
        self.tmux(&["capture-pane", "-p", "-J"])
    }

    #[track_caller]
    fn wait_for(&self, text: &str) {
        wait_until(&format!("the screen shows {text:?}"), || self.text().contains(text));
    }
}

/// A full-screen program that shows its size and the last key, until `q`.
const FULL_SCREEN: &str = r#"
import curses
def main(screen):
    key = 0
    while key != ord("q"):
        screen.addstr(0, 0, "size %dx%d key %d    " % (*screen.getmaxyx(), key))
        key = screen.getch()
curses.wrapper(main)
"#;

jail_test!(one_user: a_full_screen_program_has_keys_resize_ctrl_z_and_ctrl_c, |project| {
    project.file("app.py", FULL_SCREEN);
    let screen = Screen::open(project);
    screen.enter("stty -g > ../before; checkjail exec --as maker -- python3 app.py");
    screen.wait_for("size 50x100 key 0");
    screen.tmux(&["send-keys", "a"]);
    screen.wait_for("key 97");
    screen.tmux(&["resize-window", "-x", "90", "-y", "40"]);
    screen.wait_for("size 40x90");
    screen.tmux(&["send-keys", "C-z"]);
    screen.wait_for("Stopped");
    screen.enter("fg; echo status=$?; stty -g > ../after; echo saved=$?");
    screen.wait_for("size 40x90");
    screen.tmux(&["send-keys", "C-c"]);
    screen.wait_for("status=130");
    screen.wait_for("saved=0");
    assert_eq!(project.read("../before"), project.read("../after"));
});

jail_test!(the_command_has_a_terminal_of_its_own_and_cannot_type_into_the_outer_one, |project| {
    // A terminal answers `ESC [ c` by typing its name, which the next reader would get.
    project.script("ask.sh", r#"stty -echo -icanon min 0 time 5; printf '\033[c'; python3 -c 'import select; select.select([0], [], [])'; stty sane"#);
    let screen = Screen::open(project);
    let read_rest = r#"stty -icanon min 0; head -c 3 | wc -c | sed s/^/left=/; stty sane"#;
    screen.enter(&format!("clear; ./ask.sh; {read_rest}"));
    screen.wait_for("left=3");
    screen.tmux(&["send-keys", "C-u"]);
    screen.enter(&format!("clear; checkjail exec --as maker -- ./ask.sh; {read_rest}"));
    screen.wait_for("left=0");

    screen.enter(r#"clear; export OUTER=$(tty); checkjail exec --as checker -- sh -c "tty; test -t 1 && ! echo > $OUTER"; echo status=$?"#);
    screen.wait_for("status=0");
    assert!(!screen.text().contains("not a tty"), "{}", screen.text());
});

jail_test!(one_user: a_run_shows_progress_and_an_agents_events_as_short_lines, |project| {
    broken(project, "");
    stand_in(project, "claude", "say ok; until [ -e go ]; do sleep 0.05; done; echo 42 > answer");
    let screen = Screen::open(project);
    screen.enter("checkjail run --agent claude");
    screen.wait_for("maker: claude");
    screen.wait_for("lap 1 · ");
    screen.wait_for("last ran sleep");
    screen.wait_for("│ $ ");
    project.file("go", "");
    screen.wait_for("passed after 1 lap");
    assert!(!screen.text().contains("\"type\"") && !screen.text().contains("maker: claude"), "{}", screen.text());

    let message = project.checkjail(&["--json", "report"]).json()["laps"][0]["message"].clone();
    project.checkjail(&["report", "--html", "../page.html"]).exits(0);
    project.checkjail(&["report"]).says(&format!("its own words:\n  │ {}", message.as_str().unwrap()));
    assert!(project.read("../page.html").contains(message.as_str().unwrap()));
});

#[test]
fn help_begins_with_what_the_command_does() {
    let project = Project::ordinary();
    for (command, start) in [("run", "Run the maker"), ("check", "Verify"), ("exec", "Run one")] {
        let help = project.checkjail(&[command, "--help"]).stdout;
        assert!(help.starts_with(start), "{help}");
    }
}
