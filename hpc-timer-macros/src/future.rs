//! Finds the future in a function, and hands it to a probe.
//!
//! With timing on, the body of an `async fn` moves into an `async` block. What comes first in that block keeps
//! the move from changing when the parameters are dropped, or how the result is coerced.

use crate::tokens::{open, outline};
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Expr, FnArg, Pat, Path, ReturnType, Signature, Type};

/// The part of a function's body that is its future.
pub(crate) enum Future {
    /// The function is an `async fn`.
    Body,
    /// The body is `async { … }`.
    Block,
    /// The body is `Box::pin(async { … })`, which is what `#[async_trait]` makes of a method.
    PinnedBlock,
}

impl Future {
    /// `statements` are the body's, without its inner attributes.
    pub(crate) fn of(signature: &Signature, statements: &[TokenTree]) -> Option<Self> {
        if signature.asyncness.is_some() {
            return Some(Self::Body);
        }
        match syn::parse2(outline(statements)).ok()? {
            Expr::Async(_) => Some(Self::Block),
            Expr::Call(call) if call.args.len() == 1 && matches!(call.args[0], Expr::Async(_)) => {
                let Expr::Path(callee) = &*call.func else { return None };
                (callee.path.segments.last()?.ident == "pin").then_some(Self::PinnedBlock)
            }
            _ => None,
        }
    }

    /// Whether a group may time it. A block that is written by hand may need the function's return type to
    /// coerce its result, which a probe would hide from it.
    pub(crate) fn is_safe_in_groups(&self, signature: &Signature) -> bool {
        matches!(self, Self::Body)
            || signature.generics.lifetimes().any(|it| it.lifetime.ident == "async_trait")
    }

    /// Gives the new body. `body` is the old one, unopened if it can be, and `probe` makes a probe of a future.
    pub(crate) fn timed(
        &self,
        signature: &Signature,
        body: Group,
        crate_path: &Path,
        probe: impl FnOnce(TokenStream) -> TokenStream,
    ) -> TokenStream {
        if let Self::Body = self {
            let (captures, hint) = (captures(signature), hint_of_result(signature, crate_path));
            // Clippy wants a semicolon where nothing is returned.
            let end = matches!(signature.output, ReturnType::Default).then(|| quote!(;));
            let timed: TokenStream = probe(quote!([body [#captures #hint] #body]));
            return quote!(#timed #end);
        }
        match (self, &open(body.stream())[..]) {
            (Self::PinnedBlock, [pin @ .., TokenTree::Group(arguments)]) => {
                let mut block: Vec<TokenTree> = open(arguments.stream());
                block.pop_if(|it| crate::tokens::is_punct(it, ','));
                let timed: TokenStream = probe(quote!([expression #(#block)*]));
                quote!(#(#pin)*(#timed))
            }
            (_, block) => probe(quote!([expression #(#block)*])),
        }
    }
}

/// A block drops what it has captured in the order of first mention, and a function drops its last parameter
/// first. Without a mention, a block would also take only the fields that it uses.
fn captures(signature: &Signature) -> TokenStream {
    let capture = |input: &FnArg| -> Option<TokenStream> {
        let (attributes, name) = match input {
            FnArg::Receiver(it) => (&it.attrs, it.self_token.to_token_stream()),
            FnArg::Typed(it) => match &*it.pat {
                Pat::Ident(binding) => (&it.attrs, binding.ident.to_token_stream()),
                _ => return None,
            },
        };
        let conditions = attributes.iter().filter(|it| it.path().is_ident("cfg"));
        Some(quote!(#(#conditions)* let _ = &#name;))
    };
    signature.inputs.iter().rev().filter_map(capture).collect()
}

/// A `return` that never runs, and tells the block its type. There is none for a type that cannot be written
/// in an expression, or that printing might change.
fn hint_of_result(signature: &Signature, crate_path: &Path) -> Option<TokenStream> {
    fn can_be_copied(tokens: TokenStream) -> bool {
        tokens.into_iter().all(|tree| match tree {
            TokenTree::Group(it) => {
                [Delimiter::Parenthesis, Delimiter::Bracket].contains(&it.delimiter())
                    && can_be_copied(it.stream())
            }
            TokenTree::Ident(word) => word != "impl",
            _ => true,
        })
    }
    let ReturnType::Type(_, result) = &signature.output else { return None };
    (!matches!(**result, Type::Never(_)) && can_be_copied(result.to_token_stream())).then(|| {
        quote!(if let #crate_path::__private::Some(__hpc_timer_result) = #crate_path::__private::None::<#result> {
            return __hpc_timer_result;
        })
    })
}
