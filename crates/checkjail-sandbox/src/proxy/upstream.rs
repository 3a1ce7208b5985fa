//! The user's own proxy, through which allowed connections go on.

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::header::HeaderValue;
use hyper_util::client::proxy::matcher::Matcher;
use percent_encoding::percent_decode_str;

use crate::proxy::Error;
use checkjail_model::hosts::{Host, Target, split_port};

/// The proxies that the user's environment names. The default is none.
#[derive(Clone, Debug, Default)]
pub struct Upstream {
    tunnels: Option<Proxy>,
    plain: Option<Proxy>,
    no_proxy: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Proxy {
    pub(crate) at: Target,
    pub(crate) authorization: Option<HeaderValue>,
}

/// How a client asks for a host.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Style {
    /// `CONNECT host:port`.
    Tunnel,
    /// `GET http://host/path`.
    Plain,
}

impl Upstream {
    /// Reads `https_proxy`, `http_proxy`, `all_proxy` and `no_proxy`, each in lower case and then
    /// in upper case.
    pub fn from_env(get: impl Fn(&str) -> Option<String>) -> Result<Self, Error> {
        let lookup = |name: &str| {
            [name.to_owned(), name.to_ascii_uppercase()].into_iter().find_map(|variable| {
                get(&variable).filter(|value| !value.is_empty()).map(|value| (variable, value))
            })
        };
        let proxy = |name| {
            let found = lookup(name).or_else(|| lookup("all_proxy"));
            found.map(|(variable, url)| {
                Proxy::parse(url.trim()).map_err(|why| Error::Upstream { variable, why })
            })
        };
        Ok(Self {
            tunnels: proxy("https_proxy").transpose()?,
            plain: proxy("http_proxy").transpose()?,
            no_proxy: lookup("no_proxy").map(|(_, list)| list).unwrap_or_default(),
        })
    }

    pub(crate) fn proxy_for(&self, target: &Target, style: Style) -> Option<&Proxy> {
        // Another machine's loopback is not the one that was listed.
        if target.host == Host::Loopback || self.is_bypassed(target) {
            return None;
        }
        match style {
            Style::Tunnel => self.tunnels.as_ref(),
            Style::Plain => self.plain.as_ref(),
        }
    }

    /// The matcher knows neither ports nor `*.`, and takes `*` for names only.
    fn is_bypassed(&self, target: &Target) -> bool {
        let items = self.no_proxy.split([',', ' ']).map(split_port);
        let items =
            items.filter(|(_, port)| port.is_none_or(|port| port.parse() == Ok(target.port)));
        let hosts = items.map(|(host, _)| match host {
            "*" => "*,0.0.0.0/0,::/0",
            host => host.trim_start_matches('*').trim_matches(['[', ']']),
        });
        let matcher = Matcher::builder().all("proxy").no(hosts.collect::<Vec<&str>>().join(","));
        let url = format!("http://{target}").parse();
        url.is_ok_and(|url| matcher.build().intercept(&url).is_none())
    }
}

impl Proxy {
    fn parse(url: &str) -> Result<Self, String> {
        const SHAPE: &str = "expected http://[user:password@]host[:port]";
        let (scheme, rest) = url.split_once("://").unwrap_or(("http", url));
        if !scheme.eq_ignore_ascii_case("http") {
            return Err(format!("checkjail speaks to http:// proxies only, not {scheme}://"));
        }
        let (login, place) = rest.rsplit_once('@').unzip();
        let (host, port) = split_port(place.unwrap_or(rest).trim_end_matches('/'));
        let host = Host::parse(host).ok_or(SHAPE)?;
        let port = port.map_or(Ok(80), str::parse).map_err(|_| SHAPE)?;
        Ok(Self { at: Target { host, port }, authorization: login.map(basic) })
    }
}

fn basic(login: &str) -> HeaderValue {
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let pair: Vec<u8> = percent_decode_str(&format!("{user}:{password}")).collect();
    let value = format!("Basic {}", BASE64_STANDARD.encode(pair));
    let mut value = HeaderValue::try_from(value).expect("base64 is visible ASCII");
    value.set_sensitive(true);
    value
}

#[cfg(test)]
mod tests {
    use super::*;

    fn upstream(env: &[(&str, &str)]) -> Result<Upstream, Error> {
        Upstream::from_env(|name| env.iter().find(|pair| pair.0 == name).map(|pair| pair.1.into()))
    }

    fn via(upstream: &Upstream, host: &str, style: Style) -> Option<String> {
        let target = Target { host: Host::parse(host).unwrap(), port: 443 };
        upstream.proxy_for(&target, style).map(|proxy| proxy.at.to_string())
    }

    #[test]
    fn the_most_specific_variable_wins() {
        let env = [("https_proxy", "a:1"), ("HTTPS_PROXY", "b:2"), ("ALL_PROXY", "http://c/")];
        let upstream = upstream(&env).unwrap();
        assert_eq!(via(&upstream, "example.com", Style::Tunnel).unwrap(), "a:1");
        assert_eq!(via(&upstream, "example.com", Style::Plain).unwrap(), "c:80");
    }

    #[test]
    fn no_proxy_takes_domains_ports_and_ranges() {
        let list = ".corp.example, git.example:443,other.example:22,10.0.0.0/8,<local>";
        let upstream = upstream(&[("HTTPS_PROXY", "p:1"), ("NO_PROXY", list)]).unwrap();
        for host in ["corp.example", "a.corp.example", "git.example", "10.1.2.3", "localhost"] {
            assert_eq!(via(&upstream, host, Style::Tunnel), None, "{host}");
        }
        for host in ["acorp.example", "other.example", "203.0.113.7"] {
            assert!(via(&upstream, host, Style::Tunnel).is_some(), "{host}");
        }
    }

    #[test]
    fn another_scheme_is_refused_only_where_it_would_be_used() {
        let socks = ("ALL_PROXY", "socks5://me:hunter2@p:1080");
        let error = upstream(&[socks]).unwrap_err().to_string();
        assert!(error.contains("$ALL_PROXY") && error.contains("socks5://"), "{error}");
        assert!(!error.contains("hunter2"), "{error}");
        assert!(upstream(&[socks, ("http_proxy", "p:1"), ("https_proxy", "p:1")]).is_ok());
    }
}
