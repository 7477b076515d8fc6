//! Maps route names, which may be any text, to directory names.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::Arc;

use super::files::Files;
use crate::error::Result;

/// Below the usual file name limit of 255 bytes, with capacity for a numeric suffix.
const MAX_NAME_BYTES: usize = 200;

/// Returns a directory name that is not hidden, stays inside its parent, and is no part file's name.
///
/// Letters, digits and safe punctuation are kept, other characters are percent-encoded, and the
/// empty route is `%`. A name longer than [`MAX_NAME_BYTES`] is truncated, and ends in `~`.
pub(super) fn escape(route: &str) -> String {
    if route.is_empty() {
        return "%".into();
    }
    let has_part_prefix = (route.get(..5)).is_some_and(|start| start.eq_ignore_ascii_case("part-"));
    let mut name = String::new();
    for (offset, char) in route.char_indices() {
        if name.len() >= MAX_NAME_BYTES {
            name.push('~');
            break;
        }
        let is_safe = match char {
            '-' => !(has_part_prefix && offset == 4),
            '_' => offset > 0,
            '.' | ' ' => offset > 0 && offset + 1 < route.len(),
            '=' | '+' | '@' => true,
            _ => char.is_alphanumeric(),
        };
        if is_safe {
            name.push(char);
        } else {
            for byte in char.encode_utf8(&mut [0; 4]).bytes() {
                let _ = write!(name, "%{byte:02X}");
            }
        }
    }
    name
}

/// The directories of a sink's routes.
#[derive(Default)]
pub(super) struct RouteDirectories {
    /// For each escaped name in lower case, the last numeric suffix used.
    last_suffixes: HashMap<String, u64>,
}

impl RouteDirectories {
    /// Creates the directory of a new route. If its name is in use, ignoring letter case, the name
    /// gets the suffix `~2`, `~3` and so on.
    pub(super) fn create(&mut self, route: &str, files: &Files) -> Result<Arc<str>> {
        let escaped = escape(route);
        let suffix = self
            .last_suffixes
            .entry(escaped.to_lowercase())
            .or_default();
        loop {
            *suffix += 1;
            let name = match *suffix {
                1 => escaped.clone(),
                number => format!("{escaped}~{number}"),
            };
            if files.create_route_directory(&name)? {
                return Ok(name.into());
            }
        }
    }
}
