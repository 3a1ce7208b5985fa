//! Journals to render.

use std::sync::Arc;

use checkjail_model::{Access, Audited, Decision, Event, Op, OsText, Process, Role};
use checkjail_record::journal::{Journals, Writer};
use serde_json::{Value, json};
use tempfile::TempDir;

/// Marks the page if it is ever taken for markup.
pub(crate) const HOSTILE: &str =
    "\"'></pre></title><script>window.hit=1</script><img src=x onerror=window.hit=1>\x1b\u{202e}";

pub(crate) struct Story {
    pub(crate) folder: TempDir,
    journals: Journals,
    run: String,
    writer: Option<Writer>,
}

impl Story {
    /// `text` stands wherever a user or an agent chooses the words.
    pub(crate) fn start(kind: &str, text: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let journals = Journals::at(folder.path().into());
        let writer = journals.create().unwrap();
        let mut story = Self { folder, journals, run: writer.run().into(), writer: Some(writer) };
        story.add(json!({"started": {
            "run": story.run, "kind": kind, "release": "0.1.0", "workspace": "/src/titles",
            "tier": "full", "audit": "writes", "task": format!("Let a keyword lead the {text}."),
            "command": ["./agent", text], "limits": {"laps": 5, "escalate_after": 3},
            "gates": [{"name": "tests", "run": format!("pytest -k {text}"), "kind": "target",
                       "timeout_ms": 1000, "repeat": 1}],
        }}));
        story
    }

    /// A run that is refused a write in its first lap and passes in its second.
    pub(crate) fn two_laps(text: &str) -> Self {
        let mut story = Self::start("run", text);
        story.add(json!({"sealed": {"seal": "s", "files": 14, "accepted": []}}));
        story.add(json!({"baseline": {"check": check("fail", text), "time_ms": times(0)}}));
        for (n, verdict) in [(1, "fail"), (2, "pass")] {
            story.add(json!({"lap_started": {"n": n, "prompt": text}}));
            story.add(json!({"running": {"role": "maker", "name": text}}));
            story.access(Role::Maker, 2, Op::Write, format!("src/{text}.py"), Decision::Allow);
            let mut turn = turn(text);
            if n == 1 {
                let test = format!("tests/test_{text}.py");
                story.access(Role::Maker, 3, Op::Write, &test, Decision::Deny);
                turn["denials"] = json!([{"op": "write", "path": test, "exe": "/bin/sh"}]);
                turn["kept"] = json!([{"path": "conftest.py", "at": format!("/state/{text}")}]);
            }
            story.add(json!({"turn": turn}));
            story.add(json!({"running": {"role": "checker", "name": "tests"}}));
            let bytes = OsText::from_bytes(*b"/tmp/\xff");
            story.access(Role::Checker, 2, Op::Mkdir, bytes, Decision::Allow);
            let mut lap = check(verdict, text);
            story.add(json!({"gate": lap["gates"][0]}));
            let rest = json!({"n": n, "changes": [], "kept": [], "denials": [], "usage": {},
                "cost": {"usd": 0.21, "complete": true}, "time_ms": times(41_000)});
            lap.as_object_mut().unwrap().extend(rest.as_object().unwrap().clone());
            story.add(json!({"lap": lap}));
        }
        story.add(json!({"gap": format!("a process named {text} hid its memory")}));
        story.end(json!({"outcome": "passed", "evidence": "red_to_green", "holdout": "confirmed",
            "receipt": format!("/state/{text}.json"),
            "dependencies": [{"manifest": "pyproject.toml", "name": text, "to": "2.1"}]}));
        story
    }

    pub(crate) fn add(&mut self, event: Value) {
        self.append(&serde_json::from_value(event).unwrap());
    }

    pub(crate) fn end(&mut self, fields: Value) {
        let mut ending = json!({"status": 0, "tampered": [], "dependencies": []});
        ending.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.add(json!({"ended": ending}));
    }

    pub(crate) fn access(
        &mut self,
        role: Role,
        pid: u32,
        op: Op,
        path: impl Into<OsText>,
        decision: Decision,
    ) {
        let path = path.into();
        let argv = vec!["sh".into(), path.clone()];
        let process = Arc::new(Process { pid, ppid: pid - 1, exe: "/bin/sh".into(), argv });
        let access = Access { process, op, path, to: None, decision };
        self.append(&Event::Access(Audited { lap: 1, role, access }));
    }

    fn append(&mut self, event: &Event) {
        self.writer.as_mut().unwrap().append(event).unwrap();
    }

    pub(crate) fn kill(&mut self) {
        self.writer = None;
    }

    pub(crate) fn cut_last_record(&self) {
        let path = self.journals.folder(&self.run).join("journal.jsonl");
        let journal = std::fs::read(&path).unwrap();
        std::fs::write(path, &journal[..journal.len() - 1]).unwrap();
    }

    pub(crate) fn page(&self) -> String {
        let mut page = Vec::new();
        checkjail_record::html::report(&self.journals, &self.run, &mut page).unwrap();
        String::from_utf8(page).unwrap()
    }
}

fn times(maker: u64) -> Value {
    json!({"maker": maker, "checker": 6200, "judge": 0, "setup": 0, "supervisor": 400})
}

pub(crate) fn check(verdict: &str, text: &str) -> Value {
    let mut gate =
        json!({"name": "tests", "kind": "target", "status": verdict, "duration_ms": 6200});
    if verdict == "fail" {
        gate["reason"] = "exit".into();
        gate["exit_code"] = 1.into();
        gate["first_failing_line"] = format!("FAIL: keyword leads the {text}").into();
        gate["excerpt"] = format!("assert leads({text})\nAssertionError").into();
    }
    json!({"verdict": verdict, "tree": "t", "gates": [gate], "tampered": []})
}

pub(crate) fn turn(text: &str) -> Value {
    let diff = format!(
        "--- a/src/{text}.py\n+++ b/src/{text}.py\n@@ -1,2 +1,2 @@\n def leads(keyword, text):\n\
         -    return False\n+    return {text}.startswith(keyword)\n"
    );
    json!({"role": "maker", "exit": {"code": 0}, "duration_ms": 41_000, "diff": diff,
        "changes": [{"path": format!("src/{text}.py"), "change": "modified", "role": "maker"}],
        "undone": [], "kept": [], "denials": [], "usage": {"cost_usd": 0.21}})
}
