//! Takes the user's tokens apart without changing what they mean.
//!
//! `macro_rules!` keeps a fragment such as `$x` together by invisible brackets. rustc forgets those
//! that a procedural macro has held in its hands, and `$x * 2` with `1 + 2` is then 5. So syntax
//! trees are only read, never printed. Visible groups go back unopened, which keeps what is inside
//! them, and what must be opened goes through [`open`].

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};
use quote::quote;
use syn::parse::{ParseStream, Parser};
use syn::{Expr, Path, Result, Type};

/// The tokens of a stream, with each fragment among them either in parentheses or dissolved.
pub(crate) fn open(stream: TokenStream) -> Vec<TokenTree> {
    let mut opened: Vec<TokenTree> = Vec::new();
    let mut trees = stream.into_iter().peekable();
    while let Some(tree) = trees.next() {
        match tree {
            TokenTree::Group(group) if group.delimiter() == Delimiter::None => {
                // In `x as u32 < n`, the `<` would open generic arguments.
                let is_cast_and_compared: bool = opened.last().is_some_and(|it| is_word(it, "as"))
                    && trees.peek().is_some_and(|it| is_punct(it, '<'));
                if is_cast_and_compared || needs_parentheses(group.stream(), trees.peek()) {
                    let inside: TokenStream = open(group.stream()).into_iter().collect();
                    opened.push(Group::new(Delimiter::Parenthesis, inside).into());
                } else {
                    opened.extend(dissolved(group.stream()));
                }
            }
            other => opened.push(other),
        }
    }
    opened
}

/// The same for a list with commas, of which a fragment may be a whole element.
pub(crate) fn open_list(stream: TokenStream) -> TokenStream {
    let mut list: Vec<TokenTree> = Vec::new();
    for tree in stream {
        match tree {
            TokenTree::Group(group)
                if group.delimiter() == Delimiter::None
                    && list.last().is_none_or(|it| is_punct(it, ',')) =>
            {
                list.extend(open_list(group.stream()));
            }
            other => list.push(other),
        }
    }
    open(list.into_iter().collect()).into_iter().collect()
}

/// Whether the stream holds a fragment at its top level, which [`open`] would have to change.
pub(crate) fn has_fragment(stream: TokenStream) -> bool {
    stream
        .into_iter()
        .any(|it| matches!(it, TokenTree::Group(it) if it.delimiter() == Delimiter::None))
}

/// A `let` gets its semicolon, and `Vec<u8>` becomes `Vec::<u8>`, which may also begin an expression.
fn dissolved(fragment: TokenStream) -> Vec<TokenTree> {
    let mut tokens: Vec<TokenTree> = open(fragment.clone());
    if let Some(at) = tokens.iter().position(|tree| is_punct(tree, '<'))
        && matches!(tokens[..at], [.., TokenTree::Ident(_)])
        && syn::parse2::<Path>(fragment).is_ok()
    {
        tokens.splice(at..at, quote!(::));
    }
    if matches!(&tokens[..], [first, .., last] if is_word(first, "let") && !is_punct(last, ';')) {
        tokens.extend(quote!(;));
    }
    tokens
}

fn is_word(tree: &TokenTree, word: &str) -> bool {
    matches!(tree, TokenTree::Ident(ident) if ident == word)
}

pub(crate) fn is_punct(tree: &TokenTree, symbol: char) -> bool {
    matches!(tree, TokenTree::Punct(punct) if punct.as_char() == symbol)
}

/// A fragment's kind is not known here. A pattern or a type that reads as one of these expressions
/// may stand in parentheses too.
fn needs_parentheses(fragment: TokenStream, next: Option<&TokenTree>) -> bool {
    match syn::parse2::<Expr>(fragment.clone()) {
        // `-1` may be a const argument, which may not.
        Ok(Expr::Unary(unary)) if matches!(*unary.expr, Expr::Lit(_)) => {
            next.is_some_and(|tree| is_punct(tree, '.'))
        }
        Ok(
            Expr::Assign(_)
            | Expr::Binary(_)
            | Expr::Break(_)
            | Expr::Cast(_)
            | Expr::Closure(_)
            | Expr::Field(_)
            | Expr::Range(_)
            | Expr::Return(_)
            | Expr::Struct(_)
            | Expr::Unary(_),
        ) => true,
        // This is `&x` or `&raw const x`. Early releases of syn 2 have no variant for the second.
        Ok(_) if fragment.clone().into_iter().next().is_some_and(|it| is_punct(&it, '&')) => true,
        // `P { x: 1 }.ok()` may stand after `if`.
        Ok(_) => Expr::parse_without_eager_brace.parse2(fragment).is_err(),
        Err(_) => match syn::parse2::<Type>(fragment) {
            Ok(Type::TraitObject(it)) => it.dyn_token.is_some() && it.bounds.len() > 1,
            Ok(Type::ImplTrait(it)) => it.bounds.len() > 1,
            _ => false,
        },
    }
}

/// The same tokens with nothing between their braces. That is all there is to parse, so a body may
/// hold what syn cannot read.
///
/// The user's lock file may hold a syn that is older than `#[unsafe(no_mangle)]` and
/// `impl Trait + use<T>`. Those two keywords therefore become raw identifiers, which any syn reads
/// as the name of an ordinary attribute or trait.
pub(crate) fn outline(tokens: &[TokenTree]) -> TokenStream {
    let outline_one = |(at, tree): (usize, &TokenTree)| -> TokenTree {
        match (tree, tokens.get(at + 1)) {
            (TokenTree::Group(group), _) if group.delimiter() == Delimiter::Brace => {
                Group::new(Delimiter::Brace, TokenStream::new()).into()
            }
            (TokenTree::Group(group), _) => {
                let inside: Vec<TokenTree> = group.stream().into_iter().collect();
                let mut outlined = Group::new(group.delimiter(), outline(&inside));
                outlined.set_span(group.span());
                outlined.into()
            }
            (TokenTree::Ident(word), Some(TokenTree::Group(next)))
                if word == "unsafe" && next.delimiter() == Delimiter::Parenthesis =>
            {
                Ident::new_raw("unsafe", word.span()).into()
            }
            (TokenTree::Ident(word), Some(next)) if word == "use" && is_punct(next, '<') => {
                Ident::new_raw("use", word.span()).into()
            }
            _ => tree.clone(),
        }
    };
    tokens.iter().enumerate().map(outline_one).collect()
}

/// Runs a parser on tokens from [`open`], and also gives those that it took.
pub(crate) fn taken_by<T>(
    parser: impl FnOnce(ParseStream<'_>) -> Result<T>,
    input: ParseStream<'_>,
) -> Result<(T, Vec<TokenTree>)> {
    let mut cursor = input.cursor();
    let parsed: T = parser(input)?;
    let mut taken: Vec<TokenTree> = Vec::new();
    while cursor != input.cursor()
        && let Some((tree, rest)) = cursor.token_tree()
    {
        taken.push(tree);
        cursor = rest;
    }
    Ok((parsed, taken))
}

/// What is between the braces with which an item ends.
pub(crate) fn body(item: &[TokenTree]) -> TokenStream {
    match item.last() {
        Some(TokenTree::Group(braces)) => braces.stream(),
        _ => TokenStream::new(),
    }
}

pub(crate) fn set_body(item: &mut [TokenTree], body: TokenStream) {
    if let Some(TokenTree::Group(braces)) = item.last_mut() {
        let span = braces.span();
        *braces = Group::new(braces.delimiter(), body);
        braces.set_span(span);
    }
}

/// How many of an item's tokens are its outer attributes. Each has two.
pub(crate) fn attributes_length(item: &[TokenTree]) -> usize {
    2 * item.chunks(2).take_while(|pair| is_punct(&pair[0], '#')).count()
}
