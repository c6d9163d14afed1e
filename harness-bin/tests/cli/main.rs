//! The binary, as a user meets it. Misbehaving adapters are shell scripts.
#![cfg(unix)]

mod adapters;
mod bench;
mod budget;
mod files;
mod manual;
mod outcomes;
mod reports;
mod rig;
mod secrets;
mod selection;
mod upgrades;
