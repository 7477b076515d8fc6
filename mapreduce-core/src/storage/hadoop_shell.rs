//! Any of Hadoop's file systems, through `hadoop fs`. Each command starts a JVM.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::error::read_error;
use super::file_system::FileSystem;
use super::file_tree::{FileKind, FileStatus, FileTree, TreeSnapshot};
use super::glob::find_wildcard;
use super::source::concatenate;
use super::url::StorageUrl;
use crate::error::{Error, ErrorKind, Result};
use crate::util::process::{
    ChildReader, CommandError, capture_output, create_command, run_command,
};

/// The schemes on which Hadoop renames a directory by copying it file by file.
const OBJECT_STORE_SCHEMES: [&str; 7] = ["s3", "s3a", "s3n", "gs", "oss", "wasb", "wasbs"];

pub(crate) struct HadoopShell {
    program: PathBuf,
    /// Hadoop's generic options, such as `-D` and `-conf`.
    options: Vec<String>,
}

impl HadoopShell {
    pub(crate) fn new(program: PathBuf, options: Vec<String>) -> Self {
        Self { program, options }
    }

    pub(crate) fn options(&self) -> &[String] {
        &self.options
    }

    /// The URL of the file system on which Hadoop resolves paths without a scheme.
    pub(crate) fn get_default_file_system(&self) -> Result<StorageUrl> {
        let table = self.run(&["-df", "/"], [])?;
        let url = table.lines().last().and_then(|row| row.split(' ').next());
        Ok(StorageUrl::parse(url.unwrap_or_default()))
    }

    fn build_command<'a>(
        &self,
        arguments: &[&str],
        urls: impl IntoIterator<Item = &'a StorageUrl>,
    ) -> Command {
        let mut command = create_command(&self.program);
        command.arg("fs").args(&self.options).args(arguments);
        command.args(urls.into_iter().map(to_operand));
        command
    }

    fn run<'a>(
        &self,
        arguments: &[&str],
        urls: impl IntoIterator<Item = &'a StorageUrl>,
    ) -> Result<String> {
        let stdout = run_command(&mut self.build_command(arguments, urls))?;
        Ok(String::from_utf8_lossy(&stdout).into())
    }

    fn list_roots(&self, roots: &[StorageUrl]) -> Result<TreeSnapshot> {
        let mut command = self.build_command(&["-ls", "-R"], roots);
        let output = capture_output(&mut command)?;
        // Only its message distinguishes a missing path from other failures.
        let stderr = String::from_utf8_lossy(&output.stderr);
        let error_lines = stderr.lines().filter_map(|line| line.strip_prefix("ls: "));
        let missing: Vec<_> = error_lines.clone().filter_map(parse_missing_path).collect();
        if !output.status.success() && (missing.is_empty() || missing.len() < error_lines.count()) {
            return Err(CommandError::new(&command, &output.stderr).into());
        }

        let mut tree = TreeSnapshot::default();
        for line in String::from_utf8_lossy(&output.stdout).split_terminator('\n') {
            let entry = parse_entry(line);
            let entry = entry.filter(|(url, _)| roots.iter().any(|root| url.starts_with(root)));
            let (url, status) = entry.ok_or_else(|| unexpected_output_error("-ls", line))?;
            tree.insert(&url, status);
        }
        // An empty directory prints neither an entry nor an error.
        for root in roots {
            let operand = StorageUrl::parse(&to_operand(root)).normalize();
            if !missing.contains(root)
                && !missing.contains(&operand)
                && tree.get_status(root).is_err()
            {
                tree.insert(root, FileStatus::new(FileKind::Directory, 0));
            }
        }
        Ok(tree)
    }
}

impl FileSystem for HadoopShell {
    fn list(&self, inputs: &[StorageUrl], directories: &[StorageUrl]) -> Result<Box<dyn FileTree>> {
        let get_glob_root = |input: &StorageUrl| {
            let path = input.path_str();
            let directory_len = |offset| path[..offset].rfind('/').map_or(0, |slash| slash + 1);
            let root_len = find_wildcard(path).map_or(path.len(), directory_len);
            input.with_path(&path[..root_len]).normalize()
        };
        let roots = inputs.iter().map(get_glob_root);
        let roots: Vec<_> = roots
            .chain(directories.iter().map(StorageUrl::normalize))
            .collect();
        if roots.is_empty() {
            return Ok(Box::new(TreeSnapshot::default()));
        }
        Ok(Box::new(self.list_roots(&roots)?))
    }

    /// A cluster has many names, so equal paths on two clusters count as one location.
    fn canonicalize(&self, url: &StorageUrl) -> io::Result<PathBuf> {
        let path = url.path_str();
        if !self.has_atomic_rename(url) {
            return Ok(format!("bucket:{}{path}", url.authority()).into());
        }
        let variables = ["HADOOP_USER_NAME", "USER", "LOGNAME"];
        let user = variables.iter().find_map(|name| std::env::var(name).ok());
        let absolute = StorageUrl::local("/user")
            .join(user.unwrap_or_default())
            .join(path);
        Ok(format!("hadoop:{}", absolute.normalize()).into())
    }

    fn read(&self, files: &[StorageUrl]) -> Box<dyn Read + Send> {
        concatenate(std::iter::once(self.build_command(&["-cat"], files)).map(ChildReader::spawn))
    }

    fn create_directories(&self, directories: &[StorageUrl]) -> Result<()> {
        self.run(&["-mkdir", "-p"], directories).map(drop)
    }

    fn upload(&self, local: &Path, directory: &StorageUrl) -> Result<()> {
        let entries = fs::read_dir(local).and_then(Iterator::collect::<io::Result<Vec<_>>>);
        let entries = entries.map_err(|cause| read_error(local.display(), cause))?;
        // Hadoop parses a local path as a URI. Only the names below `local` are known to be valid.
        let mut command = self.build_command(&["-put", "-f", "-d"], []);
        command.args(entries.iter().map(fs::DirEntry::file_name));
        run_command(command.arg(to_operand(directory)).current_dir(local)).map(drop)
    }

    fn download(&self, directory: &StorageUrl, local: &Path) -> Result<()> {
        let mut command = self.build_command(&["-get"], [directory]);
        command.args(local.file_name());
        run_command(command.current_dir(local.parent().unwrap_or(local))).map(drop)
    }

    fn move_into(&self, directories: &[StorageUrl], parent: &StorageUrl) -> Result<()> {
        self.run(&["-mv"], directories.iter().chain([parent]))
            .map(drop)
    }

    fn has_atomic_rename(&self, url: &StorageUrl) -> bool {
        !OBJECT_STORE_SCHEMES.contains(&url.scheme().unwrap_or_default())
    }

    fn copy_permissions(&self, from: &StorageUrl, to: &StorageUrl) -> Result<()> {
        let stdout = self.run(&["-stat", "%a %g"], [from, to])?;
        let rows: Vec<_> = stdout
            .lines()
            .filter_map(|line| line.split_once(' '))
            .collect();
        let [(mode, group), (current_mode, current_group)] = rows[..] else {
            return Err(unexpected_output_error("-stat", &stdout));
        };
        if group != current_group {
            self.run(&["-chgrp", group], [to])?;
        }
        if mode != current_mode {
            self.run(&["-chmod", &format!("{mode:0>3}")], [to])?;
        }
        Ok(())
    }

    fn remove(&self, files: &[StorageUrl], directories: &[StorageUrl]) -> Result<()> {
        self.run(
            &["-rm", "-r", "-f", "-skipTrash"],
            files.iter().chain(directories),
        )
        .map(drop)
    }
}

/// The Hadoop glob that matches only `url`. The escapes also prevent the expansion of `${…}`.
pub(crate) fn escape_glob(url: &StorageUrl) -> String {
    let mut glob = url.origin().to_owned();
    for character in url.path_str().chars() {
        if "\\*?[]{}".contains(character) {
            glob.push('\\');
        }
        glob.push(character);
    }
    glob
}

/// `url` as an argument that is parsed as neither a glob nor an option.
fn to_operand(url: &StorageUrl) -> String {
    let prefix = if url.as_str().starts_with('-') {
        "./"
    } else {
        ""
    };
    format!("{prefix}{}", escape_glob(url))
}

fn parse_missing_path(error_line: &str) -> Option<StorageUrl> {
    let quoted = error_line.strip_suffix("': No such file or directory")?;
    Some(StorageUrl::parse(quoted.strip_prefix('`')?).normalize())
}

/// Parses `-rw-r--r--  3 owner group  1024 2024-05-01 09:30 path`. The owner may contain spaces or
/// be missing, so the fields are located from the timestamp.
fn parse_entry(line: &str) -> Option<(StorageUrl, FileStatus)> {
    const TIMESTAMP: &[u8] = b" 0000-00-00 00:00 ";
    let matches_template = |(byte, template): (&u8, &u8)| {
        byte == template || *template == b'0' && byte.is_ascii_digit()
    };
    let mut windows = line.as_bytes().windows(TIMESTAMP.len());
    let offset = windows.position(|text| text.iter().zip(TIMESTAMP).all(matches_template))?;
    let length = line[..offset].rsplit(' ').next()?.parse().ok()?;
    let kind = if line.starts_with('d') {
        FileKind::Directory
    } else {
        FileKind::File
    };
    let url = StorageUrl::parse(&line[offset + TIMESTAMP.len()..]).normalize();
    Some((url, FileStatus::new(kind, length)))
}

fn unexpected_output_error(subcommand: &str, output: &str) -> Error {
    let message = format!("unexpected output from `hadoop fs {subcommand}`: {output:?}");
    Error::new(ErrorKind::Cluster, message)
}
