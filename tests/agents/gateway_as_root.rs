//! The gateway, against a scripted model. Each test has a network of its own, which takes root.

use support::{Invocation, Project, Value, jail_test, json, with_only_loopback};

use crate::scripted_model::{KEY, MODEL, tokens, with_keys, with_model};
use crate::{broken, stand_in};

const PRICES: &str = "[prices]\nm = { input = 100, cached = 10, output = 1000 }";

/// `call MODEL [MORE JSON]` is one chat completion.
const CALL: &str = r#"call() { curl -sS "$OPENAI_BASE_URL/chat/completions" -H "Authorization: Bearer $OPENAI_API_KEY" -d "{\"model\": \"$1\"$2}"; }"#;

fn run(project: &Project, maker: &str) -> Invocation {
    with_keys(project, &["--json", "run", "--", "sh", "-c", &format!("{CALL}; {maker}")])
}

fn exec(project: &Project, maker: &str) -> Invocation {
    with_keys(project, &["exec", "--as", "maker", "--", "sh", "-c", &format!("{CALL}; {maker}")])
}

jail_test!(one_user: the_official_libraries_work_and_the_metered_tokens_are_the_servers, |project| {
    let libraries = support::tools::folder().join("model-clients");
    let preset = format!(
        "program = 'python3'\nenv = ['ANTHROPIC_*', 'OPENAI_*']\nset_env = {{ PYTHONPATH = {libraries:?} }}
gateway = {{ anthropic = 'ANTHROPIC_BASE_URL', openai = 'OPENAI_BASE_URL' }}
[args]
make = ['clients.py']"
    );
    project.file(project.home.join(".config/checkjail/agents/both.toml"), preset);
    project.file("clients.py", include_str!("scripts/model_clients.py"));
    broken(project, &format!("agent = 'both'\n[limits]\nlaps = 1\n{PRICES}"));
    with_model(project, &[], |requests| {
        let run = with_keys(project, &["--json", "run"]).run().exits(0).json();
        let (requests, ledger) = (requests(), run["ledger"].as_array().unwrap());
        assert_eq!(requests.len(), 10);
        assert!(requests.iter().all(|it| it["key"].as_str().unwrap().ends_with(KEY)));
        assert!(ledger.iter().all(|row| row["figures"] == "metered"));

        let [sent, received] = tokens(&requests[..6]);
        assert_eq!((tokens(&ledger[..1]), &ledger[0]["requests"]), ([sent, received], &json!(6)));
        let usd = ((sent - 300) * 100 + 300 * 10 + received * 1000) as f64 / 1e6;
        assert!((run["cost"]["usd"].as_f64().unwrap() - usd).abs() < 1e-9, "{run}");
        // Of the two cut streams only Anthropic's had said what it was sent. A 429 costs nothing.
        let cut: Vec<Value> = ledger[1..].iter().map(|it| json!([it["requests"], it["input_tokens"], it["output_tokens"]])).collect();
        assert_eq!(cut, [json!([2, null, null]), json!([0, requests[7]["input_tokens"], null])]);
        assert_eq!(run["cost"]["complete"], false);
        project.checkjail(&["report"]).says("maker (metered)").says("at least $");
    });
});

jail_test!(no_role_finds_the_key_in_its_variables_its_files_or_proc, |project| {
    // In two parts, so that the script doesn't find itself.
    let search = "grep -rlas 'sk-real-01234[5]6789' /proc/[0-9]*/environ /proc/[0-9]*/cmdline ~/ . $TMPDIR $SHARED";
    project.script("search", &format!("SHARED=$(dirname ${{CHECKJAIL_RESULT_FILE:-.}})\nfor it in $({search}); do echo found $it; done; echo searched"));
    project.file(project.home.join(".bashrc"), format!("export OPENAI_API_KEY={KEY}"));
    let maker = "env = ['COPY']\n[setup]\nrun = './search > from-setup'";
    project.config(&format!("[maker]\ngateway = 'openai'\n{maker}"));
    with_model(project, &[], |_| {
        let search_as = |role| {
            with_keys(project, &["exec", "--as", role, "--", "./search"])
                .env("COPY", format!("Bearer {KEY}"))
                .run()
        };
        for role in ["maker", "checker", "judge"] {
            search_as(role).says("searched").omits("found");
        }
        assert_eq!(project.read("from-setup"), "searched\n");

        let others = "task = 'Any.'\non_end = ['./search']\n[examiner]\ncommand = ['./search']";
        project.config(&format!("{others}\n[maker]\ngateway = 'openai'"));
        project.checkjail(&["seal"]).exits(0);
        with_keys(project, &["run", "--", "true"]).run();
        for role in ["examiner", "notifier"] {
            let log =
                project.sh(&format!("cat {:?}/workspaces/*/runs/*/*-{role}-*.log", project.state));
            assert_eq!(log.stdout, "searched\n", "{role}");
        }
        project.sh(&format!("chmod -R u+rX {0:?}; grep -rl {KEY} {0:?}", project.state)).exits(1);

        project.config("[maker]\ngateway = false\nenv = ['OPENAI_API_KEY']");
        project.checkjail(&["seal"]).exits(0);
        search_as("maker").says("found /proc/");
    });
});

jail_test!(one_user: only_model_calls_with_this_jails_key_go_on, |project| {
    project.config("[maker]\ngateway = 'openai'");
    let script = r#"try() { curl -s -o /dev/null -w '%{http_code} ' --path-as-is -H "Authorization: Bearer $OPENAI_API_KEY" -d {} "$@"; }
url=$OPENAI_BASE_URL
try $url/files; try -X GET $url/responses; try -X DELETE $url/responses; try $url/responses/../files; try ${url%/v1}/responses
try $url/responses%2f..%2ffiles; (OPENAI_API_KEY=another; try $url/responses); try http://127.0.0.1:8000/v1/responses
try -H 'Host: 127.0.0.1:8001' $url/responses; try -x ${url%/v1} --noproxy '' http://127.0.0.1:8001/v1/responses"#;
    with_model(project, &[], |requests| {
        assert_eq!(exec(project, script).run().stdout, "403 403 403 403 403 403 401 000 200 200 ");
        let seen: Vec<Value> = requests().iter().map(|it| json!([it["host"], it["path"]])).collect();
        assert_eq!(seen, vec![json!(["127.0.0.1:8000", "/v1/responses"]); 2]);
        project.checkjail(&["audit"]).says("checkjail-gate");
    });
});

jail_test!(one_user: the_cost_limit_stops_a_turn_that_runs_away, |project| {
    broken(project, &format!("gateway = 'openai'\n[limits]\ncost_usd = 0.5\n{PRICES}"));
    let maker = r#"echo '{"cost_usd": 0}' > $CHECKJAIL_RESULT_FILE; while :; do call m-2030-01-31; done"#;
    with_model(project, &[], |requests| {
        let run = run(project, maker).run().exits(1).says("reached the cost limit").json();
        // Each costs about $0.20.
        assert_eq!(requests().len(), 3);
        assert_eq!(json!([run["outcome"], run["laps"].as_array().unwrap().len(), run["cost"]["complete"]]), json!(["halted", 1, true]));
        assert_eq!(tokens(run["ledger"].as_array().unwrap()), tokens(&requests()));
    });
});

#[test]
fn what_the_gateway_cannot_count_or_price_is_unknown_and_it_says_so() {
    let project = Project::ordinary();
    broken(&project, "gateway = 'openai'\n[limits]\ncost_usd = 5\nlaps = 1");
    with_model(&project, &[], |_| {
        let silent =
            r#"call m ', "stream": true'; echo '{"cost_usd": 0}' > $CHECKJAIL_RESULT_FILE"#;
        let ran = run(&project, silent).run().says("the cost limit can't be enforced").json();
        assert_eq!(
            json!([ran["cost"]["usd"], ran["ledger"][0]["input_tokens"]]),
            json!([null, null])
        );

        let unpriced =
            r#"call m; echo '{"cost_usd": 2, "input_tokens": 1}' > $CHECKJAIL_RESULT_FILE"#;
        let ran = run(&project, unpriced).run().says(r#"until [prices] has "m""#).json();
        let row = &ran["ledger"][0];
        assert_eq!(
            json!([row["cost_usd"], row["input_tokens"], row["figures"]]),
            json!([2.0, 1002, "tokens_metered"])
        );
    });
}

#[test]
fn fifty_megabytes_pass_unchanged_each_way_to_a_slow_reader() {
    let project = Project::ordinary();
    broken(&project, "gateway = 'openai'\n[limits]\nlaps = 1");
    project.file("body", format!(r#"{{"model": "large", "input": "{}"}}"#, "é".repeat(25_000_000)));
    let maker = r#"curl -sS $OPENAI_BASE_URL/responses -H "Authorization: Bearer $OPENAI_API_KEY" --data-binary @body > $TMPDIR/pipe &
exec 3< $TMPDIR/pipe; head -c 1 <&3; call m > second; tr -dc x <&3 | wc -c > size"#;
    with_model(&project, &[], |requests| {
        let ran = run(&project, &format!("TMPDIR=$(mktemp -d); mkfifo $TMPDIR/pipe; {maker}"))
            .run()
            .json();
        // The answer that nobody was reading didn't hold up the next. Two are in its keys.
        assert!(project.read("second").contains("42"));
        assert_eq!(project.read("size"), "50000002\n");
        project.sh("sha256sum body").says(requests()[0]["sha256"].as_str().unwrap());
        assert_eq!(tokens(ran["ledger"].as_array().unwrap()), tokens(&requests()));
    });
}

jail_test!(one_user: a_local_model_needs_no_key_and_no_other_network, |project| {
    with_model(project, &[], |requests| {
        for network in ["'off'", "['localhost:8000']", "'public'", "'on'"] {
            let project = project.another();
            project.config(&format!("[maker]\ngateway = 'openai'\nnetwork = {network}\nset_env = {{ OPENAI_BASE_URL = 'http://localhost:8000/v1/' }}"));
            project.exec("maker", &format!("{CALL}; call m")).exits(0).says("42");
            assert_eq!(project.checkjail(&["--json", "report"]).json()["ledger"][0]["figures"], "metered");
        }
        assert!(requests().iter().all(|request| request["key"].is_null()));
    });
});

#[test]
fn a_preset_gets_the_gateway_unless_it_has_a_login_or_is_told_otherwise() {
    let project = Project::ordinary();
    broken(&project, "");
    stand_in(&project, "claude", "echo key=$ANTHROPIC_API_KEY. url=$ANTHROPIC_BASE_URL.");
    let claude = ["exec", "--as", "maker", "--agent", "claude", "--", "claude"];
    with_only_loopback(|| {
        with_keys(&project, &claude).run().says("key=checkjail-dummy-").omits(":8000");
        project.checkjail(&claude).says("key=. url=.");

        let settings = project.home.join(".claude/settings.json");
        project.file(&settings, r#"{"env": {"ANTHROPIC_BASE_URL": "http://localhost:8000"}}"#);
        with_keys(&project, &claude).run().says(KEY).says("the maker holds its API key");
        broken(project.file(&settings, "{}"), "gateway = false");
        project.checkjail(&["seal"]).exits(0);
        with_keys(&project, &claude).run().says(KEY).says(MODEL);
    });
}

#[test]
fn the_key_goes_only_to_a_server_whose_certificate_is_trusted() {
    let project = Project::ordinary();
    project.config("[maker]\ngateway = 'openai'");
    let new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
    let leaf = "-addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE";
    project.sh(&format!("cd ..; {new} -subj /CN=root -keyout root.key -out root.pem && {new} -subj /CN=model {leaf} -CA root.pem -CAkey root.key -keyout key -out leaf && cat key leaf > model.pem")).exits(0);
    with_model(&project, &["../model.pem"], |requests| {
        let call = || exec(&project, "call m").env("OPENAI_BASE_URL", "https://localhost:8000/v1");
        call().run().says("can't reach localhost:8000").says("certificate");
        assert!(requests().is_empty());
        call().env("NODE_EXTRA_CA_CERTS", project.top.join("root.pem")).run().says("42");
        assert_eq!(requests()[0]["key"], format!("Bearer {KEY}"));
    });
}

#[test]
fn a_gateway_that_cannot_work_is_refused_with_the_cause() {
    let project = Project::ordinary();
    with_only_loopback(|| {
        project
            .config("[maker]\ngateway = true")
            .exec("maker", "true")
            .fails()
            .says(r#""anthropic", "openai" or false"#);
        project.config("[maker]\ngateway = 'openai'");
        project
            .exec("maker", "true")
            .exits(125)
            .says("neither OPENAI_API_KEY nor OPENAI_BASE_URL is set");
        for url in ["localhost:8000", "ftp://localhost", "http://me:hunter2@localhost:8000"] {
            exec(&project, "true")
                .env("OPENAI_BASE_URL", url)
                .run()
                .exits(125)
                .says("OPENAI_BASE_URL must be")
                .omits("hunter2");
        }
    });
}

#[test]
fn a_key_goes_only_to_the_provider_that_the_agent_would_have_sent_it_to() {
    let project = Project::ordinary();
    broken(&project, "");
    let preset = format!(
        "program = 'sh'\nenv = ['OPENAI_*']\nhome = ['~/.mine/.env']
gateway = {{ openai = 'OPENAI_BASE_URL' }}\ndefault_url = {{ openai = '{MODEL}/own' }}"
    );
    project.file(project.home.join(".config/checkjail/agents/mine.toml"), preset);
    let agent = |script: &str| {
        let exec = project.command(&["exec", "--as", "maker", "--agent", "mine"]);
        exec.env("OPENAI_API_KEY", KEY).stdin(script).run()
    };
    with_model(&project, &[], |requests| {
        agent(&format!("{CALL}; call m")).says("42");
        assert_eq!(requests()[0]["path"], "/own/chat/completions");

        project.file(project.home.join(".mine/.env"), "OPENAI_BASE_URL=http://localhost:8001");
        agent("echo url=$OPENAI_BASE_URL.").says("url=.").says("the maker holds its API key");
    });
}
