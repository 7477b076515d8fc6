//! Expands an input into its files, by the same rules on every file system.
//!
//! One depth-first walk serves directories and globs. It carries the set of pattern indices that
//! the path so far has reached, so no file is found twice, however many ways `**` can match it.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use super::error::read_error;
use super::file_names::{
    COMMIT_MARKER, SUCCESS, is_hidden, is_metadata_file, strip_sidecar_affixes,
};
use super::file_tree::{FileKind, FileStatus, FileTree};
use super::glob::{NamePattern, find_wildcard};
use super::registry::get_file_system;
use super::url::StorageUrl;
use crate::error::{Error, ErrorKind, Result};

/// Receives each file that a walk finds. An error stops the walk.
type FileVisitor<'a> = &'a mut dyn FnMut(&StorageUrl, &FileStatus) -> Result<()>;

/// Called with a directory and an entry name before the walk allocates memory for that entry.
type EntryObserver<'a> = &'a mut dyn FnMut(&StorageUrl, &OsStr) -> Result<()>;

/// Bit `i` is set if the next name is matched against pattern `i`. The bit after the last pattern
/// means that the glob has matched, and selects everything below.
type PatternSet = u128;

/// Visits the files of the file, directory or glob `input` in name order, and returns the number of
/// names that were skipped. An existing name is never treated as a glob.
pub(crate) fn find_files(
    tree: &dyn FileTree,
    input: &StorageUrl,
    observe_entry: EntryObserver<'_>,
    visit: FileVisitor<'_>,
) -> Result<u64> {
    let (root, patterns) = match tree.get_status(input) {
        Ok(status) if status.kind == FileKind::Directory => (input.clone(), Vec::new()),
        Ok(status) => return visit(input, &status).map(|()| 0),
        Err(cause) => split_glob(tree, input).ok_or_else(|| read_error(input, cause))??,
    };
    let mut walk = Walk::new(tree, patterns, observe_entry, visit);
    let root_status = tree.get_status(&root.join("."));
    if !matches!(root_status, Err(error) if error.kind() == io::ErrorKind::NotFound) {
        walk.walk_directory(&root, 1)?;
    }
    let Walk {
        file_count,
        skipped_count,
        ..
    } = walk;
    tracing::debug!(%input, file_count, skipped_count, "listed input");
    // A job whose result is empty may write nothing but `_SUCCESS`.
    if file_count > 0 || (walk.found_success && skipped_count == 0) {
        return Ok(skipped_count);
    }
    let mut message = if walk.patterns.is_empty() {
        format!("the input directory {input} has no file to read")
    } else {
        format!("no file matches {input}")
    };
    if skipped_count > 0 {
        message += &format!(
            " (skipped: {skipped_count}); a name that starts with `_` or `.`, or a special file, \
             is read only if it is named explicitly"
        );
    }
    Err(Error::new(ErrorKind::Input, message))
}

/// Visits every file at or below the local path or URL `path` in name order, including hidden and
/// special files. A path that does not exist has none.
pub(crate) fn list_recursive(path: &Path, visit: FileVisitor<'_>) -> Result<()> {
    let url = StorageUrl::from_path(path);
    let tree = get_file_system(&url)?.list(std::slice::from_ref(&url), &[])?;
    match tree.get_status(&url) {
        Ok(status) if status.kind == FileKind::Directory => {
            let observe_entry = &mut |_: &StorageUrl, _: &OsStr| Ok(());
            let mut walk = Walk::new(&*tree, Vec::new(), observe_entry, visit);
            walk.selects_all = true;
            walk.walk_directory(&url, 1)
        }
        Ok(status) => visit(&url, &status),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(cause) => Err(read_error(&url, cause)),
    }
}

/// Splits `glob` into the directory where matching starts, and one pattern for each remaining
/// component. Returns `None` if it has no wildcard.
fn split_glob(
    tree: &dyn FileTree,
    glob: &StorageUrl,
) -> Option<Result<(StorageUrl, Vec<NamePattern>)>> {
    let is_pattern = |prefix: &&Path| {
        let is_directory = |status: FileStatus| status.kind == FileKind::Directory;
        find_wildcard(&prefix.file_name().unwrap_or_default().to_string_lossy()).is_some()
            && !(tree.get_status(&glob.with_path(prefix))).is_ok_and(is_directory)
    };
    let root = glob
        .path()
        .ancestors()
        .filter(is_pattern)
        .last()?
        .parent()?;
    let components = glob.path().strip_prefix(root).ok()?.iter();
    let patterns = if components.clone().count() < PatternSet::BITS as usize {
        (components.map(|name| NamePattern::new(&name.to_string_lossy()))).collect()
    } else {
        Err("too many components".into())
    };
    Some(match patterns {
        Ok(patterns) => Ok((glob.with_path(root), patterns)),
        Err(cause) => {
            let context = format_args!("{glob} is neither a file nor a valid glob");
            Err(Error::with_source(ErrorKind::Input, context, cause))
        }
    })
}

struct Walk<'a> {
    tree: &'a dyn FileTree,
    patterns: Vec<NamePattern>,
    /// Whether hidden files, special files and uncommitted outputs are visited too.
    selects_all: bool,
    observe_entry: EntryObserver<'a>,
    visit: FileVisitor<'a>,
    /// The resolved paths of the directories being walked, to detect symbolic link cycles.
    ancestors: Vec<PathBuf>,
    file_count: u64,
    skipped_count: u64,
    /// Whether a directory that was selected as a whole contains `_SUCCESS`.
    found_success: bool,
}

impl<'a> Walk<'a> {
    fn new(
        tree: &'a dyn FileTree,
        patterns: Vec<NamePattern>,
        observe_entry: EntryObserver<'a>,
        visit: FileVisitor<'a>,
    ) -> Self {
        Self {
            tree,
            patterns,
            selects_all: false,
            observe_entry,
            visit,
            ancestors: Vec::new(),
            file_count: 0,
            skipped_count: 0,
            found_success: false,
        }
    }

    fn walk_directory(&mut self, directory: &StorageUrl, mut active: PatternSet) -> Result<()> {
        let tree = self.tree;
        let directory_error = |cause| read_error(directory, cause);
        let resolved = tree.resolve_links(directory).map_err(directory_error)?;
        if self.ancestors.contains(&resolved) {
            self.skipped_count += 1;
            return Ok(());
        }
        // `**` also matches zero directories.
        for (index, pattern) in self.patterns.iter().enumerate() {
            active |= (PatternSet::from(pattern.is_recursive) & (active >> index)) << (index + 1);
        }

        let mut has_success = false;
        let mut has_commit_marker = false;
        let entries = tree.list_directory(directory, &mut |name| {
            has_success |= name == SUCCESS;
            has_commit_marker |= name == COMMIT_MARKER;
            let text = name.to_string_lossy();
            if self.advance(&text, active, self.selects_all) != 0 {
                (self.observe_entry)(directory, name).map_err(io::Error::other)?;
                return Ok(true);
            }
            let is_data = !is_metadata_file(&text) && strip_sidecar_affixes(&text) == text;
            self.skipped_count += u64::from(is_data && self.advance(&text, active, true) != 0);
            Ok(false)
        });

        let earlier_file_count = self.file_count;
        self.ancestors.push(resolved);
        for entry in entries.map_err(directory_error)? {
            let next = self.advance(&entry.name.to_string_lossy(), active, self.selects_all);
            self.visit_entry(&directory.join(entry.name), entry.status, next)?;
        }
        self.ancestors.pop();

        self.found_success |= has_success && self.is_match(active);
        let is_read = self.is_match(active) || self.file_count > earlier_file_count;
        if is_read && has_commit_marker && !has_success && !self.selects_all {
            let message =
                format!("{directory} is the output of a job that has not finished writing it");
            return Err(Error::new(ErrorKind::Input, message));
        }
        Ok(())
    }

    fn visit_entry(
        &mut self,
        url: &StorageUrl,
        status: io::Result<FileStatus>,
        active: PatternSet,
    ) -> Result<()> {
        match status {
            Ok(status) if status.kind == FileKind::Directory => self.walk_directory(url, active)?,
            _ if !self.is_match(active) => {}
            Ok(status) if status.kind == FileKind::File || self.selects_all => {
                self.file_count += 1;
                (self.visit)(url, &status)?;
            }
            // Reading a FIFO or a socket could block forever.
            Ok(_) => self.skipped_count += 1,
            Err(cause) => return Err(read_error(url, cause)),
        }
        Ok(())
    }

    /// The patterns that are active below the entry `name`: none if it is not selected.
    fn advance(&self, name: &str, active: PatternSet, selects_hidden: bool) -> PatternSet {
        let is_visible = selects_hidden || !is_hidden(name);
        let mut next = PatternSet::from(is_visible && self.is_match(active)) << self.patterns.len();
        for (index, pattern) in self.patterns.iter().enumerate() {
            let is_active = (active >> index) & 1 == 1;
            if is_active && (is_visible || pattern.selects_hidden) && pattern.matches(name) {
                next |= 1 << (index + usize::from(!pattern.is_recursive));
            }
        }
        next
    }

    fn is_match(&self, active: PatternSet) -> bool {
        active >> self.patterns.len() == 1
    }
}
