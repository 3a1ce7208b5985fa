//! `CONNECT`, and forwarded ports.

use std::cell::RefCell;

use checkjail_sandbox::proxy::forward;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::fixture::*;

#[tokio::test]
async fn curl_tunnels_to_a_listed_server_and_to_no_other() {
    let (listed, unlisted) = (server(mirror), server(mirror));
    assert!(say(unlisted, "GET / HTTP/1.1\r\n\r\n").await.contains("200 OK"));

    let log = allowing(listed, async |proxy| {
        let get = async |port| curl(proxy, &["-p", &format!("http://127.0.0.1:{port}/a")]).await;
        assert!(get(listed).await.starts_with("GET /a HTTP/1.1"));
        assert!(get(unlisted).await.contains("403"));
    });
    assert_eq!(log.await, [allowed(listed), refused(unlisted)]);
}

#[tokio::test]
async fn a_tunnel_keeps_early_bytes_and_survives_a_half_close() {
    let port = server(counter);
    allowing(port, async |proxy| {
        let answer = say(proxy, &format!("CONNECT localhost:{port} HTTP/1.1\r\n\r\nearly")).await;
        assert!(answer.starts_with("HTTP/1.1 200") && answer.ends_with("\r\n5 bytes"), "{answer}");
    })
    .await;
}

#[tokio::test]
async fn dropping_the_proxy_ends_its_tunnels() {
    let port = server(|mut client| drop(std::io::copy(&mut client, &mut std::io::sink())));
    let mut kept = None;
    allowing(port, async |proxy| {
        let client = kept.insert(connect(proxy).await);
        let request = format!("CONNECT localhost:{port} HTTP/1.1\r\n\r\n");
        client.write_all(request.as_bytes()).await.unwrap();
        read_until(client, "\r\n\r\n").await;
    })
    .await;
    assert_eq!(kept.unwrap().read(&mut [0]).await.unwrap(), 0);
}

#[tokio::test]
async fn a_forward_frees_the_place_of_each_connection_that_ends() {
    let (port, (inside, inside_port)) = (server(counter), listener());
    let logged = RefCell::new(Vec::new());
    let log = |connection| logged.borrow_mut().push(connection);
    let clients = async {
        for _ in 0..300 {
            assert_eq!(say(inside_port, "select 1").await, "8 bytes");
        }
    };
    tokio::select! {
        error = forward(inside, port, &log) => panic!("{error}"),
        () = clients => assert_eq!(logged.take(), vec![allowed(port); 300]),
    }
}
