//! The probes that the user has put into the members. They are never compiled out.

use super::mirror::Mirror;
use crate::instrument::survey::Survey;
use crate::instrument::tokens::{inside, is_punct, mentions};
use crate::project::paths::normal;
use hpc_timer_data::profile::data::Region;
use proc_macro2::TokenTree;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

pub struct OwnProbes {
    /// For each of the members' files, the lines of the attributes that hold a `timed`.
    lines: BTreeMap<PathBuf, BTreeSet<usize>>,
    root: PathBuf,
    mirror: Mirror,
}

impl OwnProbes {
    /// `root` is the workspace's folder, from which the compiler names files.
    pub fn new(survey: &Survey, root: &Path, mirror: &Mirror) -> Self {
        let mut lines: BTreeMap<PathBuf, BTreeSet<usize>> = BTreeMap::new();
        for (path, source) in &survey.files {
            if let Ok(source) = source {
                find_attributes(&source.tokens, lines.entry(path.clone()).or_default());
            }
        }
        Self { lines, root: root.to_owned(), mirror: mirror.clone() }
    }

    pub fn include(&self, region: &Region) -> bool {
        let named: PathBuf = normal(&self.root.join(&region.file));
        let file: PathBuf = self.mirror.original(&named).unwrap_or(named);
        // The probes that `auto` adds are all named after their functions.
        let is_own =
            |lines: &BTreeSet<usize>| !region.function || lines.contains(&(region.line as usize));
        self.lines.get(&file).is_some_and(is_own)
    }
}

fn find_attributes(tokens: &[TokenTree], lines: &mut BTreeSet<usize>) {
    for (at, token) in tokens.iter().enumerate() {
        let TokenTree::Group(group) = token else { continue };
        let members: Vec<TokenTree> = inside(group);
        if tokens[..at].last().is_some_and(|it| is_punct(it, '#')) && mentions(&members, "timed") {
            lines.extend(group.span().start().line..=group.span().end().line);
        }
        find_attributes(&members, lines);
    }
}
