//! The workload on other libraries, each on one thread.
//!
//! Every `run` returns the time from the first message to the last payment.

pub mod actix;
pub mod kameo;
pub mod queue;
pub mod ractor;

use tokio::runtime::{Builder, Runtime};

/// No I/O or timer driver: nothing uses them, and polling them costs time.
fn bare_runtime() -> Runtime {
    Builder::new_current_thread().build().expect("the runtime starts")
}
