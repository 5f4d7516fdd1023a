//! The slots that a step names.

use cosy_isa::machine::{Action, Slot};

/// Those of the files and folders that it works on.
#[inline]
pub(super) fn files_of(action: &mut Action) -> [Option<&mut Slot>; 2] {
    match action {
        Action::Read { file, .. }
        | Action::Write { file, .. }
        | Action::Close { file }
        | Action::Fstat { file, .. }
        | Action::Seek { file, .. }
        | Action::Getdents { file, .. }
        | Action::Fsync { file, .. }
        | Action::Truncate { file, .. }
        | Action::Fallocate { file, .. }
        | Action::Fadvise { file, .. }
        | Action::Connect { file, .. }
        | Action::Accept { file, .. }
        | Action::Recv { file, .. }
        | Action::Send { file, .. }
        | Action::Shutdown { file, .. }
        | Action::Nodelay { file, .. }
        | Action::SocketTimeout { file, .. }
        | Action::ReadVectored { file, .. }
        | Action::WriteVectored { file, .. }
        | Action::Bind { file, .. }
        | Action::Listen { file, .. }
        | Action::RecvFrom { file, .. }
        | Action::SendTo { file, .. }
        | Action::SocketName { file, .. }
        | Action::ReuseAddress { file, .. }
        | Action::Flock { file, .. }
        | Action::Fchmod { file, .. }
        | Action::Futimens { file, .. }
        | Action::Poll { file, .. } => [Some(file), None],
        Action::CopyRange { from, to, .. } => [Some(from), Some(to)],
        Action::Open { path, .. }
        | Action::Open2 { path, .. }
        | Action::Statx { path, .. }
        | Action::Unlink { path, .. }
        | Action::Symlink { path, .. }
        | Action::Readlink { path, .. }
        | Action::Chmod { path, .. }
        | Action::Mkdir { path, .. } => [path.dir.as_mut(), None],
        Action::Rename { from, to, .. } | Action::Link { from, to, .. } => {
            [from.dir.as_mut(), to.dir.as_mut()]
        }
        Action::Pipe
        | Action::Socket { .. }
        | Action::Sleep { .. }
        | Action::Clock { .. }
        | Action::Getpid
        | Action::Nop
        | Action::Spawn { .. }
        | Action::Stop { .. }
        | Action::Join
        | Action::Lock { .. }
        | Action::Unlock { .. }
        | Action::Wait { .. }
        | Action::Wake { .. } => [None, None],
    }
}

/// That for the file which it makes, if it may need a worker for that.
pub(super) fn made_by(action: &mut Action) -> Option<&mut Option<Slot>> {
    match action {
        Action::Open { slot, .. } | Action::Open2 { slot, .. } => Some(slot),
        _ => None,
    }
}
