//! Glob patterns for one component of a path.
//!
//! `globset` has braces, but its regex engine adds 2 MB and a tenth of a tiny job's time to start-up.

use glob::Pattern;

use super::file_names::is_hidden;

const MAX_ALTERNATIVES: usize = 10_000;

/// The offset of the first wildcard character in `text`.
pub(super) fn find_wildcard(text: &str) -> Option<usize> {
    text.find(['*', '?', '[', '{'])
}

pub(super) struct NamePattern {
    /// One pattern for each combination of the alternatives in braces.
    alternatives: Vec<Pattern>,
    /// Whether the pattern is `**`, which matches any number of directories.
    pub(super) is_recursive: bool,
    /// A pattern selects hidden names only if it starts with their `_` or `.`.
    pub(super) selects_hidden: bool,
}

impl NamePattern {
    pub(super) fn new(pattern: &str) -> Result<Self, Box<dyn std::error::Error + Send + Sync>> {
        let mut pending = vec![pattern.to_owned()];
        let mut alternatives = Vec::new();
        while let Some(text) = pending.pop() {
            match find_braces(&text)? {
                None => alternatives.push(Pattern::new(&text)?),
                Some(offsets) => {
                    let prefix = &text[..offsets[0]];
                    let suffix = &text[offsets[offsets.len() - 1] + 1..];
                    let choices = offsets.windows(2).map(|pair| &text[pair[0] + 1..pair[1]]);
                    pending.extend(choices.map(|choice| format!("{prefix}{choice}{suffix}")));
                }
            }
            if alternatives.len() > MAX_ALTERNATIVES {
                return Err(format!("its braces have over {MAX_ALTERNATIVES} combinations").into());
            }
        }
        Ok(Self {
            alternatives,
            is_recursive: pattern == "**",
            selects_hidden: is_hidden(pattern),
        })
    }

    pub(super) fn matches(&self, name: &str) -> bool {
        self.alternatives
            .iter()
            .any(|pattern| pattern.matches(name))
    }
}

/// Returns the offsets of the first `{`, its own commas and its `}`, outside character classes.
fn find_braces(pattern: &str) -> Result<Option<Vec<usize>>, &'static str> {
    let mut offsets = Vec::new();
    let mut depth = 0;
    let mut in_class = false;
    for (offset, character) in pattern.char_indices() {
        match character {
            '[' | ']' => in_class = character == '[',
            _ if in_class => {}
            '{' => {
                offsets.extend((depth == 0).then_some(offset));
                depth += 1;
            }
            ',' if depth == 1 => offsets.push(offset),
            '}' if depth == 1 => return Ok(Some([offsets, vec![offset]].concat())),
            '}' if depth > 1 => depth -= 1,
            _ => {}
        }
    }
    if depth == 0 {
        Ok(None)
    } else {
        Err("a `{` is never closed")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn braces_nest_and_combine_with_wildcards() {
        let pattern = NamePattern::new("{a,b{1,[,{]},}-?{.gz,}").unwrap();
        let names = ["a-é", "b1-x.gz", "b{-x", "b,-x", "-x", "b-x", "a-xy"];
        let expected = [true, true, true, true, true, false, false];
        assert_eq!(names.map(|name| pattern.matches(name)), expected);
        assert!(NamePattern::new("{a,b").is_err());
        assert!(NamePattern::new(&"{a,b}".repeat(40)).is_err());
    }
}
