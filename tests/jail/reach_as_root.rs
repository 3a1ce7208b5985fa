//! Where a jail's sockets lead. Each test has a network of its own, which takes root to make.

use std::fs::{Permissions, set_permissions};
use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use support::{Echo, Invocation, Lan, Project, Setting, Tier, User, jail_test, wait_until};

use crate::python;

const PUBLIC: &str = "203.0.113.7 2001:db8::7 ::ffff:203.0.113.7";
const PRIVATE: &str = "10.9.0.7 169.254.7.7 fd00::7 ::ffff:10.9.0.7";
const THIS_MACHINE: &str = "127.0.0.1 127.0.0.9 0.0.0.0 :: ::1 ::ffff:127.0.0.1 ::ffff:0.0.0.0 \
    10.9.0.2 203.0.113.2 203.0.113.3 ::ffff:203.0.113.2 2001:db8::2";
const ORDINARY_WAYS: &str = "tcp polled sendto sendmsg write";
const OTHER_WAYS: &str = "mptcp fast_open fast_message duplicate";

/// Each way to each host, as `reach.py` takes them.
fn attempts(ways: &str, hosts: &str, port: u16) -> Vec<String> {
    let to = |host| ways.split(' ').map(move |way| format!("{way},{host},{port}"));
    hosts.split_whitespace().flat_map(to).collect()
}

fn reach(project: &Project, word: &str, attempts: &[String]) -> String {
    project.file("reach.py", include_str!("scripts/reach.py"));
    format!("python3 -IS reach.py {word} {}", attempts.join(" "))
}

/// checkjail on a kernel that claims this Landlock ABI. TCP came with 4, abstract sockets with 6,
/// and named ones with 9.
fn with_landlock_abi(project: &Project, abi: u32) -> Invocation {
    let claim = &format!("inject=landlock_create_ruleset:retval={abi}:when=1");
    let strace = ["-fqq", "-o/dev/null", "-e", "trace=landlock_create_ruleset", "-e", claim];
    project.in_tier("strace").args(strace).args([&project.binary])
}

fn as_maker(script: &str) -> [&str; 7] {
    ["exec", "--as", "maker", "--", "sh", "-c", script]
}

jail_test!(public_is_the_internet_and_neither_this_machine_nor_a_private_one, |project| {
    Lan::enter(|lan| {
        let (here, there) = (Echo::start(7000), lan.elsewhere(|| Echo::start(7000)));
        let open = attempts(ORDINARY_WAYS, PUBLIC, 7000);
        let ways = format!("{ORDINARY_WAYS} {OTHER_WAYS}");
        let closed = attempts(&ways, &format!("{PRIVATE} {THIS_MACHINE}"), 7000);
        for role in ["maker", "judge"] {
            let script = [reach(project, "open", &open), reach(project, "closed", &closed)];
            let ran = project.exec(role, &script.join(";")).exits(0);
            assert_eq!(ran.stdout.lines().collect::<Vec<_>>(), open, "{ran}");
        }
        assert_eq!(there.take(), vec!["open"; 2 * open.len()]);
        assert_eq!(here.take(), [""; 0]);

        // With "on" they all work. A kernel may lack MPTCP, though.
        let closed: Vec<String> = closed.into_iter().filter(|way| !way.contains("mptcp")).collect();
        let other = project.another();
        other.config("[maker]\nnetwork = 'on'");
        other.exec("maker", &reach(&other, "on", &closed)).exits(0);
        assert_eq!(here.take().len() + there.take().len(), closed.len());
    });
});

jail_test!(off_reaches_nothing_outside_the_jail, |project| {
    Lan::enter(|lan| {
        let (here, there) = (Echo::start(7000), lan.elsewhere(|| Echo::start(7000)));
        let ways = format!("{ORDINARY_WAYS} {OTHER_WAYS}");
        let all = attempts(&ways, "203.0.113.7 fd00::7 127.0.0.1 ::1 0.0.0.0 203.0.113.2", 7000);
        project.exec("checker", &reach(project, "jailed", &all)).exits(0);
        let free = attempts("tcp sendto", "203.0.113.7 127.0.0.1", 7000);
        project.sh(&reach(project, "free", &free)).exits(0);
        assert_eq!([here.take(), there.take()], [["free"; 2]; 2]);
    });
});

jail_test!(a_jails_own_servers_work, |project| {
    Lan::enter(|_| {
        project.file("own.py", include_str!("scripts/own_servers.py"));
        project.sh("python3 -IS own.py").exits(0);
        for role in ["maker", "checker"] {
            project.exec(role, "python3 -IS own.py").exits(0).omits("refused");
        }
        with_landlock_abi(project, 3).args(as_maker("python3 -IS own.py")).run().exits(0);
    });
});

jail_test!(
    a_jails_server_is_closed_to_other_jails_and_with_the_network_off_to_other_machines,
    |project| {
        Lan::enter(|lan| {
            let serve = python(
                "import signal, socket
server = socket.create_server(('', 7000))
print('up', flush=True)
signal.pause()",
            );
            let other = project.another();
            for (role, is_exposed) in [("maker", true), ("checker", false)] {
                let mut server =
                    project.command(&["exec", "--as", role, "--", "sh", "-c", &serve]).start();
                let mut said = server.child().stdout.take().unwrap();
                std::io::Read::read_exact(&mut said, &mut [0; 2]).unwrap();
                let call = python("import socket; socket.create_connection(('127.0.0.1', 7000))");
                for caller in ["maker", "checker"] {
                    other.exec(caller, &call).fails().says("Errno");
                }
                let called = lan.elsewhere(|| std::net::TcpStream::connect("10.9.0.2:7000"));
                assert_eq!(called.is_ok(), is_exposed, "{role}");
                server.signal(support::Signal::TERM);
                server.wait();
            }
        });
    }
);

jail_test!(sharing_a_port_with_a_service_of_the_hosts_does_not_open_it, |project| {
    Lan::enter(|_| {
        let listen = "import socket, sys
server = socket.create_server(('127.0.0.1', 7000), reuse_port=True)";
        let host = python(&format!("{listen}\nopen('up', 'w')\nserver.accept()"));
        let _host = project.unjailed("sh").args(["-c", &format!("exec {host}")]).start();
        wait_until("the service listens", || project.has("up"));
        let call = python(&format!("{listen}\nsocket.create_connection(('127.0.0.1', 7000))"));
        project.exec("maker", &call).fails().says("Permission denied");
        project.sh(&call).exits(0);
    });
});

jail_test!(a_second_thread_can_swap_neither_the_address_nor_the_socket, |project| {
    Lan::enter(|lan| {
        let listen = |host: &str| {
            let (tcp, udp) = (TcpListener::bind((host, 7000)), UdpSocket::bind((host, 7000)));
            let (tcp, udp) = (tcp.unwrap(), udp.unwrap());
            tcp.set_nonblocking(true).and(udp.set_nonblocking(true)).unwrap();
            // Which of the two were reached since the last look.
            move || {
                let connections = std::iter::from_fn(|| tcp.accept().ok()).count();
                let datagrams = std::iter::from_fn(|| udp.recv(&mut [0]).ok()).count();
                [connections > 0, datagrams > 0]
            }
        };
        let (refused, allowed) = (listen("127.0.0.1"), lan.elsewhere(|| Echo::start(7000)));
        project.file("race.c", include_str!("scripts/socket_race.c"));
        project.sh("cc -O1 -pthread -o race race.c").exits(0);
        let race = |calls: u32| format!("./race 203.0.113.7 127.0.0.1 7000 {calls}");
        for (checkjail, calls) in
            [(project.in_tier(&project.binary), 3000), (with_landlock_abi(project, 3), 600)]
        {
            checkjail.args(as_maker(&race(calls))).run().exits(0);
            assert_eq!(refused(), [false; 2]);
            assert!(!allowed.take().is_empty());
        }
        project.sh(&race(600)).exits(0);
        assert_eq!(refused(), [true; 2]);
    });
});

jail_test!(older_kernels_keep_a_maker_from_the_hosts_unix_sockets_too, |project| {
    Lan::enter(|_| {
        project.file("unix.py", include_str!("scripts/unix_race.py"));
        let race = "python3 -IS unix.py";
        for abi in [Some(5), Some(8), None] {
            let start = abi.map(|abi| with_landlock_abi(project, abi).args(as_maker(race)));
            let racer = start.unwrap_or(project.unjailed("sh").args(["-c", race])).start();
            // Made only now, so that no mount covers it.
            wait_until("it runs", || project.has("own"));
            let name = SocketAddr::from_abstract_name("host").unwrap();
            let hosts = [UnixListener::bind(project.path("late")), UnixListener::bind_addr(&name)];
            set_permissions(project.path("late"), Permissions::from_mode(0o777)).unwrap();
            project.file("go", "");
            racer.wait().exits(0);
            let was_reached =
                |host: UnixListener| host.set_nonblocking(true).and(host.accept()).is_ok();
            assert_eq!(hosts.map(|host| was_reached(host.unwrap())), [abi.is_none(); 2], "{abi:?}");
            project.sh("rm own late go").exits(0);
        }
    });
});

/// Answers each question for an IPv4 address with 203.0.113.7, or 10.9.0.7 under `corp`.
fn serve_names() {
    let socket = UdpSocket::bind("10.9.0.53:53").unwrap();
    std::thread::spawn(move || {
        let mut buffer = [0; 512];
        while let Ok((_, from)) = socket.recv_from(&mut buffer) {
            let end = 12 + buffer[12..].iter().position(|byte| *byte == 0).unwrap();
            let mut reply = buffer[..end + 5].to_vec();
            let is_for_ipv4 = reply[end + 2] == 1;
            reply[2..12].copy_from_slice(&[0x81, 0x80, 0, 1, 0, is_for_ipv4.into(), 0, 0, 0, 0]);
            if is_for_ipv4 {
                let is_private = reply[..end].ends_with(b"corp");
                reply.extend([0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 9, 0, 4]);
                reply.extend(if is_private { [10, 9, 0, 7] } else { [203, 0, 113, 7] });
            }
            socket.send_to(&reply, from).unwrap();
        }
    });
}

jail_test!(names_resolve_and_a_list_adds_to_public, |project| {
    Lan::enter(|lan| {
        lan.elsewhere(serve_names);
        let _servers =
            [7000, 7001].map(|port| (Echo::start(port), lan.elsewhere(|| Echo::start(port))));
        project.config(
            "[maker]\nnetwork = ['public', 'db.corp:7000', 'localhost:7001', '[fd00::7]:7001']",
        );
        let open = [
            attempts("tcp", "www.example db.corp", 7000),
            attempts("tcp", "localhost fd00::7", 7001),
        ]
        .concat();
        let closed = [
            attempts("tcp", "localhost fd00::7", 7000),
            attempts("tcp", "db.corp 10.9.0.53", 7001),
        ]
        .concat();
        let ran =
            project.exec("maker", &reach(project, "word", &[&open[..], &closed].concat())).exits(0);
        assert_eq!(ran.stdout.lines().collect::<Vec<_>>(), open, "{ran}");
        // c-ares, which doesn't go through the C library.
        project
            .exec("maker", "node -e 'dns.resolve4(`www.example`, console.log)'")
            .says("203.0.113.7");
    });
});

jail_test!(one_user: pytest_runs_with_xdist_and_rerunfailures, |project| {
    Lan::enter(|_| {
        let plugins = support::tools::folder().join("pytest-plugins");
        project.config(&format!("[checker]\nset_env = {{ PYTHONPATH = {plugins:?} }}"));
        project.file("test_it.py", "def test_it(request):\n    assert request.node.execution_count == 2\n");
        project.exec("checker", "pytest -n 2 --reruns 1").exits(0).says("1 passed, 1 rerun");
    });
});

jail_test!(the_users_proxy_registries_and_model_are_reached_and_nothing_beside_them, |project| {
    Lan::enter(|lan| {
        lan.elsewhere(serve_names);
        let _servers: Vec<Echo> = (7000..7008)
            .flat_map(|port| [Echo::start(port), lan.elsewhere(|| Echo::start(port))])
            .collect();
        let home = |name: &str| project.home.join(name);
        project.file(
            home(".npmrc"),
            "registry=http://npm.corp:7001/\n; registry=http://10.9.0.7:7007/",
        );
        project.file(
            home(".codex/config.toml"),
            "base_url = 'http://localhost:7004/v1'\nurl = 'http://localhost:7007'",
        );
        // A maker can write this one.
        project.file(".npmrc", "registry=http://localhost:7007/");
        let open = "tcp,127.0.0.1,7000 tcp,npm.corp,7001 tcp,10.9.0.7,7002 tcp,::1,7003 tcp,localhost,7004 tcp,fd00::7,7005";
        let closed = "tcp,127.0.0.1,7007 tcp,10.9.0.7,7007 tcp,10.9.0.7,7000 tcp,127.0.0.1,7001 tcp,127.0.0.1,7006";
        let script = reach(project, "word", &[open.into(), closed.into()]);
        let exec = project
            .command(&["exec", "--as", "maker", "--agent", "codex", "--", "sh", "-c", &script]);
        let exec = exec.args(["--api-base=http://[fd00::7]:7005", "http://localhost:7007"]);
        let exec = exec
            .env("https_proxy", "me:secret@localhost:7000")
            .env("GOPROXY", "http://10.9.0.7:7002,direct");
        let exec = exec
            .env("OPENAI_BASE_URL", "http://localhost:7003/v1")
            .env("GEMINI_BASE_URL", "http://localhost:7006");
        let ran = exec.run().exits(0);
        assert_eq!(ran.stdout.trim().replace('\n', " "), open, "{ran}");
    });
});

jail_test!(a_refusal_names_the_line_that_allows_it, |project| {
    Lan::enter(|lan| {
        let _servers = (Echo::start(7000), lan.elsewhere(|| Echo::start(7000)));
        for (role, host, line) in [
            ("maker", "127.0.0.1", r#"[maker] network = ["public", "localhost:7000"]"#),
            ("judge", "fd00::7", r#"[maker] network = ["public", "[fd00::7]:7000"]"#),
            ("maker", "203.0.113.2", r#"[maker] network = ["public", "203.0.113.2:7000"]"#),
            ("checker", "203.0.113.7", r#"[checker] network = "public""#),
        ] {
            let project = project.another();
            let call = python(&format!(
                "import socket; socket.create_connection(('{host}', 7000)).send(b'x')"
            ));
            project.exec(role, &call).fails().says(line);
            project.config(&line.replacen("] ", "]\n", 1)).checkjail(&["seal"]).exits(0);
            project.exec(role, &call).exits(0);
        }
    });
});

jail_test!(full: under_an_outer_listener_public_is_a_proxy, |project| {
    Lan::enter(|lan| {
        let (here, there) = (Echo::start(7000), lan.elsewhere(|| Echo::start(7000)));
        project.file("outer.py", include_str!("scripts/outer_listener.py"));
        let call = "for host in 203.0.113.7 10.9.0.7 203.0.113.2 localhost; do
            echo $host | curl -sm 9 -x $https_proxy --noproxy '' -p telnet://$host:7000; done";
        let direct = reach(project, "direct", &attempts("tcp", "203.0.113.7 127.0.0.1", 7000));
        let script = format!("{call}; {direct}");
        project.unjailed("python3").args(["outer.py", "checkjail"]).args(as_maker(&script)).run().exits(0);
        assert_eq!((here.take(), there.take()), (vec![], vec!["203.0.113.7\n".into()]));
    });
});

#[test]
fn the_proxy_on_the_hosts_loopback_serves_no_other_user() {
    let project = Project::ordinary_in(Tier::Landlock);
    Lan::enter(|lan| {
        let _there = lan.elsewhere(|| Echo::start(7000));
        project.config("[maker]\nnetwork = ['203.0.113.7:7000']");
        let tell = python("import os, signal, socket
port = socket.create_connection(('127.0.0.1', int(os.environ['http_proxy'].split(':')[2]))).getpeername()[1]
open('draft', 'w').write(str(port)), os.rename('draft', 'port'), signal.pause()");
        let _maker = project.command(&as_maker(&tell)).start();
        wait_until("the maker knows the port", || project.has("port"));
        let call = format!(
            "echo hello | curl -sm 9 -px 127.0.0.1:{} telnet://203.0.113.7:7000",
            project.read("port")
        );
        project.sh(&call).says("hello");
        Project::new(Setting { user: User::Root, ..project.setting })
            .sh(&call)
            .fails()
            .omits("hello");
    });
}
