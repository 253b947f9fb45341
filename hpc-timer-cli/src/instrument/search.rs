//! Finds the functions of one file.
//!
//! It reads tokens rather than a syntax tree, because numeric crates define many of their functions
//! in `macro_rules!` bodies, which do not parse.

use super::function::{self, Fragments, Function, Obstacle, ends_in_macro_name, has_attribute};
use super::tokens::{inside, is_group, is_punct, is_word, mentions};
use proc_macro2::{Delimiter, TokenTree};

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
pub fn functions(tokens: &[TokenTree]) -> Vec<Function> {
    let mut found: Vec<Function> = Vec::new();
    search(tokens, &Surroundings::default(), &mut found);
    found
}

fn search(tokens: &[TokenTree], around: &Surroundings, found: &mut Vec<Function>) {
    // What keeps probes out of the members of the item that is being read, such as its own `#[timed]`.
    let mut of_members: Option<Obstacle> = None;
    for (at, token) in tokens.iter().enumerate() {
        if let Some(function) = function::read(tokens, at, &around.fragments)
            // Without a body, `fn` in a macro's argument is only a word of that macro's own syntax.
            && (function.obstacle, around.obstacle)
                != (Some(Obstacle::UnknownShape), Some(Obstacle::MacroArgument))
        {
            found.push(Function { obstacle: function.obstacle.or(around.obstacle), ..function });
            of_members = None;
        }
        if matches!(&tokens[at..], [name, next, ..]
            if is_word(name, &["GlobalAlloc"]) && is_word(next, &["for"]))
        {
            of_members = Some(Obstacle::Allocator);
        }
        let TokenTree::Group(group) = token else { continue };
        let members: Vec<TokenTree> = inside(group);
        match &tokens[..at] {
            [.., hash] if is_punct(hash, '#') => {
                let is_timed: bool = mentions(&members, "timed");
                of_members = of_members.or(is_timed.then_some(Obstacle::AlreadyTimed));
            }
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
                let is_body: bool = is_group(token, Delimiter::Brace);
                search(&members, &around.with(of_members.take_if(|_| is_body)), found);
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
