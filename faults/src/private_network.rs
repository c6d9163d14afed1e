//! A network namespace with loopback alone, in which the caller can listen.

use std::{
    ffi::CStr,
    fs::File,
    io, mem,
    net::{Ipv4Addr, TcpListener},
    os::{
        fd::{AsRawFd, OwnedFd, RawFd},
        unix::process::{CommandExt, ExitStatusExt},
    },
    process::{Command, ExitStatus},
    sync::Arc,
};

use libc::c_int;

/// A network whose only interface is loopback. Its programs reach each other and its listener, and
/// nothing else by TCP or UDP.
#[derive(Clone, Debug)]
pub struct PrivateNetwork {
    /// What a process joins, in order: a user namespace if one was needed, and the network.
    namespaces: Arc<[OwnedFd]>,
}

impl PrivateNetwork {
    /// Makes one, and a listener on a free port of its 127.0.0.1. Without the privilege for that, it
    /// is made in a new user namespace, where the user keeps their ids.
    ///
    /// # Errors
    /// If the kernel allows neither.
    pub fn new() -> io::Result<(Self, TcpListener)> {
        Self::make(None).or_else(|_| {
            // SAFETY: these calls touch no memory, and cannot fail.
            let (user, group) = unsafe { (libc::geteuid(), libc::getegid()) };
            Self::make(Some(&[format!("{user} {user} 1"), format!("{group} {group} 1")]))
        })
    }

    /// Makes the command's process join this network before it runs.
    pub fn confine(&self, command: &mut Command) {
        let namespaces = Arc::clone(&self.namespaces);
        let join = move || {
            // SAFETY: the descriptor is open, and the call touches no memory.
            namespaces.iter().try_for_each(|it| done(unsafe { libc::setns(it.as_raw_fd(), 0) }))
        };
        // SAFETY: the closure only makes system calls: it neither allocates nor locks.
        unsafe { command.pre_exec(join) };
    }

    /// A process with threads cannot enter a user namespace, so a child does. It shares this
    /// process's table of descriptors, and puts what it opens in the place of three spare ones.
    fn make(id_maps: Option<&[String; 2]>) -> io::Result<(Self, TcpListener)> {
        let spare = || File::open("/dev/null").map(OwnedFd::from);
        let (user, network, socket) = (spare()?, spare()?, spare()?);
        let slots = [&user, &network, &socket].map(AsRawFd::as_raw_fd);
        let flags = libc::c_long::from(libc::CLONE_FILES | libc::SIGCHLD);
        let mut status = 0;
        // SAFETY: with no stack given, this is a fork. The child only makes system calls, and exits.
        unsafe {
            let child =
                checked(libc::syscall(libc::SYS_clone, flags, 0_usize, 0_usize, 0_usize, 0_usize)
                    as c_int)?;
            if child == 0 {
                let failure = set_up(id_maps, slots).err();
                libc::_exit(failure.map_or(0, |it| it.raw_os_error().unwrap_or(libc::EIO)));
            }
            while let Err(cause) = checked(libc::waitpid(child, &raw mut status, 0)) {
                if cause.kind() != io::ErrorKind::Interrupted {
                    return Err(cause);
                }
            }
        }
        match ExitStatus::from_raw(status).code() {
            Some(0) => {
                let namespaces = id_maps.map(|_| user).into_iter().chain([network]).collect();
                Ok((Self { namespaces }, socket.into()))
            }
            code => Err(io::Error::from_raw_os_error(code.unwrap_or(libc::EPERM))),
        }
    }
}

/// Runs in the child, so it may not allocate or lock.
fn set_up(id_maps: Option<&[String; 2]>, [user, network, socket]: [RawFd; 3]) -> io::Result<()> {
    // SAFETY: each pointer is to a local or a string of the stated size, all zeros is a valid value
    // of both structures, and the only descriptors that are closed or replaced are this code's own.
    unsafe {
        let open = |path: &CStr, mode| libc::open(path.as_ptr(), mode | libc::O_CLOEXEC);
        let put = |opened: c_int, slot: RawFd| {
            let moved = done(libc::dup3(checked(opened)?, slot, libc::O_CLOEXEC));
            libc::close(opened);
            moved
        };
        done(libc::unshare(libc::CLONE_NEWNET | id_maps.map_or(0, |_| libc::CLONE_NEWUSER)))?;
        if let Some([users, groups]) = id_maps {
            for (file, text) in [
                (c"/proc/self/setgroups", "deny"),
                (c"/proc/self/uid_map", users),
                (c"/proc/self/gid_map", groups),
            ] {
                put(open(file, libc::O_WRONLY), user)?;
                done(libc::write(user, text.as_ptr().cast(), text.len()) as c_int)?;
            }
            put(open(c"/proc/self/ns/user", libc::O_RDONLY), user)?;
        }
        put(open(c"/proc/self/ns/net", libc::O_RDONLY), network)?;
        put(libc::socket(libc::AF_INET, libc::SOCK_STREAM | libc::SOCK_CLOEXEC, 0), socket)?;

        let mut interface: libc::ifreq = mem::zeroed();
        interface.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        interface.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        done(libc::ioctl(socket, libc::SIOCSIFFLAGS as _, &raw const interface))?;

        let mut address: libc::sockaddr_in = mem::zeroed();
        address.sin_family = libc::AF_INET as _;
        address.sin_addr.s_addr = Ipv4Addr::LOCALHOST.to_bits().to_be();
        done(libc::bind(socket, (&raw const address).cast(), size_of_val(&address) as _))?;
        done(libc::listen(socket, libc::SOMAXCONN))
    }
}

fn checked(result: c_int) -> io::Result<c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

fn done(result: c_int) -> io::Result<()> {
    checked(result).map(drop)
}
