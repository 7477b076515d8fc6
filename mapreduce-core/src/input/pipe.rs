//! Cancellable reads from sources that may block indefinitely.

use std::io::{self, Read};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use crate::cancel::Cancel;
use crate::error::Error;
use crate::storage::source::read_uninterrupted;

const CHUNK_BYTES: usize = 128 << 10;
const CHUNK_COUNT: usize = 4;
/// The memory of one [`Pipe`].
pub(super) const BUFFER_BYTES: usize = CHUNK_COUNT * CHUNK_BYTES;
const CANCEL_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Reads ahead on its own thread, so that waiting for data can be cancelled.
pub(super) struct Pipe {
    /// Each chunk with the number of bytes read into it; 0 at the end of the input.
    filled_chunks: Receiver<io::Result<(Vec<u8>, usize)>>,
    free_chunks: Sender<Vec<u8>>,
    chunk: Vec<u8>,
    unread: std::ops::Range<usize>,
    is_at_end: bool,
    cancel_tokens: [Cancel; 2],
}

impl Pipe {
    pub(super) fn spawn(
        mut reader: Box<dyn Read + Send>,
        cancel_tokens: [Cancel; 2],
    ) -> io::Result<Self> {
        let (filled_sender, filled_chunks) = mpsc::channel();
        let (free_chunks, free_receiver) = mpsc::channel();
        let read_loop = move || {
            let new_chunks = (0..CHUNK_COUNT).map(|_| vec![0; CHUNK_BYTES]);
            for mut chunk in new_chunks.chain(free_receiver) {
                let count = read_uninterrupted(&mut reader, &mut chunk);
                let has_more = matches!(count, Ok(1..));
                if filled_sender
                    .send(count.map(|count| (chunk, count)))
                    .is_err()
                    || !has_more
                {
                    break;
                }
            }
        };
        thread::Builder::new()
            .name("input".into())
            .spawn(read_loop)?;
        Ok(Self {
            filled_chunks,
            free_chunks,
            chunk: Vec::new(),
            unread: 0..0,
            is_at_end: false,
            cancel_tokens,
        })
    }

    fn next_chunk(&mut self) -> io::Result<(Vec<u8>, usize)> {
        while !self.cancel_tokens.iter().any(Cancel::is_cancelled) {
            match self.filled_chunks.recv_timeout(CANCEL_POLL_INTERVAL) {
                Ok(chunk) => return chunk,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(io::Error::other("its reader panicked"));
                }
            }
        }
        Err(io::Error::other(Error::cancelled()))
    }
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.is_empty() && !self.is_at_end {
            let (chunk, count) = self.next_chunk()?;
            let consumed = std::mem::replace(&mut self.chunk, chunk);
            if !consumed.is_empty() {
                // The send fails if the thread has reached the end of the input.
                let _ = self.free_chunks.send(consumed);
            }
            self.unread = 0..count;
            self.is_at_end = count == 0;
        }
        let count = (&self.chunk[self.unread.clone()]).read(buffer)?;
        self.unread.start += count;
        Ok(count)
    }
}
