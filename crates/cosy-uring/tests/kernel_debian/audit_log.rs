//! Reads the kernel's audit records, beside any daemon.

use std::fs::File;
use std::io::Read;

use rustix::net::sockopt::{Timeout, set_socket_timeout};
use rustix::net::{AddressFamily, SocketType, bind, netlink, socket};

use crate::support::PATIENCE;

/// From `linux/audit.h`
const AUDIT_NLGRP_READLOG: u32 = 1;

pub struct AuditLog(File);

impl AuditLog {
    /// Sees the records that are made from now on.
    pub fn open() -> Self {
        let protocol = Some(netlink::AUDIT);
        let socket = socket(AddressFamily::NETLINK, SocketType::RAW, protocol).unwrap();
        set_socket_timeout(&socket, Timeout::Recv, Some(PATIENCE)).unwrap();
        let readers = netlink::SocketAddrNetlink::new(0, AUDIT_NLGRP_READLOG);
        bind(&socket, &readers).unwrap();
        Self(socket.into())
    }

    /// Waits for the next record that contains `text`.
    pub fn next_with(&mut self, text: &str) -> String {
        loop {
            let mut message = [0; 4096];
            let len = self.0.read(&mut message).expect("no audit record came");
            let record = String::from_utf8_lossy(&message[size_of::<libc::nlmsghdr>()..len]);
            if record.contains(text) {
                return record.into();
            }
        }
    }
}
