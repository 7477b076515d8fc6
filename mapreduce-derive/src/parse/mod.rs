//! From tokens to a [`Declaration`](crate::model::Declaration): a file for each macro, and the
//! options that they share.

pub(crate) mod attribute;
mod function;
pub(crate) mod inline;
mod option_table;
mod options;
