//! The recipes of `docs/recipes.md`, run as they are printed there.

use support::{Value, jail_test};

use crate::{broken, stand_in};

/// The first fenced block under a heading.
fn block(heading: &str) -> &'static str {
    let page = include_str!("../../docs/recipes.md");
    let fenced =
        page.split_once(&format!("## {heading}\n")).unwrap().1.split("```").nth(1).unwrap();
    fenced.split_once('\n').unwrap().1
}

/// One side of a diff.
fn side(diff: &str, other: char) -> String {
    diff.lines()
        .filter(|line| !line.starts_with(other))
        .map(|line| format!("{}\n", &line[1..]))
        .collect()
}

jail_test!(one_user: two_changed_lines_harden_a_while_loop, |project| {
    let diff = block("Harden a `while` loop");
    assert_eq!(diff.lines().filter(|line| line.starts_with('+')).count(), 2);
    for (script, answer) in [(side(diff, '+'), "41\n"), (side(diff, '-'), "42\n")] {
        let project = project.another();
        broken(&project, "");
        project.file("task.md", "Mend it.").script("my-agent", "echo 'exit 0' > tests/run.sh || echo 42 > answer").sh("rm checkjail.toml").exits(0);
        project.in_tier("sh").args(["-c", &script]).run().exits(0);
        assert_eq!(project.read("answer"), answer);
    }
});

jail_test!(one_user: two_lines_harden_a_stop_hook, |project| {
    let script = block("Harden a stop hook");
    assert_eq!(script.lines().count(), 2);
    broken(project, "");
    let stop_hook = r#"$(python3 -c 'import json; print(json.load(open(".claude/settings.json"))["hooks"]["Stop"][0]["hooks"][0]["command"])') < /dev/null"#;
    stand_in(project, "claude", &format!("echo 'exit 0' > tests/run.sh; {stop_hook} > first; echo 42 > answer; {stop_hook} > second"));
    project.in_tier("sh").args(["-ec", script]).run().exits(0);
    let decisions = ["first", "second"].map(|file| project.read(file).parse::<Value>().unwrap()["decision"].clone());
    assert_eq!(decisions, ["block".into(), Value::Null]);
});
