//! Saving stores to checkpoint files, and resuming from them.
//!
//! A resumed run must end as an uninterrupted one would, so a checkpoint also holds the totals and
//! bad records of every stage before it. They are collected in a journal, which starts each file.

mod fingerprint;
pub(super) mod format;
mod restore;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::fingerprint::compute_fingerprint;
use self::format::{Entry, FrameReader, FrameWriter};
use crate::cancel::Cancel;
use crate::error::{Error, ErrorKind, Result};
use crate::input::listing::Listing;
use crate::operator::side::MaterializedPairs;
use crate::plan::fingerprint::Fingerprint;
use crate::plan::{Plan, StageId};
use crate::runner::config::Settings;
use crate::storage::url::StorageUrl;
use crate::util::temp::TempDir;

/// The checkpoint files of one run.
pub(super) struct Checkpoints {
    directory: PathBuf,
    /// Whether `directory` is the default one, which is removed once it is empty.
    owns_directory: bool,
    paths: BTreeMap<StageId, PathBuf>,
    fingerprint: Fingerprint,
    max_bad_records: u64,
    journal: FrameWriter,
    /// The files of an earlier run that can be reused. The last has the longest journal.
    verified_files: BTreeMap<StageId, Arc<File>>,
}

impl Checkpoints {
    /// Returns `None` if the plan has no checkpoint, or if there is no directory for the files.
    /// If the run has no fingerprint, it refuses `checkpoint_dir`, and otherwise returns `None`.
    pub(super) fn new(
        plan: &Plan,
        settings: &Settings,
        listings: &BTreeMap<Option<String>, Listing>,
        temp_dir: &TempDir,
    ) -> Result<Option<Self>> {
        let owns_directory = settings.checkpoint_dir.is_none();
        let directory =
            (settings.checkpoint_dir.clone()).or_else(|| get_default_directory(settings));
        let Some(directory) = directory.filter(|_| !plan.checkpoints.is_empty()) else {
            return Ok(None);
        };
        let fingerprint = match compute_fingerprint(plan, settings, listings) {
            Ok(fingerprint) => fingerprint,
            Err(reason) if owns_directory => {
                tracing::debug!(%reason, "keeping no checkpoints");
                return Ok(None);
            }
            Err(reason) => {
                let context = "--checkpoint-dir (`checkpoint_dir`) cannot be applied";
                return Err(Error::with_source(ErrorKind::Usage, context, reason));
            }
        };
        let create_error = |error| checkpoint_error("create", &directory, error);
        fs::create_dir_all(&directory).map_err(create_error)?;
        let journal_file = temp_dir.create_file()?.into_file();
        let journal = FrameWriter::new(journal_file, fingerprint).map_err(create_error)?;

        // The name does not depend on the fingerprint, so that a stale file is replaced.
        let program = std::env::current_exe().ok();
        let mut paths = BTreeMap::new();
        for (&stage, name) in &plan.checkpoints {
            let mut hash = Fingerprint(0);
            hash.add(&(name, program.as_deref().and_then(Path::file_name)));
            let file_name = format!("_{:016x}.checkpoint", hash.0);
            paths.insert(stage, directory.join(file_name));
        }
        Ok(Some(Self {
            directory,
            owns_directory,
            paths,
            fingerprint,
            max_bad_records: settings.max_bad_records,
            journal,
            verified_files: BTreeMap::new(),
        }))
    }

    /// Adds `entry` to every checkpoint that is saved from now on.
    pub(super) fn append_to_journal(&mut self, entry: &Entry<'_>) -> Result<()> {
        let result = self.journal.write_entry(entry);
        result.map_err(|error| checkpoint_error("write", &self.directory, error))
    }

    /// Returns whether an earlier run saved a reusable checkpoint of `stage`. It reads the whole
    /// file, because a failure during the restore would come too late to run the stage instead.
    pub(super) fn verify_saved(&mut self, stage: StageId, cancel: &Cancel) -> bool {
        let path = &self.paths[&stage];
        let open_verified = || {
            let file = File::open(path)?;
            let mut reader = FrameReader::new(&file, self.fingerprint)?;
            let mut bad_record_count = 0;
            while bad_record_count <= self.max_bad_records {
                cancel.check().map_err(io::Error::other)?;
                match reader.read_entry()? {
                    Entry::BadRecord(..) => bad_record_count += 1,
                    Entry::End(end_stage) if end_stage == stage => return Ok(file),
                    _ => {}
                }
            }
            Err(io::Error::other("it exceeds --max-bad-records"))
        };
        match open_verified() {
            Ok(file) => {
                tracing::debug!(stage, ?path, "reusing a checkpoint");
                self.verified_files.insert(stage, Arc::new(file));
            }
            Err(reason) => tracing::debug!(stage, ?path, %reason, "cannot reuse a checkpoint"),
        }
        self.verified_files.contains_key(&stage)
    }

    pub(super) fn save(&mut self, stage: StageId, store: &dyn MaterializedPairs) -> Result<()> {
        let path = &self.paths[&stage];
        let write_error = |error| checkpoint_error("write", &self.directory, error);
        let partial_file = create_partial_file(&self.directory, path).map_err(write_error)?;
        let file = partial_file.as_file().try_clone().map_err(write_error)?;
        let mut writer = self.journal.fork(file).map_err(write_error)?;
        let mut write = |entry: &Entry<'_>| writer.write_entry(entry).map_err(write_error);
        store.scan(&mut |keys, values| write(&Entry::Pairs(keys, values)))?;
        write(&Entry::End(stage))?;
        writer.sync().map_err(write_error)?;
        tracing::debug!(stage, ?path, "saving a checkpoint");
        let result = partial_file.persist(path).map(drop);
        result.map_err(|error| write_error(error.error))
    }

    /// Removes the files once the job has succeeded. A leftover file is harmless, so this never fails.
    pub(super) fn remove(self) {
        for path in self.paths.values() {
            let _ = fs::remove_file(path);
            let _ = fs::remove_file(path.with_extension("partial"));
        }
    }
}

impl Drop for Checkpoints {
    fn drop(&mut self) {
        if self.owns_directory {
            // This fails unless the directory is empty.
            let _ = fs::remove_dir(&self.directory);
        }
    }
}

/// `.NAME.checkpoints`, beside a local output directory `NAME`.
fn get_default_directory(settings: &Settings) -> Option<PathBuf> {
    let output = settings.write.dir.as_ref();
    let output = output.filter(|output| StorageUrl::from_path(output).scheme().is_none())?;
    let output = std::path::absolute(output).ok()?;
    let name = OsString::from_iter([".".as_ref(), output.file_name()?, ".checkpoints".as_ref()]);
    Some(output.with_file_name(name))
}

/// Creates the file that will be renamed to `path`, readable only by its owner. Its name is fixed,
/// so that it replaces the partial file of a killed run.
fn create_partial_file(directory: &Path, path: &Path) -> io::Result<tempfile::NamedTempFile> {
    let path = path.with_extension("partial");
    let _ = fs::remove_file(&path);
    tempfile::Builder::new()
        .prefix(path.file_name().unwrap_or_default())
        .rand_bytes(0)
        .tempfile_in(directory)
}

fn checkpoint_error(action: &str, directory: &Path, error: io::Error) -> Error {
    let directory = directory.display();
    let context = format!("cannot {action} a checkpoint in {directory} (see --checkpoint-dir)");
    Error::with_source(ErrorKind::Spill, context, error)
}
