//! The gateway: a model's API, served inside a jail that holds only a dummy key.
//!
//! It forwards model calls to one upstream, with the real key in the dummy's place. Bodies pass
//! through unchanged, and are read for their usage on the way.

mod client;
mod meter;
mod scanner;

use std::io;
use std::net::TcpListener;
use std::rc::Rc;

use checkjail_model::Api;
use checkjail_model::hosts::Target;
use http_body_util::{Either, Full};
use hyper::body::{Bytes, Incoming};
use hyper::header::{
    ACCEPT_ENCODING, AUTHORIZATION, CONTENT_TYPE, HOST, HeaderMap, HeaderName, HeaderValue,
};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode, Uri, Version};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;

use self::client::Client;
pub(crate) use self::meter::Meter;
use self::meter::Metered;
use crate::proxy::exchange::drop_hop_headers;
use crate::proxy::{Connection, Upstream, accept};

const WRONG_KEY: &str = "this isn't the key that checkjail put in the jail's variables. \
    For a key from elsewhere, write `gateway = false` under [maker]";

/// A key, and what the jail has in its place.
pub(crate) struct Key {
    pub(crate) variable: &'static str,
    pub(crate) dummy: String,
    /// Absent for a model that takes none.
    pub(crate) real: Option<String>,
}

pub(crate) struct Gateway {
    api: Api,
    /// The upstream's base URL.
    base: Uri,
    keys: Vec<Key>,
    client: Client,
}

/// What a gateway reports to.
pub(crate) struct Observers<'a> {
    pub(crate) meter: &'a Rc<Meter>,
    pub(crate) log: &'a dyn Fn(Connection),
}

type Reply = Response<Either<Metered, Full<Bytes>>>;

impl Gateway {
    /// `None` if `base` is no web address. `roots` are files of further certificates to trust.
    pub(crate) fn new(
        api: Api,
        base: &str,
        keys: Vec<Key>,
        proxies: Upstream,
        roots: Vec<String>,
    ) -> Option<Self> {
        let (target, base): (Target, Uri) = (Target::of_url(base)?, base.trim().parse().ok()?);
        let is_plain = !base.authority()?.as_str().contains('@') && base.query().is_none();
        let is_secure = match base.scheme_str().filter(|_| is_plain)? {
            "https" => true,
            "http" => false,
            _ => return None,
        };
        Some(Self { api, base, keys, client: Client::new(target, is_secure, proxies, roots) })
    }

    pub(crate) fn keys(&self) -> &[Key] {
        &self.keys
    }

    fn upstream(&self) -> &Target {
        &self.client.target
    }

    /// The base URL for a jail that finds this gateway on `port`.
    pub(crate) fn url(&self, port: u16) -> String {
        format!("http://127.0.0.1:{port}{}", self.prefix())
    }

    fn prefix(&self) -> &str {
        self.base.path().trim_end_matches('/')
    }

    /// Returns only if the listener fails.
    pub(crate) async fn serve(
        &self,
        listener: TcpListener,
        observers: &Observers<'_>,
    ) -> io::Error {
        let attend = async |client: TcpStream| {
            if accept::is_another_users(&client) {
                return Ok(());
            }
            client.set_nodelay(true)?;
            let reply = |request| async { io::Result::Ok(self.reply(request, observers).await) };
            let serving =
                http1::Builder::new().serve_connection(TokioIo::new(client), service_fn(reply));
            serving.await.map_err(io::Error::other)
        };
        let Err(error) = accept::each(listener, attend).await;
        error
    }

    async fn reply(&self, mut request: Request<Incoming>, observers: &Observers<'_>) -> Reply {
        let admitted = self.admit(&mut request, observers);
        let refused = admitted.as_ref().err().map(|(_, why)| (*why).into());
        (observers.log)(Connection { target: self.upstream().to_string(), refused });
        let is_billed = match admitted {
            Ok(is_billed) => is_billed,
            Err((status, why)) => return failure(status, why),
        };
        let unreachable = |error: io::Error| {
            failure(StatusCode::BAD_GATEWAY, &format!("can't reach {}: {error}", self.upstream()))
        };
        let connection = match self.client.connection().await {
            Ok(connection) => connection,
            Err(error) => return unreachable(error),
        };
        // From here on the call may cost something, even if nobody waits for its answer.
        let reading = is_billed.then(|| observers.meter.start());
        match self.client.send(connection, request).await {
            Ok(mut response) => {
                drop_hop_headers(response.headers_mut());
                Metered::tap(response, reading).map(Either::Left)
            }
            Err(error) => unreachable(error),
        }
    }

    /// Makes the request one for the upstream, and says whether it is billed.
    fn admit(
        &self,
        request: &mut Request<Incoming>,
        observers: &Observers<'_>,
    ) -> Result<bool, (StatusCode, &'static str)> {
        drop_hop_headers(request.headers_mut());
        // In some jails the port is on the host's loopback, so the dummy is a password too.
        if !self.swap_keys(request.headers_mut()) {
            return Err((StatusCode::UNAUTHORIZED, WRONG_KEY));
        }
        let call = request.uri().path().strip_prefix(self.prefix());
        let is_billed = match (self.api, call.filter(|_| request.method() == Method::POST)) {
            (Api::Anthropic, Some("/v1/messages")) => true,
            (Api::Anthropic, Some("/v1/messages/count_tokens")) => false,
            (Api::OpenAi, Some("/chat/completions" | "/responses" | "/responses/compact")) => true,
            (Api::OpenAi, Some("/responses/input_tokens")) => false,
            _ => {
                return Err((StatusCode::FORBIDDEN, "the gateway passes on only calls to a model"));
            }
        };
        if is_billed && !observers.meter.admit() {
            return Err((StatusCode::PAYMENT_REQUIRED, "the cost limit is reached"));
        }
        *request.uri_mut() =
            request.uri().path_and_query().cloned().map(Uri::from).unwrap_or_default();
        *request.version_mut() = Version::HTTP_11;
        let host = self.base.authority().and_then(|it| HeaderValue::from_str(it.as_str()).ok());
        host.map(|host| request.headers_mut().insert(HOST, host));
        // The meter reads the answer.
        request.headers_mut().insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        Ok(is_billed)
    }

    /// Whether there was a key to swap. Any other is dropped.
    fn swap_keys(&self, headers: &mut HeaderMap) -> bool {
        let mut has_key = false;
        for (name, scheme) in
            [(AUTHORIZATION, "Bearer "), (HeaderName::from_static("x-api-key"), "")]
        {
            let given = headers.remove(&name);
            let given = given.as_ref().and_then(|value| value.to_str().ok()?.strip_prefix(scheme));
            // An agent may find the real one in a file of the user's.
            let is_given = |key: &&Key| {
                given.is_some_and(|it| it == key.dummy || Some(it) == key.real.as_deref())
            };
            let Some(key) = self.keys.iter().find(is_given) else { continue };
            has_key = true;
            let real =
                key.real.iter().flat_map(|real| HeaderValue::try_from(format!("{scheme}{real}")));
            headers.extend(real.map(|real| (name.clone(), real)));
        }
        has_key
    }
}

/// In a form that the clients of both APIs read.
fn failure(status: StatusCode, why: &str) -> Reply {
    let error =
        serde_json::json!({ "type": "checkjail_error", "message": format!("checkjail: {why}") });
    let body = serde_json::json!({ "type": "error", "error": error }).to_string();
    let mut reply = Response::new(Either::Right(body.into()));
    *reply.status_mut() = status;
    reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    reply
}
