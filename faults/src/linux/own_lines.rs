//! The traced side of the notes, for a Rust program: it reads its own stack after each call.

use std::backtrace::Backtrace;

use libc::c_int;

use crate::NOTE_DESCRIPTOR;

/// The code between a request and the store.
const PLUMBING: [&str; 3] = ["sessionproof::", "sessionproof_core::", "sessionproof_faults::"];

pub fn tell_source_lines() {
    // Reading the debug information is slow the first time, which must not fall within a recording.
    if !Backtrace::force_capture().to_string().lines().any(is_outside_the_standard_library) {
        return;
    }
    let handler: extern "C" fn(c_int) = on_signal;
    // SAFETY: the handler allocates, which is sound here. Only the recorder sends this signal, and
    // only to a thread that is returning from a call on a file, so never inside the allocator.
    unsafe { libc::signal(libc::SIGURG, handler as libc::sighandler_t) };
    note("ask");
}

extern "C" fn on_signal(_: c_int) {
    // SAFETY: this is the thread's own `errno`, which the interrupted code is about to read.
    let errno = unsafe { *libc::__errno_location() };
    if let Some(line) = own_line(&Backtrace::force_capture().to_string()) {
        note(&format!("last {line}"));
    }
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = errno };
}

fn note(text: &str) {
    // SAFETY: the kernel only reads the text. The descriptor is not open, so the call fails.
    unsafe { libc::write(NOTE_DESCRIPTOR, text.as_ptr().cast(), text.len()) };
}

fn is_outside_the_standard_library(line: &str) -> bool {
    line.contains(".rs:")
        && !["/rustc/", "/rust/deps/", "/rustlib/"].iter().any(|it| line.contains(it))
}

/// The innermost line of the program's own crates, or else of a dependency.
fn own_line(backtrace: &str) -> Option<String> {
    let lines: Vec<_> = backtrace.lines().map(str::trim).collect();
    let frames = lines.windows(2).filter_map(|pair| {
        let function = pair[0].split_once(": ").map_or(pair[0], |(_, name)| name);
        let (line, _column) = pair[1].strip_prefix("at ")?.rsplit_once(':')?;
        let is_foreign = PLUMBING.iter().any(|it| function.trim_start_matches('<').starts_with(it))
            || line.contains(file!());
        (is_outside_the_standard_library(line) && !is_foreign).then_some(line)
    });
    let in_dependency =
        |line: &str| Some(line.split_once("/registry/src/")?.1.split_once('/')?.1.to_owned());
    let own = frames.clone().find(|line| in_dependency(line).is_none());
    own.map(|line| line.trim_start_matches("./").to_owned())
        .or_else(|| frames.clone().find_map(in_dependency))
}

#[cfg(test)]
mod tests {
    use super::own_line;

    const DEPENDENCY: &str = "   0: sessionproof_faults::platform::own_lines::on_signal
             at ./faults/src/elsewhere.rs:24:34
   1: fsync
             at ./misc/../sysdeps/unix/sysv/linux/fsync.c:27:10
   2: std::fs::File::sync_all
             at /rustc/5980/library/std/src/fs.rs:700:20
   3: tempfile::persist
             at /home/a/.cargo/registry/src/index-1949/tempfile-3.27.0/src/file.rs:9:5
";

    #[test]
    fn the_programs_own_line_comes_before_a_dependencys() {
        assert_eq!(own_line(DEPENDENCY).unwrap(), "tempfile-3.27.0/src/file.rs:9");
        let whole = format!("{DEPENDENCY}   4: mine::save\n   at ./src/lib.rs:33:9\n");
        assert_eq!(own_line(&whole).unwrap(), "src/lib.rs:33");
        assert_eq!(own_line("   0: mine::save\n   1: main\n"), None);
    }
}
