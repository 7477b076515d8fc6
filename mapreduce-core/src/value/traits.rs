//! The [`Value`] trait.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// A type that a mapper can pass to a reducer: any type that round-trips through serde.
///
/// There is nothing to implement; derive `Serialize` and `Deserialize`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a value that is shuffled",
    label = "not a value type",
    note = "for a type of your own, add `#[derive(Serialize, Deserialize)]`",
    note = "a value owns its data and is `Send`: write `String` for `&str`, and `Arc` for `Rc`"
)]
pub trait Value: Serialize + DeserializeOwned + Send + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Serialize + DeserializeOwned + Send + 'static> Value for T {}
