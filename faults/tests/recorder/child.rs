//! The traced child: makes one file operation for each line, and answers with its result.

use std::{
    ffi::CString,
    fs::{self, File},
    io::{self, IoSlice, Write},
    os::{
        fd::{AsRawFd, FromRawFd},
        unix::fs::{FileExt, OpenOptionsExt, PermissionsExt, symlink},
    },
    process::Command,
    ptr::null_mut,
    sync::{Arc, Mutex},
    thread,
};

pub const VARIABLE: &str = "FAULTS_TEST_CHILD";

static SLOTS: Mutex<[Option<Arc<File>>; 4]> = Mutex::new([const { None }; 4]);

static ASIDE: Mutex<Option<thread::JoinHandle<()>>> = Mutex::new(None);

/// A line that starts with `&` runs on a thread of its own.
pub fn serve() {
    let answer = |line: &str| match run(line) {
        Ok(result) => println!("{result}"),
        Err(error) => println!("{}", -error.raw_os_error().unwrap_or(libc::EINVAL)),
    };
    for line in io::stdin().lines().map(Result::unwrap) {
        if line.starts_with('&') {
            thread::spawn(move || answer(&line[1..]));
        } else {
            answer(&line);
        }
    }
}

fn syscall(number: libc::c_long, args: &[usize]) -> io::Result<usize> {
    let arg = |index: usize| args.get(index).copied().unwrap_or(0);
    // SAFETY: each caller passes pointers to values that outlive the call.
    let result = unsafe { libc::syscall(number, arg(0), arg(1), arg(2), arg(3), arg(4), arg(5)) };
    usize::try_from(result).map_err(|_| io::Error::last_os_error())
}

/// Writes through memory as much as fits in the file, and then perhaps syncs the first page of that.
fn poke(file: &File, bytes: &[u8], at: usize, synced: bool) -> io::Result<()> {
    let len = file.metadata()?.len() as usize;
    let room = len.checked_sub(at + 1).ok_or(io::ErrorKind::InvalidInput)? + 1;
    let (protection, fd) =
        ((libc::PROT_READ | libc::PROT_WRITE) as usize, file.as_raw_fd() as usize);
    let address = syscall(libc::SYS_mmap, &[0, len, protection, libc::MAP_SHARED as usize, fd, 0])?;
    // SAFETY: the bytes lie within the new mapping, and within the file.
    unsafe { std::ptr::copy(bytes.as_ptr(), (address + at) as *mut u8, bytes.len().min(room)) };
    if synced {
        syscall(libc::SYS_msync, &[address + at / 4096 * 4096, 1, libc::MS_SYNC as usize])?;
    }
    syscall(libc::SYS_munmap, &[address, len]).map(drop)
}

fn run(line: &str) -> io::Result<usize> {
    let words: Vec<_> = line.split(' ').collect();
    let number = |index: usize| words[index].parse::<usize>().unwrap();
    let file = |index| {
        SLOTS.lock().unwrap()[number(index)]
            .clone()
            .ok_or(io::Error::from_raw_os_error(libc::EBADF))
    };
    let fd = |index| file(index).map(|file| file.as_raw_fd() as usize);
    let keep = |file| SLOTS.lock().unwrap()[number(1)] = Some(Arc::new(file));
    let text = |index: usize| words[index].as_bytes();
    let slices = || words[2..].iter().map(|word| IoSlice::new(word.as_bytes())).collect::<Vec<_>>();
    let strings: Vec<_> = words.iter().map(|word| CString::new(*word).unwrap()).collect();
    let path = |index: usize| strings[index].as_ptr() as usize;
    let cwd = libc::AT_FDCWD as usize;
    match words[0] {
        "cd" => std::env::set_current_dir(words[1])?,
        "open" => keep(
            File::options().read(true).write(true).custom_flags(number(3) as i32).open(words[2])?,
        ),
        "openat2" => {
            let how = [(libc::O_RDWR | libc::O_CREAT) as u64, 0o600, 0];
            let fd = syscall(libc::SYS_openat2, &[cwd, path(2), how.as_ptr() as usize, 24])?;
            // SAFETY: the descriptor is new, and has no other owner.
            keep(unsafe { File::from_raw_fd(fd as i32) });
        }
        "dup" => keep(file(2)?.try_clone()?),
        "read" => return file(1)?.read_at(&mut [0; 16], 0),
        "write" => return (&*file(1)?).write(text(2)),
        "write_all" => (&*file(1)?).write_all(text(2))?,
        "pwrite" => return file(1)?.write_at(text(2), number(3) as u64),
        "writev" => {
            let slices = slices();
            let written = (&*file(1)?).write_vectored(&slices)?;
            assert!(slices.iter().zip(&words[2..]).all(|(slice, word)| slice.len() == word.len()));
            return Ok(written);
        }
        "pwritev2" => {
            return syscall(
                libc::SYS_pwritev2,
                &[fd(1)?, slices().as_ptr() as usize, 1, number(3), 0, number(4)],
            );
        }
        "ftruncate" => file(1)?.set_len(number(2) as u64)?,
        "truncate" => return syscall(libc::SYS_truncate, &[path(1), number(2)]),
        "fallocate" => {
            return syscall(libc::SYS_fallocate, &[fd(1)?, number(2), number(3), number(4)]);
        }
        "copy" => return fs::copy(words[1], words[2]).map(|len| len as usize),
        "sendfile" => {
            // SAFETY: the offset outlives the call.
            let sent = unsafe { libc::sendfile(fd(1)? as i32, fd(2)? as i32, &mut 0, 700) };
            return usize::try_from(sent).map_err(|_| io::Error::last_os_error());
        }
        "splice" => {
            let (reader, mut writer) = io::pipe()?;
            writer.write_all(text(2))?;
            drop(writer);
            return syscall(
                libc::SYS_splice,
                &[reader.as_raw_fd() as usize, 0, fd(1)?, 0, 1 << 16],
            );
        }
        "fsync" => File::open(words[1])?.sync_all()?,
        "fdatasync" => File::open(words[1])?.sync_data()?,
        "sync_aside" => {
            let file = File::open(words[1])?;
            let syncing = thread::spawn(move || file.sync_all().unwrap());
            match words[2] {
                "waits" => return Ok(syncing.join().map(|()| 0).unwrap()),
                "naps" => thread::sleep(std::time::Duration::from_millis(10)),
                _ => (0..200_000).for_each(|_| std::hint::spin_loop()),
            }
            *ASIDE.lock().unwrap() = Some(syncing);
        }
        "join" => ASIDE.lock().unwrap().take().into_iter().for_each(|it| it.join().unwrap()),
        "chmod" => fs::set_permissions(words[1], fs::Permissions::from_mode(number(2) as u32))?,
        "setxattr" => xattr::set(words[1], "user.note", text(2))?,
        "poke" => poke(&*file(1)?, text(2), number(3), number(4) == 1)?,
        "rename" => fs::rename(words[1], words[2])?,
        "exchange" => {
            return syscall(
                libc::SYS_renameat2,
                &[cwd, path(1), cwd, path(2), libc::RENAME_EXCHANGE as usize],
            );
        }
        "link" => fs::hard_link(words[1], words[2])?,
        "flink" => {
            let from = CString::new(format!("/proc/self/fd/{}", fd(1)?))?;
            return syscall(
                libc::SYS_linkat,
                &[cwd, from.as_ptr() as usize, cwd, path(2), libc::AT_SYMLINK_FOLLOW as usize],
            );
        }
        "symlink" => symlink(words[1], words[2])?,
        "unlink" => fs::remove_file(words[1])?,
        "mkdir" => fs::create_dir(words[1])?,
        "rmtree" => fs::remove_dir_all(words[1])?,
        "mmap" => {
            // SAFETY: the mapping is new, and never touched.
            let mapped = unsafe {
                libc::mmap(null_mut(), 4096, libc::PROT_WRITE, libc::MAP_SHARED, fd(1)? as i32, 0)
            };
            assert_ne!(mapped, libc::MAP_FAILED);
        }
        "io_uring" => return syscall(libc::SYS_io_uring_setup, &[1]),
        "block" => {
            let (_reader, mut writer) = io::pipe()?;
            println!("0");
            writer.write_all(&vec![0; 1 << 20])?;
        }
        "sh" => {
            return Ok(
                Command::new("sh").args(["-c", &line[3..]]).status()?.code().unwrap() as usize
            );
        }
        "exit" => std::process::exit(number(1) as i32),
        other => panic!("unknown operation {other}"),
    }
    Ok(0)
}
