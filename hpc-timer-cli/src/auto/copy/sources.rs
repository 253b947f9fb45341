//! The source files of the copy, and the files that they name by relative paths.

use crate::auto::mirror::Contents;
use crate::instrument::source::{Edit, SourceFile};
use crate::instrument::survey::Survey;
use crate::instrument::tokens::{inside, is_punct, is_word, string};
use crate::project::paths::{folder_of, normal};
use crate::project::workspace::{Package, Workspace};
use proc_macro2::TokenTree;
use std::path::{Component, Path, PathBuf};

/// Gives the number of probes that it added.
///
/// Files with no probe are copied too. A link in the place of an earlier copy would show cargo an old
/// time, and cargo would keep what it built from that copy.
pub fn add(contents: &mut Contents, workspace: &Workspace, survey: &Survey) -> usize {
    let mut probes: usize = 0;
    for (path, source) in &survey.files {
        // If a file that is not Rust is compiled, the compiler says so better than we can.
        let Ok(source): &Result<SourceFile, _> = source else {
            contents.files.extend(std::fs::read(path).ok().map(|bytes| (path.clone(), bytes)));
            continue;
        };
        let folders = workspace.members.iter().map(Package::folder);
        let package: Option<&Path> = folders.filter(|it| path.starts_with(it)).max();
        let mut edits: Vec<Edit> = Vec::new();
        if let Some(attribute) = survey.attributes.get(path) {
            edits = source.probes(attribute);
            probes += edits.len();
            package.inspect(|folder| name_original_folder(&source.tokens, folder, &mut edits));
        }
        contents.files.insert(path.clone(), source.edited(edits).into_bytes());

        let mut named: Vec<PathBuf> = vec![folder_of(path).to_owned()];
        for base in [folder_of(path)].into_iter().chain(package) {
            find_neighbours(&source.tokens, base, &mut named);
        }
        named.retain(|it| !workspace.root.starts_with(it) && it.exists());
        contents.visible.extend(named);
    }
    probes
}

/// Makes `env!("CARGO_MANIFEST_DIR")` give the user's folder, so that what the program writes there is
/// not lost in the copy.
fn name_original_folder(tokens: &[TokenTree], folder: &Path, edits: &mut Vec<Edit>) {
    for (at, token) in tokens.iter().enumerate() {
        let TokenTree::Group(group) = token else { continue };
        match (&tokens[..at], &inside(group)[..]) {
            ([.., name, bang], [variable])
                if is_word(name, &["env"])
                    && is_punct(bang, '!')
                    && string(variable).is_some_and(|it| it == "CARGO_MANIFEST_DIR") =>
            {
                edits.push((name.span().byte_range(), "concat".to_owned()));
                edits.push((
                    variable.span().byte_range(),
                    format!("{:?}", folder.to_string_lossy()),
                ));
            }
            (_, members) => name_original_folder(members, folder, edits),
        }
    }
}

/// For a string such as `"../../assets/font"`, this finds the folder `assets`.
fn find_neighbours(tokens: &[TokenTree], base: &Path, found: &mut Vec<PathBuf>) {
    for token in tokens {
        if let TokenTree::Group(group) = token {
            find_neighbours(&inside(group), base, found);
        } else if let Some(text) = string(token) {
            let path = Path::new(text.trim_start_matches("{}").trim_start_matches('/'));
            let climb: usize =
                path.components().take_while(|it| *it == Component::ParentDir).count();
            if climb > 0 {
                found.push(normal(&base.join(path.iter().take(climb + 1).collect::<PathBuf>())));
            }
        }
    }
}
