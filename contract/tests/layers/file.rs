//! The paths that one file names, outside its tests.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, ImplItem, Item, UseTree};

/// The segments of a path.
pub type Path = Vec<String>;

/// Every path in it is relative to the file's own module.
#[derive(Default)]
pub struct File {
    /// The modules that it declares, and that have files of their own.
    pub children: BTreeSet<String>,
    /// The names that it defines.
    pub items: BTreeSet<String>,
    /// What each name from a `use` stands for.
    pub bindings: BTreeMap<String, Path>,
    /// The modules that it takes everything from.
    pub globs: Vec<Path>,
    pub paths: BTreeSet<Path>,
    /// How many inline modules are around the code that is being read.
    depth: usize,
}

impl File {
    pub fn parse(code: &str) -> syn::Result<Self> {
        let mut file = Self::default();
        file.visit_file(&syn::parse_file(code)?);
        Ok(file)
    }

    fn add(&mut self, mut path: Path) -> Path {
        path.drain(..path.iter().take(self.depth).take_while(|it| *it == "super").count());
        self.paths.insert(path.clone());
        path
    }

    fn add_tree(&mut self, prefix: &[String], tree: &UseTree) {
        let extended = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        let (name, alias) = match tree {
            UseTree::Name(it) => (&it.ident, None),
            UseTree::Rename(it) => (&it.ident, Some(it.rename.to_string())),
            UseTree::Path(it) => return self.add_tree(&extended(&it.ident), &it.tree),
            UseTree::Group(it) => return it.items.iter().for_each(|it| self.add_tree(prefix, it)),
            UseTree::Glob(_) => {
                let module = self.add(prefix.to_vec());
                return self.globs.push(module);
            }
        };
        let path = if name == "self" { prefix.to_vec() } else { extended(name) };
        let name = alias.unwrap_or_else(|| path.last().unwrap().clone());
        let path = self.add(path);
        self.bindings.insert(name, path);
    }

    /// The arguments of a macro or an attribute have no grammar, so any `a::b` is taken for a path.
    fn add_tokens(&mut self, tokens: &TokenStream) {
        let (mut path, mut colons) = (Path::new(), 0);
        for token in tokens.clone() {
            match token {
                TokenTree::Punct(it) if it.as_char() == ':' => colons += 1,
                token => {
                    if std::mem::take(&mut colons) != 2 {
                        self.add_if_qualified(std::mem::take(&mut path));
                    }
                    match token {
                        TokenTree::Ident(name) => path.push(name.to_string()),
                        TokenTree::Group(group) => self.add_tokens(&group.stream()),
                        _ => {}
                    }
                }
            }
        }
        self.add_if_qualified(path);
    }

    /// A lone name is the file's own, or came with a `use`.
    fn add_if_qualified(&mut self, path: Path) {
        if path.len() > 1 {
            self.add(path);
        }
    }
}

impl Visit<'_> for File {
    fn visit_item(&mut self, item: &Item) {
        match item {
            _ if is_for_tests(item) => {}
            Item::Use(it) => self.add_tree(&[], &it.tree),
            Item::Mod(it) if it.content.is_none() => {
                self.children.insert(it.ident.to_string());
            }
            Item::Mod(it) => {
                self.depth += 1;
                visit::visit_item_mod(self, it);
                self.depth -= 1;
            }
            _ => {
                self.items.extend(name_of(item).map(ToString::to_string));
                visit::visit_item(self, item);
            }
        }
    }

    fn visit_impl_item(&mut self, item: &ImplItem) {
        if !is_for_tests(item) {
            visit::visit_impl_item(self, item);
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.add_if_qualified(path.segments.iter().map(|it| it.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_token_stream(&mut self, tokens: &TokenStream) {
        self.add_tokens(tokens);
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

fn name_of(item: &Item) -> Option<&syn::Ident> {
    Some(match item {
        Item::Const(it) => &it.ident,
        Item::Enum(it) => &it.ident,
        Item::Fn(it) => &it.sig.ident,
        Item::Static(it) => &it.ident,
        Item::Struct(it) => &it.ident,
        Item::Trait(it) => &it.ident,
        Item::Type(it) => &it.ident,
        _ => return None,
    })
}

fn is_for_tests(item: &impl quote::ToTokens) -> bool {
    let leading = |input: syn::parse::ParseStream| {
        let attributes = input.call(Attribute::parse_outer)?;
        input.parse::<TokenStream>().map(|_| attributes)
    };
    let attributes = syn::parse::Parser::parse2(leading, item.to_token_stream()).unwrap();
    let conditions = attributes.iter().filter(|it| it.path().is_ident("cfg"));
    conditions.filter_map(|it| it.parse_args().ok()).any(|it| needs_test(&it))
}

fn needs_test(condition: &syn::Meta) -> bool {
    type List = syn::punctuated::Punctuated<syn::Meta, syn::Token![,]>;
    match condition {
        syn::Meta::List(all) if all.path.is_ident("all") => {
            all.parse_args_with(List::parse_terminated).unwrap().iter().any(needs_test)
        }
        _ => condition.path().is_ident("test"),
    }
}
