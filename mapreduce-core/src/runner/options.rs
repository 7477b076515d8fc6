//! The choice of runner, and the settings of a cluster.

use std::fmt::{self, Display};
use std::path::PathBuf;
use std::str::FromStr;

use crate::error::{Error, ErrorKind, Result};

/// What executes a job. The result is the same with each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Runner {
    /// This process, on every core.
    #[default]
    Local,
    /// Hadoop Streaming, through the installation on this machine.
    Hadoop,
    /// A running Amazon EMR cluster, through the `aws` command. It needs the `emr` feature.
    Emr,
}

impl Display for Runner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Local => "local",
            Self::Hadoop => "hadoop",
            Self::Emr => "emr",
        })
    }
}

impl FromStr for Runner {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let mut runners = [Self::Local, Self::Hadoop, Self::Emr].into_iter();
        let runner = runners.find(|runner| runner.to_string().eq_ignore_ascii_case(name));
        runner.ok_or_else(|| {
            let message = format!("unknown runner `{name}`: use local, hadoop or emr");
            Error::new(ErrorKind::Usage, message)
        })
    }
}

/// The runner, and the settings that only a cluster accepts.
#[derive(Clone, Default)]
pub(crate) struct ClusterOptions {
    pub(crate) runner: Runner,
    /// Hadoop properties, as keys and values. The last value of a key applies.
    pub(crate) properties: Vec<(String, String)>,
    pub(crate) task_binary: Option<PathBuf>,
    pub(crate) cluster_id: Option<String>,
}
