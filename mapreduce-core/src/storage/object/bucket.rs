//! Directories as key prefixes in a bucket.

use std::collections::HashSet;
use std::io;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path as Key;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt, WriteMultipart};

use crate::storage::file_names::{is_hidden, strip_part_number};
use crate::storage::file_tree::{FileKind, FileStatus, FileVersion, TreeSnapshot};
use crate::storage::url::StorageUrl;

pub(super) const CONCURRENT_REQUESTS: usize = 16;
/// S3's limit for a server-side copy in one request.
const MAX_COPY_BYTES: u64 = 5 << 30;

/// The client of one bucket: what an object store must provide to be a file system.
#[async_trait::async_trait]
pub(super) trait Bucket: Send + Sync {
    fn store(&self) -> &dyn ObjectStore;

    /// Unlike [`ObjectStore::list`], it takes a prefix that ends within a name.
    fn as_paginated_store(&self) -> &dyn PaginatedListStore;

    /// Deletes the empty object `key/` with which consoles and Hadoop mark a directory. A [`Key`]
    /// cannot end in a slash, so `store` cannot address it, and lists it as `key`.
    async fn delete_directory_marker(&self, key: &Key) -> io::Result<()>;
}

/// An object or a directory, with the client of its bucket.
#[derive(Clone)]
pub(super) struct ObjectPath {
    pub(super) bucket: Arc<dyn Bucket>,
    pub(super) key: Key,
}

impl ObjectPath {
    /// The prefix of the keys in this directory.
    pub(super) fn prefix(&self) -> String {
        match self.key.as_ref() {
            "" => String::new(),
            key => format!("{key}/"),
        }
    }

    pub(super) fn child(&self, relative_path: &str) -> io::Result<Key> {
        Key::parse(self.prefix() + relative_path).map_err(io::Error::other)
    }

    pub(super) async fn head(&self, key: &Key) -> io::Result<Option<ObjectMeta>> {
        use object_store::Error::{NotFound, PermissionDenied};
        match self.bucket.store().head(key).await {
            Ok(object) => Ok(Some(object)),
            Err(NotFound { .. }) => Ok(None),
            Err(error @ PermissionDenied { .. }) => {
                Err(io::Error::new(io::ErrorKind::PermissionDenied, error))
            }
            Err(error) => Err(error.into()),
        }
    }

    /// The bucket's objects whose keys start with `prefix`, including directory markers.
    async fn list_objects(&self, prefix: &str) -> io::Result<Vec<ObjectMeta>> {
        let mut objects = Vec::new();
        let mut options = PaginatedListOptions::default();
        loop {
            let page = self
                .bucket
                .as_paginated_store()
                .list_paginated(Some(prefix), options.clone())
                .await?;
            objects.extend(page.result.objects);
            options.page_token = page.page_token.filter(|token| !token.is_empty());
            if options.page_token.is_none() {
                return Ok(objects);
            }
        }
    }

    /// The bucket's objects whose keys start with `prefix`, except directory markers.
    pub(super) async fn list_files(&self, prefix: &str) -> io::Result<Vec<ObjectMeta>> {
        let objects = self.list_objects(prefix).await?;
        let directories = objects.iter().flat_map(|object| {
            let key = object.location.as_ref();
            key.match_indices('/').map(|(offset, _)| &key[..offset])
        });
        let directories: HashSet<_> = directories.chain(prefix.strip_suffix('/')).collect();
        let mut markers = HashSet::new();
        let mut unresolved = Vec::new();
        for object in objects.iter().filter(|object| object.size == 0) {
            let key = object.location.clone();
            let name = key.filename().unwrap_or_default();
            if directories.contains(key.as_ref()) || name.ends_with("_$folder$") {
                markers.insert(key);
            } else if !is_hidden(name) && strip_part_number(name).is_none() {
                unresolved.push(key);
            }
        }
        // Only a request distinguishes the marker of an empty directory from an empty file.
        let requests =
            stream::iter(unresolved).map(|key| async move { (self.head(&key).await, key) });
        let responses: Vec<_> = requests
            .buffer_unordered(CONCURRENT_REQUESTS)
            .collect()
            .await;
        markers.extend(
            responses
                .into_iter()
                .filter_map(|(head, key)| matches!(head, Ok(None)).then_some(key)),
        );
        let is_file = |object: &ObjectMeta| object.size > 0 || !markers.contains(&object.location);
        Ok(objects.into_iter().filter(is_file).collect())
    }

    pub(super) async fn delete(&self, keys: Vec<Key>) -> io::Result<()> {
        let deleted = self
            .bucket
            .store()
            .delete_stream(stream::iter(keys).map(Ok).boxed());
        Ok(deleted.try_for_each(async |_| Ok(())).await?)
    }

    pub(super) async fn delete_directory(&self) -> io::Result<()> {
        let prefix = self.prefix();
        let keys = self
            .list_objects(&prefix)
            .await?
            .into_iter()
            .map(|object| object.location);
        self.delete(keys.filter(|key| *key != self.key).collect())
            .await?;
        // What remains are directory markers.
        for marker in self.list_objects(&prefix).await? {
            self.bucket
                .delete_directory_marker(&marker.location)
                .await?;
        }
        Ok(())
    }

    /// Copies this directory to `target` in the same bucket, and then deletes it.
    pub(super) async fn move_directory(&self, target: &Self) -> io::Result<()> {
        let prefix = &self.prefix();
        let copy = |object: ObjectMeta| async move {
            let to = target.child(&object.location.as_ref()[prefix.len()..])?;
            copy_object(self.bucket.store(), &object, &to, MAX_COPY_BYTES).await
        };
        let objects = stream::iter(self.list_files(prefix).await?).map(Ok);
        objects
            .try_for_each_concurrent(CONCURRENT_REQUESTS, copy)
            .await?;
        self.delete_directory().await
    }
}

/// Copies `object` on the server, or through this process if it exceeds `max_copy_bytes`.
async fn copy_object(
    store: &dyn ObjectStore,
    object: &ObjectMeta,
    to: &Key,
    max_copy_bytes: u64,
) -> io::Result<()> {
    if object.size <= max_copy_bytes {
        return Ok(store.copy(&object.location, to).await?);
    }
    let mut body = store.get(&object.location).await?.into_stream();
    let part_bytes = get_part_bytes(object.size) as usize;
    let mut writer =
        WriteMultipart::new_with_chunk_size(store.put_multipart(to).await?, part_bytes);
    while let Some(chunk) = body.next().await {
        match writer.wait_for_capacity(2).await.and(chunk) {
            Ok(chunk) => writer.put(chunk),
            Err(error) => {
                return writer
                    .abort()
                    .await
                    .and(Err(error))
                    .map_err(io::Error::from);
            }
        }
    }
    Ok(writer.finish().await.map(drop)?)
}

/// The part size for a multipart upload. S3 takes at most 10,000 parts, of at least 5 MiB.
pub(super) fn get_part_bytes(object_bytes: u64) -> u64 {
    object_bytes.div_ceil(10_000).max(5 << 20)
}

pub(super) fn to_status(object: &ObjectMeta) -> FileStatus {
    FileStatus {
        modified: Some(object.last_modified.into()),
        version: object.e_tag.clone().map(FileVersion::ETag),
        ..FileStatus::new(FileKind::File, object.size)
    }
}

/// Adds `objects`, which are in the same bucket as `url`, to `tree`.
pub(super) fn add_objects(tree: &mut TreeSnapshot, url: &StorageUrl, objects: &[ObjectMeta]) {
    for object in objects {
        tree.insert(
            &url.with_path(format!("/{}", object.location)),
            to_status(object),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::storage::object::runtime::block_on;

    #[test]
    fn object_above_copy_limit_is_copied_in_parts() {
        let contents = Vec::from_iter((0..11 << 20).map(|index: u32| (index % 251) as u8));
        let payload = contents.clone().into();
        let copied = block_on(async {
            let store = object_store::memory::InMemory::new();
            store.put(&"from".into(), payload).await?;
            copy_object(&store, &store.head(&"from".into()).await?, &"to".into(), 1).await?;
            Ok(store.get(&"to".into()).await?.bytes().await?)
        });
        assert!(copied.unwrap() == contents);
    }
}
