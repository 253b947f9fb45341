//! One file of Rust, and its text with probes.

use super::function::Function;
use super::search;
use crate::project::paths::shown;
use anyhow::{Context, Result, anyhow};
use proc_macro2::{TokenStream, TokenTree};
use std::ops::Range;
use std::path::Path;

pub struct SourceFile {
    /// A byte order mark and a `#!` line, which are no tokens. Spans count from their end.
    preamble: String,
    code: String,
    pub tokens: Vec<TokenTree>,
    pub functions: Vec<Function>,
}

/// Text that takes the place of some bytes of the code. It must keep the number of lines.
pub type Edit = (Range<usize>, String);

impl SourceFile {
    pub fn read(path: &Path) -> Result<Self> {
        let mut preamble: String = std::fs::read_to_string(path)
            .with_context(|| format!("cannot read {}", shown(path)))?;
        let code: String = preamble.split_off(preamble_length(&preamble));
        let stream: TokenStream = code.parse().map_err(|error: proc_macro2::LexError| {
            anyhow!("{}:{}: this is not Rust", shown(path), error.span().start().line)
        })?;
        let tokens: Vec<TokenTree> = stream.into_iter().collect();
        Ok(Self { functions: search::functions(&tokens), preamble, code, tokens })
    }

    /// Each attribute goes on its function's own line, so that all lines keep their numbers.
    pub fn probes(&self, attribute: &str) -> Vec<Edit> {
        let timeable = self.functions.iter().filter(|it| it.obstacle.is_none());
        timeable.map(|it| (it.start..it.start, format!("{attribute} "))).collect()
    }

    pub fn edited(&self, mut edits: Vec<Edit>) -> String {
        edits.sort_by_key(|(range, _)| range.start);
        let mut text: String = self.preamble.clone();
        let mut copied: usize = 0;
        for (range, replacement) in edits {
            text.extend([&self.code[copied..range.start], &replacement]);
            copied = range.end;
        }
        text + &self.code[copied..]
    }
}

fn preamble_length(text: &str) -> usize {
    let after_mark: &str = text.strip_prefix('\u{feff}').unwrap_or(text);
    let is_shebang: bool =
        after_mark.strip_prefix("#!").is_some_and(|rest| !rest.trim_start().starts_with('['));
    let line: usize = after_mark.find('\n').unwrap_or(after_mark.len());
    text.len() - after_mark.len() + if is_shebang { line } else { 0 }
}
