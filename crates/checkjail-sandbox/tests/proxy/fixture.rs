//! Servers, a proxy and clients, all on loopback.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use checkjail_model::hosts::Entry;
use checkjail_sandbox::proxy::{Connection, Upstream, client_env, serve};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

pub(crate) fn listener() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

pub(crate) fn server(handle: fn(BufReader<TcpStream>)) -> u16 {
    let (listener, port) = listener();
    thread::spawn(move || listener.incoming().for_each(|c| handle(BufReader::new(c.unwrap()))));
    port
}

pub(crate) fn head(client: &mut impl BufRead) -> String {
    let lines = client.lines().map(Result::unwrap).take_while(|line| !line.is_empty());
    lines.map(|line| line + "\n").collect()
}

/// Answers a request with that request.
pub(crate) fn mirror(mut client: BufReader<TcpStream>) {
    let mut seen = head(&mut client);
    let length = seen.lines().find_map(|line| line.strip_prefix("Content-Length: "));
    let length = length.map_or(0, |length| length.parse().unwrap());
    client.by_ref().take(length).read_to_string(&mut seen).unwrap();
    write!(client.get_mut(), "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{seen}", seen.len())
        .unwrap();
}

/// Answers only once the client has closed its half.
pub(crate) fn counter(mut client: BufReader<TcpStream>) {
    let count = std::io::copy(&mut client, &mut std::io::sink()).unwrap();
    write!(client.get_mut(), "{count} bytes").unwrap();
}

/// Runs `client` with the port of a proxy, and returns what the proxy logged.
pub(crate) async fn proxied(
    entries: &[&str],
    upstream: Upstream,
    client: impl AsyncFnOnce(u16),
) -> Vec<Connection> {
    let entries: Vec<Entry> = entries.iter().map(|entry| entry.parse().unwrap()).collect();
    let (listener, port) = listener();
    let logged = RefCell::new(Vec::new());
    let log = |connection| logged.borrow_mut().push(connection);
    tokio::select! {
        error = serve(listener, &entries, &upstream, &log) => panic!("{error}"),
        done = tokio::time::timeout(Duration::from_secs(30), client(port)) => done.unwrap(),
    }
    logged.take()
}

/// Like [`proxied`], for a proxy that may reach one port of the loopback.
pub(crate) async fn allowing(port: u16, client: impl AsyncFnOnce(u16)) -> Vec<Connection> {
    proxied(&[&format!("localhost:{port}")], Upstream::default(), client).await
}

pub(crate) async fn curl(proxy: u16, args: &[&str]) -> String {
    let output = tokio::process::Command::new("curl")
        .env_clear()
        .envs(client_env(proxy))
        .args(["--disable", "--silent", "--show-error", "--noproxy", ""])
        .args(args)
        .output()
        .await
        .unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

pub(crate) async fn connect(port: u16) -> tokio::net::TcpStream {
    tokio::net::TcpStream::connect(("127.0.0.1", port)).await.unwrap()
}

/// Sends `text`, closes that half, and reads to the end.
pub(crate) async fn say(port: u16, text: &str) -> String {
    let mut stream = connect(port).await;
    stream.write_all(text.as_bytes()).await.unwrap();
    stream.shutdown().await.unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).await.unwrap();
    answer
}

pub(crate) async fn read_until(stream: &mut tokio::net::TcpStream, end: &str) -> String {
    let mut text = String::new();
    while !text.ends_with(end) {
        text.push(stream.read_u8().await.unwrap().into());
    }
    text
}

pub(crate) fn allowed(port: u16) -> Connection {
    Connection { target: format!("localhost:{port}"), refused: None }
}

pub(crate) fn refused(port: u16) -> Connection {
    Connection { refused: Some("it is not listed in `network`".into()), ..allowed(port) }
}
