//! The values of a job's parameters: from code, from the command line, or their defaults.

use std::any::{Any, TypeId, type_name};
use std::fmt::Debug;
use std::sync::Arc;

use clap::{ArgMatches, Args, Command};

use super::side_file::SideFile;
use crate::error::{Error, ErrorKind, Result};

/// A `clap::Args` type whose options join the command line.
#[derive(Clone, Copy)]
pub(crate) struct ParamType {
    id: TypeId,
    pub(crate) augment_command: fn(Command) -> Command,
}

impl ParamType {
    pub(crate) fn of<P: Args + 'static>() -> Self {
        Self {
            id: TypeId::of::<P>(),
            augment_command: P::augment_args,
        }
    }
}

impl PartialEq for ParamType {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

trait ParamValue: Any + Debug + Send + Sync {}

impl<T: Any + Debug + Send + Sync> ParamValue for T {}

/// A value that was passed to `Job::params`.
#[derive(Clone)]
pub(super) struct ExplicitParams {
    value: Arc<dyn ParamValue>,
    type_id: TypeId,
    type_name: &'static str,
    is_used: bool,
}

/// The sources of a job's parameters.
#[derive(Clone, Default)]
pub(crate) struct Params {
    /// These override the command line. While a nested job is planned its values follow those of
    /// the outer jobs, and the last value of a type applies.
    pub(super) explicit: Vec<ExplicitParams>,
    /// The parsed command line, under `Job::main`.
    pub(crate) matches: Option<ArgMatches>,
    /// The parameter types that are known before planning. A type may be repeated.
    pub(crate) types: Vec<ParamType>,
}

impl Params {
    /// Sets the value of type `P`, and replaces any earlier one.
    pub(crate) fn set_explicit<P: Any + Debug + Send + Sync>(&mut self, value: P) {
        let type_id = TypeId::of::<P>();
        self.explicit.retain(|params| params.type_id != type_id);
        self.explicit.push(ExplicitParams {
            value: Arc::new(value),
            type_id,
            type_name: type_name::<P>(),
            is_used: false,
        });
    }

    /// Removes the explicit values from index `start` on, and fails if one was never used.
    pub(super) fn remove_explicit(&mut self, start: usize) -> Result<()> {
        let Some(unused) = self.explicit.drain(start..).find(|params| !params.is_used) else {
            return Ok(());
        };
        let name = unused.type_name;
        let message = format!("`params` cannot be applied: no stage uses this `{name}`");
        Err(Error::new(ErrorKind::Usage, message))
    }

    /// Each of `types` that has no explicit value, once.
    pub(crate) fn command_line_types(&self) -> Vec<ParamType> {
        let mut types = Vec::new();
        for param_type in &self.types {
            let mut explicit_types = self.explicit.iter().map(|params| params.type_id);
            if !types.contains(param_type) && !explicit_types.any(|id| id == param_type.id) {
                types.push(*param_type);
            }
        }
        types
    }

    /// Returns the value of type `P`, and its text for [`Plan::params`](super::Plan::params).
    pub(super) fn resolve<P: Args + Send + Sync + 'static>(&mut self) -> Result<(Arc<P>, String)> {
        for params in self.explicit.iter_mut().rev() {
            let value: Arc<dyn Any + Send + Sync> = params.value.clone();
            if let Ok(value) = value.downcast() {
                params.is_used = true;
                return Ok((value, format!("{:?}", params.value)));
            }
        }
        let name = type_name::<P>();
        let mut command = P::augment_args(Command::new("job"));
        let has_options = command.get_arguments().next().is_some();
        if self.matches.is_some() && has_options && !self.types.contains(&ParamType::of::<P>()) {
            let message = format!(
                "parameter type `{name}` was registered inside `with_params`, after argument \
                 parsing; pass it with `.params(..)`"
            );
            return Err(Error::new(ErrorKind::Usage, message));
        }
        let parse_error = |error: clap::Error| {
            let cause = error.kind();
            let message = format!("the job needs `.params(..)` with a `{name}`: {cause}");
            Error::new(ErrorKind::Usage, message)
        };
        let matches = match &self.matches {
            Some(matches) => matches,
            None => &(command.try_get_matches_from_mut(["job"])).map_err(parse_error)?,
        };
        let ids = command.get_arguments().map(|arg| arg.get_id().as_str());
        let text = ids.map(|id| describe_argument(matches, id)).collect();
        let value = P::from_arg_matches(matches).map_err(parse_error)?;
        Ok((Arc::new(value), text))
    }
}

/// Formats the unparsed values of the argument `id`, and records the side files among them.
fn describe_argument(matches: &ArgMatches, id: &str) -> String {
    if let Ok(Some(files)) = matches.try_get_many::<SideFile>(id) {
        files.for_each(SideFile::mark_used);
    }
    let values = matches.try_get_raw(id).into_iter().flatten().flatten();
    format!("{id}={:?} ", Vec::from_iter(values))
}
