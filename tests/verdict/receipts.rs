//! Receipts, and `verify`.

use support::{Project, Value, jail_test};

use crate::{check, laps};

fn red(project: &Project) -> &Project {
    project.config("[[gate]]\nrun = 'sh test.sh'").file("test.sh", "test -e fixed\n");
    project.file(".gitignore", "*.log\n").file("build.log", "").file("main.c", "")
}

fn receipt(result: &Value) -> String {
    result["receipt"].as_str().unwrap_or_else(|| panic!("no receipt in {result}")).into()
}

jail_test!(one_user: a_receipt_describes_the_tree_that_passed_and_no_other, |project| {
    let receipt = receipt(&laps(red(project), &["touch fixed"]).exits(0).json());
    let verify = || project.checkjail(&["verify", &receipt]);
    verify().exits(0);
    for (change, path, undo) in [
        ("echo more > main.c", "main.c", ": > main.c"),
        ("chmod +x main.c", "main.c", "chmod -x main.c"),
        ("rm fixed", "fixed", "touch fixed"),
        ("touch extra", "extra", "rm extra"),
        ("echo more > build.log", "build.log", "rm build.log"),
    ] {
        project.sh(change).exits(0);
        verify().exits(1).says(path);
        project.sh(undo).exits(0);
        verify().exits(0);
    }
});

#[test]
fn the_receipts_of_a_large_tree_share_its_list_of_files() {
    let project = Project::ordinary();
    red(&project).commit().sh("touch fixed; mkdir many; cd many; seq 5000 | xargs touch").exits(0);
    let pages = || project.state.join("listings").read_dir().unwrap().count();
    let first = receipt(&check(&project, 0));
    let before = pages();
    let second = receipt(&check(project.file("many/77", "new"), 0));
    assert!(project.read(&second).len() < 10_000);
    assert_eq!(pages(), before + 2, "one page, and its index");

    let verify = |receipt: &str| project.checkjail(&["verify", receipt]);
    verify(&first).exits(1).says("it differs in 1 path").says("many/77");
    verify(&second).exits(0);
    project.file("build.log", "more");
    verify(&second).exits(1).says("build.log");

    // As on another machine.
    std::fs::remove_dir_all(project.state.join("listings")).unwrap();
    verify(&second).exits(1).says("only the machine that signed it");
    for ignored in [": > build.log", "rm build.log"] {
        project.sh(ignored).exits(0);
        verify(&second).exits(0);
        verify(&first).exits(1);
    }
}

#[test]
fn a_failure_gets_no_receipt() {
    let project = Project::ordinary();
    assert!(check(red(&project), 1)["receipt"].is_null());
    assert!(laps(&project, &["touch other"]).exits(1).json()["receipt"].is_null());
}

#[test]
fn a_receipt_is_an_in_toto_statement_that_openssl_can_check() {
    let project = Project::ordinary();
    let receipt = receipt(&laps(red(&project), &["touch fixed"]).exits(0).json());
    let envelope: Value = project.read(&receipt).parse().unwrap();
    let decode = |field: &Value, file: &str| {
        let command = project.unjailed("sh").args(["-c", &format!("base64 -d > {file}")]);
        command.stdin(field.as_str().unwrap()).run().exits(0);
    };
    decode(&envelope["payload"], "payload");
    decode(&envelope["signatures"][0]["sig"], "signature");
    let (kind, payload) = ("application/vnd.in-toto+json", project.read("payload"));
    project.file("signed", format!("DSSEv1 {} {kind} {} {payload}", kind.len(), payload.len()));
    let openssl = "openssl pkeyutl -verify -pubin -rawin -in signed -sigfile signature -inkey";
    project.sh(&format!("{openssl} {}/receipt.pub", project.state.display())).exits(0);

    let statement: Value = payload.parse().unwrap();
    assert_eq!(statement["_type"], "https://in-toto.io/Statement/v1");
    let claim = &statement["predicate"];
    assert_eq!((&claim["tier"], &claim["evidence"]), (&"full".into(), &"red_to_green".into()));
    for field in ["seal", "configuration", "gates", "journal"] {
        assert!(!claim[field].is_null(), "{field}");
    }
}

#[test]
fn an_edited_or_broken_receipt_is_not_authentic() {
    let project = Project::ordinary();
    let genuine = project.read(receipt(&check(red(&project).file("fixed", ""), 0)));
    let at = genuine.find("eyJ").unwrap() + 40;
    let other = if &genuine[at..=at] == "A" { "B" } else { "A" };
    let edited = format!("{}{other}{}", &genuine[..at], &genuine[at + 1..]);
    for (text, status) in [(&*genuine, 0), (&edited, 1), (&genuine[..at], 1), ("{}", 1), ("", 1)] {
        project.file("../copy.json", text).checkjail(&["verify", "../copy.json"]).exits(status);
    }
}

jail_test!(one_user: with_the_key_a_receipt_holds_in_another_home_and_checkout, |project| {
    let keys = "cd .. && openssl genpkey -algorithm ed25519 -out key.pem &&
        openssl pkey -in key.pem -pubout -out key.pub && openssl genpkey -algorithm ed25519 -out other.pem";
    red(project).sh(keys).exits(0);
    let receipt = receipt(&project.run(&["--key", "../key.pem"], "touch fixed").exits(0).json());
    project.commit();

    let elsewhere = project.another();
    elsewhere.sh(&format!("umask 077; git clone -q {} .", project.workspace.display())).exits(0);
    let verify = |key: &str| {
        elsewhere.command(&["verify", &receipt, "--key"]).args([project.top.join(key)]).run()
    };
    verify("key.pub").exits(0);
    verify("other.pem").exits(1);
    elsewhere.checkjail(&["verify", &receipt]).exits(1).says("--key");
    elsewhere.file("main.c", "changed");
    verify("key.pub").exits(1).says("main.c");
});

jail_test!(no_role_can_read_the_signing_key, |project| {
    red(project).file("fixed", "");
    check(project, 0);
    let read = format!("cat {}/receipt.key", project.state.display());
    project.sh(&read).exits(0);
    project.exec("maker", &read).fails();
    project.exec("checker", &read).fails();
});

jail_test!(a_key_that_the_user_gives_is_hidden_from_the_maker_too, |project| {
    red(project)
        .sh("openssl genpkey -algorithm ed25519 -out ~/key.pem; cat ~/key.pem")
        .says("PRIVATE");
    project.run(&["--key", "../home/key.pem"], "cat ~/key.pem > stolen; touch fixed").exits(0);
    assert_eq!(project.read("stolen"), "");
});
