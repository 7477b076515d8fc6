//! Multipart uploads of local files, which stay invisible until they are completed.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::path::Path as Key;
use object_store::{MultipartUpload, ObjectStore, ObjectStoreExt};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use super::bucket::{CONCURRENT_REQUESTS, ObjectPath, get_part_bytes};
use super::runtime::{run_until_interrupted, wait_for_cancellation};
use crate::cancel::Cancel;

/// The memory limit for all parts in flight. A larger part is sent alone.
const MAX_IN_FLIGHT_KIB: u32 = 20 << 10;

/// Files whose bytes are all on the server.
pub(super) struct Uploads<'a> {
    store: &'a dyn ObjectStore,
    files: Vec<Upload>,
}

struct Upload {
    path: PathBuf,
    key: Key,
    /// `None` for an empty file, and once the upload is complete.
    multipart: Option<Box<dyn MultipartUpload>>,
}

impl<'a> Uploads<'a> {
    /// Sends the files below `local`. On failure or cancellation, it aborts all uploads.
    pub(super) async fn send(
        local: &Path,
        directory: &'a ObjectPath,
        cancel: &Cancel,
    ) -> io::Result<Self> {
        let store = directory.bucket.store();
        let mut uploads = Self {
            store,
            files: Vec::new(),
        };
        uploads.add_files(local, directory)?;
        tracing::debug!(key = %directory.key, file_count = uploads.files.len(), "uploading files");
        let memory = Semaphore::new(MAX_IN_FLIGHT_KIB as usize).into();
        let sending = stream::iter(&mut uploads.files)
            .map(Ok)
            .try_for_each_concurrent(CONCURRENT_REQUESTS, |file| file.send(store, &memory));
        if let Err(error) = run_until_interrupted(wait_for_cancellation(cancel), sending).await {
            uploads.abort_incomplete().await;
            return Err(error);
        }
        Ok(uploads)
    }

    fn add_files(&mut self, local: &Path, directory: &ObjectPath) -> io::Result<()> {
        for entry in fs::read_dir(local)? {
            let path = entry?.path();
            let key = directory.child(&path.file_name().unwrap_or_default().to_string_lossy())?;
            if path.is_dir() {
                let bucket = directory.bucket.clone();
                self.add_files(&path, &ObjectPath { bucket, key })?;
            } else {
                self.files.push(Upload {
                    path,
                    key,
                    multipart: None,
                });
            }
        }
        Ok(())
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &Key> {
        self.files.iter().map(|file| &file.key)
    }

    /// Makes the objects visible.
    pub(super) async fn complete(&mut self) -> io::Result<()> {
        let store = self.store;
        let files = stream::iter(&mut self.files).map(Ok);
        (files.try_for_each_concurrent(CONCURRENT_REQUESTS, |file| file.complete(store))).await
    }

    /// The store would otherwise keep incomplete uploads, and charge for them.
    pub(super) async fn abort_incomplete(self) {
        let abort = async |file: Upload| {
            if let Some(mut multipart) = file.multipart {
                let result = multipart.abort().await;
                tracing::debug!(key = %file.key, ?result, "aborted upload");
            }
        };
        (stream::iter(self.files).for_each_concurrent(CONCURRENT_REQUESTS, abort)).await;
    }
}

impl Upload {
    async fn send(&mut self, store: &dyn ObjectStore, memory: &Arc<Semaphore>) -> io::Result<()> {
        let mut file = File::open(&self.path)?;
        let mut remaining_bytes = file.metadata()?.len();
        if remaining_bytes == 0 {
            return Ok(());
        }
        let max_part_bytes = get_part_bytes(remaining_bytes);
        let multipart = self.multipart.insert(store.put_multipart(&self.key).await?);
        let mut requests = JoinSet::new();
        while remaining_bytes > 0 {
            let part_bytes = remaining_bytes.min(max_part_bytes);
            let part_kib = (part_bytes >> 10).min(MAX_IN_FLIGHT_KIB.into()) as u32;
            let permit = memory.clone().acquire_many_owned(part_kib).await;
            while let Some(result) = requests.try_join_next() {
                result??;
            }
            let mut part = vec![0; part_bytes as usize];
            file.read_exact(&mut part)?;
            let request = multipart.put_part(part.into());
            requests.spawn(async move {
                let _permit = permit;
                request.await
            });
            remaining_bytes -= part_bytes;
        }
        while let Some(result) = requests.join_next().await {
            result??;
        }
        Ok(())
    }

    async fn complete(&mut self, store: &dyn ObjectStore) -> io::Result<()> {
        match &mut self.multipart {
            Some(multipart) => multipart.complete().await?,
            None => store.put(&self.key, Default::default()).await?,
        };
        self.multipart = None;
        Ok(())
    }
}
