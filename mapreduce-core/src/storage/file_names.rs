//! The file names that have a meaning in input and output directories.

/// The empty file that marks a committed output.
pub(crate) const SUCCESS: &str = "_SUCCESS";

/// The file that is present in an output on an object store while a commit modifies it.
pub(super) const COMMIT_MARKER: &str = "_COMMITTING";

/// Whether directory listings and wildcards skip `name`, as they do in Hadoop.
pub(super) fn is_hidden(name: &str) -> bool {
    name.starts_with(['_', '.'])
}

/// If `name` is that of a part file, the text after its number: `.csv` for `part-r-00000.csv`.
pub(super) fn strip_part_number(name: &str) -> Option<&str> {
    let prefixes = ["part-r-", "part-m-", "part-"];
    let numbered = prefixes
        .iter()
        .find_map(|prefix| name.strip_prefix(prefix))?;
    let suffix = numbered.trim_start_matches(|character: char| character.is_ascii_digit());
    (numbered.len() - suffix.len() >= 5).then_some(suffix)
}

/// If `name` is a Hadoop checksum file or a macOS AppleDouble file, the name of the file that it
/// describes. Otherwise `name` itself.
pub(super) fn strip_sidecar_affixes(name: &str) -> &str {
    let checksummed = (name.strip_prefix('.')).and_then(|name| name.strip_suffix(".crc"));
    checksummed.or(name.strip_prefix("._")).unwrap_or(name)
}

/// Whether a job writes `name` beside its part files, or a file browser creates it.
pub(super) fn is_metadata_file(name: &str) -> bool {
    let name = strip_sidecar_affixes(name);
    [SUCCESS, COMMIT_MARKER, "_rejected"].contains(&name)
        || [".DS_Store", ".directory", "Thumbs.db", "desktop.ini"].contains(&name)
}
