//! The protocols that come with Handsel, and the loading of `.hsl` files that may use them.

mod bundled;
mod files;

pub use crate::bundled::{BUNDLED, Bundled};
pub use crate::files::{LoadError, Opened, load, open};
