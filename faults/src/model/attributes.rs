//! A file's mode and extended attributes.

use std::{collections::BTreeMap, ffi::OsString, fs, io, path::Path, sync::Arc};

/// The mode and the extended attributes of a file or a folder. The default is to leave both alone.
#[derive(Clone, Default)]
pub struct Attributes(Option<Arc<(fs::Permissions, BTreeMap<OsString, Vec<u8>>)>>);

impl Attributes {
    /// Reads them, following links. Only the `user.` attributes are taken: the system sets the rest.
    pub fn read(path: &Path) -> io::Result<Self> {
        let mut extended = BTreeMap::new();
        let names = match xattr::list_deref(path) {
            Err(error) if error.kind() == io::ErrorKind::Unsupported => Vec::new(),
            names => names?.collect(),
        };
        for name in names.into_iter().filter(|it| it.as_encoded_bytes().starts_with(b"user.")) {
            extended.extend(xattr::get_deref(path, &name)?.map(|value| (name, value)));
        }
        Ok(Self(Some(Arc::new((path.metadata()?.permissions(), extended)))))
    }

    /// Gives them to a file that is complete, since its mode may forbid further changes.
    pub fn apply(&self, path: &Path) -> io::Result<()> {
        let Some((mode, extended)) = self.0.as_deref() else { return Ok(()) };
        extended.iter().try_for_each(|(name, value)| xattr::set(path, name, value))?;
        fs::set_permissions(path, mode.clone())
    }

    /// Appends bytes that identify them.
    pub(super) fn fingerprint(&self, out: &mut Vec<u8>) {
        let Some((mode, extended)) = self.0.as_deref() else { return };
        #[cfg(unix)]
        out.extend(std::os::unix::fs::PermissionsExt::mode(mode).to_le_bytes());
        out.push(mode.readonly().into());
        out.extend(extended.len().to_le_bytes());
        for part in extended.iter().flat_map(|(name, value)| [name.as_encoded_bytes(), value]) {
            out.extend(part.len().to_le_bytes());
            out.extend_from_slice(part);
        }
    }
}

impl std::fmt::Debug for Attributes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}
