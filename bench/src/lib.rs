//! Handsel's benchmarks, and the same work on its peers.

pub mod auditing;
pub mod checked;
pub mod journal;
pub mod loading;
pub mod peers;
pub mod simulated;
pub mod verifying;
pub mod workload;
