//! `network = [...]`, against servers that each test starts on loopback.

use std::net::TcpListener;

use support::{Project, Server, jail_test, json, wait_until};

use crate::broken;

/// Asks a model for the answer through the proxy, and tries a second server on the way.
const AGENT: &str = r#"
import json, os, sys, urllib.error, urllib.request

os.environ.pop("no_proxy"), os.environ.pop("NO_PROXY")
def ask(port):
    request = json.dumps({"messages": [{"role": "user", "content": prompt}]}).encode()
    return json.load(urllib.request.urlopen(f"http://127.0.0.1:{port}/v1/chat/completions", request))

prompt = sys.stdin.read()
try:
    ask(sys.argv[2])
except urllib.error.HTTPError as refusal:
    print("refused with", refusal.code)
reply = ask(sys.argv[1])
answers = reply["choices"][0]["message"]["content"].split()
open("answer", "w").write(answers[int(os.environ["CHECKJAIL_LAP"]) - 1])
usage = {"model": reply["model"], "requests": 1, "input_tokens": reply["usage"]["prompt_tokens"], "output_tokens": reply["usage"]["completion_tokens"]}
json.dump(usage, open(os.environ["CHECKJAIL_RESULT_FILE"], "w"))
"#;

const REPLY: &str = r#"{"model": "tiny", "choices": [{"message": {"content": "43 42"}}], "usage": {"prompt_tokens": 1000, "completion_tokens": 500}}"#;

jail_test!(an_agent_reaches_its_model_through_the_proxy_and_no_other_server, |project| {
    let (model, other) = (Server::start(REPLY), Server::start("other"));
    project.sh(&format!("curl -s http://127.0.0.1:{}", other.port)).says("other");
    project.file("agent.py", AGENT);
    let maker = format!(
        "command = ['python3', 'agent.py', '{0}', '{1}']\nnetwork = ['127.0.0.1:{0}']",
        model.port, other.port
    );
    broken(project, &format!("{maker}\n[prices]\ntiny = {{ input = 100, output = 300 }}"));

    let run = project.checkjail(&["--json", "-v", "run"]).exits(0).says("refused with 403").json();
    assert_eq!([&run["laps"][0]["reason"], &run["laps"][1]["verdict"]], ["gate", "pass"]);
    assert_eq!(run["cost"], json!({"usd": 0.5, "complete": true}));
    assert!(model.requests()[1].contains("FAIL: the answer is 43"));
    assert_eq!(other.requests().len(), 1);
    let audit = project.checkjail(&["--json", "audit"]).json_lines();
    for (port, decision) in [(model.port, "allow"), (other.port, "deny")] {
        let logged = audit.iter().filter(|line| {
            line["exe"] == "checkjail-proxy" && line["path"] == format!("localhost:{port}")
        });
        assert_eq!(logged.map(|line| &line["decision"]).collect::<Vec<_>>(), [decision, decision]);
    }
});

jail_test!(there_is_no_way_out_beside_the_proxy, |project| {
    let other = Server::start("other");
    let dns = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    broken(project, "network = ['localhost:9']");
    let fetch = format!("curl -sf --noproxy '*' http://127.0.0.1:{}", other.port);
    let send = |word: &str| {
        format!(
            r#"python3 -c 'import socket; socket.socket(type=socket.SOCK_DGRAM).sendto(b"{word}", ("127.0.0.1", {}))'"#,
            dns.local_addr().unwrap().port()
        )
    };
    project.exec("maker", &fetch).fails();
    project.exec("maker", &send("in")).exits(0);
    if project.tier() == "full" {
        project.exec("maker", "tail -n +3 /proc/net/dev | cut -d: -f1 | xargs; tail -n +2 /proc/net/route | wc -l").says("\n0\n").omits("eth");
    }
    project.sh(&fetch).exits(0);
    project.sh(&send("out")).exits(0);
    let mut first = [0; 8];
    let length = dns.recv(&mut first).unwrap();
    assert_eq!(&first[..length], b"out");
});

#[test]
fn the_users_own_proxy_is_honoured() {
    let (project, upstream) = (Project::ordinary(), Server::start("from upstream"));
    broken(&project, "network = ['model.invalid']");
    let exec = project.command(&[
        "exec",
        "--as",
        "maker",
        "--",
        "sh",
        "-c",
        "curl -s http://model.invalid/v1; env",
    ]);
    let proxy = format!("http://user:hunter22@127.0.0.1:{}", upstream.port);
    exec.env("http_proxy", proxy).run().exits(0).says("from upstream").omits("hunter22");
    assert!(upstream.requests()[0].contains("model.invalid"), "{:?}", upstream.requests());
}

#[test]
fn a_wrong_host_is_named_with_its_line() {
    let project = Project::ordinary();
    broken(&project, "network = ['https://api.example.com/v1']");
    project.checkjail(&["check"]).exits(2).says("checkjail.toml:8").says("api.example.com");
}

#[test]
fn tests_reach_a_real_postgresql_by_port_or_socket_and_the_receipt_names_a_shared_one() {
    let project = Project::ordinary();
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let (data, bin) = (
        project.top.join("db").display().to_string(),
        "$(ls -d /usr/lib/postgresql/*/bin | tail -1)",
    );
    // PostgreSQL wants a name for its user, and the test user has no account.
    let (id, accounts) = (project.sh("id -u").stdout, project.top.join("passwd"));
    project
        .file(&accounts, format!("test:x:{0}:{0}::/:/bin/sh\n", id.trim()))
        .file(project.top.join("group"), "");
    let named = format!(
        "env LD_PRELOAD=libnss_wrapper.so NSS_WRAPPER_PASSWD={} NSS_WRAPPER_GROUP=../group",
        accounts.display()
    );
    project.sh(&format!("{named} {bin}/initdb --no-sync -A trust -U test -D {data}")).exits(0);
    let serve = format!(
        "exec {named} {bin}/postgres -D {data} -p {port} -k {data} -h 127.0.0.1 -c fsync=off"
    );
    let mut server = project.unjailed("sh").args(["-c", &serve]).start();
    let query = |host: &str| {
        format!(
            "{bin}/psql -XtA -h {host} -p {port} -U test -d postgres -c \"select 6 * 7\" | cmp - answer"
        )
    };
    project.file("answer", "42\n");
    wait_until("PostgreSQL answers", || project.sh(&query("127.0.0.1")).status == 0);

    let socket = format!("sockets = ['{data}/.s.PGSQL.{port}']");
    for (host, setting, tier) in [
        ("127.0.0.1", format!("network = ['localhost:{port}']"), "full"),
        ("127.0.0.1", format!("network = ['localhost:{port}']"), "landlock"),
        (&data, socket.clone(), "full"),
        (&data, socket, "landlock"),
    ] {
        let check = |tables: String| {
            project
                .config(&format!("[[gate]]\nrun = '{}'\n{tables}", query(host)))
                .checkjail(&["seal"])
                .exits(0);
            project.checkjail(&["--json", "--tier", tier, "check"])
        };
        check(String::new()).exits(1);
        let receipt =
            check(format!("[checker]\n{setting}\n[maker]\n{setting}")).exits(0).json()["receipt"]
                .clone();
        project
            .checkjail(&["verify", receipt.as_str().unwrap()])
            .exits(0)
            .says("not covered by the pass")
            .says(&port.to_string());
    }
    server.signal(support::Signal::QUIT);
    server.wait();
}
