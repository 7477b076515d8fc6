//! Deserializing a row of delimited text.
//!
//! | The mapper's type | Path |
//! |---|---|
//! | a struct with a column for each field | [`projection`] |
//! | any other struct, a map or a sequence | [`by_name`] |
//! | a pair or a tuple | [`cursor`] |

pub(crate) mod by_name;
pub(crate) mod cursor;
mod fields;
pub(crate) mod projection;
pub(crate) mod retry;
pub(crate) mod row;
pub(crate) mod state;
