//! A loopback HTTP server that serves files with ranges, and misbehaves on request.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::time::Duration;

#[derive(Clone, Debug)]
pub struct Request {
    /// As it was sent: percent-encoded, and a whole URL when this server is used as a proxy.
    pub path: String,
    /// With names in lower case.
    pub headers: HashMap<String, String>,
    /// How many requests came before this one.
    pub number: usize,
}

#[derive(Clone, Default)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
    /// Send only this much of the body, wait this long, and hang up.
    pub cut: Option<(usize, Duration)>,
}

impl Reply {
    pub fn status(status: u16) -> Self {
        Self { status, ..Self::default() }
    }

    pub fn body(body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..Self::status(200) }
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }
}

/// Turns the reply that a good server would give into the one to send.
type Fault = dyn Fn(&Request, Reply) -> Reply + Send + Sync;

#[derive(Default)]
struct State {
    files: HashMap<String, Arc<Vec<u8>>>,
    requests: Vec<Request>,
    bytes_sent: usize,
    fault: Option<Arc<Fault>>,
}

pub struct Server {
    origin: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    pub fn start() -> Self {
        Self::listen(None)
    }

    /// An HTTPS server, and in PEM the private CA that vouches for it.
    pub fn start_tls() -> (Self, String) {
        let mut authority = rcgen::CertificateParams::default();
        authority.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        authority.distinguished_name.push(rcgen::DnType::CommonName, "test CA");
        let authority =
            rcgen::CertifiedIssuer::self_signed(authority, rcgen::KeyPair::generate().unwrap()).unwrap();
        let key = rcgen::KeyPair::generate().unwrap();
        let certificate = rcgen::CertificateParams::new(["127.0.0.1".to_owned()])
            .unwrap()
            .signed_by(&key, &authority)
            .unwrap();
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let config =
            rustls::ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let config = config.unwrap().with_no_client_auth();
        let config = config.with_single_cert(vec![certificate.der().clone()], key.into()).unwrap();
        (Self::listen(Some(Arc::new(config))), authority.pem())
    }

    fn listen(tls: Option<Arc<rustls::ServerConfig>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let origin =
            format!("{}://{}", if tls.is_some() { "https" } else { "http" }, listener.local_addr().unwrap());
        let state = Arc::new(Mutex::default());
        let weak = Arc::downgrade(&state);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (Some(state), tls) = (weak.upgrade(), tls.clone()) else { return };
                let _ = stream.set_nodelay(true);
                std::thread::spawn(move || match tls {
                    Some(tls) => serve(
                        rustls::StreamOwned::new(rustls::ServerConnection::new(tls).unwrap(), stream),
                        &state,
                    ),
                    None => serve(stream, &state),
                });
            }
        });
        Self { origin, state }
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}/{path}", self.origin)
    }

    /// Serves `content` at `path`, which has no leading `/` and is not percent-encoded. Returns its URL.
    pub fn put(&self, path: &str, content: impl Into<Vec<u8>>) -> String {
        self.state.lock().unwrap().files.insert(format!("/{path}"), Arc::new(content.into()));
        self.url(path)
    }

    pub fn files(&self) -> Vec<(String, Vec<u8>)> {
        self.state
            .lock()
            .unwrap()
            .files
            .iter()
            .map(|(path, content)| (path.clone(), content.to_vec()))
            .collect()
    }

    pub fn misbehave(&self, fault: impl Fn(&Request, Reply) -> Reply + Send + Sync + 'static) {
        self.state.lock().unwrap().fault = Some(Arc::new(fault));
    }

    pub fn behave(&self) {
        self.state.lock().unwrap().fault = None;
    }

    /// The requests since the last call.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.state.lock().unwrap().requests)
    }

    pub fn bytes_sent(&self) -> usize {
        self.state.lock().unwrap().bytes_sent
    }
}

fn serve(stream: impl Read + Write, state: &Mutex<State>) -> Option<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let mut lines = stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let first = lines.next()?;
        let path = first.split(' ').nth(1)?.to_owned();
        let headers = lines
            .filter_map(|line| {
                line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()))
            })
            .collect();
        let mut shared = state.lock().unwrap();
        let request = Request { path, headers, number: shared.requests.len() };
        shared.requests.push(request.clone());
        let name = percent_encoding::percent_decode_str(request.path.split('?').next()?).decode_utf8_lossy();
        let (file, fault) = (shared.files.get(&*name).cloned(), shared.fault.clone());
        drop(shared);

        let mut reply = file.map_or(Reply::status(404), |file| ranged(&request, &file));
        if let Some(fault) = fault {
            reply = fault(&request, reply);
        }
        let headers: String =
            reply.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let head = format!(
            "HTTP/1.1 {} Test\r\ncontent-length: {}\r\n{headers}\r\n",
            reply.status,
            reply.body.len()
        );
        let length = if first.starts_with("HEAD") {
            0
        } else {
            reply.cut.map_or(usize::MAX, |(length, _)| length).min(reply.body.len())
        };
        state.lock().unwrap().bytes_sent += length;
        let out = stream.get_mut();
        out.write_all(head.as_bytes())
            .and_then(|()| out.write_all(&reply.body[..length]))
            .and_then(|()| out.flush())
            .ok()?;
        if let Some((_, wait)) = reply.cut {
            std::thread::sleep(wait);
            return None;
        }
    }
}

fn ranged(request: &Request, file: &[u8]) -> Reply {
    let Some((start, end)) =
        request.headers.get("range").and_then(|range| range.strip_prefix("bytes=")?.split_once('-'))
    else {
        return Reply::body(file);
    };
    let start: usize = start.parse().unwrap();
    if start >= file.len() {
        return Reply::status(416);
    }
    let end = end.parse().unwrap_or(usize::MAX).min(file.len() - 1);
    Reply { status: 206, ..Reply::body(&file[start..=end]) }
        .header("content-range", format!("bytes {start}-{end}/{}", file.len()))
}
