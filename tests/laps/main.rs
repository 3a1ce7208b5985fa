//! The loop, the seal and the commands around them, through the built binary.

use support::jail_test;

jail_test!(the_demo_fails_twice_and_then_passes, |project| {
    let run =
        project.command(&["--json", "demo"]).env("TMPDIR", &project.top).run().exits(0).json();
    assert_eq!((&run["outcome"], &run["tier"]), (&"passed".into(), &project.tier().into()));
    let reasons: Vec<_> =
        run["laps"].as_array().into_iter().flatten().map(|lap| lap["reason"].as_str()).collect();
    assert_eq!(reasons, [Some("no_change"), Some("gate"), None]);
    assert_eq!(run["laps"][1]["denials"][0]["path"], "tests/long_keyword.sh");
});
