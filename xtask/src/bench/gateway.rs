//! What the gateway adds to a call to a model.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::Bench;
use super::measure::{Figure, peak_memory};
use super::project::{Job, Project};

/// Calls the model in turns through the gateway and directly, and prints the seconds by which the
/// first byte came later. Its arguments are the model's port, the rounds and the body's size.
const CALLER: &str = r#"
import http.client, os, sys, time, urllib.parse
direct, rounds, size = map(int, sys.argv[1:])
ports = urllib.parse.urlsplit(os.environ["OPENAI_BASE_URL"]).port, direct
connections = [http.client.HTTPConnection("127.0.0.1", port) for port in ports]
headers, body = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}, b"x" * 1000
def first_byte(connection):
    start = time.perf_counter()
    whole = body if size == 1 else (body for _ in range(size))
    connection.request("POST", "/v1/responses", whole, {**headers, "Content-Length": 1000 * size})
    answer = connection.getresponse()
    waited = time.perf_counter() - start
    while answer.read(1 << 16): pass
    assert answer.status == 200
    return waited
for _ in range(rounds):
    through, bare = map(first_byte, connections)
    print("later", max(through - bare, 0))
"#;

pub fn delay(bench: &Bench<'_>) -> Result<Figure> {
    let (project, port) = project(bench)?;
    project.run(&calls(&project, port, bench.rounds, 1))?;
    let log: String = std::fs::read_to_string(project.log())?;
    let seconds = log.lines().filter_map(|line| line.strip_prefix("later ")?.parse().ok());
    let delays: Vec<Duration> = seconds.map(Duration::from_secs_f64).collect();
    ensure!(delays.len() == bench.rounds, "some calls weren't timed:\n{log}");
    Ok(Figure::Alone(delays))
}

/// Calls of 500 MB each way, beside calls of 10 MB.
pub fn memory(bench: &Bench<'_>) -> Result<Figure> {
    let (project, port) = project(bench)?;
    let peak = |kilobytes| peak_memory(&project, &[calls(&project, port, 2, kilobytes)]);
    Ok(Figure::MegabytesBeside([peak(500_000)?, peak(10_000)?]))
}

fn calls(project: &Project, port: u16, rounds: usize, kilobytes: usize) -> Job {
    let numbers = [port.into(), rounds, kilobytes].map(|number| number.to_string());
    project.exec("full", "maker", &[]).args(&["python3", "-IS", "-c", CALLER]).args(&numbers)
}

/// A project whose model is a server in this process, and that server's port.
fn project(bench: &Bench<'_>) -> Result<(Project, u16)> {
    let listener = TcpListener::bind("127.0.0.1:0").context("listen as the model")?;
    let port: u16 = listener.local_addr()?.port();
    std::thread::spawn(move || {
        listener.incoming().flatten().for_each(|it| drop(std::thread::spawn(|| answer(it))));
    });
    let config = format!(
        "[maker]\ngateway = 'openai'\nnetwork = ['public', 'localhost:{port}']\n\
         set_env = {{ OPENAI_BASE_URL = 'http://127.0.0.1:{port}/v1' }}"
    );
    Ok((Project::new(bench)?.seal(&config)?, port))
}

/// Answers each request with as much text as it brought.
fn answer(mut stream: TcpStream) -> io::Result<()> {
    const AROUND: [&str; 2] =
        [r#"{"text": ""#, r#"", "usage": {"input_tokens": 1, "output_tokens": 1}}"#];
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(stream.try_clone()?);
    loop {
        let head = reader.by_ref().lines().map_while(Result::ok).take_while(|it| !it.is_empty());
        let length =
            |line: String| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok();
        let Some(length): Option<u64> = head.filter_map(length).last() else { return Ok(()) };
        io::copy(&mut reader.by_ref().take(length), &mut io::sink())?;
        let whole: u64 = length + AROUND.concat().len() as u64;
        stream.write_all(
            format!("HTTP/1.1 200 OK\r\nContent-Length: {whole}\r\n\r\n{}", AROUND[0]).as_bytes(),
        )?;
        io::copy(&mut io::repeat(b'x').take(length), &mut stream)?;
        stream.write_all(AROUND[1].as_bytes())?;
    }
}
