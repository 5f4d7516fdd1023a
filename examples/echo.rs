//! An echo server. A pool of runs accept and serve in a loop, so on the patched kernel the process
//! makes no syscall after it has started them.

use std::process::ExitCode;

use cosy::{Ring, cosy};
use cosy_examples::net;
use cosy_examples::tool::{self, Failure};

const DEFAULT_RUNS: usize = 128;
/// Their windows take half of the usual locked memory.
const MAX_RUNS: usize = 512;

cosy! {
    /// A client that is silent for this long makes room for the next.
    const IDLE_SECONDS: u64 = 60;

    /// Serves one client after the other, for ever.
    fn serve(listener: &TcpListener) {
        loop {
            match listener.accept() {
                Ok((mut client, _)) => {
                    // An error ends only this connection.
                    let _ = echo(&mut client);
                }
                // The process is out of fds or memory, until a client leaves.
                Err(_) => thread::sleep(Duration::from_millis(50)),
            }
        }
    }

    fn echo(client: &mut TcpStream) -> Result<()> {
        client.set_read_timeout(Some(Duration::from_secs(IDLE_SECONDS)))?;
        client.set_write_timeout(Some(Duration::from_secs(IDLE_SECONDS)))?;
        let mut buffer = [0u8; 7 * 1024];
        loop {
            let n = client.read(&mut buffer)?;
            if n == 0 {
                return Ok(());
            }
            client.write_all(&buffer[..n])?;
        }
    }
}

fn main() -> ExitCode {
    tool::main("echo ADDR [RUNS]", |arguments| {
        let (address, runs) = match arguments {
            [address] => (address, DEFAULT_RUNS),
            [address, runs] => (address, tool::number(runs, 1..=MAX_RUNS)?),
            _ => return Err(Failure::Usage),
        };
        let (listener, ring) = (net::listen(address)?, Ring::new()?);
        tool::announce(&listener, ring.engine());
        ring.run_batch((0..runs).map(|_| serve(&listener)), runs, |_, ended| {
            if let Err(error) = ended {
                Failure::new(address, error).report();
            }
        })?;
        Ok(ring.engine())
    })
}
