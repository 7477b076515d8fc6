//! [`FileSystem`] for any store that implements [`Bucket`].

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::path::Path as Key;
use object_store::{ObjectMeta, ObjectStoreExt};
use parking_lot::Mutex;

use super::bucket::{Bucket, CONCURRENT_REQUESTS, ObjectPath, add_objects, to_status};
use super::commit::ObjectOutput;
use super::reader::{ObjectReader, RANGE_BYTES};
use super::runtime::block_on;
use super::upload::Uploads;
use crate::cancel::Cancel;
use crate::error::{Error, ErrorKind, Result};
use crate::storage::destination::Destination;
use crate::storage::error::{read_error, write_error};
use crate::storage::file_names::{COMMIT_MARKER, SUCCESS};
use crate::storage::file_system::{FileSystem, StagedOutput};
use crate::storage::file_tree::{FileStatus, FileTree, TreeSnapshot};
use crate::storage::glob::find_wildcard;
use crate::storage::source::{SequentialReader, Source, concatenate};
use crate::storage::url::StorageUrl;

/// Creates the client for a bucket name.
type Connect = fn(String) -> io::Result<Arc<dyn Bucket>>;

pub(crate) struct ObjectFileSystem {
    /// Distinguishes this store's buckets from those of others.
    name: &'static str,
    connect: Connect,
    /// The clients created so far, by bucket name.
    buckets: Mutex<BTreeMap<String, Arc<dyn Bucket>>>,
}

impl ObjectFileSystem {
    pub(super) const fn new(name: &'static str, connect: Connect) -> Self {
        let buckets = Mutex::new(BTreeMap::new());
        Self {
            name,
            connect,
            buckets,
        }
    }

    /// Parses `url`, and connects to its bucket on first use.
    fn resolve(&self, url: &StorageUrl) -> Result<ObjectPath> {
        let resolve = || {
            // The name becomes part of a host name or of a path.
            let name = url.authority();
            let is_valid = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
            if name.is_empty() || !name.bytes().all(is_valid) {
                return Err(io::Error::other("it has no valid bucket name"));
            }
            let key = Key::parse(url.path_str()).map_err(io::Error::other)?;
            let mut buckets = self.buckets.lock();
            if !buckets.contains_key(name) {
                buckets.insert(name.into(), (self.connect)(name.into())?);
            }
            let bucket = buckets[name].clone();
            Ok(ObjectPath { bucket, key })
        };
        resolve().map_err(|cause| {
            Error::with_source(ErrorKind::Usage, format_args!("cannot use {url}"), cause)
        })
    }

    /// Runs `operation` on the path of `url`, and reports its failure as a write error.
    fn modify<F>(&self, url: &StorageUrl, operation: impl FnOnce(ObjectPath) -> F) -> Result<()>
    where
        F: Future<Output = io::Result<()>> + Send + 'static,
    {
        block_on(operation(self.resolve(url)?)).map_err(|cause| write_error(url, cause))
    }
}

impl FileSystem for ObjectFileSystem {
    fn list(&self, inputs: &[StorageUrl], directories: &[StorageUrl]) -> Result<Box<dyn FileTree>> {
        let mut tree = TreeSnapshot::default();
        for url in inputs {
            let may_be_object = !url.as_str().ends_with('/');
            let objects = block_on(list_input(self.resolve(url)?, may_be_object));
            add_objects(
                &mut tree,
                url,
                &objects.map_err(|cause| read_error(url, cause))?,
            );
        }
        for url in directories {
            let path = self.resolve(url)?;
            let objects = block_on(async move { path.list_files(&path.prefix()).await });
            add_objects(
                &mut tree,
                url,
                &objects.map_err(|cause| write_error(url, cause))?,
            );
        }
        Ok(Box::new(tree))
    }

    fn canonicalize(&self, url: &StorageUrl) -> io::Result<PathBuf> {
        Ok(format!("{}:{}{}", self.name, url.authority(), url.path_str()).into())
    }

    fn open(&self, url: &StorageUrl, status: &FileStatus) -> Result<Option<Arc<dyn Source>>> {
        Ok(Some(Arc::new(ObjectReader::new(
            self.resolve(url)?,
            url,
            status,
        ))))
    }

    fn read(&self, files: &[StorageUrl]) -> Box<dyn Read + Send> {
        let files = Vec::from_iter(files.iter().map(|url| (self.resolve(url), url.clone())));
        concatenate(files.into_iter().map(|(path, url)| {
            let path = path.map_err(io::Error::other)?;
            let ObjectPath { bucket, key } = path.clone();
            let object = block_on(async move { Ok(bucket.store().head(&key).await?) })?;
            let ranges = Arc::new(ObjectReader::new(path, &url, &to_status(&object)));
            Ok(BufReader::with_capacity(
                RANGE_BYTES,
                SequentialReader { ranges, offset: 0 },
            ))
        }))
    }

    /// A prefix needs no creation.
    fn create_directories(&self, _: &[StorageUrl]) -> Result<()> {
        Ok(())
    }

    fn upload(&self, local: &Path, directory: &StorageUrl) -> Result<()> {
        let local = local.to_owned();
        self.modify(directory, |path| async move {
            let mut uploads = Uploads::send(&local, &path, &Cancel::new()).await?;
            let result = uploads.complete().await;
            uploads.abort_incomplete().await;
            result
        })
    }

    fn download(&self, directory: &StorageUrl, local: &Path) -> Result<()> {
        block_on(download_directory(self.resolve(directory)?, local.into()))
            .map_err(|cause| read_error(directory, cause))
    }

    fn move_into(&self, directories: &[StorageUrl], parent: &StorageUrl) -> Result<()> {
        directories.iter().try_for_each(|from| {
            let source = self.resolve(from)?;
            let to = parent.join(source.key.filename().unwrap_or_default());
            self.modify(
                &to,
                |target| async move { source.move_directory(&target).await },
            )
        })
    }

    fn has_atomic_rename(&self, _: &StorageUrl) -> bool {
        false
    }

    /// A prefix has neither a mode nor a group.
    fn copy_permissions(&self, _: &StorageUrl, _: &StorageUrl) -> Result<()> {
        Ok(())
    }

    fn remove(&self, files: &[StorageUrl], directories: &[StorageUrl]) -> Result<()> {
        for url in files {
            self.modify(url, |path| async move {
                path.delete(vec![path.key.clone()]).await
            })?;
        }
        (directories.iter()).try_for_each(|url| {
            self.modify(url, |path| async move { path.delete_directory().await })
        })
    }

    fn stage_output(
        &self,
        destination: Destination,
        temp_directory: Option<&Path>,
    ) -> Result<Box<dyn StagedOutput>> {
        let path = self.resolve(&destination.url)?;
        Ok(Box::new(ObjectOutput::create(
            path,
            destination,
            temp_directory,
        )?))
    }
}

/// Lists `path` as an object, or else as a directory, or else as a glob.
async fn list_input(path: ObjectPath, may_be_object: bool) -> io::Result<Vec<ObjectMeta>> {
    // A policy that allows listing only some prefixes refuses a HEAD of a missing key.
    let is_denied = |error: &io::Error| error.kind() == io::ErrorKind::PermissionDenied;
    let key = path.key.as_ref();
    let mut head_error = None;
    if may_be_object && !key.is_empty() {
        match path.head(&path.key).await {
            Ok(Some(object)) => return Ok(vec![object]),
            Err(error) if !is_denied(&error) => return Err(error),
            result => head_error = result.err(),
        }
    }
    let mut objects = path.list_files(&path.prefix()).await?;
    if let Some(offset) = find_wildcard(key).filter(|_| objects.is_empty()) {
        objects = path.list_files(&key[..offset]).await?;
        // That prefix may exclude the markers which show whether the directory is being committed.
        let directory = &key[..key[..offset].rfind('/').map_or(0, |slash| slash + 1)];
        for name in [COMMIT_MARKER, SUCCESS] {
            let key = Key::parse(format!("{directory}{name}")).map_err(io::Error::other)?;
            match path.head(&key).await {
                Ok(Some(marker)) => objects.push(marker),
                Err(error) if !is_denied(&error) => return Err(error),
                _ => break,
            }
        }
    }
    head_error
        .filter(|_| objects.is_empty())
        .map_or(Ok(objects), Err)
}

async fn download_directory(directory: ObjectPath, local: PathBuf) -> io::Result<()> {
    let prefix = directory.prefix();
    let download = |object: ObjectMeta| {
        let path = local.join(&object.location.as_ref()[prefix.len()..]);
        let store = directory.bucket.store();
        async move {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            let mut file = File::create(path)?;
            let mut body = store.get(&object.location).await?.into_stream();
            while let Some(chunk) = body.try_next().await? {
                file.write_all(&chunk)?;
            }
            Ok(())
        }
    };
    let objects = stream::iter(directory.list_files(&prefix).await?).map(Ok);
    objects
        .try_for_each_concurrent(CONCURRENT_REQUESTS, download)
        .await
}
