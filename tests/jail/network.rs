//! The network and the host's sockets. Every server here is the test's own.

use std::fs::{Permissions, set_permissions};
use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};
use std::path::Path;

use support::{Project, jail_test};

use crate::{ROLES, assert_denied, python};

fn connect(family: &str, address: &str) -> String {
    python(&format!("from socket import *; socket({family}).connect({address})"))
}

fn listen(path: &Path) -> UnixListener {
    let listener = UnixListener::bind(path).unwrap();
    set_permissions(path, Permissions::from_mode(0o777)).unwrap();
    listener
}

fn landlock_abi(project: &Project) -> u64 {
    project.checkjail(&["--json", "doctor"]).json()["landlock_abi"].as_u64().unwrap()
}

jail_test!(a_port_of_the_hosts_takes_network_on, |project| {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let reach =
        connect("AF_INET", &format!("('127.0.0.1', {})", server.local_addr().unwrap().port()));
    assert_denied(project, &ROLES, &[&reach]);

    let other = project.another();
    other.config("[maker]\nnetwork = 'off'\n[checker]\nnetwork = 'on'");
    other.exec("checker", &reach).exits(0);
    assert_denied(&other, &["maker", "judge"], &[&reach]);
});

jail_test!(no_datagram_leaves_with_the_network_off, |project| {
    let server = UdpSocket::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port();
    let send = |text: &str| {
        python(&format!(
            "from socket import *; socket(AF_INET, SOCK_DGRAM).sendto(b'{text}', ('127.0.0.1', {port}))"
        ))
    };
    project.exec("checker", &send("jailed"));
    project.sh(&send("free")).exits(0);
    let mut first = [0; 4];
    server.recv(&mut first).unwrap();
    assert_eq!(&first, b"free");
});

jail_test!(the_hosts_named_sockets_are_out_of_reach, |project| {
    let paths = [project.top.join("s"), project.home.join("s"), project.path("s")];
    let _servers = paths.each_ref().map(|path| listen(path));
    assert_denied(project, &ROLES, &paths.map(|path| connect("AF_UNIX", &format!("{path:?}"))));
});

jail_test!(a_host_socket_takes_no_datagram, |project| {
    let path = project.home.join("s");
    let _server = UnixDatagram::bind(&path).unwrap();
    set_permissions(&path, Permissions::from_mode(0o777)).unwrap();
    let send = python(&format!(
        "from socket import *; socket(AF_UNIX, SOCK_DGRAM).sendto(b'x', {path:?})"
    ));
    if project.tier() == "full" || landlock_abi(project) >= 9 {
        assert_denied(project, &ROLES, &[send]);
    } else {
        project.checkjail(&["doctor"]).says("datagrams");
    }
});

jail_test!(sockets_opens_one_socket_to_one_role, |project| {
    let [named, other] = ["named", "other"].map(|name| project.top.join(name));
    let _servers = [listen(&named), listen(&other)];
    project.config(&format!("[checker]\nsockets = [{named:?}]"));
    let [named, other] = [named, other].map(|path| connect("AF_UNIX", &format!("{path:?}")));
    project.exec("checker", &named).exits(0);
    assert_denied(project, &["checker"], &[other]);
    assert_denied(project, &["maker", "judge"], &[named]);
});

jail_test!(the_hosts_abstract_sockets_are_out_of_reach, |project| {
    let name = project.top.display().to_string();
    let _server = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    assert_denied(project, &ROLES, &[connect("AF_UNIX", &format!("'\\0{name}'"))]);
});

jail_test!(a_roles_own_sockets_work, |project| {
    let own = python(
        "import os, socket, tempfile
for address in ['own.sock', tempfile.mktemp(), os.path.expanduser('~/s'), '\\0' + os.getcwd()]:
    server = socket.socket(socket.AF_UNIX); server.bind(address); server.listen()
    socket.socket(socket.AF_UNIX).connect(address)
os.unlink('own.sock')",
    );
    project.exec("maker", &own).exits(0);
    project.exec("checker", &own).exits(0);
});
