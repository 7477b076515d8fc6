//! Merging the options of a job's parameters with the built-in flags.
//!
//! clap detects a conflict only in a debug build, and then panics. In a release build one option
//! would take the other's value.

use std::collections::BTreeMap;

use clap::{Arg, ArgAction, Command};

use crate::error::{Error, ErrorKind, Result};
use crate::plan::params::ParamType;

/// The built-in short flags that a job's option may take over. The long forms remain.
const OVERRIDABLE_SHORT_FLAGS: [char; 2] = ['h', 'q'];

/// Adds the options of `param_types` to `command`, and then `built_in_flags`.
pub(super) fn merge_arguments(
    mut command: Command,
    param_types: &[ParamType],
    mut built_in_flags: Vec<Arg>,
) -> Result<Command> {
    let usage_error = |message: String| Err(Error::new(ErrorKind::Usage, message));
    for param_type in param_types {
        command = rename_duplicate_groups((param_type.augment_command)(command));
    }
    let is_ambiguous = |arg: &&Arg| !takes_exactly_one_value(arg);
    if let Some(arg) = command.get_positionals().find(is_ambiguous) {
        return usage_error(format!(
            "positional parameter `{}` cannot be distinguished from the inputs: make it a required \
             single value, or an option with `#[arg(long)]`",
            arg.get_id()
        ));
    }

    let mut parameter_by_name = BTreeMap::new();
    for arg in command.get_arguments() {
        let id = arg.get_id();
        for name in list_flags(arg).chain([id.to_string()]) {
            if parameter_by_name.insert(name.clone(), id).is_some() {
                return usage_error(format!(
                    "two of the job's parameters are named `{name}`: rename one"
                ));
            }
        }
    }
    for flag in &mut built_in_flags {
        if let Some(short) = flag.get_short()
            && OVERRIDABLE_SHORT_FLAGS.contains(&short)
            && parameter_by_name.contains_key(&format!("-{short}"))
        {
            *flag = flag.clone().short(None);
        }
        let conflict = list_flags(flag).find_map(|name| parameter_by_name.get_key_value(&name));
        if let Some((name, parameter)) = conflict {
            return usage_error(format!(
                "parameter `{parameter}`: flag `{name}` conflicts with the built-in `{}`; give it \
                 another `long` or `short` in its `#[arg(..)]`",
                flag.get_id()
            ));
        }
    }
    Ok(command.args(built_in_flags))
}

/// A derived `Args` is a group named after its type, and two modules may each have an `Options`.
fn rename_duplicate_groups(mut command: Command) -> Command {
    let ids = Vec::from_iter(command.get_groups().map(|group| group.get_id().clone()));
    for (index, id) in ids.iter().enumerate() {
        if ids[..index].contains(id) {
            command = command.mut_group(id, |group| group.id(format!("{id} {index}")));
        }
    }
    command
}

fn takes_exactly_one_value(arg: &Arg) -> bool {
    arg.is_required_set()
        && matches!(arg.get_action(), ArgAction::Set)
        && arg.get_num_args().is_none_or(|count| count == 1.into())
}

/// The long and short forms of `arg` and of its aliases, with their dashes.
fn list_flags(arg: &Arg) -> impl Iterator<Item = String> {
    let mut longs = arg.get_all_aliases().unwrap_or_default();
    longs.extend(arg.get_long());
    let mut shorts = arg.get_all_short_aliases().unwrap_or_default();
    shorts.extend(arg.get_short());
    let longs = longs.into_iter().map(|long| format!("--{long}"));
    longs.chain(shorts.into_iter().map(|short| format!("-{short}")))
}
