//! Accepts connections, and hands each request for a reply to the caller.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};

use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::StatusCode;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use tokio::sync::oneshot;

use crate::api::{self, Stored};
use crate::connection::{Flushes, Socket};
use crate::conversation::Api;
use crate::exchange::{Exchange, Response, json_response};
use crate::route::{Route, route};

const BODY_LIMIT_MIB: usize = 64;

/// A running server. Dropping it closes the port and every connection, and waits for no handler.
pub struct Server {
    address: SocketAddr,
    shared: Arc<Shared>,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

/// A request that the server turned down by itself: its path is unknown, or its body is malformed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unserved {
    /// Its method and path, without the query, which may hold a key.
    pub target: String,
    /// The API, if it was a request for a reply. The provider would have refused it too.
    pub api: Option<Api>,
    /// What was wrong.
    pub reason: String,
}

struct Shared {
    handler: Box<dyn Fn(Exchange) + Send + Sync>,
    stored: Arc<Stored>,
    unserved: Mutex<Vec<Unserved>>,
    /// Starts at random, since one session may hold the replies of several servers.
    next_id: AtomicU64,
}

impl Server {
    /// Serves on a free port of 127.0.0.1. Each call of `handler` has its own thread, and may block.
    pub fn start(handler: impl Fn(Exchange) + Send + Sync + 'static) -> io::Result<Self> {
        Self::start_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?, handler)
    }

    /// Serves on the caller's listener, which may be in another network namespace. It must be
    /// bound to a loopback address.
    pub fn start_on(
        listener: TcpListener,
        handler: impl Fn(Exchange) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let address = listener.local_addr()?;
        if !address.ip().is_loopback() {
            let reason = format!("the model server listens on loopback only, not on {address}");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, reason));
        }
        listener.set_nonblocking(true)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        let listener = {
            let _inside = runtime.enter();
            tokio::net::TcpListener::from_std(listener)?
        };
        let shared = Arc::new(Shared {
            handler: Box::new(handler),
            stored: Arc::default(),
            unserved: Mutex::default(),
            next_id: RandomState::new().hash_one(()).into(),
        });
        runtime.spawn(accept(listener, shared.clone()));
        let (stop, stopped) = oneshot::channel();
        let thread = thread::Builder::new().name("model server".to_owned()).spawn(move || {
            let _ = runtime.block_on(stopped);
        })?;
        Ok(Self { address, shared, running: Some((stop, thread)) })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Its address as `http://127.0.0.1:PORT`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The requests that it has turned down by itself since this was last called.
    pub fn take_unserved(&self) -> Vec<Unserved> {
        std::mem::take(&mut self.shared.unserved.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

async fn accept(listener: tokio::net::TcpListener, shared: Arc<Shared>) {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::task::yield_now().await;
            continue;
        };
        let _ = stream.set_nodelay(true);
        let (shared, flushes) = (shared.clone(), Flushes::default());
        let socket = Socket { stream, flushes: flushes.clone() };
        let service = service_fn(move |request| serve(request, shared.clone(), flushes.clone()));
        tokio::spawn(http1::Builder::new().serve_connection(socket, service));
    }
}

/// An error closes the connection.
async fn serve(
    http: hyper::Request<Incoming>,
    shared: Arc<Shared>,
    flushes: Flushes,
) -> Result<Response, Box<dyn std::error::Error + Send + Sync>> {
    let (head, body) = http.into_parts();
    let turn_down = |api: Option<Api>, status, reason: String| {
        let body = api::error(api.unwrap_or(Api::ChatCompletions), status, &reason);
        let unserved =
            Unserved { target: format!("{} {}", head.method, head.uri.path()), api, reason };
        shared.unserved.lock().unwrap_or_else(PoisonError::into_inner).push(unserved);
        Ok(json_response(status, &body))
    };
    let body = match Limited::new(body, BODY_LIMIT_MIB << 20).collect().await {
        Ok(body) => body.to_bytes(),
        Err(error) if error.is::<LengthLimitError>() => {
            let reason = format!("the body is longer than {BODY_LIMIT_MIB} MiB");
            return turn_down(None, StatusCode::PAYLOAD_TOO_LARGE, reason);
        }
        Err(error) => return Err(error),
    };
    let (api, model, streamed) = match route(&head.method, head.uri.path()) {
        Route::Generate { api, model, streamed } => (api, model, streamed),
        Route::Fixed(answer) => return Ok(json_response(StatusCode::OK, &answer)),
        Route::Unknown => {
            return turn_down(
                None,
                StatusCode::NOT_FOUND,
                "the model server has no such path".to_owned(),
            );
        }
    };
    if head.headers.get(hyper::header::CONTENT_ENCODING).is_some_and(|it| it != "identity") {
        let reason = "the model server reads no compressed body".to_owned();
        return turn_down(None, StatusCode::UNSUPPORTED_MEDIA_TYPE, reason);
    }
    let json =
        serde_json::from_slice(&body).map_err(|error| format!("the body is not JSON: {error}"));
    let mut request = match json.and_then(|body| api::parse(api, body, &shared.stored)) {
        Ok(request) => request,
        Err(reason) => return turn_down(Some(api), StatusCode::BAD_REQUEST, reason),
    };
    request.model = model.unwrap_or(request.model);
    request.streamed |= streamed;
    let (respond, response) = oneshot::channel();
    let id = format!("{:016x}", shared.next_id.fetch_add(1, Ordering::Relaxed));
    let exchange = Exchange { request, id, respond, flushes, stored: shared.stored.clone() };
    thread::Builder::new().spawn(move || (shared.handler)(exchange))?;
    Ok(response.await?)
}
