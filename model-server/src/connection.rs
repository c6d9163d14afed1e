//! Lets a thread that blocks write a response through hyper, and know when each piece has left.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::task::{Context, Poll, ready};

use hyper::body::{Bytes, Frame};
use hyper::rt::ReadBufCursor;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

/// The writers who wait for a connection's next flush. Dropping a sender wakes its writer.
#[derive(Clone, Default)]
pub(crate) struct Flushes(Arc<Mutex<Vec<mpsc::Sender<()>>>>);

impl Flushes {
    fn add(&self, waiter: mpsc::Sender<()>) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(waiter);
    }

    fn wake(&self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }
}

/// A socket that reports its flushes. hyper drops what it has buffered when a body fails, so a
/// cut must wait for them.
pub(crate) struct Socket {
    pub(crate) stream: TcpStream,
    pub(crate) flushes: Flushes,
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.flushes.wake();
    }
}

impl hyper::rt::Read for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        mut cursor: ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        let mut bytes = [0; 16 * 1024];
        let room = cursor.remaining().min(bytes.len());
        let mut buffer = ReadBuf::new(&mut bytes[..room]);
        ready!(Pin::new(&mut self.stream).poll_read(cx, &mut buffer))?;
        cursor.put_slice(buffer.filled());
        Poll::Ready(Ok(()))
    }
}

impl hyper::rt::Write for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.flushes.wake();
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

enum Order {
    Write(Bytes, mpsc::Sender<()>),
    End,
}

/// The writing end of a [`Body`]. Dropping it before [`BodyWriter::end`] cuts the connection.
pub(crate) struct BodyWriter(UnboundedSender<Order>);

impl BodyWriter {
    /// Returns once the kernel has the bytes and all before them, or the client has gone.
    pub(crate) fn write(&self, bytes: Vec<u8>) {
        let (waiter, flushed) = mpsc::channel();
        let _ = self.0.send(Order::Write(bytes.into(), waiter));
        let _ = flushed.recv();
    }

    pub(crate) fn end(self) {
        let _ = self.0.send(Order::End);
    }
}

pub(crate) struct Body {
    orders: UnboundedReceiver<Order>,
    flushes: Flushes,
}

impl Body {
    pub(crate) fn channel(flushes: Flushes) -> (BodyWriter, Self) {
        let (sender, orders) = unbounded_channel();
        (BodyWriter(sender), Self { orders, flushes })
    }
}

impl hyper::body::Body for Body {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        Poll::Ready(match ready!(self.orders.poll_recv(cx)) {
            Some(Order::Write(bytes, waiter)) => {
                self.flushes.add(waiter);
                Some(Ok(Frame::data(bytes)))
            }
            Some(Order::End) => None,
            None => Some(Err(io::ErrorKind::ConnectionAborted.into())),
        })
    }
}
