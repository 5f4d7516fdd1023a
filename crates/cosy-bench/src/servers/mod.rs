//! The servers of the `http` and `proxy` workloads. Each runs on one thread, in a process of its
//! own, so that the process's CPU time is the server's cost.

mod http;
mod proxy;

use std::fs::File;
use std::io;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
use cosy::{LocalRing, Shared};
use tokio::task::{LocalSet, spawn_local};

use crate::os::tracer;
use crate::{fixture, runtimes};

/// Serves the connections of the listener that is its standard input.
#[derive(clap::Args)]
pub struct Options {
    variant: Variant,
    #[command(subcommand)]
    service: Service,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Variant {
    Cosy,
    Tokio,
    TokioUring,
}

#[derive(clap::Subcommand)]
enum Service {
    Http { root: PathBuf },
    Proxy { upstream: SocketAddr },
}

/// What serves one connection.
enum Job {
    Http(TcpStream, Shared<File>),
    Proxy(TcpStream, TcpStream),
}

pub fn run(Options { variant, service }: &Options) -> Result<()> {
    tracer::allow(rustix::process::getppid());
    let listener = TcpListener::from(io::stdin().as_fd().try_clone_to_owned()?);
    let on_tokio = |serve| LocalSet::new().block_on(&runtimes::tokio()?, serve);
    let serve = async {
        let ring = matches!(variant, Variant::Cosy)
            .then(LocalRing::new)
            .transpose()?;
        accept(listener, service, |job| match (&ring, variant) {
            (Some(ring), _) => start_with_cosy(ring, job),
            (None, Variant::TokioUring) => start_with_tokio_uring(job),
            (None, _) => start_with_tokio(job),
        })
        .await
    };
    match variant {
        Variant::Cosy | Variant::Tokio => on_tokio(serve),
        Variant::TokioUring => runtimes::tokio_uring()?.block_on(serve),
    }
}

/// Connections are made before anything is timed, so all variants accept them alike.
async fn accept(
    listener: TcpListener,
    service: &Service,
    start: impl Fn(Job) -> Result<()>,
) -> Result<()> {
    listener.set_nonblocking(true)?;
    let listener = tokio::net::TcpListener::from_std(listener)?;
    loop {
        let client = listener.accept().await?.0.into_std()?;
        client.set_nodelay(true)?;
        start(match service {
            Service::Http { root } => Job::Http(client, Shared::new(File::open(root)?)),
            Service::Proxy { upstream } => {
                let upstream = fixture::connect(*upstream)?;
                upstream.set_nonblocking(true)?;
                // A run would obey it, and end while the other variants are timed.
                upstream.set_read_timeout(None)?;
                Job::Proxy(client, upstream)
            }
        })?;
    }
}

/// Runs a connection's task. The client makes no mistakes, so a failure ends the server.
fn spawn(task: impl Future<Output = Result<()>> + 'static) {
    spawn_local(async {
        if let Err(error) = task.await {
            eprintln!("cosy-bench: the server failed: {error:#}");
            std::process::exit(1);
        }
    });
}

fn start_with_cosy(ring: &LocalRing, job: Job) -> Result<()> {
    match job {
        Job::Http(client, root) => {
            let (ring, client) = (ring.clone(), Shared::new(client));
            spawn(async move { Ok(ring.run(http::serve(&client, &root)).await?) });
        }
        Job::Proxy(client, upstream) => {
            let (client, upstream) = (Shared::new(client), Shared::new(upstream));
            for (from, to) in [(client.clone(), upstream.clone()), (upstream, client)] {
                let ring = ring.clone();
                spawn(async move { Ok(ring.run(proxy::relay(&from, &to)).await?) });
            }
        }
    }
    Ok(())
}

fn start_with_tokio(job: Job) -> Result<()> {
    let adopt = tokio::net::TcpStream::from_std;
    match job {
        Job::Http(client, root) => spawn(http::with_tokio(adopt(client)?, root)),
        Job::Proxy(client, upstream) => {
            let (client, upstream) = (adopt(client)?.into_split(), adopt(upstream)?.into_split());
            spawn(proxy::with_tokio(client.0, upstream.1));
            spawn(proxy::with_tokio(upstream.0, client.1));
        }
    }
    Ok(())
}

fn start_with_tokio_uring(job: Job) -> Result<()> {
    let adopt = |socket: TcpStream| -> Result<_> {
        socket.set_nonblocking(false)?;
        Ok(Rc::new(tokio_uring::net::TcpStream::from_std(socket)))
    };
    match job {
        Job::Http(client, root) => spawn(http::with_tokio_uring(adopt(client)?, root)),
        Job::Proxy(client, upstream) => {
            let (client, upstream) = (adopt(client)?, adopt(upstream)?);
            spawn(proxy::with_tokio_uring(client.clone(), upstream.clone()));
            spawn(proxy::with_tokio_uring(upstream, client));
        }
    }
    Ok(())
}
