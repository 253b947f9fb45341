//! Puts a probe into a function, or marks each member of a group for one.
//!
//! A group (`impl`, trait, `mod`) only appends `#[timed_member]` to its members. A member's own
//! `#[timed]` then expands first and removes the mark, so it wins under any alias or `cfg_attr`.

use crate::fingerprint;
use crate::future::Future;
use crate::options::Options;
use crate::tokens::{self, attributes_length, has_fragment, open, open_list, outline, taken_by};
use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Attribute, Error, ImplItem, Item, ItemFn, Path, Result, Stmt, TraitItem, parse_quote};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    /// The user put the attribute on this item.
    Written,
    /// The user put it on a group that holds this item.
    Inherited,
}

/// On an error the item is kept, so that the error is the only one.
pub(crate) fn expand(options: TokenStream, item: TokenStream, origin: Origin) -> TokenStream {
    let mut item: Vec<TokenTree> = open(item);
    let options: TokenStream = open_list(options);
    let mut crate_path: Option<Path> = Options::find_crate_path(options.clone());
    let errors = instrument(options, &mut item, origin, &mut crate_path).err();
    let errors = errors.into_iter().flatten().map(|error| report(&error, crate_path.as_ref()));
    quote!(#(#errors)* #(#item)*)
}

/// A call of `compile_error!` through hpc-timer. The call that syn makes goes through `::core`,
/// which means nothing in edition 2015, and may be a renamed dependency in any other.
fn report(error: &Error, crate_path: Option<&Path>) -> TokenStream {
    // The first and the last token of the call decide what the compiler underlines.
    let by_syn: Vec<TokenTree> = error.to_compile_error().into_iter().collect();
    let (start, message): (Span, Option<&TokenTree>) = (by_syn[0].span(), by_syn.last());
    let path: TokenStream =
        crate_path.map_or_else(|| quote_spanned!(start=> ::hpc_timer), Path::to_token_stream);
    let path = path.into_iter().map(|mut token| {
        token.set_span(token.span().located_at(start));
        token
    });
    quote_spanned!(start=> #(#path)*::__private::compile_error! #message)
}

/// If the item has no `crate_path` of its own, this fills in that of the enclosing group.
fn instrument(
    options: TokenStream,
    item: &mut Vec<TokenTree>,
    origin: Origin,
    crate_path: &mut Option<Path>,
) -> Result<()> {
    let parsed: Item = syn::parse2(outline(item)).map_err(|error| {
        Error::new(error.span(), format!("`#[timed]` cannot read this item: {error}"))
    })?;
    let inherited: Options = take_mark(item, attributes(&parsed).ok_or_else(not_timeable)?)?;
    *crate_path = crate_path.take().or(inherited.crate_path);
    let options: Options = syn::parse2(options)?;
    if options.skip {
        return Ok(());
    }
    let default: Path = parse_quote!(::hpc_timer);
    let crate_path: &Path = options.crate_path.as_ref().or(crate_path.as_ref()).unwrap_or(&default);

    let body: TokenStream = tokens::body(item);
    let edited: TokenStream = match &parsed {
        Item::Fn(function) => {
            match obstacle(function) {
                Some(error) if origin == Origin::Written => return Err(error),
                Some(_) => return Ok(()),
                None => {}
            }
            // The heading of a group is the better fingerprint, as it outlives edits to the body.
            let owner: Option<u32> = options.owner.or(inherited.owner);
            let fingerprint: u32 = owner.unwrap_or_else(|| fingerprint::of_function(item));
            let statements: Vec<TokenTree> = open(body.clone());
            let [attributes, items] = preamble.parse2(outline(&statements))?;
            let probe = Probe { function, fingerprint, options: &options, crate_path };
            match Future::of(&function.sig, &statements[attributes..]) {
                Some(it) if origin == Origin::Inherited && !it.is_safe_in_groups(&function.sig) => {
                    return Ok(());
                }
                Some(future) => probe.around(&future, item, statements.split_at(attributes)),
                None => probe.before(body, &statements, [attributes, items]),
            }
        }
        group => {
            options.check_for_group()?;
            let owner: Option<u32> =
                (!matches!(group, Item::Mod(_))).then(|| fingerprint::of_heading(item));
            with_marks(body, group, owner, crate_path)?
        }
    };
    tokens::set_body(item, edited);
    Ok(())
}

fn not_timeable() -> Error {
    let message =
        "`#[timed]` goes on a function with a body, an `impl`, a trait or an inline `mod`";
    Error::new(Span::call_site(), message)
}

/// The attributes of an item that `#[timed]` can go on.
fn attributes(item: &Item) -> Option<&[Attribute]> {
    match item {
        Item::Fn(item) => Some(&item.attrs),
        Item::Impl(item) => Some(&item.attrs),
        Item::Trait(item) => Some(&item.attrs),
        Item::Mod(item) if item.content.is_some() => Some(&item.attrs),
        _ => None,
    }
}

fn with_marks(
    members: TokenStream,
    group: &Item,
    owner: Option<u32>,
    crate_path: &Path,
) -> Result<TokenStream> {
    let is_timeable = |input: ParseStream<'_>| -> Result<bool> {
        Ok(match group {
            Item::Impl(_) => matches!(input.parse()?, ImplItem::Fn(_)),
            Item::Trait(_) => matches!(input.parse()?, TraitItem::Fn(it) if it.default.is_some()),
            _ => attributes(&input.parse()?).is_some(),
        })
    };
    let owner: Option<TokenStream> = owner.map(|owner| quote!(, __owner = #owner));
    let mark = quote!(#[#crate_path::__private::timed_member(crate = #crate_path #owner)]);
    let members: Vec<TokenTree> = open(members);
    // These are the places at which the attributes of each timeable member end.
    let find_places = |input: ParseStream<'_>| -> Result<Vec<usize>> {
        let mut places: Vec<usize> = Vec::new();
        let mut start: usize = taken_by(Attribute::parse_inner, input)?.1.len();
        while !input.is_empty() {
            let (timeable, member) = taken_by(is_timeable, input)?;
            places.extend(timeable.then(|| start + attributes_length(&member)));
            start += member.len();
        }
        Ok(places)
    };
    let mut places = find_places.parse2(outline(&members))?.into_iter().peekable();
    let mut marked = TokenStream::new();
    for (at, token) in members.into_iter().enumerate() {
        marked.extend(places.next_if_eq(&at).map(|_| mark.clone()));
        marked.extend([token]);
    }
    if matches!(group, Item::Mod(_)) {
        // With this import, `#[timed(skip)]` works inside the module without one of the user's.
        marked.extend(quote!(use #crate_path::__private::attribute::*;));
    }
    Ok(marked)
}

/// Removes the mark that an enclosing group left, and gives its options.
fn take_mark(item: &mut Vec<TokenTree>, attributes: &[Attribute]) -> Result<Options> {
    match attributes.iter().position(|attribute| ends_in(attribute.path(), "timed_member")) {
        Some(index) => {
            item.drain(2 * index..2 * index + 2);
            attributes[index].parse_args()
        }
        None => Ok(Options::default()),
    }
}

/// Why a probe in this function would not compile.
fn obstacle(function: &ItemFn) -> Option<Error> {
    if let Some(keyword) = &function.sig.constness {
        let message = "`#[timed]` cannot time a `const fn`, which cannot read a clock";
        return Some(Error::new(keyword.span, message));
    }
    let naked = function.attrs.iter().find(|attribute| is_naked(attribute))?;
    Some(Error::new_spanned(naked, "`#[timed]` cannot add code to a naked function"))
}

/// Whether it is `#[unsafe(naked)]`, as [`outline`] spells that.
fn is_naked(attribute: &Attribute) -> bool {
    attribute.path().is_ident("r#unsafe")
        && attribute.parse_args::<Path>().is_ok_and(|inner| inner.is_ident("naked"))
}

/// All that goes into one function's probe.
struct Probe<'a> {
    function: &'a ItemFn,
    fingerprint: u32,
    options: &'a Options,
    crate_path: &'a Path,
}

impl Probe<'_> {
    /// The name that the user gave, or else what identifies the function.
    fn name_or_identity(&self) -> std::result::Result<TokenStream, TokenStream> {
        let Self { crate_path, fingerprint, .. } = self;
        let own_name: String = self.function.sig.ident.unraw().to_string();
        let name =
            self.options.name.as_ref().map(|name| quote!(#crate_path::__constant_name!(#name)));
        name.ok_or_else(|| quote!(#own_name #fingerprint))
    }

    /// Gives the body of a plain function, whose `statements` begin with so many attributes and items.
    fn before(
        &self,
        body: TokenStream,
        statements: &[TokenTree],
        preamble: [usize; 2],
    ) -> TokenStream {
        let (crate_path, forwarded) = (self.crate_path, &self.options.forwarded);
        let form: TokenStream = match self.name_or_identity() {
            Ok(name) => quote!(block [#name]),
            Err(identity) => quote!(function [#identity]),
        };
        let probe = quote!(#crate_path::__probe!(#form #(#forwarded),*););
        // The probe should follow the body's leading items, since clippy wants no item after a statement.
        // That means opening the body, which is safe only if it holds no `macro_rules!` fragment.
        match preamble {
            [0, 0] => quote!(#probe #body),
            [0, _] if has_fragment(body.clone()) => quote!(#probe { #body }),
            [attributes, items] => {
                let (before, after) = statements.split_at(attributes + items);
                quote!(#(#before)* #probe #(#after)*)
            }
        }
    }

    /// Gives the body of a function that makes a future. Its inner attributes stay where they are.
    fn around(
        &self,
        future: &Future,
        item: &[TokenTree],
        (attributes, rest): (&[TokenTree], &[TokenTree]),
    ) -> TokenStream {
        let (crate_path, forwarded) = (self.crate_path, &self.options.forwarded);
        let site: TokenStream = match self.name_or_identity() {
            Ok(name) => quote!([named #name]),
            Err(identity) => quote!([function #identity]),
        };
        let statements: TokenStream =
            if attributes.is_empty() { tokens::body(item) } else { quote!(#(#rest)*) };
        let mut body = Group::new(Delimiter::Brace, statements);
        body.set_span(item.last().map_or_else(Span::call_site, TokenTree::span));
        let probe = |future: TokenStream| quote!(#crate_path::__probe!(future #site #future #(#forwarded),*));
        let timed: TokenStream = future.timed(&self.function.sig, body, crate_path, probe);
        quote!(#(#attributes)* #timed)
    }
}

/// How many tokens are inner attributes, and how many after those are items.
fn preamble(input: ParseStream<'_>) -> Result<[usize; 2]> {
    let (attributes, mut items) = (taken_by(Attribute::parse_inner, input)?.1.len(), 0);
    while input.fork().parse().is_ok_and(|statement: Stmt| is_item(&statement)) {
        items += taken_by(Stmt::parse, input)?.1.len();
    }
    input.parse::<TokenStream>()?;
    Ok([attributes, items])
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
