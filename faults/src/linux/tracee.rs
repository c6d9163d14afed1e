//! Looks into a stopped thread. Descriptors are read from `/proc` at each call and never tracked,
//! so those that were duplicated, inherited or opened before the recording need no special care.

use std::{
    ffi::OsString,
    fs, io,
    ops::Range,
    os::unix::ffi::OsStringExt,
    path::{Path, PathBuf},
};

use libc::pid_t;

use super::ptrace;

const MAX_SYMLINKS: usize = 40;

#[derive(Clone, Copy)]
pub struct Tracee(pub pid_t);

impl Tracee {
    /// A path that leads to the file open as `fd`, even if it has no name.
    pub fn descriptor(self, fd: u64) -> PathBuf {
        match fd as i32 {
            libc::AT_FDCWD => format!("/proc/{}/cwd", self.0).into(),
            fd => format!("/proc/{}/fd/{fd}", self.0).into(),
        }
    }

    /// A descriptor's position and open flags.
    pub fn position_and_flags(self, fd: u64) -> io::Result<(u64, i32)> {
        let info = fs::read_to_string(format!("/proc/{}/fdinfo/{}", self.0, fd as i32))?;
        let field = |name, radix| {
            let text = info.lines().find_map(|line| line.strip_prefix(name));
            text.and_then(|text: &str| u64::from_str_radix(text.trim(), radix).ok())
                .ok_or(io::ErrorKind::InvalidData)
        };
        Ok((field("pos:", 10)?, field("flags:", 8)? as i32))
    }

    pub fn holds_a_lock(self, fd: u64) -> bool {
        let info = fs::read_to_string(format!("/proc/{}/fdinfo/{}", self.0, fd as i32));
        info.is_ok_and(|info| info.lines().any(|line| line.starts_with("lock:")))
    }

    pub fn bytes(self, address: u64, len: u64) -> io::Result<Vec<u8>> {
        ptrace::read_memory(self.0, address, len as usize).map_err(|error| {
            match error.raw_os_error() {
                Some(libc::EPERM | libc::EACCES | libc::ENOSYS) => {
                    io::Error::other(format!("process_vm_readv is denied: {error}"))
                }
                _ => error,
            }
        })
    }

    pub fn words(self, address: u64, count: u64) -> io::Result<Vec<u64>> {
        let bytes = self.bytes(address, count * 8)?;
        if bytes.len() as u64 != count * 8 {
            return Err(io::Error::from_raw_os_error(libc::EFAULT));
        }
        Ok(bytes.as_chunks().0.iter().copied().map(u64::from_ne_bytes).collect())
    }

    pub fn string(self, address: u64) -> io::Result<PathBuf> {
        let mut bytes = self.bytes(address, libc::PATH_MAX as u64)?;
        let len = bytes.iter().position(|byte| *byte == 0);
        bytes.truncate(len.ok_or(io::ErrorKind::InvalidFilename)?);
        Ok(OsString::from_vec(bytes).into())
    }

    /// A path argument, as a path that means the same to this process.
    pub fn path(self, folder_fd: u64, address: u64) -> io::Result<PathBuf> {
        let path = self.string(address)?;
        if path.as_os_str().is_empty() {
            return Ok(self.descriptor(folder_fd));
        }
        for (alias, within) in [("/proc/self", ""), ("/proc/thread-self", ""), ("/dev/fd", "fd")] {
            if let Ok(rest) = path.strip_prefix(alias) {
                return Ok(Path::new(&format!("/proc/{}/{within}", self.0)).join(rest));
            }
        }
        Ok(self.descriptor(folder_fd).join(path))
    }

    /// Whether this is the first thread of its process.
    pub fn is_process(self) -> bool {
        let status = fs::read(format!("/proc/{}/status", self.0)).unwrap_or_default();
        let own_group = format!("Tgid:\t{}", self.0);
        status.split(|byte| *byte == b'\n').any(|line| line == own_group.as_bytes())
    }

    /// The files that the thread's process shares with the kernel's cache through memory.
    pub fn shared_mappings(self) -> io::Result<Vec<Mapping>> {
        let maps = fs::read(format!("/proc/{}/maps", self.0))?;
        Ok(maps.split(|byte| *byte == b'\n').filter_map(Mapping::parse).collect())
    }
}

/// A shared mapping of a file.
pub struct Mapping {
    pub addresses: Range<u64>,
    /// Where in the file it starts.
    pub offset: u64,
    pub path: PathBuf,
}

impl Mapping {
    fn parse(line: &[u8]) -> Option<Self> {
        let (fields, path) = line.split_at(line.iter().position(|byte| *byte == b'/')?);
        let mut fields = str::from_utf8(fields).ok()?.split(' ');
        let hex = |field: &str| u64::from_str_radix(field, 16).ok();
        let (start, end) = fields.next()?.split_once('-')?;
        fields.next().filter(|permissions| permissions.ends_with('s'))?;
        let (addresses, offset) = (hex(start)?..hex(end)?, hex(fields.next()?)?);
        Some(Self { addresses, offset, path: OsString::from_vec(path.to_vec()).into() })
    }
}

/// Resolves every link in `path` but its last part, which need not exist.
pub fn resolve_parent(path: &Path) -> io::Result<PathBuf> {
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => Ok(parent.canonicalize()?.join(name)),
        _ => path.canonicalize(),
    }
}

/// Resolves every link in `path`, as `open` does: the last one may dangle.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    let mut path = resolve_parent(path)?;
    for _ in 0..MAX_SYMLINKS {
        let Ok(target) = path.read_link() else { break };
        path = resolve_parent(&path.with_file_name(target))?;
    }
    Ok(path)
}
