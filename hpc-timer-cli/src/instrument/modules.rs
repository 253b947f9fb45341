//! Finds the files that one file brings into its crate, by `mod` and `include!`.
//!
//! A `.rs` file that no crate reaches may be a template or a test's data, and must stay as it is.

use super::tokens::{inside, is_group, is_punct, is_word, string};
use crate::project::paths::{folder_of, normal};
use proc_macro2::{Delimiter, TokenTree};
use std::path::{Path, PathBuf};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Module {
    pub file: PathBuf,
    /// Where the files of its submodules are.
    folder: PathBuf,
}

impl Module {
    /// A crate's root, a `mod.rs` or a file named by its path, whose submodules lie beside it.
    pub fn owning_its_folder(file: &Path) -> Self {
        let file: PathBuf = normal(file);
        Self { folder: folder_of(&file).to_owned(), file }
    }

    /// Takes the file's tokens. It gives the modules under every `cfg`, as far as their files exist.
    pub fn children(&self, tokens: &[TokenTree]) -> Vec<Self> {
        let mut found: Vec<Self> = Vec::new();
        self.search(tokens, &self.folder, folder_of(&self.file), &mut found);
        found.retain(|it| it.file.is_file());
        found
    }

    /// `base` is the folder from which a `#[path]` counts.
    fn search(&self, tokens: &[TokenTree], folder: &Path, base: &Path, found: &mut Vec<Self>) {
        for (at, token) in tokens.iter().enumerate() {
            match (&tokens[..at], token) {
                // Only a macro's callers know the name, so any file there may be meant.
                ([.., keyword, dollar, _], end)
                    if is_word(keyword, &["mod"])
                        && is_punct(dollar, '$')
                        && is_punct(end, ';') =>
                {
                    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
                    let stems = entries.map(|it| it.path().with_extension(""));
                    found.extend(stems.flat_map(Self::usual_places));
                }
                ([before @ .., keyword, TokenTree::Ident(name)], _)
                    if is_word(keyword, &["mod"]) =>
                {
                    let usual: PathBuf = folder.join(name.to_string().trim_start_matches("r#"));
                    let (paths, is_certain): (Vec<String>, bool) = path_attributes(before);
                    let given = paths.iter().map(|path| base.join(path));
                    if let TokenTree::Group(body) = token {
                        for inner in given.chain((!is_certain).then_some(usual)) {
                            self.search(&inside(body), &inner, &inner, found);
                        }
                    } else if is_punct(token, ';') {
                        found.extend(given.map(|file| Self::owning_its_folder(&file)));
                        found.extend(Self::usual_places(usual).into_iter().filter(|_| !is_certain));
                    }
                }
                ([.., name, bang], TokenTree::Group(argument))
                    if is_word(name, &["include"]) && is_punct(bang, '!') =>
                {
                    let file: Option<String> = inside(argument).first().and_then(string);
                    found.extend(
                        file.map(|it| Self::owning_its_folder(&self.file.with_file_name(it))),
                    );
                }
                (_, TokenTree::Group(group)) => self.search(&inside(group), folder, base, found),
                _ => {}
            }
        }
    }

    fn usual_places(folder: PathBuf) -> [Self; 2] {
        let folder: PathBuf = normal(&folder);
        [
            Self::owning_its_folder(&folder.join("mod.rs")),
            Self { file: folder.with_extension("rs"), folder },
        ]
    }
}

/// The paths in the attributes of the item that follows `tokens`, and whether one is under no `cfg_attr`.
fn path_attributes(tokens: &[TokenTree]) -> (Vec<String>, bool) {
    let mut tokens: &[TokenTree] = match tokens {
        [rest @ .., word, TokenTree::Group(_)] | [rest @ .., word] if is_word(word, &["pub"]) => {
            rest
        }
        _ => tokens,
    };
    let (mut paths, mut is_certain): (Vec<String>, bool) = (Vec::new(), false);
    while let [rest @ .., hash, brackets @ TokenTree::Group(attribute)] = tokens
        && is_punct(hash, '#')
        && is_group(brackets, Delimiter::Bracket)
    {
        let attribute: Vec<TokenTree> = inside(attribute);
        is_certain |= attribute.first().is_some_and(|it| is_word(it, &["path"]));
        collect_paths(&attribute, &mut paths);
        tokens = rest;
    }
    (paths, is_certain)
}

fn collect_paths(attribute: &[TokenTree], paths: &mut Vec<String>) {
    for at in 0..attribute.len() {
        match &attribute[at..] {
            [key, _, value, ..] if is_word(key, &["path"]) => paths.extend(string(value)),
            [key, TokenTree::Group(options), ..] if is_word(key, &["cfg_attr"]) => {
                collect_paths(&inside(options), paths);
            }
            _ => {}
        }
    }
}
