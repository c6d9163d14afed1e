//! File systems in loop-mounted images, and power cuts on them.

use std::{
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    process::Command,
    ptr::null,
};

use tempfile::TempDir;

#[derive(Clone, Copy, Debug)]
pub enum FileSystem {
    Ext4,
    Xfs,
}

fn run(command: &mut Command) -> Result<(), String> {
    let program = command.get_program().display().to_string();
    let output = command.output().map_err(|error| format!("cannot run {program}: {error}"))?;
    let said = String::from_utf8_lossy(&output.stderr);
    if output.status.success() { Ok(()) } else { Err(format!("{program}: {}", said.trim())) }
}

/// Gives this thread mounts of its own, which end with it however the test ends.
fn isolate_mounts() -> io::Result<()> {
    // SAFETY: the only pointer is a string literal.
    let failed = unsafe {
        libc::unshare(libc::CLONE_NEWNS) != 0
            || libc::mount(null(), c"/".as_ptr(), null(), libc::MS_REC | libc::MS_PRIVATE, null())
                != 0
    };
    if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// An empty file system, to be copied.
pub struct Blank {
    kind: FileSystem,
    home: TempDir,
}

impl Blank {
    /// An error says why this machine cannot mount one.
    pub fn new(kind: FileSystem) -> Result<Self, String> {
        isolate_mounts().map_err(|error| format!("cannot mount anything: {error}"))?;
        let home = TempDir::new_in("/dev/shm").or_else(|_| TempDir::new()).unwrap();
        let (made, blank) = (home.path().join("made"), home.path().join("blank"));
        let (program, options, mebibytes) = match kind {
            FileSystem::Ext4 => ("mkfs.ext4", &["-b4096", "-I256", "-Elazy_itable_init=0"][..], 32),
            FileSystem::Xfs => ("mkfs.xfs", &[][..], 300),
        };
        fs::File::create(&made).unwrap().set_len(mebibytes << 20).unwrap();
        run(Command::new(program).arg("-q").args(options).arg(&made))?;
        run(Command::new("cp").arg("--sparse=always").args([&made, &blank]))?;
        fs::remove_file(made).unwrap();
        let blank = Self { kind, home };
        blank.try_mount().map(drop).map(|()| blank)
    }

    fn try_mount(&self) -> Result<Mounted, String> {
        let home = TempDir::new_in(&self.home).unwrap();
        run(Command::new("cp").arg(self.home.path().join("blank")).arg(home.path().join("image")))?;
        Mounted::new(self.kind, home)
    }

    pub fn mount(&self) -> Mounted {
        self.try_mount().unwrap()
    }
}

pub struct Mounted {
    kind: FileSystem,
    home: TempDir,
    pub root: PathBuf,
}

impl Mounted {
    fn new(kind: FileSystem, home: TempDir) -> Result<Self, String> {
        let root = home.path().join("root");
        fs::create_dir(&root).unwrap();
        let options = match kind {
            FileSystem::Ext4 => ["-text4", "-oloop"],
            FileSystem::Xfs => ["-txfs", "-oloop,nouuid"],
        };
        run(Command::new("mount").args(options).arg(home.path().join("image")).arg(&root))?;
        Ok(Self { kind, home, root })
    }

    /// What has reached the device, after the file system's own recovery.
    pub fn after_power_cut(&self) -> Self {
        let home = TempDir::new_in(&self.home).unwrap();
        // A copy that the kernel wrote into meanwhile is of no single moment.
        loop {
            let before = self.writes();
            let paths = [self.home.path(), home.path()].map(|it| it.join("image"));
            run(Command::new("cp").args(paths)).unwrap();
            if before.is_some() && before == self.writes() {
                return Self::new(self.kind, home).unwrap();
            }
        }
    }

    /// The number of writes that the device has done, unless one is under way.
    fn writes(&self) -> Option<String> {
        let device = self.root.metadata().unwrap().dev();
        let device = format!("{}:{}", libc::major(device), libc::minor(device));
        let stat =
            fs::read_to_string(Path::new("/sys/dev/block").join(device).join("stat")).unwrap();
        let fields: Vec<_> = stat.split_whitespace().collect();
        (fields[8] == "0").then(|| fields[4].to_owned())
    }
}

impl Drop for Mounted {
    fn drop(&mut self) {
        let _ = run(Command::new("umount").arg("--lazy").arg(&self.root));
    }
}
