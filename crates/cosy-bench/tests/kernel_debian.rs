//! The peer `bpf-loop`. Of the guest's kernels, only 7.3 with Debian's configuration has the loop.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use rustix::net::sockopt;
use serde_json::Value;

const COSY_BENCH: &str = env!("CARGO_BIN_EXE_cosy-bench");

fn command(program: &str, args: &str) -> Command {
    let is_guest = std::env::var_os("COSY_GUEST").is_some();
    assert!(is_guest, "run this with `cargo xtask test --all`");
    let mut command = Command::new(program);
    command.args(args.split(' '));
    command
}

fn report(command: &mut Command) -> Value {
    let output = command.stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success());
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn the_loop_runs_and_gives_cosys_checksum() {
    // At this scale a tree has more lookups than are in flight.
    let report = report(&mut command(
        COSY_BENCH,
        "suite --json --only null,btree,btree-direct,proxy --variant cosy,bpf-loop,shown-bpf-nop \
         --scale 0.1 --rounds 2 --no-syscalls",
    ));
    assert_eq!(report["unavailable"], Value::Array(Vec::new()));
    let find = |list: &str, workload: &str, key: &str, name: &str| {
        let mut items = report[list].as_array().unwrap().iter();
        let item = items.find(|item| item["workload"] == workload && item[key] == name);
        item.unwrap_or_else(|| panic!("no {name} for {workload} in {report:#}"))
    };
    let checksum = |workload, variant| &find("results", workload, "variant", variant)["checksum"];
    for workload in ["null", "btree", "btree-direct", "proxy"] {
        assert_eq!(checksum(workload, "bpf-loop"), checksum(workload, "cosy"));
        assert_ne!(checksum(workload, "bpf-loop"), "0000000000000000");
        assert_eq!(
            find("speed_ups", workload, "peer", "bpf-loop")["target"],
            1.0
        );
    }
    assert_eq!(checksum("null", "shown-bpf-nop"), checksum("null", "cosy"));
}

#[test]
fn without_the_capabilities_it_is_absent_and_says_why() {
    for lost in ["-sys_admin,-bpf", "-sys_admin,-perfmon"] {
        let mut command = command("setpriv", &format!("--bounding-set {lost}"));
        let suite = "suite --json --only null --variant bpf-loop".split(' ');
        let report = report(command.arg(COSY_BENCH).args(suite));
        let reason = &report["unavailable"][0]["reason"];
        assert_eq!(reason, "loading BPF needs CAP_BPF and CAP_PERFMON");
    }
}

struct Killed(Child);

impl Drop for Killed {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

/// The suite's frames arrive whole and one at a time, which a wrong proxy would survive.
#[test]
fn its_proxy_passes_on_whole_frames_however_they_arrive() {
    let [near, far] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    sockopt::set_socket_recv_buffer_size(&far, 8192).unwrap();
    let address = near.local_addr().unwrap();
    let serve = format!("serve bpf-loop proxy {} 1", far.local_addr().unwrap());
    let mut command = command(COSY_BENCH, &serve);
    command.stdin(OwnedFd::from(near)).stdout(Stdio::piped());
    let mut proxy = Killed(command.spawn().unwrap());
    let ready = proxy.0.stdout.as_mut().unwrap().read_exact(&mut [0]);
    ready.expect("the proxy starts");
    let mut client = TcpStream::connect(address).unwrap();
    client.set_nodelay(true).unwrap();
    let mut upstream = far.accept().unwrap().0;

    client.write_all(b"\0\0\0\x02o").unwrap();
    let wait = |socket: &TcpStream, ms| socket.set_read_timeout(Some(Duration::from_millis(ms)));
    wait(&upstream, 200).unwrap();
    let early = upstream.read(&mut [0]).unwrap_err();
    assert_eq!(early.kind(), io::ErrorKind::WouldBlock);
    client.write_all(b"k").unwrap();
    wait(&upstream, 60_000).unwrap();
    let mut frame = [0; 6];
    upstream.read_exact(&mut frame).unwrap();
    assert_eq!(&frame, b"\0\0\0\x02ok");

    // More than the sockets hold, in frames from the shortest to the longest, cut anywhere.
    let mut random = fastrand::Rng::with_seed(1);
    let mut sent = Vec::new();
    while sent.len() < 8 << 20 {
        let len = [0, 3996, random.u32(..3996), random.u32(..20)][random.usize(..4)];
        sent.extend(len.to_be_bytes());
        sent.extend((0..len).map(|_| random.u8(..)));
    }
    let mut received = vec![0; sent.len()];
    let mut rest = &sent[..];
    let writer = move || {
        while !rest.is_empty() {
            let piece = rest.split_off(..random.usize(1..9000).min(rest.len()));
            client.write_all(piece.unwrap()).unwrap();
        }
    };
    thread::scope(|scope| {
        // If the read fails, this ends the writer too.
        let _proxy = proxy;
        scope.spawn(writer);
        thread::sleep(Duration::from_millis(500));
        upstream.read_exact(&mut received).unwrap();
    });
    assert!(received == sent);
}
