//! The hub over HTTP. A handler turns a request into an operation of the hub, and its result into a reply.

mod call;
mod jobs;
mod refusal;
mod sls;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::HeaderValue;
use axum::response::Response;
use axum::routing::get;
use axum::{Extension, Router};
use sluis_hub::Hub;
use sluis_jobs::Runner;
use sluis_protocol::header;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

/// How long the requests in hand may take to finish once the server is told to stop.
const GRACE: Duration = Duration::from_secs(5);

/// Answers requests until `stop`, and then finishes those in hand.
pub async fn serve(
    hub: Arc<Hub>,
    runner: Arc<Runner>,
    listener: TcpListener,
    stop: CancellationToken,
) -> io::Result<()> {
    let router = Router::new()
        .route("/healthz", get("ok\n"))
        .route("/sluis/v1/jobs", get(jobs::list).layer(Extension(runner)))
        .merge(sls::routes())
        .layer(axum::middleware::map_response_with_state(hub.clone(), stamp))
        .with_state(hub);
    let service = router.into_make_service_with_connect_info::<SocketAddr>();
    let serving = axum::serve(listener, service).with_graceful_shutdown(stop.clone().cancelled_owned());
    tokio::select! {
        ended = serving => ended,
        () = async { stop.cancelled().await; tokio::time::sleep(GRACE).await } => Ok(()),
    }
}

/// Some clients take a reply without these for a failure of the network.
async fn stamp(State(hub): State<Arc<Hub>>, mut reply: Response) -> Response {
    let id = HeaderValue::try_from(format!("{:024X}", rand::random::<u128>() >> 32));
    reply.headers_mut().extend(id.map(|id| (header::REQUEST_ID, id)));
    reply.headers_mut().insert(header::TIME, hub.clock().now().as_second().into());
    reply
}
