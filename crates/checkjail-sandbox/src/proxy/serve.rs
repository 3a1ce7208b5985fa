//! The proxy as a server: every request from the jail is read, decided and logged.

use std::cell::Cell;
use std::io;
use std::net::TcpListener;
use std::time::Duration;

use http_body_util::{Either, Full};
use hyper::body::{Bytes, Incoming};
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::copy_bidirectional;
use tokio::net::TcpStream;

use crate::proxy::exchange::{self, Relayed, Tunnel};
use crate::proxy::route::{self, Failure};
use crate::proxy::upstream::Style;
use crate::proxy::{Connection, Upstream, accept};
use checkjail_model::hosts::Entry;
use checkjail_model::hosts::{Host, Target, split_port};

const LONGEST_HEAD: usize = 64 * 1024;

/// How long a client may hold a connection without finishing a request's head.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

type Reply = Response<Either<Relayed, Full<Bytes>>>;

/// Where a granted `CONNECT` waits until hyper has sent the reply and let go of the client.
type Granted = Cell<Option<(OnUpgrade, Tunnel)>>;

/// Runs an HTTP proxy that reaches `entries` and nothing else. Returns only if the listener fails.
pub async fn serve(
    listener: TcpListener,
    entries: &[Entry],
    upstream: &Upstream,
    log: &dyn Fn(Connection),
) -> io::Error {
    let server = Server { entries, upstream, log };
    let Err(error) = accept::each(listener, async |client| server.attend(client).await).await;
    error
}

struct Server<'a> {
    entries: &'a [Entry],
    upstream: &'a Upstream,
    log: &'a dyn Fn(Connection),
}

impl Server<'_> {
    async fn attend(&self, client: TcpStream) -> io::Result<()> {
        if accept::is_another_users(&client) {
            return Ok(());
        }
        client.set_nodelay(true)?;
        let granted = &Granted::default();
        let service =
            service_fn(|request| async { io::Result::Ok(self.reply(request, granted).await) });
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(LONGEST_SILENCE)
            .max_buf_size(LONGEST_HEAD)
            .half_close(true)
            .preserve_header_case(true)
            .serve_connection(TokioIo::new(client), service)
            .with_upgrades()
            .await
            .map_err(io::Error::other)?;

        let Some((upgrade, mut tunnel)) = granted.take() else { return Ok(()) };
        let mut client = TokioIo::new(upgrade.await.map_err(io::Error::other)?);
        copy_bidirectional(&mut client, &mut tunnel).await.map(drop)
    }

    async fn reply(&self, request: Request<Incoming>, granted: &Granted) -> Reply {
        let Some((target, style)) = wish(&request) else {
            let why = "this is a proxy; send `CONNECT host:port`, or a whole http:// URL";
            return notice(StatusCode::BAD_REQUEST, why);
        };
        match self.carry(request, &target, style, granted).await {
            Ok(reply) => reply,
            Err(Failure::Refused(why)) => {
                notice(StatusCode::FORBIDDEN, &format!("{target} was refused: {why}"))
            }
            Err(Failure::Unreachable(error)) => {
                notice(StatusCode::BAD_GATEWAY, &format!("can't reach {target}: {error}"))
            }
        }
    }

    async fn carry(
        &self,
        request: Request<Incoming>,
        target: &Target,
        style: Style,
        granted: &Granted,
    ) -> Result<Reply, Failure> {
        let route = route::choose(target, style, self.entries, self.upstream).await;
        let refused = match &route {
            Err(Failure::Refused(why)) => Some(why.clone()),
            _ => None,
        };
        (self.log)(Connection { target: target.to_string(), refused });

        match style {
            Style::Plain => Ok(exchange::relay(route?, request).await?.map(Either::Left)),
            Style::Tunnel => {
                let tunnel = exchange::tunnel(route?, target).await?;
                granted.set(Some((hyper::upgrade::on(request), tunnel)));
                Ok(Response::new(Either::Right(Full::default())))
            }
        }
    }
}

/// What a request asks the proxy for, if it is well formed.
fn wish(request: &Request<Incoming>) -> Option<(Target, Style)> {
    // `user@host` is no host, so no server further on can read it differently.
    let (host, port) = split_port(request.uri().authority()?.as_str());
    let (port, style) = match (request.method(), request.uri().scheme_str()) {
        (&Method::CONNECT, None) => (port?, Style::Tunnel),
        (&Method::CONNECT, Some(_)) => return None,
        (_, Some("http")) => (port.unwrap_or("80"), Style::Plain),
        _ => return None,
    };
    Some((Target { host: Host::parse(host)?, port: port.parse().ok()? }, style))
}

fn notice(status: StatusCode, text: &str) -> Reply {
    let mut reply = Response::new(Either::Right(format!("checkjail: {text}\n").into()));
    *reply.status_mut() = status;
    reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain"));
    reply
}
