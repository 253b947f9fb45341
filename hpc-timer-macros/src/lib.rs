//! The `#[timed]` attribute of `hpc-timer`. Depend on that crate, which documents it.

#![deny(missing_docs)]

mod expand;
mod fingerprint;
mod future;
mod options;
mod tokens;

use expand::Origin;
use proc_macro::TokenStream;

/// Use it as `hpc_timer::timed`.
#[proc_macro_attribute]
pub fn timed(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::expand(options.into(), item.into(), Origin::Written).into()
}

/// What `#[timed]` on an `impl`, a trait or a `mod` puts on each member.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn timed_member(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::expand(options.into(), item.into(), Origin::Inherited).into()
}
