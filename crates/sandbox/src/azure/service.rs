//! The HTTP server. It works on connections, since a lost reply is a closed one.

use std::convert::Infallible;
use std::io;
use std::time::Duration;

use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::control::Control;
use super::error::ArmError;
use super::message::{Reply, Request};

const LARGEST_BODY: usize = 256 << 20;

pub(super) async fn run(listener: TcpListener, control: Control) -> Infallible {
    let mut connections = JoinSet::new();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of file descriptors, most likely, which passes as connections close.
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        let _ = stream.set_nodelay(true);
        let control = control.clone();
        let service = service_fn(move |request| respond(control.clone(), request));
        connections.spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
        while connections.try_join_next().is_some() {}
    }
}

async fn respond(control: Control, request: hyper::Request<Incoming>) -> io::Result<hyper::Response<Full<Bytes>>> {
    let (head, body) = request.into_parts();
    let Ok(body) = Limited::new(body, LARGEST_BODY).collect().await else {
        return response(ArmError::new(413, "RequestBodyTooLarge", "The body is cut short, or over 256 MiB.").reply());
    };
    let request = Request {
        method: head.method,
        path: head.uri.path().to_owned(),
        query: head.uri.query().unwrap_or_default().to_owned(),
        headers: head.headers,
        body: body.to_bytes(),
    };
    // A task of its own, because a request that has arrived takes effect even if its client dies.
    let reply = tokio::spawn(control.answer(request)).await?;
    response(reply.ok_or(io::ErrorKind::ConnectionAborted)?)
}

fn response(reply: Reply) -> io::Result<hyper::Response<Full<Bytes>>> {
    let start =
        hyper::Response::builder().status(reply.status).header("x-ms-request-id", uuid::Uuid::new_v4().to_string());
    let head = reply.headers.into_iter().fold(start, |head, (name, value)| head.header(name, value));
    head.body(Full::from(reply.body)).map_err(io::Error::other)
}
