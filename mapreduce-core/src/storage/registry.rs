//! The table from URL scheme to file system.

use std::path::Path;

use super::file_system::FileSystem;
use super::local::LocalFileSystem;
use super::url::StorageUrl;
use crate::error::{Error, ErrorKind, Result};

/// The local runner's file system for a scheme, or the remedy if it has none.
type Support = Result<&'static dyn FileSystem, &'static str>;

static SCHEMES: &[(&[&str], Support)] = &[
    (&["file"], Ok(&LocalFileSystem)),
    #[cfg(feature = "s3")]
    (&["s3", "s3a"], Ok(&super::object::s3::S3)),
    #[cfg(not(feature = "s3"))]
    (
        &["s3", "s3a"],
        Err("enable the `s3` feature of mapreduce-core"),
    ),
    (
        &["hdfs", "viewfs", "webhdfs"],
        Err("run the job with `--runner hadoop`"),
    ),
    (
        &["http", "https"],
        Err("download an input, or pipe it to standard input"),
    ),
];

const DEFAULT_REMEDY: &str =
    "use a local path, an s3:// URL, or `--runner hadoop` if Hadoop has a connector for it";

/// The file system through which the local runner accesses `url`.
pub(crate) fn get_file_system(url: &StorageUrl) -> Result<&'static dyn FileSystem> {
    let scheme = url.scheme().unwrap_or("file");
    if scheme == "file" && !matches!(url.authority(), "" | "localhost") {
        let message =
            format!("cannot use {url}: a `file` URL cannot have a host; write file:///PATH");
        return Err(Error::new(ErrorKind::Usage, message));
    }
    let row = SCHEMES.iter().find(|row| row.0.contains(&scheme));
    (row.map_or(Err(DEFAULT_REMEDY), |row| row.1))
        .map_err(|remedy| unsupported_scheme_error(url, remedy))
}

/// The file system through which a cluster runner accesses `url`: `remote`, except for `file:`
/// URLs, which need no JVM.
pub(crate) fn get_cluster_file_system<'a>(
    url: &StorageUrl,
    remote: &'a dyn FileSystem,
) -> &'a dyn FileSystem {
    match url.to_file_path() {
        Some(_) => &LocalFileSystem,
        None => remote,
    }
}

/// Refuses a URL where only a local path is supported. `role` is what the path is used for.
pub(crate) fn require_local_path(path: &Path, role: &str) -> Result<()> {
    let url = StorageUrl::from_path(path);
    match url.scheme() {
        Some(_) => Err(unsupported_scheme_error(
            &url,
            &format!("{role} must be a local path"),
        )),
        None => Ok(()),
    }
}

fn unsupported_scheme_error(url: &StorageUrl, remedy: &str) -> Error {
    let scheme = url.scheme().unwrap_or_default();
    let message = format!("cannot use {url}: unsupported scheme `{scheme}`; {remedy}");
    Error::new(ErrorKind::Usage, message)
}
