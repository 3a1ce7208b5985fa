//! What each form prints.

#![cfg(test)]

use std::sync::Arc;

use Decision::{Allow, Deny};
use checkjail_model::{Access, Audited, Decision, Event, Op, OsText, Process, Role};
use checkjail_record::audit::{Filter, Form, View};
use checkjail_record::journal::Record;

fn process(pid: u32, ppid: u32, command: &str) -> Arc<Process> {
    let argv: Vec<OsText> = command.split(' ').map(OsText::from).collect();
    Arc::new(Process { pid, ppid, exe: format!("/bin/{}", argv[0]).into(), argv })
}

fn access(process: &Arc<Process>, op: Op, paths: &str, decision: Decision) -> Event {
    let mut paths = paths.split('>').map(OsText::from);
    let (path, to) = (paths.next().unwrap(), paths.next());
    let access = Access { process: Arc::clone(process), op, path, to, decision };
    Event::Access(Audited { lap: 1, role: Role::Maker, access })
}

fn running(role: Role, name: &str) -> Event {
    Event::Running { role, name: name.into() }
}

fn story() -> Vec<Event> {
    let (sh, sed, cc) = (process(2, 1, "sh go"), process(3, 2, "sed -i"), process(9, 8, "cc"));
    vec![
        running(Role::Maker, "agent"),
        access(&sh, Op::Exec, "/bin/sh", Allow),
        access(&sed, Op::Write, "src/a.py", Allow),
        access(&sed, Op::Rename, "x>tests/a.py", Deny),
        access(&sed, Op::Write, "src/a.py", Allow),
        access(&cc, Op::Write, "app/[id]/\x1b[2J", Allow),
    ]
}

fn record(event: Event) -> Record {
    Record { seq: 7, time: jiff::Timestamp::UNIX_EPOCH, event }
}

fn unstyled(out: Vec<u8>) -> String {
    let styles = ["\x1b[0m", "\x1b[1m", "\x1b[2m", "\x1b[31m", "\x1b[33m"];
    styles.iter().fold(String::from_utf8(out).unwrap(), |text, style| text.replace(style, ""))
}

fn show(filter: Filter, form: Form, events: impl IntoIterator<Item = Event>) -> String {
    let (mut view, mut out) = (View::new(filter, form).unwrap(), Vec::new());
    events.into_iter().for_each(|event| view.push(&record(event), &mut out).unwrap());
    view.finish(&mut out).unwrap();
    unstyled(out)
}

fn denied() -> Filter {
    Filter { decision: Some(Deny), ..Filter::default() }
}

#[test]
fn the_table_folds_repeats() {
    assert_eq!(
        show(Filter::default(), Form::Table, story()),
        r"LAP  ROLE     PROGRAM          COUNT  POLICY  OP       PATH
  1  maker    sh                   1  allow   exec     /bin/sh
  1  maker    sed                  2  allow   write    src/a.py
  1  maker    sed                  1  deny    rename   x → tests/a.py
  1  maker    cc                   1  allow   write    app/[id]/\u{1b}[2J
"
    );
}

#[test]
fn the_tree_follows_parents_and_names_a_missing_link() {
    assert_eq!(
        show(Filter::default(), Form::Tree, story()),
        r"lap 1 · maker · agent
├─ 2 sh go
│  └─ 3 sed -i
│       write src/a.py
│       denied: rename x → tests/a.py
└─ 9 cc (child of 8)
     write app/[id]/\u{1b}[2J

"
    );
}

#[test]
fn a_filtered_tree_keeps_ancestors() {
    assert_eq!(
        show(denied(), Form::Tree, story()),
        "lap 1 · maker · agent\n└─ 2 sh go\n   └─ 3 sed -i\n        denied: rename x → tests/a.py\n\n"
    );
}

#[test]
fn json_lines_are_flat() {
    let lines = show(Filter::default(), Form::JsonLines, story());
    let lines: Vec<_> = lines.lines().collect();
    assert!(!lines[1].contains(r#""to""#));
    assert_eq!(
        lines[2],
        concat!(
            r#"{"schema":1,"seq":7,"time":"1970-01-01T00:00:00Z","lap":1,"role":"maker","pid":3,"#,
            r#""ppid":2,"exe":"/bin/sed","argv":["sed","-i"],"op":"rename","path":"x","#,
            r#""to":"tests/a.py","decision":"deny"}"#
        )
    );
}

#[test]
fn a_path_filter_takes_globs_and_folders() {
    let filter = |glob: &str| Filter { path: Some(glob.into()), ..Filter::default() };
    let cases = [
        ("tests", 1),
        ("./src/", 2),
        ("sr", 0),
        ("a.py", 0),
        ("*.py", 3),
        ("app/[id]", 1),
        ("/bin/*", 1),
        (".", 4),
    ];
    for (glob, count) in cases {
        assert_eq!(show(filter(glob), Form::JsonLines, story()).lines().count(), count, "{glob}");
    }
    let error = View::new(filter("a["), Form::Table).err().unwrap();
    assert!(error.to_string().starts_with("`a[` isn't a valid glob"));
}

#[test]
fn no_filter_hides_a_gap() {
    let judge = Filter { role: Some(Role::Judge), ..Filter::default() };
    for form in [Form::Table, Form::Tree] {
        let events = story().into_iter().chain([Event::Gap("no\nlistener".into())]);
        assert_eq!(show(judge.clone(), form, events), "gap in the audit: no\\nlistener\n");
    }
}

#[test]
fn idling_prints_only_news_and_forgets_no_parent() {
    let (mut view, mut out) = (View::new(Filter::default(), Form::Tree).unwrap(), Vec::new());
    story().into_iter().for_each(|event| view.push(&record(event), &mut out).unwrap());
    view.idle(&mut out).unwrap();
    out.clear();
    // A check that the maker asks for doesn't end the maker's jail.
    for event in [running(Role::Checker, "t"), access(&process(4, 2, "ls"), Op::Exec, "ls", Allow)]
    {
        view.idle(&mut out).unwrap();
        view.push(&record(event), &mut out).unwrap();
    }
    view.finish(&mut out).unwrap();
    assert_eq!(unstyled(out), "lap 1 · maker · agent (continued)\n└─ 2 sh go\n   └─ 4 ls\n\n");
}

#[test]
fn pids_restart_in_each_jail() {
    let next = [running(Role::Maker, "next"), access(&process(4, 2, "ls"), Op::Exec, "ls", Allow)];
    let tree = show(Filter::default(), Form::Tree, story().into_iter().chain(next));
    assert!(tree.ends_with("next\n└─ 4 ls\n\n"), "{tree}");
}

#[test]
fn no_denial_is_lost_in_a_jail_too_large_to_hold_or_a_ring_of_pids() {
    let events = || {
        let ring = [(2, 3), (3, 2)].into_iter();
        ring.chain((4..30_002).map(|pid| (pid, pid - 1))).map(|(pid, ppid)| {
            access(&process(pid, ppid, "sh"), Op::Write, &format!("tests/{pid}"), Deny)
        })
    };
    for form in [Form::Table, Form::Tree] {
        assert_eq!(show(denied(), form, events()).matches("tests/").count(), 30_000);
    }
}
