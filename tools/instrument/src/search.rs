//! Finds the functions of one file.
//!
//! It reads tokens rather than a syntax tree, because numeric crates define many of their functions
//! in `macro_rules!` bodies, which do not parse.

use crate::function::{self, Fragments, Function, Obstacle, ends_in_macro_name, has_attribute};
use crate::tokens::{inside, is_group, is_punct, is_word, mentions};
use proc_macro2::{Delimiter, LexError, TokenStream, TokenTree};

/// What holds for all the tokens of a group.
#[derive(Clone, Default)]
struct Surroundings {
    obstacle: Option<Obstacle>,
    fragments: Fragments,
}

impl Surroundings {
    fn with(&self, obstacle: Option<Obstacle>) -> Self {
        Self { obstacle: self.obstacle.or(obstacle), fragments: self.fragments.clone() }
    }
}

/// In the order of the source.
pub fn functions(source: &str) -> Result<Vec<Function>, LexError> {
    let tokens: Vec<TokenTree> = source.parse::<TokenStream>()?.into_iter().collect();
    let mut found: Vec<Function> = Vec::new();
    search(&tokens, &Surroundings::default(), &mut found);
    Ok(found)
}

fn search(tokens: &[TokenTree], around: &Surroundings, found: &mut Vec<Function>) {
    // Whether the item that is being read has a `#[timed]`, which then speaks for its members.
    let mut is_timed: bool = false;
    for (at, token) in tokens.iter().enumerate() {
        if let Some(function) = function::read(tokens, at, &around.fragments)
            // Without a body, `fn` in a macro's argument is only a word of that macro's own syntax.
            && (function.obstacle, around.obstacle)
                != (Some(Obstacle::UnknownShape), Some(Obstacle::MacroArgument))
        {
            found.push(Function { obstacle: function.obstacle.or(around.obstacle), ..function });
            is_timed = false;
        }
        let TokenTree::Group(group) = token else { continue };
        let members: Vec<TokenTree> = inside(group);
        match &tokens[..at] {
            [.., hash] if is_punct(hash, '#') => is_timed |= mentions(&members, "timed"),
            [before @ .., keyword, bang, _]
                if is_word(keyword, &["macro_rules"]) && is_punct(bang, '!') =>
            {
                let exported = has_attribute(before, "macro_export");
                let around = around.with(exported.then_some(Obstacle::ExportedMacro));
                search_rules(&members, &around, found);
            }
            // `cfg_if!` is known to pass its items on as they are.
            before @ [.., name, _] if ends_in_macro_name(before) && !is_word(name, &["cfg_if"]) => {
                search(&members, &around.with(Some(Obstacle::MacroArgument)), found);
            }
            _ => {
                let timed: bool =
                    is_group(token, Delimiter::Brace) && std::mem::take(&mut is_timed);
                search(&members, &around.with(timed.then_some(Obstacle::AlreadyTimed)), found);
            }
        }
    }
}

/// Each rule is `(pattern) => {body};`, and a function in a pattern is none.
fn search_rules(rules: &[TokenTree], around: &Surroundings, found: &mut Vec<Function>) {
    for rule in rules.split(|token| is_punct(token, ';')) {
        if let [TokenTree::Group(pattern), _, _, TokenTree::Group(body)] = rule {
            let mut around: Surroundings = around.clone();
            collect_fragments(&inside(pattern), &mut around.fragments);
            search(&inside(body), &around, found);
        }
    }
}

fn collect_fragments(pattern: &[TokenTree], fragments: &mut Fragments) {
    for at in 0..pattern.len() {
        match &pattern[at..] {
            [TokenTree::Group(group), ..] => collect_fragments(&inside(group), fragments),
            [dollar, name, colon, kind, ..] if is_punct(dollar, '$') && is_punct(colon, ':') => {
                fragments.insert(name.to_string(), kind.to_string());
            }
            _ => {}
        }
    }
}
