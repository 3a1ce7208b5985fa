//! The gateway's connections to its upstream, which are kept for the next call.

use std::cell::{OnceCell, RefCell};
use std::io;
use std::sync::Arc;

use checkjail_model::hosts::{Host, Target};
use hyper::body::Incoming;
use hyper::client::conn::http1::{self, SendRequest};
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use rustls_platform_verifier::Verifier;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::ClientConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName};

use crate::proxy::route::Route;
use crate::proxy::upstream::Style;
use crate::proxy::{Upstream, dial, exchange};

type Connection = SendRequest<Incoming>;

pub(super) struct Client {
    pub(super) target: Target,
    is_secure: bool,
    proxies: Upstream,
    roots: Vec<String>,
    /// Made at the first call, since that reads the system's certificates.
    tls: OnceCell<TlsConnector>,
    /// Each is busy until its last answer has been read.
    connections: RefCell<Vec<Connection>>,
}

impl Client {
    pub(super) fn new(
        target: Target,
        is_secure: bool,
        proxies: Upstream,
        roots: Vec<String>,
    ) -> Self {
        Self {
            target,
            is_secure,
            proxies,
            roots,
            tls: OnceCell::new(),
            connections: RefCell::default(),
        }
    }

    pub(super) async fn connection(&self) -> io::Result<Connection> {
        self.connections.borrow_mut().retain(|connection| !connection.is_closed());
        let idle = self.connections.borrow_mut().extract_if(.., |it| it.is_ready()).next();
        if let Some(idle) = idle {
            return Ok(idle);
        }
        let style = if self.is_secure { Style::Tunnel } else { Style::Plain };
        let route = match self.proxies.proxy_for(&self.target, style) {
            Some(proxy) => Route::Via(proxy),
            None => Route::Direct(dial::resolve(&self.target).await?),
        };
        let stream = exchange::tunnel(route, &self.target).await?;
        if !self.is_secure {
            return speak_http(stream).await;
        }
        let name = match &self.target.host {
            Host::Address(address) => ServerName::from(*address),
            host => ServerName::try_from(host.to_string()).map_err(io::Error::other)?,
        };
        speak_http(timeout(dial::PATIENCE, self.tls()?.connect(name, stream)).await??).await
    }

    pub(super) async fn send(
        &self,
        mut connection: Connection,
        request: Request<Incoming>,
    ) -> io::Result<Response<Incoming>> {
        let response = connection.send_request(request).await.map_err(io::Error::other)?;
        self.connections.borrow_mut().push(connection);
        Ok(response)
    }

    fn tls(&self) -> io::Result<&TlsConnector> {
        if let Some(tls) = self.tls.get() {
            return Ok(tls);
        }
        let builder = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into());
        let builder = builder.with_safe_default_protocol_versions().map_err(io::Error::other)?;
        let roots = self.roots.iter().flat_map(CertificateDer::pem_file_iter).flatten().flatten();
        let verifier = Verifier::new_with_extra_roots(roots, Arc::clone(builder.crypto_provider()));
        // The library calls every verifier dangerous but its own. This one is the system's.
        let builder = builder
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier.map_err(io::Error::other)?));
        Ok(self.tls.get_or_init(|| Arc::new(builder.with_no_client_auth()).into()))
    }
}

/// The connection's task ends when its handle and its last answer are dropped.
async fn speak_http(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
) -> io::Result<Connection> {
    let (connection, task) =
        http1::handshake(TokioIo::new(stream)).await.map_err(io::Error::other)?;
    tokio::spawn(task);
    Ok(connection)
}
