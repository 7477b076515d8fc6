//! File systems, and the listing, overwrite policy and commit logic that they share.
//!
//! ```text
//! StorageUrl ─registry─▶ dyn FileSystem ─list─▶ dyn FileTree ─▶ listing, glob   input files
//!                          │                          └───────▶ destination     overwrite policy
//!                          ├─ local/          this machine's disk
//!                          ├─ object/         S3, over `dyn ObjectStore`
//!                          └─ hadoop_shell    any of Hadoop's, through `hadoop fs`
//! ```
//!
//! The local runner writes its output to a local directory and commits it through
//! `FileSystem::stage_output`. A cluster's tasks write to the destination's file system, where
//! `commit` moves their result into place.
//!
//! To add a store, implement `FileSystem` in a directory of its own, or only `object::Bucket` if
//! the `object_store` crate supports it, and add its schemes to the table in `registry`.

pub(crate) mod codec;
pub(crate) mod commit;
pub(crate) mod compression;
pub(crate) mod destination;
pub(crate) mod error;
pub(crate) mod file_names;
pub(crate) mod file_system;
pub(crate) mod file_tree;
mod glob;
pub(crate) mod hadoop_shell;
pub(crate) mod listing;
pub(crate) mod local;
#[cfg(feature = "s3")]
pub(crate) mod object;
pub(crate) mod registry;
pub(crate) mod source;
pub(crate) mod url;
