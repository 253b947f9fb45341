//! Reads the function around one `fn` keyword.

use super::tokens::{inside, is_group, is_punct, is_word, mentions};
use proc_macro2::{Delimiter, TokenTree};
use std::collections::HashMap;

/// The kind of each `$name` of the macro rules that enclose some tokens, such as `vis` or `block`.
pub type Fragments = HashMap<String, String>;

/// Why a function gets no probe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    Const,
    OnlyMakesFuture,
    Naked,
    Allocator,
    AlreadyTimed,
    MacroArgument,
    ExportedMacro,
    UnknownShape,
}

impl Obstacle {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Const => "const: cannot read a clock",
            Self::OnlyMakesFuture => {
                "only an async block: a probe could change how its result is coerced"
            }
            Self::Naked => "naked: can hold no more code",
            Self::Allocator => "in a global allocator: the timer itself allocates",
            Self::AlreadyTimed => "under a #[timed] already",
            Self::MacroArgument => "in a macro's argument: the macro may not accept an attribute",
            Self::ExportedMacro => "in an exported macro: its users do not depend on hpc-timer",
            Self::UnknownShape => "in a macro whose arguments give the qualifiers or the body",
        }
    }
}

pub struct Function {
    pub line: usize,
    /// In bytes: after the attributes, and before the visibility.
    pub start: usize,
    pub obstacle: Option<Obstacle>,
}

/// `None` unless `tokens[at]` is the `fn` of a definition, rather than of a type or a declaration.
pub fn read(tokens: &[TokenTree], at: usize, fragments: &Fragments) -> Option<Function> {
    if !is_definition_or_declaration(&tokens[at..]) {
        return None;
    }
    let body: Option<&TokenTree> = match end_of_signature(&tokens[at + 1..], fragments) {
        Some(end) if is_punct(end, ';') => return None,
        body => body,
    };
    let (before, qualifiers) = tokens[..at].split_at(start_of_qualifiers(&tokens[..at], fragments));
    let obstacle: Option<Obstacle> = if mentions(qualifiers, "const") {
        Some(Obstacle::Const)
    } else if body.is_some_and(only_makes_a_future) {
        Some(Obstacle::OnlyMakesFuture)
    } else if has_attribute(before, "naked") {
        Some(Obstacle::Naked)
    } else if has_attribute(before, "timed") {
        Some(Obstacle::AlreadyTimed)
    } else if body.is_none() || may_end_in_qualifier(before, fragments) {
        Some(Obstacle::UnknownShape)
    } else {
        None
    };
    let first = tokens[before.len()].span();
    Some(Function { line: first.start().line, start: first.byte_range().start, obstacle })
}

/// Whether the attributes with which `tokens` end mention `word`.
pub fn has_attribute(mut tokens: &[TokenTree], word: &str) -> bool {
    while let [rest @ .., hash, TokenTree::Group(attribute)] = tokens
        && is_punct(hash, '#')
    {
        if mentions(&inside(attribute), word) {
            return true;
        }
        tokens = rest;
    }
    false
}

/// Whether `#[word]` stands anywhere among these tokens, outside their groups.
pub fn any_attribute_is(tokens: &[TokenTree], word: &str) -> bool {
    tokens.windows(2).any(|pair| {
        matches!(pair, [hash, TokenTree::Group(attribute)] if is_punct(hash, '#')
            && matches!(&inside(attribute)[..], [only] if is_word(only, &[word])))
    })
}

fn is_definition_or_declaration(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [keyword, name, ..] if is_word(keyword, &["fn"])
        && (matches!(name, TokenTree::Ident(_)) || is_punct(name, '$')))
}

/// The body, or the `;` that stands for it.
fn end_of_signature<'a>(tokens: &'a [TokenTree], fragments: &Fragments) -> Option<&'a TokenTree> {
    // Braces between angle brackets are a const argument, and those after `!` a type's macro.
    let mut angles: usize = 0;
    for (at, pair) in tokens.windows(2).enumerate() {
        let (previous, token) = (&pair[0], &pair[1]);
        if is_definition_or_declaration(&tokens[at + 1..]) {
            return None;
        } else if is_punct(token, '<') {
            angles += 1;
        } else if is_punct(token, '>') && !is_punct(previous, '-') {
            angles = angles.saturating_sub(1);
        } else if angles == 0
            && (is_punct(token, ';')
                || (is_group(token, Delimiter::Brace) && !ends_in_macro_name(&tokens[..=at]))
                || fragment(pair, fragments) == Some("block"))
        {
            return Some(token);
        }
    }
    None
}

/// `name!`, but not the keyword and negation of `if !`.
pub fn ends_in_macro_name(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [.., name @ TokenTree::Ident(_), bang] if is_punct(bang, '!')
        && !is_word(name, &["if", "while", "match", "return", "break"]))
}

fn start_of_qualifiers(mut tokens: &[TokenTree], fragments: &Fragments) -> usize {
    const QUALIFIERS: &[&str] = &["pub", "default", "const", "async", "unsafe", "extern"];
    loop {
        tokens = match tokens {
            [rest @ .., _, _] if fragment(tokens, fragments) == Some("vis") => rest,
            [rest @ .., word] if is_word(word, QUALIFIERS) => rest,
            [rest @ .., word, TokenTree::Literal(_)] if is_word(word, &["extern"]) => rest,
            [rest @ .., word, TokenTree::Group(_)] if is_word(word, &["pub"]) => rest,
            _ => return tokens.len(),
        }
    }
}

/// `$qualifier` or `$($qualifier)?`, but not `$(#[$attribute])*` or a run of whole items.
fn may_end_in_qualifier(tokens: &[TokenTree], fragments: &Fragments) -> bool {
    match tokens {
        [.., dollar, TokenTree::Group(repeated), TokenTree::Punct(_)] if is_punct(dollar, '$') => {
            let repeated: Vec<TokenTree> = inside(repeated);
            start_of_qualifiers(&repeated, fragments) < repeated.len()
                || may_end_in_qualifier(&repeated, fragments)
        }
        _ => matches!(fragment(tokens, fragments), Some("tt" | "ident" | "literal")),
    }
}

/// The kind of the `$name` with which `tokens` end.
fn fragment<'a>(tokens: &[TokenTree], fragments: &'a Fragments) -> Option<&'a str> {
    let [.., dollar, TokenTree::Ident(name)] = tokens else { return None };
    fragments.get(&name.to_string()).filter(|_| is_punct(dollar, '$')).map(String::as_str)
}

/// `{ async { … } }` or `{ Box::pin(async { … }) }`, which a timed group passes over too.
fn only_makes_a_future(body: &TokenTree) -> bool {
    let is_async_block = |tokens: &[TokenTree]| {
        matches!(tokens, [first, between @ .., last] if is_word(first, &["async"])
            && between.iter().all(|token| is_word(token, &["move"]))
            && is_group(last, Delimiter::Brace))
    };
    let TokenTree::Group(body) = body else { return false };
    match &inside(body)[..] {
        [path @ .., pin, TokenTree::Group(argument)] if is_word(pin, &["pin"]) => {
            path.iter().all(|it| matches!(it, TokenTree::Ident(_)) || is_punct(it, ':'))
                && is_async_block(&inside(argument))
        }
        whole => is_async_block(whole),
    }
}
