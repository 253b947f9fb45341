//! Puts a probe into a function, or marks each member of a group for one.
//!
//! A group (`impl`, trait, `mod`) only appends `#[timed_member]` to its members. A member's own
//! `#[timed]` then expands first and removes the mark, so it wins under any alias or `cfg_attr`.

use crate::options::Options;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{
    Attribute, Block, Error, Expr, ImplItem, Item, ItemFn, Path, Result, Stmt, TraitItem,
    parse_quote,
};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    /// The user put the attribute on this item.
    Written,
    /// The user put it on a group that holds this item.
    Inherited,
}

/// On an error the item is kept, so that the error is the only one.
pub(crate) fn expand(options: TokenStream, item: TokenStream, origin: Origin) -> TokenStream {
    let Ok(mut parsed) = syn::parse2::<Item>(item.clone()) else {
        let error = not_timeable().into_compile_error();
        return quote!(#error #item);
    };
    let error = instrument(options, &mut parsed, origin).err().map(Error::into_compile_error);
    quote!(#error #parsed)
}

fn instrument(options: TokenStream, item: &mut Item, origin: Origin) -> Result<()> {
    let inherited: Options = take_mark(attributes(item).ok_or_else(not_timeable)?)?;
    let mut options: Options = syn::parse2(options)?;
    if options.skip {
        return Ok(());
    }
    let crate_path: Path = (options.crate_path.take())
        .or(inherited.crate_path)
        .unwrap_or_else(|| parse_quote!(::hpc_timer));

    let Item::Fn(function) = item else {
        options.check_for_group()?;
        mark_members(item, &crate_path);
        return Ok(());
    };
    match obstacle(function) {
        Some(error) if origin == Origin::Written => return Err(error),
        Some(_) => {}
        None => insert_probe(&mut function.block, &options, &crate_path),
    }
    Ok(())
}

fn not_timeable() -> Error {
    let message =
        "`#[timed]` goes on a function with a body, an `impl`, a trait or an inline `mod`";
    Error::new(Span::call_site(), message)
}

/// The attributes of an item that `#[timed]` can go on.
fn attributes(item: &mut Item) -> Option<&mut Vec<Attribute>> {
    match item {
        Item::Fn(item) => Some(&mut item.attrs),
        Item::Impl(item) => Some(&mut item.attrs),
        Item::Trait(item) => Some(&mut item.attrs),
        Item::Mod(item) if item.content.is_some() => Some(&mut item.attrs),
        _ => None,
    }
}

fn mark_members(group: &mut Item, crate_path: &Path) {
    let mark = || -> Attribute {
        parse_quote!(#[#crate_path::__private::timed_member(crate = #crate_path)])
    };
    match group {
        Item::Impl(group) => {
            for member in &mut group.items {
                if let ImplItem::Fn(function) = member {
                    function.attrs.push(mark());
                }
            }
        }
        Item::Trait(group) => {
            for member in &mut group.items {
                if let TraitItem::Fn(function) = member
                    && function.default.is_some()
                {
                    function.attrs.push(mark());
                }
            }
        }
        Item::Mod(group) => {
            if let Some((_, members)) = &mut group.content {
                members.iter_mut().filter_map(attributes).for_each(|list| list.push(mark()));
                // So that `#[timed(skip)]` needs no import in there.
                members.push(parse_quote!(use #crate_path::__private::attribute::*;));
            }
        }
        _ => {}
    }
}

/// Removes the mark that an enclosing group left, and gives its options.
fn take_mark(attributes: &mut Vec<Attribute>) -> Result<Options> {
    match attributes.iter().position(|attribute| ends_in(attribute.path(), "timed_member")) {
        Some(index) => attributes.remove(index).parse_args(),
        None => Ok(Options::default()),
    }
}

/// Why a probe in this function would not compile, or would give a false time.
fn obstacle(function: &ItemFn) -> Option<Error> {
    const ASYNC: &str = "`#[timed]` cannot time an `async fn`, which may pause and change threads; \
                         time the plain functions that it calls";
    let signature = &function.sig;
    if let Some(keyword) = &signature.constness {
        let message = "`#[timed]` cannot time a `const fn`, which cannot read a clock";
        Some(Error::new(keyword.span, message))
    } else if let Some(keyword) = &signature.asyncness {
        Some(Error::new(keyword.span, ASYNC))
    } else if only_makes_a_future(&function.block) {
        Some(Error::new(signature.ident.span(), ASYNC))
    } else {
        let naked = function.attrs.iter().find(|attribute| is_naked(attribute))?;
        Some(Error::new_spanned(naked, "`#[timed]` cannot add code to a naked function"))
    }
}

/// `async { … }` or `Box::pin(async { … })`, which is what `#[async_trait]` makes of a method.
fn only_makes_a_future(body: &Block) -> bool {
    match body.stmts.as_slice() {
        [Stmt::Expr(Expr::Async(_), None)] => true,
        [Stmt::Expr(Expr::Call(call), None)] => {
            matches!(&*call.func, Expr::Path(callee) if ends_in(&callee.path, "pin"))
                && matches!(call.args.first(), Some(Expr::Async(_)))
        }
        _ => false,
    }
}

fn is_naked(attribute: &Attribute) -> bool {
    attribute.path().is_ident("unsafe")
        && attribute.parse_args::<Path>().is_ok_and(|inner| inner.is_ident("naked"))
}

fn insert_probe(body: &mut Block, options: &Options, crate_path: &Path) {
    let name: TokenStream = options.name.to_token_stream();
    let forwarded = &options.forwarded;
    let probe: Stmt = parse_quote!(#crate_path::__probe!(function [#name] #(#forwarded),*););
    // After the leading items, or clippy would find them out of place.
    let position = body.stmts.iter().take_while(|statement| is_item(statement)).count();
    body.stmts.insert(position, probe);
}

fn is_item(statement: &Stmt) -> bool {
    match statement {
        Stmt::Item(_) => true,
        Stmt::Macro(call) => ends_in(&call.mac.path, "thread_local"),
        _ => false,
    }
}

fn ends_in(path: &Path, name: &str) -> bool {
    path.segments.last().is_some_and(|segment| segment.ident == name)
}
