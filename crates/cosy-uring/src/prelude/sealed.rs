//! Keeps the prelude's traits from being implemented elsewhere, so that they can grow.

use std::fs::File;
use std::io::{PipeReader, PipeWriter};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::unix::net::{UnixListener, UnixStream};

pub trait Sealed {}

impl Sealed for [u8] {}
impl Sealed for File {}
impl Sealed for TcpStream {}
impl Sealed for TcpListener {}
impl Sealed for UnixStream {}
impl Sealed for UnixListener {}
impl Sealed for UdpSocket {}
impl Sealed for PipeReader {}
impl Sealed for PipeWriter {}
