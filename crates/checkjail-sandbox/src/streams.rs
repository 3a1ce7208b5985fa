//! Where a jailed command's input and output lead.

use std::io::{self, Read, Seek, Write};
use std::os::fd::OwnedFd;

use rustix::fs::{MemfdFlags, memfd_create};
use tokio::io::Interest;
use tokio::net::unix::pipe;

use crate::terminal::Terminal;

/// One of a command's outputs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    /// Its stdout.
    Stdout,
    /// Its stderr.
    Stderr,
}

/// Where a command's streams lead. With no stdin given, that is empty.
pub enum Streams<'a> {
    /// Both outputs through one pipe, in the order of their writing, as [`Stream::Stdout`].
    Merged(Option<OwnedFd>),
    /// Each through its own.
    Split(Option<OwnedFd>),
    /// Past the supervisor.
    Direct([OwnedFd; 3], Option<&'a Terminal>),
}

/// A file in memory that reads as `bytes`.
pub fn input(bytes: &[u8]) -> io::Result<OwnedFd> {
    let mut file = std::fs::File::from(memfd_create("input", MemfdFlags::CLOEXEC)?);
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(file.into())
}

/// The supervisor's ends of a command's outputs.
pub(crate) struct Pipes {
    open: [Option<pipe::Receiver>; 2],
    buffer: Vec<u8>,
}

impl<'a> Streams<'a> {
    /// The command's ends, the supervisor's, and the terminal if there is one.
    pub(crate) fn connect(self) -> io::Result<([OwnedFd; 3], Pipes, Option<&'a Terminal>)> {
        let output = || -> io::Result<(Option<pipe::Receiver>, OwnedFd)> {
            let (reader, writer) = io::pipe()?;
            Ok((Some(pipe::Receiver::from_owned_fd(reader.into())?), writer.into()))
        };
        // A pipe with no writer reads as empty, and unlike the host's /dev/null has no mode to change.
        let input = |stdin: Option<OwnedFd>| {
            stdin.map_or_else(|| io::pipe().map(|(reader, _)| reader.into()), Ok)
        };
        let (stdio, open, terminal) = match self {
            Self::Direct(stdio, terminal) => (stdio, [None, None], terminal),
            Self::Merged(stdin) => {
                let (reader, writer) = output()?;
                ([input(stdin)?, writer.try_clone()?, writer], [reader, None], None)
            }
            Self::Split(stdin) => {
                let ((out_reader, out), (err_reader, err)) = (output()?, output()?);
                ([input(stdin)?, out, err], [out_reader, err_reader], None)
            }
        };
        Ok((stdio, Pipes { open, buffer: vec![0; 64 * 1024] }, terminal))
    }
}

impl Pipes {
    /// Resolves when [`Self::read`] has something to do.
    pub(crate) async fn readable(&self) -> Stream {
        let ready = async |pipe: &Option<pipe::Receiver>| match pipe {
            Some(pipe) => drop(pipe.ready(Interest::READABLE).await),
            None => std::future::pending().await,
        };
        tokio::select! {
            () = ready(&self.open[0]) => Stream::Stdout,
            () = ready(&self.open[1]) => Stream::Stderr,
        }
    }

    /// What has arrived, if anything has.
    pub(crate) fn read(&mut self, stream: Stream) -> Option<&[u8]> {
        let pipe = &mut self.open[stream as usize];
        match pipe.as_ref()?.try_read(&mut self.buffer) {
            Ok(read @ 1..) => return Some(&self.buffer[..read]),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            _ => *pipe = None,
        }
        None
    }

    /// Reads the rest. Every writer has ended, so whatever is still to come is in the pipes now.
    pub(crate) fn drain(
        mut self,
        mut sink: impl FnMut(Stream, &[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        for (stream, pipe) in [Stream::Stdout, Stream::Stderr].into_iter().zip(self.open) {
            let Some(pipe) = pipe else { continue };
            let mut pipe = io::PipeReader::from(pipe.into_nonblocking_fd()?);
            while let Ok(read @ 1..) = pipe.read(&mut self.buffer) {
                sink(stream, &self.buffer[..read])?;
            }
        }
        Ok(())
    }
}
