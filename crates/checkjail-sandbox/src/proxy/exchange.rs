//! The proxy as a client: one request, or one tunnel, along a route that was allowed.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::FutureExt;
use futures_util::future::Fuse;
use http_body_util::Empty;
use hyper::body::{Body, Bytes, Frame, Incoming, SizeHint};
use hyper::client::conn::http1;
use hyper::header::{CONNECTION, HOST, HeaderMap, HeaderValue, PROXY_AUTHORIZATION};
use hyper::upgrade::Upgraded;
use hyper::{Request, Response, Uri, Version};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_util::either::Either;

use crate::proxy::dial;
use crate::proxy::route::Route;
use crate::proxy::upstream::Proxy;
use checkjail_model::hosts::Target;

pub(crate) type Tunnel = Either<TcpStream, TokioIo<Upgraded>>;

pub(crate) async fn tunnel(route: Route<'_>, target: &Target) -> io::Result<Tunnel> {
    match route {
        Route::Direct(addresses) => dial::connect(addresses).await.map(Either::Left),
        Route::Via(proxy) => {
            let stream = reach(proxy).await?;
            let tunnel = timeout(dial::PATIENCE, ask_for_tunnel(stream, proxy, target)).await?;
            Ok(Either::Right(TokioIo::new(tunnel.map_err(io::Error::other)?)))
        }
    }
}

async fn reach(proxy: &Proxy) -> io::Result<TcpStream> {
    let blame = |error| io::Error::other(format!("the proxy at {}: {error}", proxy.at));
    dial::open(&proxy.at).await.map_err(blame)
}

async fn ask_for_tunnel(
    stream: TcpStream,
    proxy: &Proxy,
    target: &Target,
) -> Result<Upgraded, Box<dyn std::error::Error + Send + Sync>> {
    let target = target.to_string();
    let mut request = Request::connect(&target).header(HOST, &target).body(Empty::<Bytes>::new())?;
    log_in(request.headers_mut(), proxy);

    let (mut sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
    let upgrade = async {
        let response = sender.send_request(request).await?;
        if !response.status().is_success() {
            return Err(format!("the proxy at {} answered {}", proxy.at, response.status()).into());
        }
        Ok(hyper::upgrade::on(response).await?)
    };
    driving(&mut connection.with_upgrades().fuse(), upgrade).await
}

/// Sends `request` on a connection of its own, so that no later one can ride on it unchecked.
pub(crate) async fn relay(
    route: Route<'_>,
    mut request: Request<Incoming>,
) -> io::Result<Response<Relayed>> {
    *request.version_mut() = Version::HTTP_11;
    drop_hop_headers(request.headers_mut());
    // The URL was checked. A `Host` that differs could pick another site on the same server.
    let authority = request.uri().authority().map_or("", |authority| authority.as_str());
    let host = HeaderValue::from_str(authority).map_err(io::Error::other)?;
    request.headers_mut().insert(HOST, host);

    let stream = match route {
        Route::Direct(addresses) => {
            *request.uri_mut() = origin_form(request.uri())?;
            dial::connect(addresses).await?
        }
        Route::Via(proxy) => {
            log_in(request.headers_mut(), proxy);
            reach(proxy).await?
        }
    };
    send(stream, request).await.map_err(io::Error::other)
}

async fn send(stream: TcpStream, request: Request<Incoming>) -> hyper::Result<Response<Relayed>> {
    let (mut sender, connection) =
        http1::Builder::new().preserve_header_case(true).handshake(TokioIo::new(stream)).await?;
    let mut connection = connection.fuse();
    let mut response = driving(&mut connection, sender.send_request(request)).await?;
    drop_hop_headers(response.headers_mut());
    Ok(response.map(|body| Relayed { body, connection }))
}

/// Awaits `work`, which hyper advances only while `connection` is polled. If the connection
/// fails, `work` reports it.
async fn driving<T>(connection: &mut (impl Future + Unpin), work: impl Future<Output = T>) -> T {
    let mut work = std::pin::pin!(work);
    std::future::poll_fn(|context| {
        let _ = connection.poll_unpin(context);
        work.as_mut().poll(context)
    })
    .await
}

fn origin_form(uri: &Uri) -> io::Result<Uri> {
    let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
    format!("{}{query}", uri.path()).parse().map_err(io::Error::other)
}

fn log_in(headers: &mut HeaderMap, proxy: &Proxy) {
    headers.extend(proxy.authorization.clone().map(|value| (PROXY_AUTHORIZATION, value)));
}

/// Removes what RFC 9110 gives to one hop only. hyper sees to `Transfer-Encoding`.
pub(crate) fn drop_hop_headers(headers: &mut HeaderMap) {
    let lists = headers.get_all(CONNECTION).iter().filter_map(|value| value.to_str().ok());
    let named: Vec<String> = lists.flat_map(|list| list.split(',')).map(String::from).collect();
    let always =
        ["connection", "keep-alive", "proxy-authorization", "proxy-connection", "te", "upgrade"];
    for name in named.iter().map(|name| name.trim()).chain(always) {
        headers.remove(name);
    }
}

/// A response's body, which owns the connection that it arrives on.
pub(crate) struct Relayed {
    body: Incoming,
    connection: Fuse<http1::Connection<TokioIo<TcpStream>, Incoming>>,
}

impl Body for Relayed {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let _ = self.connection.poll_unpin(context);
        Pin::new(&mut self.body).poll_frame(context)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
