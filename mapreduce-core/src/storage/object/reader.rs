//! Ranged reads of the version of an object that was listed.

use std::io;
use std::ops::Range;
use std::sync::{Arc, mpsc};

use futures_util::TryStreamExt;
use object_store::GetOptions;

use super::bucket::ObjectPath;
use super::runtime::get_runtime;
use crate::storage::file_tree::{FileStatus, FileVersion};
use crate::storage::source::{Contents, ReadAt, Source};
use crate::storage::url::StorageUrl;

/// Large enough to amortize the latency of a request.
pub(super) const RANGE_BYTES: usize = 4 << 20;
/// One connection is slow, so a read above this size is divided among several requests.
const MIN_REQUEST_BYTES: usize = 2 << 20;
const MAX_REQUESTS_PER_READ: usize = 8;

#[derive(Clone)]
pub(super) struct ObjectReader {
    path: ObjectPath,
    url: Arc<str>,
    length: u64,
    e_tag: Option<String>,
}

impl ObjectReader {
    pub(super) fn new(path: ObjectPath, url: &StorageUrl, status: &FileStatus) -> Self {
        Self {
            path,
            url: url.as_str().into(),
            length: status.length.unwrap_or(0),
            e_tag: match &status.version {
                Some(FileVersion::ETag(e_tag)) => Some(e_tag.clone()),
                _ => None,
            },
        }
    }

    /// The client retries a failed request, and resumes an interrupted response.
    async fn fetch_range(
        &self,
        range: Range<u64>,
        mut consume: impl FnMut(bytes::Bytes),
    ) -> object_store::Result<()> {
        let options = GetOptions {
            if_match: self.e_tag.clone(),
            range: Some(range.into()),
            ..GetOptions::default()
        };
        let store = self.path.bucket.store();
        let mut body = store.get_opts(&self.path.key, options).await?.into_stream();
        while let Some(chunk) = body.try_next().await? {
            consume(chunk);
        }
        Ok(())
    }
}

impl ReadAt for ObjectReader {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let expected_len = self.length.saturating_sub(offset).min(buffer.len() as u64) as usize;
        let request_bytes = expected_len
            .div_ceil(MAX_REQUESTS_PER_READ)
            .max(MIN_REQUEST_BYTES);
        let (sender, receiver) = mpsc::channel();
        for mut position in (0..expected_len).step_by(request_bytes) {
            let end = expected_len.min(position + request_bytes);
            let range = offset + position as u64..offset + end as u64;
            let reader = self.clone();
            let sender = sender.clone();
            get_runtime()?.spawn(async move {
                let fetched = reader.fetch_range(range, |chunk| {
                    let start = position;
                    position += chunk.len();
                    drop(sender.send(Ok((start, chunk))));
                });
                if let Err(error) = fetched.await {
                    drop(sender.send(Err(error)));
                }
            });
        }
        drop(sender);

        let length_error = || io::Error::other("the response does not match the requested range");
        let mut received_len = 0;
        for message in receiver {
            let (start, chunk) = message.map_err(to_io_error)?;
            let target = buffer.get_mut(start..start + chunk.len());
            target.ok_or_else(length_error)?.copy_from_slice(&chunk);
            received_len += chunk.len();
        }
        (received_len == expected_len)
            .then_some(expected_len)
            .ok_or_else(length_error)
    }
}

impl Source for ObjectReader {
    fn name(&self) -> &str {
        &self.url
    }

    fn open(&self) -> io::Result<Contents> {
        Ok(Contents::ranges(self.clone()))
    }

    fn size(&self) -> Option<u64> {
        Some(self.length)
    }

    fn range_size(&self) -> usize {
        RANGE_BYTES
    }
}

fn to_io_error(error: object_store::Error) -> io::Error {
    match error {
        object_store::Error::Precondition { .. } | object_store::Error::NotFound { .. } => {
            io::Error::other("the object was replaced or removed after the job listed it")
        }
        error => error.into(),
    }
}
