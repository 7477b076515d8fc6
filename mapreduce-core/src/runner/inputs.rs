//! Matching the inputs that were given with the sources that a plan reads.

use std::collections::BTreeMap;

use super::config::Settings;
use crate::error::{Error, ErrorKind, Result};
use crate::format::input_file::InputFile;
use crate::format::settings::InputSettings;
use crate::input::Input;
use crate::input::listing::{Listing, list};
use crate::plan::{Plan, Source};

/// The inputs of each source, by its name. Fails unless every source has an input, and every input
/// a source.
pub(crate) fn group_by_source(
    plan: &Plan,
    settings: &Settings,
) -> Result<BTreeMap<Option<String>, Vec<Input>>> {
    let usage_error = |message: String| Err(Error::new(ErrorKind::Usage, message));
    let format_argument = |name: &Option<String>| match name {
        Some(name) => format!("--input {name}=PATH"),
        None => "PATH".into(),
    };
    let mut sources = BTreeMap::from_iter(source_names(plan).map(|name| (name.clone(), vec![])));
    for (name, input) in &settings.inputs {
        let inputs = match name {
            // A flow with one source takes unnamed inputs too.
            None if sources.len() == 1 => sources.values_mut().next(),
            _ => sources.get_mut(name),
        };
        let Some(inputs) = inputs else {
            let expected = Vec::from_iter(sources.keys().map(format_argument)).join(" and ");
            let actual = match name {
                Some(name) => format!("is named `{name}`"),
                None => "has no name".into(),
            };
            return usage_error(format!(
                "the input {input} {actual}, but the job takes {expected}"
            ));
        };
        inputs.push(input.clone());
    }
    match sources.iter().find(|(_, inputs)| inputs.is_empty()) {
        Some((None, _)) => usage_error("the job has no input".into()),
        Some((name, _)) => usage_error(format!("the job needs {}", format_argument(name))),
        None => check_settings_apply(plan, &sources, &settings.read.defaults).map(|()| sources),
    }
}

/// Fails if an input's own setting does not apply to it, or one of `defaults` applies to no input.
fn check_settings_apply(
    plan: &Plan,
    sources: &BTreeMap<Option<String>, Vec<Input>>,
    defaults: &InputSettings,
) -> Result<()> {
    let mut all_uses = Vec::new();
    for (source_name, inputs) in sources {
        for input in inputs {
            let format =
                InputFile::named(&input.to_string(), &input.settings().or(defaults).into()).format;
            let pipelines = plan.stages.iter().flat_map(|stage| &stage.pipelines);
            let uses = Vec::from_iter(pipelines.filter_map(|pipeline| match &pipeline.source {
                Source::Files { name, reads } if name == source_name => {
                    Some((reads.shape(), format))
                }
                _ => None,
            }));
            input.settings().check_applicable(&uses, input)?;
            all_uses.extend(uses);
        }
    }
    defaults.check_applicable(&all_uses, "any input")
}

/// Lists the files of each source, by its name, within `memory_bytes` in total.
pub(crate) fn list_sources(
    plan: &Plan,
    settings: &Settings,
    memory_bytes: Option<usize>,
) -> Result<BTreeMap<Option<String>, Listing>> {
    let sources = group_by_source(plan, settings)?;
    let mut options = settings.read.clone();
    options.listing_bytes = memory_bytes.map(|bytes| bytes / sources.len().max(1));
    let mut listings = BTreeMap::new();
    for (name, inputs) in sources {
        let listing = list(&inputs, &options)?;
        let count = source_names(plan).filter(|source| **source == name).count();
        let mut files = listing.files().iter();
        if let Some(pipe) = files.find(|file| count > 1 && file.length.is_none()) {
            let message = format!(
                "{} can be read only once, but the job reads it {count} times; save it to a file",
                pipe.path
            );
            return Err(Error::new(ErrorKind::Usage, message));
        }
        listings.insert(name, listing);
    }
    Ok(listings)
}

/// The source name of each pipeline that reads files.
pub(crate) fn source_names(plan: &Plan) -> impl Iterator<Item = &Option<String>> {
    let pipelines = plan.stages.iter().flat_map(|stage| &stage.pipelines);
    pipelines.filter_map(|pipeline| match &pipeline.source {
        Source::Files { name, .. } => Some(name),
        Source::Stage(_) => None,
    })
}
