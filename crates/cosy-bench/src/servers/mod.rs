//! The servers of the `http`, `proxy` and `resp` workloads. Each runs on one thread, in a process
//! of its own, so that the process's CPU time is the server's cost.

mod bpf_proxy;
mod http;
mod proxy;
mod resp;

use std::fs::File;
use std::io;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Result, bail};
use cosy::{LocalRing, Shared};
use tokio::task::{LocalSet, spawn_local};

use crate::os::tracer;
use crate::resp::Store;
use crate::{net, runtimes, sockets};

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
    BpfLoop,
}

#[derive(clap::Subcommand)]
enum Service {
    Http {
        root: PathBuf,
    },
    Proxy {
        upstream: SocketAddr,
        /// How many will come. The BPF loop's memory has a fixed size
        clients: u16,
    },
    Resp,
}

/// What serves one connection.
enum Job {
    Http(TcpStream, Shared<File>),
    Proxy(TcpStream, TcpStream),
    Resp(TcpStream, resp::Table),
}

pub fn run(Options { variant, service }: &Options) -> Result<()> {
    tracer::allow(rustix::process::getppid());
    let listener = TcpListener::from(io::stdin().as_fd().try_clone_to_owned()?);
    if let Variant::BpfLoop = variant {
        let &Service::Proxy { upstream, clients } = service else {
            bail!("the BPF loop serves only as a proxy");
        };
        return bpf_proxy::serve(&listener, upstream, clients);
    }
    let on_tokio = |serve| LocalSet::new().block_on(&runtimes::tokio()?, serve);
    let serve = async {
        let ring = matches!(variant, Variant::Cosy)
            .then(LocalRing::new)
            .transpose()?;
        if let (Some(ring), Service::Resp) = (&ring, service) {
            match crate::resp::serve(ring.clone(), listener, Store::new()?).await? {}
        }
        let table = resp::Table::default();
        let start = |client| {
            let job = job(client, service, &table)?;
            match (&ring, variant) {
                (Some(ring), _) => start_with_cosy(ring, job),
                (None, Variant::TokioUring) => start_with_tokio_uring(job),
                (None, _) => start_with_tokio(job),
            }
        };
        match net::accept_all(listener, |client| end_on_error(start(client))).await? {}
    };
    match variant {
        Variant::Cosy | Variant::Tokio => on_tokio(serve),
        Variant::TokioUring => runtimes::tokio_uring()?.block_on(serve),
        Variant::BpfLoop => unreachable!("it has no runtime"),
    }
}

fn job(client: TcpStream, service: &Service, table: &resp::Table) -> Result<Job> {
    Ok(match service {
        Service::Http { root } => Job::Http(client, Shared::new(File::open(root)?)),
        Service::Proxy { upstream, .. } => {
            let upstream = sockets::connect(*upstream)?;
            upstream.set_nonblocking(true)?;
            // A run would obey it, and end while the other variants are timed.
            upstream.set_read_timeout(None)?;
            Job::Proxy(client, upstream)
        }
        Service::Resp => Job::Resp(client, table.clone()),
    })
}

/// The client makes no mistakes, so a failure ends the server.
fn end_on_error(outcome: Result<()>) {
    if let Err(error) = outcome {
        eprintln!("cosy-bench: the server failed: {error:#}");
        std::process::exit(1);
    }
}

fn spawn(task: impl Future<Output = Result<()>> + 'static) {
    spawn_local(async { end_on_error(task.await) });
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
        Job::Resp(..) => unreachable!("the example takes its clients itself"),
    }
    Ok(())
}

fn start_with_tokio(job: Job) -> Result<()> {
    let adopt = tokio::net::TcpStream::from_std;
    match job {
        Job::Resp(client, table) => spawn(resp::with_tokio(adopt(client)?, table)),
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
        Job::Resp(client, table) => spawn(resp::with_tokio_uring(adopt(client)?, table)),
        Job::Http(client, root) => spawn(http::with_tokio_uring(adopt(client)?, root)),
        Job::Proxy(client, upstream) => {
            let (client, upstream) = (adopt(client)?, adopt(upstream)?);
            spawn(proxy::with_tokio_uring(client.clone(), upstream.clone()));
            spawn(proxy::with_tokio_uring(upstream, client));
        }
    }
    Ok(())
}
