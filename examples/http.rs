//! A static HTTP server on tokio-uring. Its compounds are in `src/http/compounds.rs`.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::process::ExitCode;
use std::time::Duration;

use cosy::LocalRing;
use cosy_examples::tool::{self, About, Failure};
use cosy_examples::{http, net};

const DEFAULT_IDLE_SECONDS: u64 = 120;
const MAX_IDLE_SECONDS: u64 = 7 * 24 * 3600;

fn main() -> ExitCode {
    tool::main("http ADDR ROOT [IDLE_SECONDS]", |arguments| {
        let (address, root, idle) = match arguments {
            [address, root] => (address, root, DEFAULT_IDLE_SECONDS),
            [address, root, idle] => (address, root, tool::number(idle, 1..=MAX_IDLE_SECONDS)?),
            _ => return Err(Failure::Usage),
        };
        let folder = File::options()
            .read(true)
            .custom_flags(libc::O_DIRECTORY)
            .open(root);
        let (root, listener) = (folder.about(root)?, net::listen(address)?);
        let server = async {
            let ring = LocalRing::new()?;
            tool::announce(&listener, ring.engine());
            let served = http::serve(ring, listener, root, Duration::from_secs(idle)).await;
            match served.about(address)? {}
        };
        match tokio_uring::Runtime::new(&tokio_uring::builder()) {
            Ok(runtime) => runtime.block_on(server),
            // Where io_uring is forbidden, plain tokio and the syscall engine do the same work.
            Err(_) => {
                let runtime = tokio::runtime::Builder::new_current_thread()
                    .enable_all()
                    .build();
                tokio::task::LocalSet::new().block_on(&runtime.about("tokio")?, server)
            }
        }
    })
}
