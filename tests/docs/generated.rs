//! Man pages and completions, as `man` and the shells read them.

use support::Project;

use crate::commands;

#[test]
fn every_command_has_a_man_page_with_its_options_and_examples() {
    let project = Project::ordinary();
    let written = project.checkjail(&["--json", "generate", "man", "man1"]).exits(0).json();
    assert_eq!(written["pages"].as_array().unwrap().len(), commands().len());
    project.checkjail(&["generate", "man", "man1/checkjail.1"]).exits(2).says("File exists");
    for command in commands() {
        let page = format!("man1/{}.1", command.get_display_name().unwrap_or("checkjail"));
        let man =
            project.unjailed("man").args(["--warnings", "--no-hyphenation", "--local-file", &page]);
        let mut shown = man.env("MANWIDTH", "200").run().exits(0);
        assert_eq!(shown.stderr, "", "{page}");
        for flag in command.get_arguments().filter_map(clap::Arg::get_long) {
            shown = shown.says(&format!("--{flag}"));
        }
        let examples = command.get_after_help().unwrap().to_string();
        shown.says("EXAMPLES").says(&format!("{}\n", examples.lines().nth(1).unwrap().trim()));
    }
}

#[test]
fn each_shell_reads_its_completions() {
    let project = Project::ordinary();
    for shell in ["bash", "zsh", "fish"] {
        project.file(shell, project.checkjail(&["generate", "completions", shell]).exits(0).stdout);
    }
    let run =
        |shell: &str, script: &str| project.unjailed(shell).args(["-c", script]).run().exits(0);
    let bash = ". ./bash; COMP_WORDS=(checkjail exec --as m) COMP_CWORD=3; _checkjail checkjail m --as; echo $COMPREPLY";
    assert_eq!(run("bash", bash).stdout, "maker\n");
    run("fish", "source fish; complete -C 'checkjail run --res'").says("--resume\tGo on");
    run("zsh", "autoload -U compinit; compinit -uD; . ./zsh; echo $_comps[checkjail]")
        .says("_checkjail");
}
