//! Handsel's benchmarks, and the same work on its peers.

pub mod checked;
pub mod loading;
pub mod peers;
pub mod workload;
