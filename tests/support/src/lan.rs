//! Two network namespaces on one wire: a machine to run checkjail on, and the rest of the world.

use std::fs::File;
use std::io::{Read, Write};
use std::net::{TcpListener, UdpSocket};
use std::os::fd::AsRawFd;
use std::process::Command;
use std::sync::{Arc, Mutex};

use nix::sched::{CloneFlags, setns, unshare};

/// Public addresses come from the ranges that are kept for documentation.
const HERE: &str =
    "203.0.113.2/24 203.0.113.3/24 10.9.0.2/24 169.254.7.2/24 2001:db8::2/64 fd00::2/64";
const THERE: &str =
    "203.0.113.7/24 10.9.0.7/24 10.9.0.53/24 169.254.7.7/24 2001:db8::7/64 fd00::7/64";

/// A small private network. Only root can make one. This machine's addresses end in 2 or 3 and
/// the world's in 7, and its name server is 10.9.0.53.
pub struct Lan {
    world: File,
    files: tempfile::TempDir,
}

impl Lan {
    /// Runs `test` in a thread whose sockets and processes are all on the new machine.
    pub fn enter(test: impl FnOnce(&Self) + Send) {
        in_thread(|| {
            unshare(CloneFlags::CLONE_NEWNET).expect("this test needs root");
            let world = File::open("/proc/thread-self/ns/net").unwrap();
            let lan = Self { world, files: tempfile::tempdir().unwrap() };
            unshare(CloneFlags::CLONE_NEWNET | CloneFlags::CLONE_NEWNS).unwrap();
            let world = format!("/proc/{}/fd/{}", std::process::id(), lan.world.as_raw_fd());
            sh(&format!(
                "mount --make-rprivate /; ip link add wire type veth peer name wire netns {world}"
            ));
            lan.elsewhere(|| raise(THERE));
            raise(HERE);
            lan.replace("/etc/resolv.conf", "nameserver 10.9.0.53\n");
            test(&lan);
        });
    }

    /// Gives one of the machine's files another content.
    pub fn replace(&self, path: &str, content: &str) {
        let file = self.files.path().join(path.replace('/', "-"));
        std::fs::write(&file, content).unwrap();
        sh(&format!("mount --bind {} {path}", file.display()));
    }

    /// Runs a shell command on the machine, as root.
    pub fn sh(&self, script: &str) {
        sh(script);
    }

    /// Runs `work` in the rest of the world.
    pub fn elsewhere<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        in_thread(|| {
            setns(&self.world, CloneFlags::CLONE_NEWNET).unwrap();
            work()
        })
    }
}

/// Runs `test` in a thread whose sockets and processes have a loopback of their own, and no more.
pub fn with_only_loopback(test: impl FnOnce() + Send) {
    in_thread(|| {
        unshare(CloneFlags::CLONE_NEWNET).expect("this test needs root");
        sh("ip link set lo up");
        test();
    });
}

fn in_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let joined = std::thread::scope(|scope| scope.spawn(work).join());
    joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn raise(addresses: &str) {
    let add = |address: &str| {
        let at_once = if address.contains(':') { "nodad" } else { "" };
        format!("address add {address} dev wire {at_once}\n")
    };
    let added: String = addresses.split(' ').map(add).collect();
    sh(&format!("echo 'link set lo up\nlink set wire up\n{added}' | ip -batch -"));
}

fn sh(script: &str) {
    let status =
        Command::new("sh").args(["-ec", script]).env("PATH", crate::tools::path()).status();
    assert!(status.unwrap().success(), "{script} failed");
}

/// Sends back the first thing that it hears, by TCP or UDP, on one port of every address.
pub struct Echo(Arc<Mutex<Vec<String>>>);

impl Echo {
    /// Listens until the tests end. Only for use on a [`Lan`].
    pub fn start(port: u16) -> Self {
        let (tcp, udp) =
            (TcpListener::bind(("::", port)).unwrap(), UdpSocket::bind(("::", port)).unwrap());
        let echo = Self(Arc::default());
        let note = |heard: &Mutex<Vec<String>>, bytes: &[u8]| {
            heard.lock().unwrap().push(String::from_utf8_lossy(bytes).into());
        };
        let (heard, mut buffer) = (Arc::clone(&echo.0), [0; 256]);
        std::thread::spawn(move || {
            for mut stream in tcp.incoming().flatten() {
                let length = stream.read(&mut buffer).unwrap_or(0);
                note(&heard, &buffer[..length]);
                let _ = stream.write_all(&buffer[..length]);
            }
        });
        let heard = Arc::clone(&echo.0);
        std::thread::spawn(move || {
            while let Ok((length, from)) = udp.recv_from(&mut buffer) {
                note(&heard, &buffer[..length]);
                let _ = udp.send_to(&buffer[..length], from);
            }
        });
        echo
    }

    /// What each connection or datagram brought, since this was last asked.
    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}
