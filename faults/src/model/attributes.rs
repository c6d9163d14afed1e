//! A file's mode and extended attributes.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    fs, io,
    path::Path,
    sync::Arc,
};

/// The mode and the extended attributes of a file or a folder. The default is to leave both alone.
#[derive(Clone, Default)]
pub struct Attributes(Option<Arc<(fs::Permissions, Extended)>>);

type Extended = BTreeMap<OsString, Vec<u8>>;

impl Attributes {
    /// With no mode, or where there are no Unix modes, both are left alone. Only `user.` names count.
    pub fn new(mode: Option<u32>, extended: impl IntoIterator<Item = (OsString, Vec<u8>)>) -> Self {
        #[cfg(unix)]
        let mode = mode.map(|mode| std::os::unix::fs::PermissionsExt::from_mode(mode & 0o777));
        #[cfg(not(unix))]
        let mode = mode.and(None);
        let extended = extended.into_iter().filter(|(name, _)| is_users(name)).collect();
        Self(mode.map(|mode| Arc::new((mode, extended))))
    }

    /// The Unix permission bits.
    pub fn mode(&self) -> Option<u32> {
        #[cfg(unix)]
        return self.0.as_ref().map(|it| std::os::unix::fs::PermissionsExt::mode(&it.0) & 0o7777);
        #[cfg(not(unix))]
        None
    }

    /// The name and value of each extended attribute.
    pub fn extended(&self) -> impl Iterator<Item = (&OsStr, &[u8])> {
        self.0.iter().flat_map(|it| &it.1).map(|(name, value)| (&**name, &**value))
    }

    /// Reads them, following links. Only the `user.` attributes are taken: the system sets the rest.
    pub fn read(path: &Path) -> io::Result<Self> {
        let extended = read_extended(path)?;
        Ok(Self(Some(Arc::new((path.metadata()?.permissions(), extended)))))
    }

    /// Gives them to a file that is complete, since its mode may forbid further changes.
    pub fn apply(&self, path: &Path) -> io::Result<()> {
        let Some((mode, extended)) = self.0.as_deref() else { return Ok(()) };
        write_extended(path, extended)?;
        fs::set_permissions(path, mode.clone())
    }

    /// Appends bytes that identify them.
    pub(super) fn fingerprint(&self, out: &mut Vec<u8>) {
        let Some((mode, extended)) = self.0.as_deref() else { return };
        out.extend(self.mode().unwrap_or(0).to_le_bytes());
        out.push(mode.readonly().into());
        out.extend(extended.len().to_le_bytes());
        for part in extended.iter().flat_map(|(name, value)| [name.as_encoded_bytes(), value]) {
            out.extend(part.len().to_le_bytes());
            out.extend_from_slice(part);
        }
    }
}

#[cfg(unix)]
fn read_extended(path: &Path) -> io::Result<Extended> {
    let mut extended = BTreeMap::new();
    let names = match xattr::list_deref(path) {
        Err(error) if error.kind() == io::ErrorKind::Unsupported => Vec::new(),
        names => names?.collect(),
    };
    for name in names.into_iter().filter(|it| is_users(it)) {
        extended.extend(xattr::get_deref(path, &name)?.map(|value| (name, value)));
    }
    Ok(extended)
}

#[cfg(unix)]
fn write_extended(path: &Path, extended: &Extended) -> io::Result<()> {
    extended.iter().try_for_each(|(name, value)| xattr::set(path, name, value))
}

#[cfg(not(unix))]
fn read_extended(_: &Path) -> io::Result<Extended> {
    Ok(Extended::new())
}

#[cfg(not(unix))]
fn write_extended(_: &Path, extended: &Extended) -> io::Result<()> {
    if extended.is_empty() { Ok(()) } else { Err(io::ErrorKind::Unsupported.into()) }
}

fn is_users(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b"user.")
}

impl std::fmt::Debug for Attributes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}
