//! Object stores, over the `object_store` crate.

mod bucket;
mod commit;
mod file_system;
mod lease;
mod reader;
mod runtime;
pub(crate) mod s3;
mod upload;
