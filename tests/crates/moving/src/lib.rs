//! An attribute that rewrites a function by a template, to stand for those that move its body.

use proc_macro::{Group, TokenStream, TokenTree};

/// Replaces the function by the template, in which `HEAD` is all but its body, and `BODY` is that.
#[proc_macro_attribute]
pub fn rewrite(template: TokenStream, function: TokenStream) -> TokenStream {
    let mut head: Vec<TokenTree> = function.into_iter().collect();
    let body: TokenTree = head.pop().expect("a function ends with its body");
    fill(template, &head, &body)
}

fn fill(template: TokenStream, head: &[TokenTree], body: &TokenTree) -> TokenStream {
    let fill_one = |token: TokenTree| match token {
        TokenTree::Ident(word) if word.to_string() == "HEAD" => head.to_vec(),
        TokenTree::Ident(word) if word.to_string() == "BODY" => vec![body.clone()],
        TokenTree::Group(group) => {
            vec![Group::new(group.delimiter(), fill(group.stream(), head, body)).into()]
        }
        other => vec![other],
    };
    template.into_iter().flat_map(fill_one).collect()
}
