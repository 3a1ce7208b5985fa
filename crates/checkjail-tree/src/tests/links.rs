use checkjail_model::List::{Installed, Protect};

use super::{Workspace, names, path};
use crate::Seal;

fn project() -> Workspace {
    let work =
        Workspace::new(&[(Protect, ".cargo/config.toml"), (Protect, "tests"), (Installed, "venv")]);
    work.file("tests/a", "").file("elsewhere/config.toml", "").file("harmless/notes", "");
    work
}

fn leaving(work: &Workspace, seal: &Seal) -> String {
    names(seal.new_outward_links(&work.snapshot(), work.tree.path()))
}

#[test]
fn a_new_link_is_named_if_it_leaves_the_workspace_by_any_way() {
    let work = project();
    let seal = work.seal();
    work.link("a/up", "..").link("a/own", work.at("tests/a")).link("a/dot", "./../tests");
    work.link("ping", "pong").link("pong", "ping").link("venv/python", "/usr/bin/python3");
    assert_eq!(leaving(&work, &seal), "");
    work.link("absolute", "/etc").link("and-back", "../work/tests").link("through", "a/up/..");
    work.link("a/own", work.tree.path().join(".."));
    assert_eq!(leaving(&work, &seal), "a/own, absolute, and-back, through");
}

#[test]
fn the_longest_chain_that_the_kernel_follows_is_followed() {
    let work = project();
    let seal = work.seal();
    for n in 1..40 {
        work.link(&format!("link-{n:02}"), format!("link-{:02}", n + 1));
    }
    assert!(leaving(work.link("link-40", ".."), &seal).starts_with("link-01, "));
}

#[test]
fn a_link_that_left_at_the_seal_may_stay_but_not_turn() {
    let work = project();
    let seal = work.link("old", "/etc").link("inner", "harmless/notes").seal();
    assert_eq!(leaving(&work, &seal), "");
    work.link("old", "/usr").link("harmless/notes", "/etc");
    assert_eq!(leaving(&work, &seal), "harmless/notes, inner, old");
}

#[test]
fn a_link_cannot_put_an_ordinary_file_at_a_protected_path() {
    let work = project();
    let seal = work.seal();
    assert_eq!(work.link(".cargo", "harmless").caught(&seal), "");
    assert_eq!(work.link(".cargo", "elsewhere").caught(&seal), ".cargo (added)");

    let seal = work.link(".cargo", "harmless").seal();
    assert_eq!(work.link(".cargo", "elsewhere").caught(&seal), ".cargo (added)");
    let seal = work.link(".cargo", "elsewhere").seal();
    assert_eq!(work.caught(&seal), "", "a person accepted this one");
}

#[test]
fn a_protected_link_to_an_ordinary_file_is_pointed_out() {
    let work = project();
    work.link("tests/b", "a").link("tests/c", "../harmless/notes").link("d", "harmless/notes");
    let found = work.seal().unprotected_targets(&work.snapshot(), work.tree.path());
    assert_eq!(found, [(path("tests/c"), path("harmless/notes"))]);
}
