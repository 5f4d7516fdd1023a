//! Names for the opcodes that a program cannot use, so that a refusal can say what was asked for.

use cosy_sys as sys;
use linux_raw_sys::io_uring::io_uring_op as stock;

macro_rules! names {
    ($($module:ident: $($name:ident)*;)*) => {
        &[$($(($module::$name as u8, stringify!($name))),*),*]
    };
}

const UNSUPPORTED: &[(u8, &str)] = names! {
    sys: IORING_OP_COSY_RUN IORING_OP_COSY_CHAIN;
    stock:
    IORING_OP_POLL_REMOVE IORING_OP_SYNC_FILE_RANGE IORING_OP_SENDMSG
    IORING_OP_RECVMSG IORING_OP_TIMEOUT IORING_OP_TIMEOUT_REMOVE IORING_OP_ASYNC_CANCEL IORING_OP_LINK_TIMEOUT
    IORING_OP_FILES_UPDATE IORING_OP_MADVISE IORING_OP_EPOLL_CTL IORING_OP_SPLICE IORING_OP_PROVIDE_BUFFERS
    IORING_OP_REMOVE_BUFFERS IORING_OP_TEE IORING_OP_MSG_RING
    IORING_OP_FSETXATTR IORING_OP_SETXATTR IORING_OP_FGETXATTR IORING_OP_GETXATTR IORING_OP_URING_CMD
    IORING_OP_SENDMSG_ZC IORING_OP_READ_MULTISHOT IORING_OP_WAITID IORING_OP_FUTEX_WAIT IORING_OP_FUTEX_WAKE
    IORING_OP_FUTEX_WAITV IORING_OP_FIXED_FD_INSTALL;
};

pub(super) fn describe(opcode: u8) -> String {
    match UNSUPPORTED.iter().find(|&&(code, _)| code == opcode) {
        Some((_, name)) => format!("{name} is not supported in a program"),
        None => format!("opcode {opcode} is not supported in a program"),
    }
}
