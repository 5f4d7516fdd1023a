//! Steps leave the audit records that stock requests leave.

use crate::tour::{Grounds, close_result};
use crate::*;
use cosy_sys::{
    COSY_OP_CHMOD, COSY_OP_FCHMOD, COSY_OP_FLOCK, COSY_OP_FUTIMENS, COSY_OP_READLINK,
    COSY_OP_SEND_TO,
};
use io_uring::opcode::{
    Accept, Bind, Close, Connect, Fallocate, Ftruncate, LinkAt, Listen, MkDirAt, Nop, OpenAt,
    OpenAt2, RenameAt, Shutdown, Statx, SymlinkAt, UnlinkAt, UringCmd16,
};
use rustix::net::sockopt::{Timeout, set_socket_timeout};
use rustix::net::{AddressFamily, SocketType, bind, netlink, socket};
use std::collections::BTreeSet;
use std::io::{Read, Write};

/// From `linux/audit.h`
const AUDIT_SET: u16 = 1001;
const AUDIT_ADD_RULE: u16 = 1011;
const AUDIT_DEL_RULE: u16 = 1012;
const AUDIT_STATUS_ENABLED: u32 = 1;
const AUDIT_NLGRP_READLOG: u32 = 1;
const AUDIT_FILTER_URING_EXIT: u32 = 7;
const AUDIT_ALWAYS: u32 = 2;
const HEADER_BYTES: usize = size_of::<libc::nlmsghdr>();

/// A rule that records every opcode, and a reader of the log. It is not the audit daemon, whose own process is
/// never audited.
struct Auditor(File);

impl Auditor {
    fn start() -> Self {
        let socket = socket(
            AddressFamily::NETLINK,
            SocketType::RAW,
            Some(netlink::AUDIT),
        )
        .unwrap();
        set_socket_timeout(&socket, Timeout::Recv, Some(PATIENCE)).unwrap();
        bind(
            &socket,
            &netlink::SocketAddrNetlink::new(0, AUDIT_NLGRP_READLOG),
        )
        .unwrap();
        let mut auditor = Self(socket.into());
        auditor.tell(AUDIT_SET, &[AUDIT_STATUS_ENABLED, 1]);
        auditor.rule(AUDIT_ADD_RULE);
        auditor
    }

    fn tell(&mut self, kind: u16, words: &[u32]) {
        let len = (HEADER_BYTES + size_of_val(words)) as u32;
        let header = [
            len,
            u32::from(kind) | (libc::NLM_F_REQUEST as u32) << 16,
            0,
            0,
        ];
        let message = header
            .iter()
            .chain(words)
            .flat_map(|word| word.to_le_bytes());
        self.0.write_all(&Vec::from_iter(message)).unwrap();
    }

    /// Sends a `struct audit_rule_data`.
    fn rule(&mut self, kind: u16) {
        let mut rule = vec![AUDIT_FILTER_URING_EXIT, AUDIT_ALWAYS, 0];
        rule.extend([u32::MAX; 8]);
        rule.resize(260, 0);
        self.tell(kind, &rule);
    }

    fn next_record(&mut self) -> String {
        let mut message = [0; 4096];
        let len = self.0.read(&mut message).expect("no audit record came");
        String::from_utf8_lossy(&message[HEADER_BYTES..len]).into()
    }
}

impl Drop for Auditor {
    fn drop(&mut self) {
        self.rule(AUDIT_DEL_RULE);
        self.tell(AUDIT_SET, &[AUDIT_STATUS_ENABLED, 0]);
    }
}

#[test]
fn a_path_needs_a_worker_only_while_there_is_a_rule() {
    let _alone = alone();
    let (named, mut auditor) = (tempfile::NamedTempFile::new().unwrap(), Auditor::start());
    // A path from the root would pass through the host's server.
    let folder = File::open(named.path().parent().unwrap()).unwrap();
    let program = build(|b| {
        let path = name_in(b, 0, named.path().file_name().unwrap().to_str().unwrap());
        b.step(R0, Step::open(path, 0));
    });
    let expect_moves = |expected| {
        in_own_thread(|| {
            for mut rig in [Rig::new, Rig::new_blocking].map(|new| new(Mode::Plain, 1)) {
                rig.run(&Run::new(0).file(&folder), &program).unwrap();
                assert_eq!(rig.counter("CosyWorkerMoves"), expected);
            }
        })
    };
    expect_moves(1);
    auditor.rule(AUDIT_DEL_RULE);
    expect_moves(0);
}

/// The tour takes every kind of step, so the others leave no record: reads, writes, sends, receives and `SOCKET` are
/// exempt on stock io_uring too.
#[test]
fn steps_are_audited_with_their_paths() {
    #[rustfmt::skip]
    let audited = BTreeSet::from([
        OpenAt::CODE, OpenAt2::CODE, Close::CODE, Statx::CODE, Ftruncate::CODE, Fallocate::CODE, RenameAt::CODE,
        UnlinkAt::CODE, MkDirAt::CODE, Connect::CODE, Accept::CODE, Shutdown::CODE, UringCmd16::CODE,
        Bind::CODE, Listen::CODE, LinkAt::CODE, SymlinkAt::CODE, COSY_OP_SEND_TO as u8, COSY_OP_FLOCK as u8,
        COSY_OP_READLINK as u8, COSY_OP_CHMOD as u8, COSY_OP_FCHMOD as u8, COSY_OP_FUTIMENS as u8,
    ]);
    let _alone = alone();
    let (grounds, mut auditor) = (Grounds::new(), Auditor::start());
    // Only a thread that starts after auditing does is audited.
    in_own_thread(|| {
        for mut rig in Rig::all() {
            let (visit, mut seen, mut text) = (grounds.visit(), BTreeSet::new(), String::new());
            std::thread::scope(|scope| {
                scope.spawn(|| {
                    // The tour's shutdown is the last of them.
                    while !seen.contains(&Shutdown::CODE) {
                        let record = auditor.next_record();
                        let opcode = record
                            .split([' ', '='])
                            .skip_while(|word| *word != "uring_op")
                            .nth(1);
                        seen.extend(opcode.map(|opcode| opcode.parse::<u8>().unwrap()));
                        text += &record;
                    }
                });
                close_result(&rig.run(&visit.run, &grounds.tour(0, |_| {})).unwrap());
            });
            // An SQPOLL thread begins with the record of a NOP.
            seen.remove(&Nop::CODE);
            assert_eq!(seen, audited);
            for name in ["source", "folder", "old", "new", "hard", "soft"] {
                assert!(
                    text.contains(&format!("name=\"{name}\"")),
                    "no {name} in {text}"
                );
            }
        }
    });
}
