//! The recorder: ptrace, and a seccomp filter that stops only calls that can change files.

mod decode;
mod effect;
mod filter;
mod folder;
mod handle;
mod ptrace;
mod session;
mod spawn;
mod tracee;
mod tracer;

pub use std::os::unix::fs::symlink;

pub use self::{
    handle::Tracer,
    spawn::{probe, spawn},
};
