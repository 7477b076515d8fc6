//! The fingerprint of a run: a hash of everything that a checkpoint's contents depend on.
//!
//! A parameter's type is opaque, so the files that it names are found in its `Debug` text: each
//! string literal in there that is a path, a glob or a URL contributes the versions of its files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;

use crate::error::{Error, ErrorKind, Result};
use crate::input::listing::{Listing, list};
use crate::plan::Plan;
use crate::plan::fingerprint::Fingerprint;
use crate::runner::config::Settings;
use crate::storage::listing::list_recursive;
use crate::storage::url::StorageUrl;

const HASH_CHUNK_BYTES: u64 = 256 << 10;
/// Bounds the time for a parameter that happens to name a large directory, such as `/`.
const MAX_FILES_PER_PARAMETER: usize = 1_000_000;

/// Fails, with the reason, if something that the results depend on could change undetected.
pub(super) fn compute_fingerprint(
    plan: &Plan,
    settings: &Settings,
    listings: &BTreeMap<Option<String>, Listing>,
) -> Result<Fingerprint> {
    static BINARY_HASH: LazyLock<Result<Fingerprint>> = LazyLock::new(|| {
        // The file at the program's path may have been replaced since the process started.
        hash_file(Path::new("/proc/self/exe"))
            .or_else(|_| hash_file(&std::env::current_exe().unwrap_or_default()))
    });
    let mut fingerprint = Fingerprint::of_plan(plan);
    fingerprint.add(&(BINARY_HASH.clone()?, &plan.checkpoints));
    fingerprint.add(&settings.read.max_record_bytes);
    for (name, listing) in listings {
        fingerprint.add(name);
        for file in listing.files() {
            let version = file.length.zip(file.version);
            let version = version.ok_or_else(|| unversioned_error(&file.path))?;
            let real_path = file.local_path().and_then(|path| path.canonicalize().ok());
            fingerprint.add(&(&file.path, real_path, version, &file.settings));
        }
    }
    for path in &plan.side_files {
        fingerprint.add(&(path, hash_file(path)?));
    }

    let mut text = plan.params.concat();
    if !plan.has_command_line {
        // A program that parses its own arguments may have captured any of them in a closure.
        text += &format!("{:?}", Vec::from_iter(std::env::args_os().skip(1)));
    }
    fingerprint.add(&text);
    for path in parse_string_literals(&text) {
        add_named_files(&mut fingerprint, &path, plan, settings)?;
    }
    Ok(fingerprint)
}

/// Adds the version of each file that the parameter value `path` names, if it names any.
fn add_named_files(
    fingerprint: &mut Fingerprint,
    path: &Path,
    plan: &Plan,
    settings: &Settings,
) -> Result<()> {
    let text = path.to_string_lossy();
    if text.contains(['*', '?', '[', '{'])
        && let Ok(listing) = list(&[path.into()], &Default::default())
    {
        for file in listing.files() {
            fingerprint.add(&(&file.path, file.length, file.version));
        }
    }
    let is_directory = path.is_dir();
    let is_url = StorageUrl::from_path(path).scheme().is_some();
    if !(path.exists() || is_url) || path == "/dev/null" {
        return Ok(());
    }
    let mut file_count = 0;
    let result = list_recursive(path, &mut |url, status| {
        file_count += 1;
        if file_count > MAX_FILES_PER_PARAMETER {
            let message =
                format!("{text} has more than {MAX_FILES_PER_PARAMETER} files to monitor");
            return Err(Error::new(ErrorKind::Input, message));
        }
        if status.length.is_none() && !is_directory {
            return Err(unversioned_error(url));
        }
        if !is_written_by_job(url.path(), settings) {
            fingerprint.add(&(url.path(), status.length, status.version_digest()));
            // The setup may have read an older version, so no other run may match this one.
            if (plan.start_time..=Some(SystemTime::now())).contains(&status.modified) {
                fingerprint.add(&plan.start_time);
            }
        }
        Ok(())
    });
    match result {
        // The URL's scheme is not a supported file system, as in `postgres://host/database`.
        Err(error) if error.kind() == ErrorKind::Usage => Ok(()),
        result => result,
    }
}

/// Whether `path` is a checkpoint, or lies in a hidden staging directory beside the job's output.
fn is_written_by_job(path: &Path, settings: &Settings) -> bool {
    let output_name = settings.write.dir.as_deref().and_then(Path::file_name);
    let staging_prefix = format!(".{}.staging-", output_name.unwrap_or_default().display());
    path.iter().map(|name| name.to_string_lossy()).any(|name| {
        let after_hash = name.strip_prefix('_').and_then(|name| name.get(16..));
        matches!(after_hash, Some(".checkpoint" | ".partial")) || name.starts_with(&staging_prefix)
    })
}

fn unversioned_error(name: impl std::fmt::Display) -> Error {
    let message = format!("{name} is not a regular file, so a change in it cannot be detected");
    Error::new(ErrorKind::Input, message)
}

/// Hashes the contents of a regular file.
fn hash_file(path: &Path) -> Result<Fingerprint> {
    if !path.is_file() {
        return Err(unversioned_error(path.display()));
    }
    let read_error = |error: io::Error| Error::with_source(ErrorKind::Input, path.display(), error);
    let file = File::open(path).map_err(read_error)?;
    let mut hash = Fingerprint(0);
    let mut chunk = Vec::new();
    while ((&file).take(HASH_CHUNK_BYTES).read_to_end(&mut chunk)).map_err(read_error)? > 0 {
        hash.add_bytes(&chunk);
        chunk.clear();
    }
    Ok(hash)
}

/// Returns the unescaped string literals in the output of `Debug`, as paths.
fn parse_string_literals(text: &str) -> BTreeSet<PathBuf> {
    // The `char` literal of a double quote does not open a string.
    let text = text.replace(r#"'"'"#, "");
    let mut input = text.bytes();
    let mut literals = BTreeSet::new();
    while input.any(|byte| byte == b'"') {
        let mut literal = Vec::new();
        while let Some(byte) = input.next().filter(|&byte| byte != b'"') {
            match byte {
                b'\\' => literal.extend(parse_escape(&mut input).unwrap_or_default()),
                _ => literal.push(byte),
            }
        }
        #[cfg(unix)]
        let literal: std::ffi::OsString = std::os::unix::ffi::OsStringExt::from_vec(literal);
        #[cfg(not(unix))]
        let literal = String::from_utf8_lossy(&literal).into_owned();
        literals.insert(literal.into());
    }
    literals
}

/// Parses an escape sequence whose backslash has been consumed.
fn parse_escape(input: &mut impl Iterator<Item = u8>) -> Option<Vec<u8>> {
    let parse_hex = |digits: Vec<u8>| u32::from_str_radix(str::from_utf8(&digits).ok()?, 16).ok();
    Some(vec![match input.next()? {
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'x' => parse_hex(input.take(2).collect())? as u8,
        b'u' => {
            let code = parse_hex(input.skip(1).take_while(|&byte| byte != b'}').collect())?;
            return Some(char::from_u32(code)?.to_string().into());
        }
        other => other,
    }])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn string_literals_round_trip_through_debug() {
        let paths = ["plain", "a \"b\" 'c' \\d", "tab\t\r\n", "é e\u{301} \u{7f}"];
        let mut expected = BTreeSet::from(paths.map(PathBuf::from));
        #[cfg(unix)]
        expected
            .insert(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(b"\xe9").into());
        let text = format!("{:?}", ('"', 7, &expected, paths));
        assert_eq!(parse_string_literals(&text), expected);
    }
}
