//! Hidden local directories in which outputs are written before their commit.
//!
//! ```text
//! .out.staging-Ab3xYz/   for the output `out`
//!     lock               locked while the job runs, so that a later job can detect a killed one
//!     new/               the result
//! ```

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

const NAME_INFIX: &str = ".staging-";
const MAX_CREATE_ATTEMPTS: usize = 10;

/// The staging directories of this process. It is locked while one is committed or removed.
pub(super) static STAGING_ROOTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Removes every uncommitted output of this process, from any thread, before it exits on a signal.
///
/// A commit that is in progress completes first; a later one fails.
pub(crate) fn discard_staged() {
    for root in STAGING_ROOTS.lock().drain(..) {
        // Retry, because a worker may be creating a file.
        let _ = (0..3).find(|_| fs::remove_dir_all(&root).is_ok());
    }
}

pub(super) fn is_staging_directory(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with('.') && name.contains(NAME_INFIX) && path.is_dir()
}

/// It is removed on drop, or after a kill by [`Self::remove_abandoned`].
pub(in crate::storage) struct StagingDirectory {
    pub(super) root: PathBuf,
    _lock: File,
}

impl StagingDirectory {
    pub(in crate::storage) fn create(parent: &Path, name: &str) -> io::Result<Self> {
        let mut roots = STAGING_ROOTS.lock();
        let mut attempt_count = 0;
        loop {
            let mut builder = tempfile::Builder::new();
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
            let root = builder.prefix(&get_prefix(name)).tempdir_in(parent)?.keep();
            // Until it is locked, another job may consider it abandoned and remove it.
            let locked = open_lock_file(&root).and_then(|file| {
                // On a file system without locks, no other job can lock and remove it either.
                let _ = file.lock();
                fs::metadata(root.join("lock"))?;
                fs::create_dir(root.join("new"))?;
                Ok(file)
            });
            attempt_count += 1;
            let error = match locked {
                Ok(file) => {
                    roots.push(root.clone());
                    return Ok(Self { root, _lock: file });
                }
                Err(error) => error,
            };
            let _ = fs::remove_dir_all(&root);
            if error.kind() != io::ErrorKind::NotFound || attempt_count == MAX_CREATE_ATTEMPTS {
                return Err(error);
            }
            tracing::debug!(
                ?root,
                attempt_count,
                "retrying the creation of a staging directory"
            );
        }
    }

    /// Removes the staging directories for `name` that killed jobs left in `parent`, each after
    /// `recover` has succeeded on it.
    pub(in crate::storage) fn remove_abandoned(
        parent: &Path,
        name: &str,
        recover: impl Fn(&Path) -> io::Result<()>,
    ) {
        let prefix = get_prefix(name);
        for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(&prefix)
                && entry.file_type().is_ok_and(|kind| kind.is_dir())
                && let Ok(file) = open_lock_file(&entry.path())
                && file.try_lock().is_ok()
                && recover(&entry.path()).is_ok()
            {
                tracing::debug!(root = ?entry.path(), "removing abandoned staging directory");
                let _ = fs::remove_dir_all(entry.path());
            }
        }
    }

    /// The directory to which the result is written.
    pub(in crate::storage) fn result_path(&self) -> PathBuf {
        self.root.join("new")
    }
}

impl Drop for StagingDirectory {
    fn drop(&mut self) {
        let mut roots = STAGING_ROOTS.lock();
        if let Some(index) = roots.iter().position(|root| *root == self.root) {
            let _ = fs::remove_dir_all(roots.swap_remove(index));
        }
    }
}

fn get_prefix(name: &str) -> String {
    format!(".{}{NAME_INFIX}", &name[..name.floor_char_boundary(200)])
}

fn open_lock_file(root: &Path) -> io::Result<File> {
    (File::options().create(true).append(true)).open(root.join("lock"))
}
