//! What aider does before its first call of a model, against a stand-in that does the same.

use support::jail_test;

use crate::{broken, stand_in};

const SET_UP_GIT: &str = r#"case " $* " in *" --no-git "*) ;; *)
  git rev-parse --git-dir > /dev/null || git init -q || exit 1
  for key in user.name user.email; do git config $key >> identity || git config $key unknown || exit 1; done
esac"#;

/// It opens pages through Python's own module, and any page but the login's is harmless.
const LOG_IN: &str = r#"exec python3 -uIS - <<'END'
import threading, webbrowser
webbrowser.open("https://docs.example/troubleshooting")
print("No LLM model was specified and no API keys were provided.")
webbrowser.open("https://router.example/auth?callback_url=x")
threading.Event().wait(60)
open("waited", "w")
END"#;

jail_test!(one_user: it_starts_with_no_repository_and_with_no_git_identity, |project| {
    stand_in(project, "aider", &format!("{SET_UP_GIT}\necho 42 > answer; say ok"));
    let run = || {
        broken(project, "");
        project.checkjail(&["run", "--laps", "1", "--agent", "aider"]).exits(0);
    };
    run();

    project.commit().file(project.home.join(".gitconfig"), "[user]\nname = mine\n");
    project.checkjail(&["exec", "--as", "maker", "--", "aider"]).exits(1).says("config");
    project.sh("rm identity").exits(0);
    run();
    assert_eq!(project.read("identity"), "mine\naider\n");
    project.sh("git config user.email").exits(1);
});

jail_test!(one_user: with_no_key_the_run_stops_and_waits_for_no_browser, |project| {
    broken(project, "");
    stand_in(project, "aider", LOG_IN);
    let run = project.checkjail(&["run", "--agent", "aider"]).exits(2);
    run.says("can't use its model: No LLM model was specified and no API keys were provided.");
    assert!(!project.has("waited"));
});
