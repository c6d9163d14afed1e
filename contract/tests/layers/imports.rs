//! Which files each file imports. A name counts for the file that defines it, whoever exports it
//! again. A method call names no file, and so is not seen.

use std::collections::{BTreeMap, BTreeSet};

use crate::file::{File, Path};

/// The code of each file, by its name under `src`.
pub type Sources = BTreeMap<String, String>;
/// What each file or module imports.
pub type Imports = BTreeMap<String, BTreeSet<String>>;

pub fn between_files(sources: &Sources) -> Imports {
    let mut tree = Tree::default();
    tree.read(sources, Path::new());
    let imports = tree.0.iter().map(|(module, (name, file))| {
        let homes = file.paths.iter().filter_map(|path| match tree.resolve(module, path, false) {
            Home::Module(home) | Home::Item(home) => (home != *module).then_some(home),
            Home::Elsewhere => None,
        });
        (name.clone(), homes.map(|home| tree.0[&home].0.clone()).collect())
    });
    imports.collect()
}

/// The name and the content of each module's file.
#[derive(Default)]
struct Tree(BTreeMap<Path, (String, File)>);

/// Where a path ends.
enum Home {
    Module(Path),
    /// At something that this module defines.
    Item(Path),
    /// In another crate, or it never leaves the file that it starts in.
    Elsewhere,
}

impl Tree {
    fn read(&mut self, sources: &Sources, module: Path) {
        let stem = if module.is_empty() { "lib".to_owned() } else { module.join("/") };
        let names = [format!("{stem}.rs"), format!("{stem}/mod.rs")];
        let name = names.into_iter().find(|it| sources.contains_key(it));
        let name = name.unwrap_or_else(|| panic!("the module {stem} has no file"));
        let file = File::parse(&sources[&name]).unwrap_or_else(|cause| panic!("{name}: {cause}"));
        for child in &file.children {
            self.read(sources, [&module[..], std::slice::from_ref(child)].concat());
        }
        self.0.insert(module, (name, file));
    }

    /// A module and a function may share a name, which means the module if the path `goes_on`.
    fn resolve(&self, from: &Path, path: &[String], goes_on: bool) -> Home {
        let mut home = Home::Module(from.clone());
        for (at, name) in path.iter().enumerate() {
            let Home::Module(module) = home else { break };
            let next = self.step(&module, name, goes_on || at + 1 < path.len());
            home = next.unwrap_or(if at == 0 { Home::Elsewhere } else { Home::Item(module) });
        }
        home
    }

    /// None unless the name leads out of the module's own file.
    fn step(&self, module: &Path, name: &str, goes_on: bool) -> Option<Home> {
        let file = &self.0[module].1;
        // `use tool::tool` and `use tool` must not be followed to themselves.
        let is_itself = |path: &Path| path[0] == name && (goes_on || path.len() == 1);
        let binding = file.bindings.get(name).filter(|path| !is_itself(path));
        Some(match (name, binding) {
            ("crate", _) => Home::Module(Path::new()),
            ("self", _) => Home::Module(module.clone()),
            ("super", _) => Home::Module(module.split_last()?.1.to_vec()),
            _ if file.children.contains(name) && (goes_on || binding.is_none()) => {
                Home::Module([&module[..], &[name.to_owned()]].concat())
            }
            (_, Some(path)) => self.resolve(module, path, goes_on),
            (_, None) => self.through_globs(module, name, goes_on)?,
        })
    }

    /// Only a glob of a child is followed: that is how a parent exports a whole file again.
    fn through_globs(&self, module: &Path, name: &str, goes_on: bool) -> Option<Home> {
        let globs = self.0[module].1.globs.iter();
        globs.map(|path| [&module[..], path].concat()).find_map(|child| {
            match self.0.get(&child)?.1.items.contains(name) {
                true => Some(Home::Item(child)),
                false => self.step(&child, name, goes_on),
            }
        })
    }
}
