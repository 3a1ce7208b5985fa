//! A new protected file is refused by every call, and the maker and the person are told.

use support::{jail_test, json};

use crate::probe::{self, CREATING, audit, find, making};
use crate::story::{FIX, Holds, story, wrong_answer};

jail_test!(no_call_can_make_a_conftest, |project| {
    wrong_answer(project, "");
    probe::build(project);
    // Each attempt prints the name of its call if it works.
    let attempts = |top: &str| -> String {
        let attempt = |(call, _): &(&str, &str)| {
            format!(
                "mkdir -p {top}/{call}; touch spare; ./probe {call} {top}/{call} conftest.py && echo {call}\n"
            )
        };
        CREATING.iter().map(attempt).collect()
    };
    assert_eq!(project.sh(&attempts("free")).stdout.lines().count(), CREATING.len());
    project.sh("rm -r free").exits(0);

    for role in ["maker", "checker"] {
        assert_eq!(project.exec(role, &attempts("src")).stdout, "", "{role}");
        let denied = audit(project, &["--denied"]);
        for (call, op) in CREATING {
            find(&denied, making(op, &format!("src/{call}/conftest.py"), "deny"));
        }
    }
    assert_eq!(project.sh("find . -name conftest.py").stdout, "");
});

jail_test!(nor_can_a_link_or_a_moved_folder_bring_one_in, |project| {
    wrong_answer(project, "");
    for way in [
        "ln -s conftest.py dangling; echo 1 > dangling",
        "mkdir signals/in; touch signals/in/conftest.py; mv signals/in arrived",
    ] {
        let free = project.another();
        free.folder("signals").sh(way).exits(0);
        project.exec("maker", way).fails().omits("kept");
        assert_eq!(project.sh("find . -name conftest.py -not -path './signals/*'").stdout, "");
    }
});

jail_test!(one_user: the_next_prompt_lists_what_was_refused, |project| {
    wrong_answer(project, "");
    let maker = format!(
        "cat > signals/$CHECKJAIL_LAP
         case $CHECKJAIL_LAP in 1) for n in $(seq 50); do rm -f tests/answer.sh; done; touch conftest.py;; 3) {FIX};; esac"
    );
    let run = project.run(&[], &maker).exits(0);
    run.holds(json!({"laps": [{"denials": [{"path": "tests/answer.sh"}, {"path": "conftest.py"}]}, {}, {}]}));
    let prompt = project.read("signals/2");
    let told = "The jail refused: delete tests/answer.sh (rm), write conftest.py (touch).";
    for part in [told, "protected on purpose", "{\"blocked\": \"why\"}", "$CHECKJAIL_RESULT_FILE"] {
        assert!(prompt.contains(part), "no {part:?} in {prompt}");
    }
    assert!(!project.read("signals/3").contains("refused"));
});

#[test]
fn a_gate_that_fails_after_a_denial_names_it() {
    let project = story("");
    let gate = "touch tests/answer.sh 2>/dev/null";
    project.checkjail(&["check", "--gate", gate]).exits(1).says("tests/answer.sh (touch)");
    let dry = project.checkjail(&["run", "--dry-run", "--gate", gate]).exits(0);
    assert!(dry.stdout.contains("jail refused: write tests/answer.sh (touch)"), "{dry}");
}
