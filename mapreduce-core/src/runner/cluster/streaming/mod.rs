//! The conventions of Hadoop Streaming: its command line, its pipes and its task environment.

pub(super) mod arguments;
pub(super) mod environment;
pub(super) mod file_input;
pub(super) mod launcher;
pub(super) mod rawbytes;
pub(super) mod reporter;
pub(super) mod split_reader;
