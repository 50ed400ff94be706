//! One purchase workload, run on Handsel and on its peers.

pub mod peers;
pub mod workload;
