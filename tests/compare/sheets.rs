//! CSV as spreadsheets save it, merging, and the files that `compare` writes.

use support::{Project, json};

use crate::{TWO_ARMS, analyse, digits};

const CLEAN: &str = "\
arm,task,run,score,cost_usd,delivered,requests
new,a,1,0.575,1.234,true,1200
new,b,1,1,0.5,false,3
old,a,1,0.25,,,4
old,b,1,,2,,5
";

#[test]
fn a_spreadsheets_file_gives_the_clean_files_digits() {
    let project = Project::ordinary();
    let clean = digits(&analyse(&project, TWO_ARMS, CLEAN).exits(0).json());
    let german = CLEAN.replace(',', ";").replace('.', ",").replace("1200", "1.200");
    let utf16 = format!("\u{feff}{}", CLEAN.replace(',', "\t").replace('\n', "\r\n"));
    let formatted = "Results,,\n\n,Task, ARM ,Run,Score,Cost (USD),Delivered,Requests,Notes\n\
        0,a,New,1.0,57.5%,$1.234,TRUE,\"1,200\",\"two\nlines\"\n,,,,\n1,b,new,01,100%, $0.50 ,No,3\n\
        2,a,old,1,2.5E-01,N/A,,4,\n3,b,old,1,#N/A,$2,NA,5,";
    let (header, rows) = CLEAN.split_once('\n').unwrap();
    let joined: String = rows.lines().map(|row| format!("\u{feff}{header}\n{row}\n")).collect();
    for saved in [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")).into_bytes(),
        CLEAN.replace('\n', "\r").into(),
        format!("sep=;\n{german}").into(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        formatted.into(),
        joined.into(),
    ] {
        assert_eq!(digits(&analyse(&project, TWO_ARMS, saved).exits(0).json()), clean);
    }
}

#[test]
fn a_row_that_cant_be_trusted_is_refused_with_its_line() {
    let project = Project::ordinary();
    for (row, cause) in [
        ("new,b,1,57,1", "not a score from 0 to 1"),
        ("new,b,1,1,-1", "not an amount of dollars"),
        ("new,b,1,1,\"1,234\"", "may be 1.234 or 1234"),
        ("new,b,1,0,5,1", "longer than the header"),
        ("new,b,1", "ends before its `score`"),
        ("new,b,1,1,\"1\nold,a,1,1,1", "a quote is never closed"),
        ("new,,1,1,1", "`task` is empty"),
        ("Total,b,1,1,1", "the plan's arms are new, old"),
    ] {
        let csv = format!("Title\narm,task,run,score,cost_usd\nnew,a,1,1,1\n\n{row}\n");
        analyse(&project, TWO_ARMS, csv).exits(2).says("rows.csv:5: ").says(cause);
    }
    analyse(&project, TWO_ARMS, "arm,task,run,score\n").exits(2).says("no column `cost_usd`");
    analyse(&project, TWO_ARMS, b"arm,t\xe2che")
        .exits(2)
        .says("save it as UTF-8")
        .says("CSV UTF-8");
    project.sh("truncate -s 1G rows.csv").exits(0);
    project.checkjail(&["compare", "plan.toml", "--from", "rows.csv"]).exits(2).says("128 MiB");
}

#[test]
fn merging_reports_missing_and_doubled_runs_and_refuses_two_results_for_one() {
    let project = Project::ordinary();
    let header = "arm,task,run,score,cost_usd\n";
    project.file("plan.toml", format!("runs = 2\n{TWO_ARMS}"));
    project.file("1.csv", [header, "new,a,1,1,1\nold,a,2,0,1\n"].concat());
    project.file("more/2.csv", [header, "new,a,1,1,1\nnew,a,2,0,1\n"].concat());
    let merge = || {
        project.checkjail(&["--json", "compare", "plan.toml", "--from", "1.csv", "--from", "more"])
    };
    let report = merge().exits(0).json();
    assert_eq!(report["arms"][0]["score"], 0.5);
    assert_eq!(report["missing"], json!([{ "arm": "old", "task": "a", "run": 1 }]));
    assert_eq!(report["doubled"], json!([{ "arm": "new", "task": "a", "run": 1 }]));

    project.file("more/3.csv", [header, "old,a,2,1,1\n"].concat());
    merge().exits(2).says("doubled, with different results: (old on a, run 2)");
}

#[test]
fn names_stay_text_in_a_sheet_a_page_and_a_terminal() {
    let project = Project::ordinary();
    let rows =
        "arm,task,run,score,cost_usd\n<i>,=1+1,@x,0.1,1\n<i>,\u{1b}[2J,1,0.7,\n-b,=1+1,@x,1,2\n";
    let first = analyse(&project, "[arm.'<i>']\n[arm.-b]", rows).exits(0).json();
    let compare =
        ["compare", "plan.toml", "--from", "rows.csv", "--csv", "out.csv", "--html", "out.html"];
    project
        .command(&compare)
        .env("CLICOLOR_FORCE", "1")
        .run()
        .exits(0)
        .says("[2J")
        .omits("\x1b[2J");
    assert!(project.read("out.csv").contains("\n'-b,'=1+1,'@x,1,2,"));
    assert!(!project.read("out.html").contains("<i>"));
    let again = project.checkjail(&["--json", "compare", "plan.toml", "--from", "out.csv"]);
    assert_eq!(again.json(), first);
}

#[test]
fn no_file_is_lost_to_an_output() {
    let project = Project::ordinary();
    analyse(&project, TWO_ARMS, CLEAN).exits(0);
    let write = |flag: &str, file: &str| {
        project.checkjail(&["compare", "plan.toml", "--from", "rows.csv", flag, file])
    };
    write("--csv", "rows.csv").exits(2).says("checkjail didn't write it");
    write("--html", "plan.toml").exits(2).says("checkjail didn't write it");
    write("--csv", "out.csv").exits(0);
    let first = write("--csv", "-").stdout;
    assert_eq!(project.read("out.csv"), first);

    project.file("rows.csv", CLEAN.replace("0.25", "0.5"));
    write("--csv", "out.csv").exits(0);
    assert_eq!(project.sh("cat ~/.local/state/checkjail/compare/*/replaced/*").stdout, first);
}

#[test]
fn a_file_with_both_decimal_marks_settles_no_doubtful_number_in_either_order() {
    for rows in ["new;a;1;0,5;1,250\nnew;a;2;0.5;1", "new;a;2;0.5;1\nnew;a;1;0,5;1,250"] {
        let csv = format!("arm;task;run;score;cost_usd\n{rows}");
        analyse(&Project::ordinary(), TWO_ARMS, csv).exits(2).says("may be 1250 or 1.25");
    }
}

#[test]
fn a_later_result_keeps_the_failed_attempts_of_an_unfinished_row() {
    let rows = "arm,task,run,score,cost_usd,failed_attempts,failed_cost_usd,outcome\n\
                new,a,1,,,3,9,unfinished\nnew,a,1,1,1,0,,passed\n";
    let report =
        analyse(&Project::ordinary(), TWO_ARMS, rows).exits(0).omits("counted once").json();
    let arm = &report["arms"][0];
    assert_eq!((&arm["score"], &arm["failed_cost_usd"]), (&json!(1.0), &json!(9.0)));
}

#[test]
fn require_continue_makes_the_decision_the_status() {
    let project = Project::ordinary();
    project.file("rows.csv", CLEAN);
    for (rule, status, said) in [
        ("continue = [{ score = 'new', at_least = 0.5 }]", 0, "continue"),
        ("continue = [{ score = 'new', at_least = 0.9 }]", 1, "inconclusive"),
        (
            "continue = [{ score = 'new', above = 0 }]\nclose = [{ score = 'old', below = 1 }]",
            1,
            "close",
        ),
        ("", 2, "needs `continue` clauses"),
    ] {
        project.file("plan.toml", format!("{TWO_ARMS}[rule]\n{rule}"));
        let compare = ["compare", "plan.toml", "--from", "rows.csv", "--require", "continue"];
        project.checkjail(&compare).exits(status).says(said);
    }
}

#[test]
fn the_table_shows_each_task_by_arm_and_a_link_can_only_lead_to_a_file() {
    let project = Project::ordinary();
    let rows = "arm,task,run,score,cost_usd,tokens,holdout,report\nnew,a,1,1,1,12k,0.3,javascript:x()\n\
                new,a,2,0,1,,,\nold,a,1,0.25,1,,,//host/a b'><i>\nold,b,1,1,1,,,\n";
    project.file("plan.toml", TWO_ARMS).file("rows.csv", rows);
    let ran =
        project.checkjail(&["compare", "plan.toml", "--from", "rows.csv", "--html", "out.html"]);
    ran.exits(0).says("task  new    old\na     0.500  0.250\nb     –      1.000\n");
    let page = project.read("out.html");
    assert!(page.contains("<tr><td>a<td>0.500<td>0.250") && !page.contains("javascript:x"));
    assert!(page.contains(r#"href="file:///host/a%20b%27%3E%3Ci%3E""#));
}

#[test]
fn a_csv_from_before_the_further_columns_is_read_and_may_be_written_over() {
    let project = Project::ordinary();
    let old = analyse(&project, "[arm.x]", include_str!("../fixtures/compare-1/rows.csv")).json();
    assert_eq!(old["arms"][0]["score"], 0.5);
    let again = ["--json", "compare", "plan.toml", "--from", "rows.csv", "--csv", "rows.csv"];
    assert_eq!(project.checkjail(&again).exits(0).json(), old);
}
