//! Paths and URLs on any file system.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// A URL such as `s3://bucket/key`, or a path without a scheme. As in Hadoop, it is never
/// percent-encoded.
///
/// A path without a scheme is local to the local runner, and on the default file system to Hadoop.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub(crate) struct StorageUrl {
    /// UTF-8, unless it is a local path.
    text: std::ffi::OsString,
    /// The length of the scheme and authority at the start of `text`.
    origin_len: usize,
}

impl StorageUrl {
    /// Parses `text` as Hadoop does, for which both `hdfs://host/a` and `hdfs:/a` are URLs.
    pub(crate) fn parse(text: &str) -> Self {
        let is_scheme = |scheme: &str| {
            let is_valid = |byte: u8| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte);
            // A single letter is a Windows drive.
            matches!(scheme.as_bytes(), [first, _, ..] if first.is_ascii_alphabetic())
                && scheme.bytes().all(is_valid)
        };
        let origin_len = match text.split_once(":/") {
            Some((scheme, rest)) if is_scheme(scheme) => match rest.strip_prefix('/') {
                Some(rest) => scheme.len() + "://".len() + rest.find('/').unwrap_or(rest.len()),
                None => scheme.len() + ":".len(),
            },
            _ => 0,
        };
        let text = text.into();
        Self { text, origin_len }
    }

    /// Parses a path that was passed to the local runner. It is a URL only if it has `scheme://`.
    pub(crate) fn from_path(path: &Path) -> Self {
        let url = path.to_str().map(Self::parse);
        (url.filter(|url| url.origin().contains("://"))).unwrap_or_else(|| Self::local(path))
    }

    /// A path that has no scheme, whatever it looks like.
    pub(crate) fn local(path: impl Into<PathBuf>) -> Self {
        Self {
            text: path.into().into(),
            origin_len: 0,
        }
    }

    /// The `file:` URL of an absolute path.
    pub(crate) fn file(path: &Path) -> Self {
        Self::parse("file://").with_path(path)
    }

    /// The whole URL, or an empty string for a path that is not UTF-8.
    pub(crate) fn as_str(&self) -> &str {
        self.text.to_str().unwrap_or_default()
    }

    /// The scheme and authority, such as `hdfs://host:8020`. Empty if there is no scheme.
    pub(crate) fn origin(&self) -> &str {
        let bytes = &self.text.as_encoded_bytes()[..self.origin_len];
        str::from_utf8(bytes).expect("`origin_len` was measured on a `str`")
    }

    pub(crate) fn scheme(&self) -> Option<&str> {
        Some(self.origin().split_once(':')?.0)
    }

    /// The host or bucket.
    pub(crate) fn authority(&self) -> &str {
        (self.origin().split_once("://")).map_or("", |(_, authority)| authority)
    }

    /// Everything after the origin.
    pub(crate) fn path(&self) -> &Path {
        match self.origin_len {
            0 => self.text.as_ref(),
            _ => self.path_str().as_ref(),
        }
    }

    pub(crate) fn path_str(&self) -> &str {
        self.as_str().get(self.origin_len..).unwrap_or_default()
    }

    /// The path on this machine, if this is a `file:` URL.
    pub(crate) fn to_file_path(&self) -> Option<&Path> {
        (self.scheme() == Some("file")).then(|| self.path())
    }

    /// The URL with the same origin and another path.
    pub(crate) fn with_path(&self, path: impl AsRef<Path>) -> Self {
        Self {
            text: [self.origin().as_ref(), path.as_ref().as_os_str()].join("".as_ref()),
            origin_len: self.origin_len,
        }
    }

    /// Appends a relative path.
    pub(crate) fn join(&self, relative_path: impl AsRef<Path>) -> Self {
        if self.origin_len == 0 {
            return Self::local(self.path().join(relative_path));
        }
        let directory = self.path_str().trim_end_matches('/');
        self.with_path(format!("{directory}/{}", relative_path.as_ref().display()))
    }

    /// Removes `.`, `..` and redundant slashes, as Hadoop does when it prints a path.
    pub(crate) fn normalize(&self) -> Self {
        let mut names = Vec::new();
        for name in self.path_str().split('/') {
            match name {
                "" | "." => {}
                ".." if names.last().is_some_and(|last| *last != "..") => drop(names.pop()),
                _ => names.push(name),
            }
        }
        let path = names.join("/");
        match self.scheme() {
            Some(scheme) => Self::parse(&format!("{scheme}://{}/{path}", self.authority())),
            None if self.path_str().starts_with('/') => Self::local(format!("/{path}")),
            None if path.is_empty() => Self::local("."),
            None => Self::local(path),
        }
    }

    /// The normalized parent and the last component. `None` for a root.
    pub(crate) fn split_last(&self) -> Option<(Self, &str)> {
        let path = self.path_str();
        let (parent, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        (!matches!(name, "" | "." | "..")).then(|| (self.with_path(parent).normalize(), name))
    }

    /// Whether this is `directory` or a descendant of it. Both must be normalized.
    pub(crate) fn starts_with(&self, directory: &Self) -> bool {
        self.origin() == directory.origin()
            && match directory.path_str() {
                "." => !self.path_str().starts_with('/'),
                path => self.path().starts_with(path),
            }
    }
}

impl Display for StorageUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.display().fmt(f)
    }
}

impl From<String> for StorageUrl {
    fn from(text: String) -> Self {
        Self::parse(&text)
    }
}

impl From<StorageUrl> for String {
    fn from(url: StorageUrl) -> Self {
        url.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn normalize_matches_hadoop() {
        for (text, expected) in [
            ("hdfs:///a//b/", "hdfs:///a/b"),
            ("hdfs:/a/./b/../c", "hdfs:///a/c"),
            ("s3://bucket", "s3://bucket/"),
            ("./a/", "a"),
            ("../a", "../a"),
            ("", "."),
            ("/", "/"),
        ] {
            assert_eq!(StorageUrl::parse(text).normalize().as_str(), expected);
        }
    }

    #[test]
    fn finds_parents_and_descendants() {
        let url = StorageUrl::parse;
        assert_eq!(url("hdfs:///a").split_last(), Some((url("hdfs:///"), "a")));
        assert_eq!(url("a").split_last(), Some((url("."), "a")));
        assert_eq!(url("s3://bucket/").split_last(), None);
        assert!(url("hdfs:///a/b").starts_with(&url("hdfs:///")));
        assert!(url("/a").starts_with(&url("/a")));
        assert!(url(".").starts_with(&url(".")));
        assert!(!url("/ab").starts_with(&url("/a")));
        assert!(!url("/a").starts_with(&url(".")));
    }

    #[test]
    fn local_directory_named_like_a_scheme_stays_local() {
        assert_eq!(StorageUrl::from_path("gs:/a".as_ref()).scheme(), None);
        assert_eq!(StorageUrl::local("file:").join("a").path(), "file:/a");
    }
}
