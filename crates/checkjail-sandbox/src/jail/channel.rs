//! Messages and descriptors over a unix stream socket.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;

use rustix::io::retry_on_intr;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

const CHUNK: usize = 32 * 1024;
/// One page: a larger buffer on the stack costs a short-lived warden more in faults than it saves.
const READ: usize = 4096;
const FD_SPACE: usize = rustix::cmsg_space!(ScmRights(253));

/// Each message is its length, then its bytes.
pub(crate) struct Channel {
    socket: OwnedFd,
    inbox: Vec<u8>,
    consumed: usize,
    outbox: Vec<u8>,
    fds: Vec<OwnedFd>,
}

impl Channel {
    pub(crate) fn new(socket: OwnedFd) -> Self {
        Self { socket, inbox: Vec::new(), consumed: 0, outbox: Vec::new(), fds: Vec::new() }
    }

    pub(crate) fn pair() -> io::Result<(Self, OwnedFd)> {
        let (ours, theirs) = UnixStream::pair()?;
        Ok((Self::new(ours.into()), theirs.into()))
    }

    /// Holds the message back until a chunk is full or [`Self::flush`] is called.
    pub(crate) fn queue(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.append(message)?;
        if self.outbox.len() >= CHUNK { self.flush() } else { Ok(()) }
    }

    pub(crate) fn has_queued(&self) -> bool {
        !self.outbox.is_empty()
    }

    pub(crate) fn flush(&mut self) -> io::Result<()> {
        self.transmit(&[])
    }

    pub(crate) fn send(
        &mut self,
        message: &impl Serialize,
        fds: &[BorrowedFd<'_>],
    ) -> io::Result<()> {
        self.append(message)?;
        self.transmit(fds)
    }

    fn append(&mut self, message: &impl Serialize) -> io::Result<()> {
        let body = postcard::to_stdvec(message).map_err(io::Error::other)?;
        self.outbox.extend(body.len().to_ne_bytes());
        self.outbox.extend(body);
        Ok(())
    }

    fn transmit(&mut self, fds: &[BorrowedFd<'_>]) -> io::Result<()> {
        let mut space = [MaybeUninit::uninit(); FD_SPACE];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if !fds.is_empty() {
            control.push(SendAncillaryMessage::ScmRights(fds));
        }
        let mut rest: &[u8] = &self.outbox;
        while !rest.is_empty() {
            let data = [IoSlice::new(rest)];
            let sent =
                retry_on_intr(|| sendmsg(&self.socket, &data, &mut control, SendFlags::NOSIGNAL))?;
            control.clear();
            rest = &rest[sent..];
        }
        self.outbox.clear();
        Ok(())
    }

    /// Reads what has arrived. The other end's closing is an `UnexpectedEof`.
    pub(crate) fn fill(&mut self, flags: RecvFlags) -> io::Result<()> {
        self.inbox.drain(..std::mem::take(&mut self.consumed));
        let mut data = [0; READ];
        let mut space = [MaybeUninit::uninit(); FD_SPACE];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let flags = flags | RecvFlags::CMSG_CLOEXEC;
        let read = retry_on_intr(|| {
            recvmsg(&self.socket, &mut [IoSliceMut::new(&mut data)], &mut control, flags)
        })?;
        for message in control.drain() {
            if let RecvAncillaryMessage::ScmRights(fds) = message {
                self.fds.extend(fds);
            }
        }
        self.inbox.extend(&data[..read.bytes]);
        if read.bytes == 0 { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
    }

    /// The next message, if all of it has been read.
    pub(crate) fn pop<T: DeserializeOwned>(&mut self) -> io::Result<Option<T>> {
        let Some((length, rest)) = self.inbox[self.consumed..].split_first_chunk() else {
            return Ok(None);
        };
        let Some(body) = rest.get(..usize::from_ne_bytes(*length)) else {
            return Ok(None);
        };
        self.consumed += length.len() + body.len();
        postcard::from_bytes(body).map(Some).map_err(io::Error::other)
    }

    /// Waits for the next message.
    pub(crate) fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        loop {
            match self.pop()? {
                Some(message) => return Ok(message),
                None => self.fill(RecvFlags::empty())?,
            }
        }
    }

    /// The descriptors that came with the messages so far.
    pub(crate) fn take_fds(&mut self) -> Vec<OwnedFd> {
        std::mem::take(&mut self.fds)
    }
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl AsRawFd for Channel {
    fn as_raw_fd(&self) -> RawFd {
        self.socket.as_raw_fd()
    }
}
