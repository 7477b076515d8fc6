//! Detecting whether two runs compute the same results.

use std::fmt::Debug;

use rapidhash::v3::{RapidSecrets, rapidhash_v3_seeded};

use super::Plan;

/// A hash of what a plan's results depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fingerprint(pub(crate) u64);

impl Fingerprint {
    /// Covers the plan's stages and parameters, which are the same on a cluster's nodes.
    pub(crate) fn of_plan(plan: &Plan) -> Self {
        let mut fingerprint = Self(0);
        fingerprint.add(&plan.params);
        for stage in &plan.stages {
            let dependencies = Vec::from_iter(stage.dependencies());
            fingerprint.add(&(stage.label(), stage.type_names, dependencies));
        }
        fingerprint.add(&plan.schedule);
        fingerprint
    }

    /// Adds the `Debug` text of `value`. That may change with the compiler, as the binary then does.
    pub(crate) fn add(&mut self, value: &dyn Debug) {
        self.add_bytes(format!("{value:?}").as_bytes());
    }

    pub(crate) fn add_bytes(&mut self, bytes: &[u8]) {
        self.0 = rapidhash_v3_seeded(bytes, &RapidSecrets::seed(self.0));
    }
}
