//! A server for Redis clients, on one thread of tokio. Its compound is in `src/resp/mod.rs`.

use std::process::ExitCode;

use cosy::{Engine, LocalRing};
use cosy_examples::net;
use cosy_examples::resp::{self, LOCKED_BYTES, Store};
use cosy_examples::tool::{self, About, Failure};
use rustix::process::{Resource, getrlimit};
use rustix::thread::{CapabilitySet, capabilities};

fn main() -> ExitCode {
    tool::main("resp ADDR", |arguments| {
        let [address] = arguments else {
            return Err(Failure::Usage);
        };
        let (listener, store) = (net::listen(address)?, Store::new()?);
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build();
        tokio::task::LocalSet::new().block_on(&runtime.about("tokio")?, async {
            let ring = ring()?;
            tool::announce(&listener, ring.engine());
            match resp::serve(ring, listener, store).await.about(address)? {}
        })
    })
}

/// A ring on the best engine that can take the table.
fn ring() -> tool::Result<LocalRing> {
    let ring = LocalRing::new()?;
    let is_exempt =
        capabilities(None).is_ok_and(|has| has.effective.contains(CapabilitySet::IPC_LOCK));
    let limit = getrlimit(Resource::Memlock).current.unwrap_or(u64::MAX);
    if ring.engine() != Engine::Kernel || is_exempt || limit >= LOCKED_BYTES {
        return Ok(ring);
    }
    let need = format!("the kernel engine needs `ulimit -l {}`", LOCKED_BYTES >> 10);
    if std::env::var_os("COSY_ENGINE").is_some_and(|name| name == "kernel") {
        return Err(Failure::Message(need));
    }
    tool::say(&need);
    Ok(cosy::Ring::builder().engine(Engine::Uring).build_local()?)
}
