//! The temporary directories of a run: a local one, and a hidden one beside the output.
//!
//! ```text
//! _mapreduce-<id>/
//!   files/          the binary, the launcher and side files, unless Hadoop ships the local copies
//!   job-1/
//!     markers/      an empty file for each map task that opens its input files itself
//!     failures/     the reports of failed attempts
//!     out/          the job's output directory: events/, and pairs/ or result/
//!   replaced/       the earlier result, during the commit
//! ```

use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::slice::from_ref;
use std::{fs, io};

use crate::error::Result;
use crate::plan::Plan;
use crate::runner::cluster::backend::ClusterBackend;
use crate::runner::cluster::binary::TaskBinary;
use crate::runner::cluster::error::{Context, usage_error};
use crate::runner::cluster::manifest::{
    BINARY_FILE, JobManifest, LAUNCHER_FILE, MANIFEST_FILE, format_side_file_name,
};
use crate::runner::cluster::streaming::{file_input, launcher};
use crate::runner::config::Settings;
use crate::storage::file_system::FileSystem;
use crate::storage::registry::get_cluster_file_system;
use crate::storage::url::StorageUrl;

/// Each removal starts a JVM, so unused pair files stay until they reach this size or job count.
const MIN_REMOVAL_BYTES: u64 = 256 << 20;
const MIN_REMOVAL_JOBS: usize = 4;

// The local directories whose contents are uploaded once, and before each job.
const RUN_UPLOAD: &str = "shipped";
const JOB_UPLOAD: &str = "next";

pub(super) struct Workspace<'a> {
    pub(super) url: StorageUrl,
    pub(super) file_system: &'a dyn FileSystem,
    backend: &'a dyn ClusterBackend,
    output_parent: StorageUrl,
    local: tempfile::TempDir,
    /// The number of the current job, from 1.
    pub(super) job_number: usize,
    /// The directory of each job that wrote pair files, and their total size.
    intermediate_directories: Vec<(StorageUrl, u64)>,
}

impl<'a> Workspace<'a> {
    /// `output_parent` is the parent of the output directory, or `None` for standard output.
    pub(super) fn new(
        output_parent: Option<StorageUrl>,
        settings: &Settings,
        backend: &'a dyn ClusterBackend,
    ) -> Result<Self> {
        let temp = settings.temp_dir.clone().unwrap_or_else(std::env::temp_dir);
        let temp = std::path::absolute(&temp).unwrap_or(temp);
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let local = builder.prefix("mapreduce-").tempdir_in(&temp);
        let local = local.context(format_args!(
            "cannot create a directory in {}",
            temp.display()
        ))?;

        let output_parent = match output_parent {
            Some(url) => url,
            None if backend.ships_local_files() => backend.resolve_url(".")?,
            None => {
                let message =
                    "the job needs an output directory: name one with `-o s3://BUCKET/DIR`";
                return Err(usage_error(message));
            }
        };
        // Hadoop parses the workspace's URL as a glob in a list, and expands `${…}` in it. If the
        // shipped files are in the workspace, it also parses it as a URI.
        let is_usable = |url: &StorageUrl| {
            if backend.ships_local_files() {
                return file_input::is_valid_input_url(&url.join("markers"));
            }
            (url.as_str().bytes())
                .all(|byte| byte.is_ascii_alphanumeric() || b"+-./:=@_".contains(&byte))
        };
        let mut parent = output_parent.clone();
        while let Some((ancestor, _)) = parent.split_last().filter(|_| !is_usable(&parent)) {
            parent = ancestor;
        }
        let id = RandomState::new().hash_one(std::time::SystemTime::now());
        let url = parent.join(format!("_mapreduce-{id:016x}")).normalize();
        Ok(Self {
            file_system: get_cluster_file_system(&url, backend.file_system()),
            url,
            backend,
            output_parent,
            local,
            job_number: 0,
            intermediate_directories: Vec::new(),
        })
    }

    pub(super) fn local_directory(&self) -> &Path {
        self.local.path()
    }

    /// The local directory to which the current job's task events are downloaded.
    pub(super) fn local_events_directory(&self) -> PathBuf {
        self.local.path().join("events")
    }

    pub(super) fn backup_url(&self) -> StorageUrl {
        self.url.join("replaced")
    }

    pub(super) fn job_url(&self) -> StorageUrl {
        self.url.join(self.job_directory_name())
    }

    fn job_directory_name(&self) -> String {
        format!("job-{}", self.job_number)
    }

    /// Creates the workspace, and collects the files that every job ships.
    pub(super) fn create(&self, binary: &TaskBinary, plan: &Plan) -> Result<()> {
        let upload = self.local.path().join(RUN_UPLOAD);
        let directory = upload.join("files");
        let script =
            launcher::generate_launcher(plan, &self.url, self.backend.hadoop_bin_directory());
        fs::create_dir_all(&directory)
            .and_then(|()| fs::write(directory.join(LAUNCHER_FILE), script))
            .context(format_args!("cannot write to {}", upload.display()))?;
        let side_files = plan.side_files.iter().zip((0..).map(format_side_file_name));
        for (path, name) in side_files.chain([(&binary.path, BINARY_FILE.into())]) {
            fs::copy(path, directory.join(name))
                .context(format_args!("cannot ship {}", path.display()))?;
        }
        let mut directories = vec![self.output_parent.clone(), self.backup_url()];
        directories.retain(|url| url.split_last().is_some());
        self.file_system.create_directories(&directories)?;
        if !self.backend.ships_local_files() {
            self.file_system.upload(&upload, &self.url)?;
        }
        Ok(())
    }

    /// Advances to the next job, and sets its directories in `manifest`.
    pub(super) fn begin_job(&mut self, manifest: &mut JobManifest) {
        self.job_number += 1;
        manifest.markers_url = self.job_url().join("markers");
        manifest.output_url = self.job_url().join("out");
    }

    /// The entries of the current job's `-files` option.
    pub(super) fn list_shipped_files(&self, manifest: &JobManifest) -> Vec<String> {
        let [run_root, job_root] = if self.backend.ships_local_files() {
            [RUN_UPLOAD, JOB_UPLOAD]
        } else {
            [self.url.as_str(); 2]
        };
        let names = [BINARY_FILE, LAUNCHER_FILE].map(String::from).into_iter();
        let names = names.chain((0..manifest.side_file_count).map(format_side_file_name));
        let manifest_path = format!("{job_root}/{}/{MANIFEST_FILE}", self.job_directory_name());
        (names.map(|name| format!("{run_root}/files/{name}")))
            .chain([manifest_path])
            .collect()
    }

    /// Creates the current job's directory, with its manifest and markers.
    pub(super) fn upload_job(&self, manifest: &JobManifest) -> Result<()> {
        let upload = self.local.path().join(JOB_UPLOAD);
        let write_files = || -> io::Result<()> {
            for stale in [&upload, &self.local_events_directory()] {
                if stale.exists() {
                    fs::remove_dir_all(stale)?;
                }
            }
            let directory = upload.join(self.job_directory_name());
            fs::create_dir_all(directory.join("markers"))?;
            for (task_index, task) in manifest.map_tasks.iter().enumerate() {
                if task.split.is_none() {
                    fs::write(directory.join(format!("markers/{task_index}")), "")?;
                }
            }
            // An object store has no empty directories.
            fs::create_dir(directory.join("failures"))?;
            fs::write(directory.join("failures/_none"), "")?;
            fs::write(directory.join(MANIFEST_FILE), serde_json::to_vec(manifest)?)
        };
        write_files().context(format_args!("cannot write to {}", upload.display()))?;
        self.file_system.upload(&upload, &self.url)
    }

    /// Records that the current job wrote `total_bytes` of pair files.
    pub(super) fn track_intermediate_files(&mut self, total_bytes: u64) {
        self.intermediate_directories
            .push((self.job_url(), total_bytes));
    }

    /// Removes the directories of the jobs that wrote none of `live_files`.
    pub(super) fn remove_unused_files(&mut self, live_files: &BTreeSet<&StorageUrl>) -> Result<()> {
        let is_live = |directory| live_files.iter().any(|file| file.starts_with(directory));
        let unused = self
            .intermediate_directories
            .iter()
            .filter(|(url, _)| !is_live(url));
        let (urls, sizes): (Vec<_>, Vec<_>) = unused.cloned().unzip();
        if urls.len() >= MIN_REMOVAL_JOBS || sizes.iter().sum::<u64>() >= MIN_REMOVAL_BYTES {
            self.file_system.remove(&[], &urls)?;
            self.intermediate_directories
                .retain(|(url, _)| !urls.contains(url));
        }
        Ok(())
    }

    pub(super) fn remove(&self) -> Result<()> {
        self.file_system.remove(&[], from_ref(&self.url))
    }
}
