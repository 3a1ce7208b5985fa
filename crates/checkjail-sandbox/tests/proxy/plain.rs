//! Requests for whole URLs.

use std::io::{Read, Write};

use tokio::io::AsyncWriteExt;

use crate::fixture::*;

#[tokio::test]
async fn a_request_arrives_as_its_server_expects_it() {
    let port = server(mirror);
    let log = allowing(port, async |proxy| {
        let url = format!("http://localhost:{port}/v1?q=1");
        let extra = ["-H", "Host: other.invalid", "-U", "me:secret", "-d", "hello"];
        let seen = curl(proxy, &[&extra[..], &[&url]].concat()).await;
        assert!(seen.starts_with("POST /v1?q=1 HTTP/1.1\n") && seen.ends_with("\nhello"), "{seen}");
        assert!(seen.contains(&format!("Host: localhost:{port}\n")), "{seen}");
        assert!(!seen.contains("Proxy-") && !seen.contains("other.invalid"), "{seen}");
    });
    assert_eq!(log.await, [allowed(port)]);
}

#[tokio::test]
async fn each_request_on_a_kept_connection_is_decided_alone() {
    let (listed, unlisted) = (server(mirror), server(mirror));
    let get = |port| format!("GET http://localhost:{port}/ HTTP/1.1\r\n\r\n");
    assert!(say(unlisted, &get(unlisted)).await.contains("200 OK"));

    let log = allowing(listed, async |proxy| {
        let answers = say(proxy, &[listed, unlisted, listed].map(get).concat()).await;
        assert_eq!(answers.matches("200 OK").count(), 2, "{answers}");
        assert!(answers.contains("403 Forbidden") && answers.contains("`network`"), "{answers}");
    });
    assert_eq!(log.await, [allowed(listed), refused(unlisted), allowed(listed)]);
}

#[tokio::test]
async fn a_response_streams_before_it_ends() {
    let port = server(|mut client| {
        head(&mut client);
        client.get_mut().write_all(b"HTTP/1.1 200 OK\r\n\r\ndata: first").unwrap();
        let _ = client.read(&mut [0]);
    });
    allowing(port, async |proxy| {
        let mut client = connect(proxy).await;
        let request = format!("GET http://localhost:{port} HTTP/1.1\r\n\r\n");
        client.write_all(request.as_bytes()).await.unwrap();
        assert!(read_until(&mut client, "data: first").await.starts_with("HTTP/1.1 200"));
    })
    .await;
}

#[tokio::test]
async fn large_bodies_pass_both_ways() {
    let (port, body) = (server(mirror), "x".repeat(3 << 20));
    allowing(port, async |proxy| {
        let head = format!("PUT http://localhost:{port} HTTP/1.1\r\nContent-Length: {}", 3 << 20);
        assert!(say(proxy, &format!("{head}\r\n\r\n{body}")).await.ends_with(&body));
    })
    .await;
}

#[tokio::test]
async fn a_server_that_hangs_up_is_a_bad_gateway_and_no_refusal() {
    let port = server(drop);
    let log = allowing(port, async |proxy| {
        let answer = curl(proxy, &["--include", &format!("http://localhost:{port}")]).await;
        assert!(answer.contains("502") && answer.contains("can't reach localhost"), "{answer}");
    });
    assert_eq!(log.await, [allowed(port)]);
}

#[tokio::test]
async fn malformed_requests_reach_nothing() {
    let port = server(mirror);
    let log = allowing(port, async |proxy| {
        for line in [
            "GET /".into(),
            "CONNECT localhost".into(),
            format!("GET https://localhost:{port}/"),
            format!("GET http://me@localhost:{port}/"),
            format!("GET http://127.1:{port}/"),
        ] {
            let answer = say(proxy, &format!("{line} HTTP/1.1\r\n\r\n")).await;
            assert!(answer.starts_with("HTTP/1.1 400"), "{line}: {answer}");
        }

        let mut client = connect(proxy).await;
        let endless = format!("GET http://localhost:{port} HTTP/1.1\r\nA: {}", "a".repeat(65_500));
        client.write_all(endless.as_bytes()).await.unwrap();
        assert!(read_until(&mut client, "\r\n").await.starts_with("HTTP/1.1 431"));
    });
    assert_eq!(log.await, []);
}
