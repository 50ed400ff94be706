//! Hosts, driven as a program that embeds them would drive them.

mod deadlines;
mod embedding;
mod faults;
mod policies;
mod rig;
mod rules;

use rig::builder;
