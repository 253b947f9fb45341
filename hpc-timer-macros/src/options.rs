//! Parses what stands between the parentheses of `#[timed(…)]`.

use crate::tokens::{is_punct, taken_by};
use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Error, Expr, Ident, LitInt, Path, Result, Token};

const ACCEPTED: &str = "`name`, `flops`, `bytes`, `tag`, `parent`, `parallel`, `skip` and `crate`";
const FOR_GROUPS: [&str; 3] = ["skip", "crate", "__owner"];

#[derive(Default)]
pub(crate) struct Options {
    /// An expression. The compiler checks that it is a constant string.
    pub(crate) name: Option<TokenStream>,
    pub(crate) skip: bool,
    pub(crate) crate_path: Option<Path>,
    /// The options that are handed to the probe as written.
    pub(crate) forwarded: Vec<TokenStream>,
    /// The fingerprint of the `impl` or trait around the function. Only a group's mark has it.
    pub(crate) owner: Option<u32>,
    keys: Vec<Ident>,
}

impl Options {
    /// Fails on the first option that only makes sense on a single function.
    pub(crate) fn check_for_group(&self) -> Result<()> {
        match self.keys.iter().find(|key| !FOR_GROUPS.iter().any(|it| *key == it)) {
            Some(key) => Err(Error::new(
                key.span(),
                format!("`{key}` describes one function: put `#[timed({key} …)]` on that function"),
            )),
            None => Ok(()),
        }
    }

    /// The value of `crate`, even if other options are wrong. Their errors are reported through it.
    pub(crate) fn find_crate_path(options: TokenStream) -> Option<Path> {
        let tokens: Vec<TokenTree> = options.into_iter().collect();
        let mut options = tokens.split(|token| is_punct(token, ','));
        options.find_map(|option| syn::parse2::<Self>(quote!(#(#option)*)).ok()?.crate_path)
    }

    fn parse_one(&mut self, input: ParseStream<'_>) -> Result<()> {
        let key: Ident = input.call(Ident::parse_any).map_err(|error| {
            Error::new(error.span(), format!("expected an option; the options are {ACCEPTED}"))
        })?;
        if self.keys.contains(&key) {
            return Err(Error::new(key.span(), format!("`{key}` is given twice")));
        }
        match key.to_string().as_str() {
            "name" => {
                let (_, assignment) = taken_by(|input| value::<Expr>(&key, input), input)?;
                self.name = Some(assignment.into_iter().skip(1).collect());
            }
            "crate" => self.crate_path = Some(value(&key, input)?),
            "__owner" => self.owner = Some(value::<LitInt>(&key, input)?.base10_parse()?),
            "flops" | "bytes" | "tag" | "parent" => {
                let (_, assignment) = taken_by(|input| value::<Expr>(&key, input), input)?;
                self.forwarded.push(quote!(#key #(#assignment)*));
            }
            "parallel" | "skip" if input.peek(Token![=]) => {
                return Err(Error::new(key.span(), format!("`{key}` takes no value")));
            }
            "parallel" => self.forwarded.push(key.to_token_stream()),
            "skip" => self.skip = true,
            _ => {
                let message = format!("unknown option `{key}`; the options are {ACCEPTED}");
                return Err(Error::new(key.span(), message));
            }
        }
        self.keys.push(key);
        Ok(())
    }
}

impl Parse for Options {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let mut options = Self::default();
        while !input.is_empty() {
            options.parse_one(input)?;
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        Ok(options)
    }
}

fn value<T: Parse>(key: &Ident, input: ParseStream<'_>) -> Result<T> {
    if input.parse::<Option<Token![=]>>()?.is_none() {
        return Err(Error::new(key.span(), format!("`{key}` needs a value: `{key} = …`")));
    }
    input.parse()
}
