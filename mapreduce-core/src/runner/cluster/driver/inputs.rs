//! Resolves a run's inputs and output directory, on any of the cluster's file systems.

use std::collections::BTreeMap;
use std::path::Path;

use crate::error::Result;
use crate::input::Input;
use crate::output::create_destination;
use crate::plan::Plan;
use crate::runner::cluster::backend::ClusterBackend;
use crate::runner::cluster::error::usage_error;
use crate::runner::cluster::manifest::DataFile;
use crate::runner::config::Settings;
use crate::runner::inputs::group_by_source;
use crate::storage::destination::Destination;
use crate::storage::file_system::FileSystem;
use crate::storage::file_tree::{FileStatus, FileTree};
use crate::storage::listing::find_files;
use crate::storage::local::LocalFileSystem;
use crate::storage::registry::get_cluster_file_system;
use crate::storage::url::StorageUrl;

pub(super) struct ClusterDestination {
    pub(super) destination: Destination,
    pub(super) parent: StorageUrl,
    /// The last component of the URL.
    pub(super) directory_name: String,
    /// Whether it existed when the inputs were listed.
    pub(super) existed: bool,
}

impl ClusterDestination {
    /// Returns `None` for standard output.
    pub(super) fn resolve(
        settings: &Settings,
        backend: &dyn ClusterBackend,
    ) -> Result<Option<Self>> {
        let Some(path) = &settings.write.dir else {
            return Ok(None);
        };
        let refuse = |reason| {
            usage_error(format_args!(
                "a cluster cannot write to {}: {reason}",
                path.display()
            ))
        };
        let mut url = backend.resolve_url(
            path.to_str()
                .ok_or_else(|| refuse("its name is not UTF-8"))?,
        )?;
        // The commit must replace the target of a symbolic link, not the link.
        if url.to_file_path().is_some()
            && let Ok(resolved) = LocalFileSystem.canonicalize(&url)
        {
            url = StorageUrl::file(&resolved);
        }
        let (parent, name) = url
            .split_last()
            .ok_or_else(|| refuse("name a directory inside it"))?;
        Ok(Some(Self {
            parent,
            directory_name: name.into(),
            destination: create_destination(path, url, &settings.write),
            existed: false,
        }))
    }
}

#[derive(Default)]
pub(super) struct Inputs {
    /// The files of each source in input order, by source name.
    pub(super) files: BTreeMap<Option<String>, Vec<DataFile>>,
    pub(super) skipped_count: u64,
}

struct ResolvedInput {
    source_name: Option<String>,
    /// The path or URL as the user wrote it.
    argument: StorageUrl,
    url: StorageUrl,
    /// Its `InputSettings` as text.
    settings: String,
}

impl Inputs {
    /// Also applies the overwrite policy to `output`, so that one `hadoop fs -ls` serves both.
    pub(super) fn list(
        plan: &Plan,
        settings: &Settings,
        backend: &dyn ClusterBackend,
        output: Option<&mut ClusterDestination>,
    ) -> Result<Self> {
        let mut resolved = Vec::new();
        for (source_name, inputs) in group_by_source(plan, settings)? {
            for input in inputs {
                resolved.push(ResolvedInput::new(
                    source_name.clone(),
                    &input,
                    settings,
                    backend,
                )?);
            }
        }
        let mut urls: Vec<_> = resolved.iter().map(|input| input.url.clone()).collect();
        let output_url = output.as_ref().map(|output| output.destination.url.clone());
        let select_remote = |urls: &[StorageUrl]| {
            Vec::from_iter(
                urls.iter()
                    .filter(|url| url.to_file_path().is_none())
                    .cloned(),
            )
        };
        let remote = backend.file_system();
        let remote_tree =
            remote.list(&select_remote(&urls), &select_remote(output_url.as_slice()))?;
        let local_tree = LocalFileSystem.list(&[], &[])?;
        let get_tree =
            |url: &StorageUrl| url.to_file_path().map_or(&*remote_tree, |_| &*local_tree);

        let mut inputs = Self::default();
        for input in &resolved {
            let files = inputs.files.entry(input.source_name.clone()).or_default();
            inputs.skipped_count += input.list_files(get_tree(&input.url), files)?;
        }
        if let Some(ClusterDestination {
            destination,
            existed,
            ..
        }) = output
        {
            let side_files = plan.side_files.iter().flat_map(std::path::absolute);
            urls.extend(side_files.map(|path| StorageUrl::file(&path)));
            let files = inputs.files.values().flatten().map(|file| file.url.clone());
            let tree = get_tree(&destination.url);
            destination.check_no_overlap(tree, &urls, files, |url| {
                get_cluster_file_system(url, remote).canonicalize(url).ok()
            })?;
            destination.check_replaceable(tree, |_| false)?;
            *existed = tree.get_status(&destination.url).is_ok();
        }
        Ok(inputs)
    }
}

impl ResolvedInput {
    fn new(
        source_name: Option<String>,
        input: &Input,
        settings: &Settings,
        backend: &dyn ClusterBackend,
    ) -> Result<Self> {
        let argument = match input.path().map(Path::to_str) {
            None => Err(format!("{input}: it exists only in this process")),
            Some(None) => Err(format!("{input}: its name is not UTF-8")),
            Some(Some("-")) => Err("standard input: name the input's files".into()),
            Some(Some(path)) => Ok(path),
        };
        let argument = argument
            .map_err(|reason| usage_error(format!("a cluster's tasks cannot read {reason}")))?;
        let settings = input.settings().or(&settings.read.defaults);
        settings.check()?;
        Ok(Self {
            source_name,
            argument: StorageUrl::parse(argument),
            url: backend.resolve_url(argument)?,
            settings: settings.to_string(),
        })
    }

    /// Appends the input's files to `files`, and returns the number of skipped names.
    fn list_files(&self, tree: &dyn FileTree, files: &mut Vec<DataFile>) -> Result<u64> {
        // Local files get the same names as with the local runner.
        let local_root = self
            .url
            .to_file_path()
            .map(|_| StorageUrl::local(self.argument.path()));
        let mut add_file = |found: &StorageUrl, status: &FileStatus| {
            let url = match local_root {
                Some(_) => to_file_url(found.path()),
                None => Some(found.normalize()),
            };
            let (url, length) = url.zip(status.length).ok_or_else(|| {
                let reason = "it is a pipe, or its name is not UTF-8";
                usage_error(format!("a cluster's tasks cannot read {found}: {reason}"))
            })?;
            let file = DataFile {
                name: local_root.as_ref().map_or(&url, |_| found).to_string(),
                url,
                length,
                settings: self.settings.clone(),
            };
            if let Some(format) = file
                .to_input_file()?
                .format
                .filter(|format| !format.is_text())
            {
                return Err(usage_error(format_args!(
                    "{} is {format:?}, which needs random access, but a cluster's task reads \
                     sequentially; convert it to CSV or JSON Lines",
                    file.name
                )));
            }
            files.push(file);
            Ok(())
        };
        find_files(
            tree,
            local_root.as_ref().unwrap_or(&self.url),
            &mut |_, _| Ok(()),
            &mut add_file,
        )
    }
}

/// Returns `None` if the absolute path is not UTF-8.
fn to_file_url(path: &Path) -> Option<StorageUrl> {
    // Hadoop removes `..` lexically, which names another file after a symbolic link.
    let absolute = if path.iter().any(|name| name == "..") {
        path.canonicalize()
    } else {
        std::path::absolute(path)
    };
    Some(StorageUrl::file(absolute.ok()?.to_str()?.as_ref()))
}
