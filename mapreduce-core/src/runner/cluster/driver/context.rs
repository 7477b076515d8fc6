//! What the parts of the driver share.

use crate::plan::Plan;
use crate::runner::cluster::backend::ClusterBackend;
use crate::runner::config::Settings;
use crate::runner::context::RunContext;

#[derive(Clone, Copy)]
pub(crate) struct DriverContext<'a> {
    pub(crate) plan: &'a Plan,
    pub(crate) settings: &'a Settings,
    pub(crate) run: &'a RunContext,
    pub(crate) backend: &'a dyn ClusterBackend,
}
