//! An HTTP server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

/// Answers every request with one body, and remembers what it was sent.
pub struct Server {
    /// Its port on 127.0.0.1.
    pub port: u16,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// Listens until the tests end.
    pub fn start(body: &'static str) -> Self {
        Self::after(&[], body)
    }

    /// The same, but its first answers have these statuses, each with any headers on lines below it.
    pub fn after(statuses: &'static [&'static str], body: &'static str) -> Self {
        let mut statuses = statuses.iter();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { port: listener.local_addr().unwrap().port(), requests: Arc::default() };
        let requests = Arc::clone(&server.requests);
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                let mut stream = BufReader::new(stream.unwrap());
                let head: Vec<String> = stream
                    .by_ref()
                    .lines()
                    .map_while(Result::ok)
                    .take_while(|line| !line.is_empty())
                    .collect();
                let length = head.iter().find_map(|line| {
                    line.to_lowercase().strip_prefix("content-length: ")?.parse().ok()
                });
                let sent =
                    std::io::read_to_string(stream.by_ref().take(length.unwrap_or(0))).unwrap();
                requests.lock().unwrap().push(format!("{}\n\n{sent}", head.join("\n")));
                write!(
                    stream.get_mut(),
                    "HTTP/1.1 {}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}",
                    statuses.next().unwrap_or(&"200 OK"),
                    body.len()
                )
                .unwrap();
            }
        });
        server
    }

    /// Each request so far, head and body.
    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}
