//! A relay for any TCP stream, on multi-thread tokio. Its compound is in `src/relay.rs`.

use std::process::ExitCode;

use cosy::Ring;
use cosy_examples::tool::{self, About, Failure};
use cosy_examples::{net, relay};

fn main() -> ExitCode {
    tool::main("relay LISTEN UPSTREAM", |arguments| {
        let [address, upstream] = arguments else {
            return Err(Failure::Usage);
        };
        let (upstream, listener) = (net::resolve(upstream)?, net::listen(address)?);
        let runtime = tokio::runtime::Runtime::new().about("tokio")?;
        let ring = Ring::new()?;
        tool::announce(&listener, ring.engine());
        let served = runtime.block_on(relay::serve(ring, listener, upstream));
        match served.about(address)? {}
    })
}
