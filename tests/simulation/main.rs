//! Scenarios, simulated and swept through the library.

mod agreement;
mod circumstances;
mod measures;
mod mistakes;
mod populations;
mod rig;
mod sweeps;
