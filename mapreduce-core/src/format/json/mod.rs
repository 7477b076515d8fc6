//! JSON Lines.

pub(crate) mod de;
pub(crate) mod members;
pub(crate) mod ser;
pub(crate) mod value_ser;

pub(super) struct JsonLinesFormat;

impl super::file_format::FileFormat for JsonLinesFormat {}
