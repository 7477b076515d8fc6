//! The commit of a local directory to a prefix.
//!
//! 1. Send every file as a multipart upload, and leave it incomplete. The prefix is unchanged.
//! 2. Acquire the [`Lease`], and check the overwrite policy again.
//! 3. Delete the old `_SUCCESS`, complete the uploads, and delete the remaining old files.
//! 4. Write `_SUCCESS`, and release the lease.
//!
//! A job that is killed in step 3 leaves its lease, which allows the next job to replace the files.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use object_store::{ObjectMeta, ObjectStoreExt};

use super::bucket::{ObjectPath, add_objects};
use super::lease::Lease;
use super::runtime::{block_on, run_until_interrupted, wait_for_cancellation};
use super::upload::Uploads;
use crate::cancel::Cancel;
use crate::error::Result;
use crate::storage::destination::Destination;
use crate::storage::error::write_error;
use crate::storage::file_names::{COMMIT_MARKER, SUCCESS};
use crate::storage::file_system::StagedOutput;
use crate::storage::file_tree::{FileTree, TreeSnapshot};
use crate::storage::local::staging::StagingDirectory;
use crate::util::temp::TempDir;

const STAGING_NAME: &str = "mapreduce";

pub(super) struct ObjectOutput {
    path: ObjectPath,
    destination: Destination,
    staging: StagingDirectory,
}

impl ObjectOutput {
    pub(super) fn create(
        path: ObjectPath,
        destination: Destination,
        temp_directory: Option<&Path>,
    ) -> Result<Self> {
        let directory = path.clone();
        let objects = block_on(async move { directory.list_files(&directory.prefix()).await });
        check_replaceable(
            &destination,
            &objects.map_err(|cause| destination.write_error(cause))?,
            true,
        )?;

        let temp_directory = TempDir::new(temp_directory)?;
        let parent = temp_directory.path()?;
        StagingDirectory::remove_abandoned(parent, STAGING_NAME, |_| Ok(()));
        let staging = StagingDirectory::create(parent, STAGING_NAME);
        let staging = staging.map_err(|cause| write_error(parent.display(), cause))?;
        Ok(Self {
            path,
            destination,
            staging,
        })
    }
}

impl StagedOutput for ObjectOutput {
    fn directory(&self) -> PathBuf {
        self.staging.result_path()
    }

    fn commit(self: Box<Self>, cancel: &Cancel) -> Result<()> {
        let local = self.directory();
        let path = self.path.clone();
        let destination = self.destination.clone();
        let cancel = cancel.clone();
        let result = block_on(async move {
            let mut uploads = Uploads::send(&local, &path, &cancel).await?;
            let result = publish(&path, &destination, &mut uploads, &cancel).await;
            uploads.abort_incomplete().await;
            result
        });
        result.map_err(|cause| self.destination.write_error(cause))
    }
}

/// Steps 2 to 4.
async fn publish(
    path: &ObjectPath,
    destination: &Destination,
    uploads: &mut Uploads<'_>,
    cancel: &Cancel,
) -> io::Result<()> {
    let store = path.bucket.store();
    let lease_key = path.child(COMMIT_MARKER)?;
    let success_key = path.child(SUCCESS)?;
    let acquiring = Lease::acquire(store, &lease_key);
    let mut lease = run_until_interrupted(wait_for_cancellation(cancel), acquiring).await?;
    let was_expired = lease.was_expired;
    tracing::debug!(url = %destination.url, was_expired, "acquired lease");

    // The outer error keeps the lease, as the prefix may have changed. The inner one releases it.
    let replacing = async {
        let objects = path.list_files(&path.prefix()).await?;
        if let Err(refusal) = check_replaceable(destination, &objects, was_expired) {
            return Ok(Err(refusal));
        }
        let mut stale_keys: HashSet<_> =
            objects.into_iter().map(|object| object.location).collect();
        if stale_keys.remove(&success_key) {
            store.delete(&success_key).await?;
        }
        uploads.complete().await?;
        for key in uploads.keys().chain([&lease_key]) {
            stale_keys.remove(key);
        }
        tracing::debug!(url = %destination.url, stale_count = stale_keys.len(), "completed uploads");
        path.delete(stale_keys.into_iter().collect()).await?;
        store.put(&success_key, Default::default()).await?;
        Ok(Ok(()))
    };
    let result = lease.renew_during(replacing).await?;
    lease.release().await;
    result.map_err(io::Error::other)
}

/// Applies the overwrite policy to `objects`. If `is_foreign_lease`, then a lease among them is not
/// this job's own, and without `_SUCCESS` it marks a partial commit that needs no `--overwrite`.
fn check_replaceable(
    destination: &Destination,
    objects: &[ObjectMeta],
    is_foreign_lease: bool,
) -> Result<()> {
    let mut tree = TreeSnapshot::default();
    add_objects(&mut tree, &destination.url, objects);
    let exists = |name| tree.get_status(&destination.url.join(name)).is_ok();
    let mut destination = destination.clone();
    destination.overwrite |= is_foreign_lease && exists(COMMIT_MARKER) && !exists(SUCCESS);
    destination
        .check_replaceable(&tree, |name| name == COMMIT_MARKER)
        .map(drop)
}
