//! Going on through the user's own proxy, which here is a server that connects nowhere.

use std::io::Write;

use checkjail_sandbox::proxy::Upstream;

use crate::fixture::*;

const LOGIN: &str = "proxy-authorization: Basic bWU6cEBzcw==";

fn through(port: u16) -> Upstream {
    let url = format!("http://me:p%40ss@127.0.0.1:{port}");
    Upstream::from_env(|name| (name == "ALL_PROXY").then(|| url.clone())).unwrap()
}

#[tokio::test]
async fn only_listed_requests_go_on_and_they_carry_the_login() {
    let log = proxied(&["*.a.invalid"], through(server(mirror)), async |proxy| {
        let both = "GET http://x.a.invalid/ HTTP/1.1\r\n\r\nGET http://b.invalid/ HTTP/1.1\r\n\r\n";
        let answers = say(proxy, both).await;
        assert!(answers.contains("GET http://x.a.invalid/ HTTP/1.1"), "{answers}");
        assert!(answers.contains(LOGIN), "{answers}");
        assert!(answers.contains("b.invalid:80 was refused"), "{answers}");
    });
    let refused: Vec<bool> = log.await.iter().map(|each| each.refused.is_some()).collect();
    assert_eq!(refused, [false, true]);
}

#[tokio::test]
async fn a_tunnel_is_chained() {
    let upstream = server(|mut client| {
        let seen = head(&mut client);
        write!(client.get_mut(), "HTTP/1.1 200 OK\r\n\r\n{seen}").unwrap();
        counter(client);
    });
    proxied(&["a.invalid"], through(upstream), async |proxy| {
        let answer = say(proxy, "CONNECT A.invalid:443 HTTP/1.1\r\n\r\nhello").await;
        assert!(answer.contains("CONNECT a.invalid:443 HTTP/1.1"), "{answer}");
        assert!(answer.contains(LOGIN) && answer.ends_with("5 bytes"), "{answer}");
    })
    .await;
}

#[tokio::test]
async fn its_refusal_is_reported_as_its_own() {
    let upstream = server(|mut client| {
        head(&mut client);
        write!(client.get_mut(), "HTTP/1.1 407 No\r\nContent-Length: 0\r\n\r\n").unwrap();
    });
    proxied(&["a.invalid"], through(upstream), async |proxy| {
        let answer = say(proxy, "CONNECT a.invalid:443 HTTP/1.1\r\n\r\n").await;
        assert!(answer.starts_with("HTTP/1.1 502") && answer.contains("answered 407"), "{answer}");
    })
    .await;
}
