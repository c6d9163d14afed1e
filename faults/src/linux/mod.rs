//! The recorder: ptrace, and a seccomp filter that stops only calls that can change files.

mod activity;
mod decode;
mod drafts;
mod effect;
mod filter;
mod folder;
mod handle;
mod mappings;
mod own_lines;
mod ptrace;
mod session;
mod sparse;
mod spawn;
mod tracee;
mod tracer;

pub use std::os::unix::fs::symlink;

pub use self::{
    handle::Tracer,
    own_lines::tell_source_lines,
    sparse::read_sparse,
    spawn::{probe, spawn},
};
