//! The files that can be reached from the recorded folder, by path.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use xxhash_rust::xxh3::xxh3_128;

use super::{Attributes, Content, Node, NodeId, ROOT};

/// How old the files of a built state are.
const DOWNTIME: Duration = Duration::from_secs(3600);

#[derive(Clone)]
enum Entry {
    File(Content, Attributes),
    Folder(Attributes),
    Symlink(PathBuf),
    /// A further name of the entry with this index.
    HardLink(usize),
}

/// Parents come before their children.
#[derive(Clone)]
pub(crate) struct Tree(Vec<(PathBuf, Entry)>, RootAttributes);

type RootAttributes = Attributes;

impl Tree {
    /// Also returns the nodes it reached, each with the index of its first entry.
    pub fn new(nodes: &[Node], omitted: &BTreeSet<NodeId>) -> (Self, BTreeMap<NodeId, usize>) {
        let mut entries = Vec::new();
        let mut reached = BTreeMap::new();
        let mut folders = vec![(PathBuf::new(), ROOT)];
        while let Some((parent, folder)) = folders.pop() {
            let Node::Folder(names, _) = &nodes[folder] else {
                continue;
            };
            for (name, id) in names.iter().filter(|(_, id)| !omitted.contains(id)) {
                let path = parent.join(name);
                let entry = match (&nodes[*id], reached.get(id)) {
                    (_, Some(first)) => Entry::HardLink(*first),
                    (Node::File(content, attributes), None) => {
                        Entry::File(content.clone(), attributes.clone())
                    }
                    (Node::Symlink(target), None) => Entry::Symlink(target.clone()),
                    (Node::Folder(_, attributes), None) => {
                        folders.push((path.clone(), *id));
                        Entry::Folder(attributes.clone())
                    }
                };
                reached.entry(*id).or_insert(entries.len());
                entries.push((path, entry));
            }
        }
        let root = match &nodes[ROOT] {
            Node::Folder(_, attributes) => attributes.clone(),
            _ => Attributes::default(),
        };
        (Self(entries, root), reached)
    }

    pub fn hash(&self) -> u128 {
        let mut bytes = Vec::new();
        self.1.fingerprint(&mut bytes);
        for (path, entry) in &self.0 {
            bytes.extend_from_slice(path.as_os_str().as_encoded_bytes());
            bytes.push(0);
            entry.fingerprint(&mut bytes);
        }
        xxh3_128(&bytes)
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(|(path, _)| path.as_path())
    }

    pub fn read(&self, path: &Path) -> Option<Vec<u8>> {
        let mut entry = &self.0.iter().find(|(name, _)| name == path)?.1;
        if let Entry::HardLink(first) = entry {
            entry = &self.0[*first].1;
        }
        match entry {
            Entry::File(content, _) => Some(content.to_vec()),
            _ => None,
        }
    }

    /// Describes the first way in which `real` differs from this tree, outside these paths.
    pub fn difference(&self, real: &Self, unknown: &[PathBuf]) -> Option<String> {
        let (ours, theirs) = (self.fingerprints(), real.fingerprints());
        let paths = ours.keys().chain(theirs.keys());
        paths.filter(|path| !unknown.iter().any(|it| path.starts_with(it))).find_map(|path| match (
            ours.get(path),
            theirs.get(path),
        ) {
            (None, _) => Some(format!("{path:?} appeared")),
            (_, None) => Some(format!("{path:?} is missing")),
            (a, b) => (a != b).then(|| format!("{path:?} has other contents or attributes")),
        })
    }

    fn fingerprints(&self) -> BTreeMap<&Path, Vec<u8>> {
        let mut all = BTreeMap::new();
        for (path, entry) in &self.0 {
            let bytes = all.entry(path.as_path()).or_default();
            match entry {
                Entry::HardLink(first) => self.0[*first].1.fingerprint(bytes),
                _ => entry.fingerprint(bytes),
            }
        }
        all
    }

    pub fn build(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(folder)?;
        for old in fs::read_dir(folder)? {
            let old = old?;
            if old.file_type()?.is_dir() {
                fs::remove_dir_all(old.path())?;
            } else {
                fs::remove_file(old.path())?;
            }
        }
        let crashed = SystemTime::now() - DOWNTIME;
        for (path, entry) in &self.0 {
            let path = folder.join(path);
            match entry {
                Entry::File(content, attributes) => {
                    let mut file = fs::File::create_new(&path)?;
                    content.save(&mut file)?;
                    file.set_modified(crashed)?;
                    attributes.apply(&path)?;
                }
                Entry::Folder(_) => fs::create_dir(path)?,
                Entry::Symlink(target) => crate::platform::symlink(target, &path)?,
                Entry::HardLink(first) => fs::hard_link(folder.join(&self.0[*first].0), path)?,
            }
        }
        for (path, entry) in self.0.iter().rev() {
            if let Entry::Folder(attributes) = entry {
                fs::File::open(folder.join(path))?.set_modified(crashed)?;
                attributes.apply(&folder.join(path))?;
            }
        }
        self.1.apply(folder)
    }
}

impl Entry {
    fn fingerprint(&self, out: &mut Vec<u8>) {
        match self {
            Self::File(content, attributes) => {
                out.push(b'f');
                attributes.fingerprint(out);
                content.fingerprint(out);
            }
            Self::Folder(attributes) => {
                out.push(b'd');
                attributes.fingerprint(out);
            }
            Self::Symlink(target) => {
                out.push(b's');
                out.extend_from_slice(target.as_os_str().as_encoded_bytes());
                out.push(0);
            }
            Self::HardLink(first) => {
                out.push(b'h');
                out.extend_from_slice(&first.to_le_bytes());
            }
        }
    }
}
