//! How Hadoop's `FileInputFormat` interprets `-input`, and splits the files that it names.

use std::ops::Range;

use crate::storage::hadoop_shell::escape_glob;
use crate::storage::url::StorageUrl;

/// Escapes `url` for `-input`, which is a glob that Hadoop splits at the commas outside braces.
pub(crate) fn escape_input_url(url: &StorageUrl) -> String {
    escape_glob(url).replace(',', "{\\,}")
}

/// Whether `-input` can name `url`. Hadoop skips hidden files, cannot glob a colon, and counts
/// braces even if they are escaped.
pub(crate) fn is_valid_input_url(url: &StorageUrl) -> bool {
    let path = url.path_str();
    let name = path.rsplit('/').next().unwrap_or(path);
    !name.starts_with(['_', '.'])
        && !path.contains([':', '\\', '{', '}'])
        && !path.contains(char::is_control)
}

/// Whether Hadoop would decompress a file that the local runner reads as it is.
pub(crate) fn has_hadoop_codec_extension(url: &StorageUrl) -> bool {
    let extension = url.as_str().rsplit('.').next().unwrap_or_default();
    matches!(
        &*extension.to_ascii_lowercase(),
        "deflate" | "lz4" | "lzo" | "lzo_deflate" | "passthrough" | "snappy"
    )
}

/// Returns the characters of a URL's path that survive a JVM's environment in any locale. After
/// Hadoop qualifies a URL, its result still ends with the result for the original.
pub(crate) fn to_ascii_path(url: &StorageUrl) -> String {
    let mut path = url.path_str().to_owned();
    path.retain(|character| character.is_ascii() && character != '?');
    format!("/{}", path.trim_start_matches('/'))
}

/// Returns the byte range of each split. The last may exceed `split_bytes` by 10%.
pub(crate) fn compute_splits(file_length: u64, split_bytes: u64) -> Vec<Range<u64>> {
    let mut splits = Vec::new();
    let mut start = 0;
    while (file_length - start) as f64 / split_bytes as f64 > 1.1 {
        splits.push(start..start + split_bytes);
        start += split_bytes;
    }
    splits.push(start..file_length);
    splits
}
