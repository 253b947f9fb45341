//! Short names for functions, and look-up by any form of a name.
//!
//! A timed function is recorded under its full path, such as `app::grid::Grid<_>::get`. Its *forms*
//! are the ways to abbreviate that, such as `Grid::get`.

use super::data::Region;
use std::borrow::Cow;
use std::collections::HashMap;

/// The full name that a form stands for, unless several names share the form.
#[derive(Clone, Debug, PartialEq)]
enum Owner {
    One(String),
    Several,
}

/// The short names of a set of regions.
#[derive(Debug, Default)]
pub struct Names {
    owners: HashMap<String, Owner>,
    /// Methods by their bare name, such as `get` for `Grid::get`. Look-ups try these last.
    methods: HashMap<String, Owner>,
    short: HashMap<String, String>,
}

impl Names {
    /// Gives each of the regions the shortest name that none of the others shares.
    pub fn new<'a>(regions: impl Iterator<Item = &'a Region>) -> Self {
        let forms_by_name: HashMap<&str, Vec<String>> = regions
            .map(|region| (region.name.as_str(), region.function))
            .collect::<HashMap<&str, bool>>()
            .into_iter()
            .map(|(name, function)| (name, if function { short_forms(name) } else { Vec::new() }))
            .collect();
        let mut names = Self::default();
        for (&name, forms) in &forms_by_name {
            forms.iter().for_each(|form| claim(&mut names.owners, form, name));
            if let Some((_, method)) = forms.first().and_then(|form| form.rsplit_once("::")) {
                claim(&mut names.methods, method, name);
            }
        }
        // A full name always means itself.
        for &name in forms_by_name.keys() {
            names.owners.insert(name.to_owned(), Owner::One(name.to_owned()));
        }
        for (name, forms) in forms_by_name {
            if let Some(form) = forms.into_iter().find(|form| names.resolve(form) == Some(name)) {
                names.short.insert(name.to_owned(), form);
            }
        }
        names
    }

    /// The shortest form that means this region alone, with its tag.
    pub fn label(&self, region: &Region) -> String {
        region.tagged(self.short(&region.name))
    }

    pub(crate) fn short<'a>(&'a self, name: &'a str) -> &'a str {
        self.short.get(name).map_or(name, String::as_str)
    }

    /// The shortest name that selects only this region in a filter. In a filter `dot` also matches
    /// `Grid::dot`, so the function `dot` needs its full path if there is such a method.
    pub(crate) fn for_filter<'a>(&'a self, name: &'a str) -> &'a str {
        Some(self.short(name)).filter(|short| !self.methods.contains_key(*short)).unwrap_or(name)
    }

    /// The full name that `query` means, and the tag if it asks for one.
    pub fn look_up<'a>(&'a self, query: &'a str) -> Option<(&'a str, Option<&'a str>)> {
        if let Some(name) = self.resolve(query) {
            return Some((name, None));
        }
        // Names and tags may both hold brackets, so try each place where the tag could begin.
        let body: &str = query.strip_suffix(']')?;
        body.rmatch_indices('[')
            .find_map(|(at, _)| Some((self.resolve(&body[..at])?, Some(&body[at + 1..]))))
    }

    fn resolve(&self, form: &str) -> Option<&str> {
        let find = |form: &str| self.owners.get(form).or_else(|| self.methods.get(form));
        // A script may hold a key from an older profile, with `{{closure}}` in it.
        match find(form).or_else(|| find(&without_closures(form)))? {
            Owner::One(name) => Some(name),
            Owner::Several => None,
        }
    }
}

fn claim(owners: &mut HashMap<String, Owner>, form: &str, name: &str) {
    let ours = Owner::One(name.to_owned());
    let owner: &mut Owner = owners.entry(form.to_owned()).or_insert_with(|| ours.clone());
    if *owner != ours {
        *owner = Owner::Several;
    }
}

/// Removes the segments that the compiler makes up for code without a name, such as `{{closure}}`
/// and `{{constant}}`. They also occur between brackets, in the path of a type that a closure defines.
pub fn without_closures(path: &str) -> Cow<'_, str> {
    if !path.contains("::{{") {
        return Cow::Borrowed(path);
    }
    let mut pieces = path.split("::{{");
    let mut kept: String = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once("}}") {
            Some((_, rest)) => kept.push_str(rest),
            None => kept.extend(["::{{", piece]),
        }
    }
    Cow::Owned(kept)
}

/// The ways to abbreviate a function's path, shortest first.
pub fn short_forms(path: &str) -> Vec<String> {
    let mut segments: Vec<&str> = split_outside_brackets(path, "::");
    segments.retain(|segment| !segment.starts_with("{{"));
    let [.., owner, function] = segments[..] else { return Vec::new() };
    let mut forms: Vec<String> = Vec::new();
    match self_type_and_trait(owner) {
        Some((self_type, of_trait)) => {
            let owners = owner_forms(self_type, of_trait).into_iter();
            forms.extend(owners.map(|owner| format!("{owner}::{function}")));
        }
        None => forms.push(function.to_owned()),
    }
    // Real paths are short; the bound is for the sake of damaged files.
    forms.extend((0..segments.len() - 1).rev().take(32).map(|from| segments[from..].join("::")));
    forms
}

/// The ways to write what a method belongs to, shortest first.
fn owner_forms(self_type: &str, of_trait: Option<&str>) -> Vec<String> {
    let whole: String = without_modules(self_type);
    let tidy: String = without_placeholders(&whole);
    let mut forms: Vec<String> = Vec::new();
    // The type of a blanket impl is `_`, which says nothing without the trait.
    if of_trait.is_none() || !["_", "&_", "&mut _"].contains(&whole.as_str()) {
        let plain: &str = whole.split('<').next().unwrap_or(&whole);
        if plain.chars().all(|it| it.is_alphanumeric() || it == '_') {
            forms.push(plain.to_owned());
        }
        forms.extend([tidy.clone(), whole.clone()]);
    }
    if let Some(of_trait) = of_trait.map(without_modules) {
        forms.push(format!("<{tidy} as {}>", without_placeholders(&of_trait)));
        forms.push(format!("<{whole} as {of_trait}>"));
    }
    forms.dedup();
    forms
}

/// Splits the path segment before a method's name into its type and its trait, if it has one. The
/// segment may be `Type`, `<Type as Trait>`, `<impl Type>` or `<impl Trait for Type>`. A module
/// gives `None`.
pub fn self_type_and_trait(segment: &str) -> Option<(&str, Option<&str>)> {
    let Some(inner) = segment.strip_prefix('<').and_then(|rest| rest.strip_suffix('>')) else {
        return segment.starts_with(char::is_uppercase).then_some((segment, None));
    };
    let inner: &str = inner.strip_prefix("impl ").unwrap_or(inner);
    let by_as: Vec<&str> = split_outside_brackets(inner, " as ");
    let by_for: Vec<&str> = split_outside_brackets(inner, " for ");
    match (&by_as[..], &by_for[..]) {
        (&[self_type, of_trait], _) | (_, &[of_trait, self_type]) => {
            Some((self_type, Some(of_trait)))
        }
        _ => Some((inner, None)),
    }
}

/// Splits `text` at each `separator` that is not inside `<>`, `()` or `[]`. So `a::B<c::D>` split
/// at `::` gives `a` and `B<c::D>`.
pub fn split_outside_brackets<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    let mut parts: Vec<&str> = Vec::new();
    let (mut depth, mut start): (usize, usize) = (0, 0);
    for (at, character) in text.char_indices() {
        match character {
            '<' | '(' | '[' => depth += 1,
            '>' if text[..at].ends_with('-') => {}
            '>' | ')' | ']' => depth = depth.saturating_sub(1),
            _ if depth == 0 && at >= start && text[at..].starts_with(separator) => {
                parts.push(&text[start..at]);
                start = at + separator.len();
            }
            _ => {}
        }
    }
    parts.push(&text[start..]);
    parts
}

/// `a::Grid<b::Cell>` becomes `Grid<Cell>`.
fn without_modules(type_name: &str) -> String {
    let mut short = String::new();
    for piece in type_name.split("::") {
        // What stands before the `::` of `<T as Trait>::Output` is no module.
        if short.ends_with('>') {
            short.push_str("::");
        }
        short.truncate(short.trim_end_matches(|it: char| it.is_alphanumeric() || it == '_').len());
        short.push_str(piece);
    }
    short
}

/// Drops every generic list that holds only placeholders: `Grid<Cell<'_, _>, _>` becomes
/// `Grid<Cell, _>`.
fn without_placeholders(type_name: &str) -> String {
    let mut pieces = type_name.split('<');
    let mut short: String = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('>') {
            Some((list, rest)) if list.split(", ").all(|it| it == "_" || it == "'_") => {
                short.push_str(rest);
            }
            _ => short.extend(["<", piece]),
        }
    }
    short
}

#[cfg(test)]
mod tests {
    use super::*;

    fn regions(paths: &[&str]) -> Vec<Region> {
        let region = |name: &&str| Region {
            name: name.to_string(),
            tag: None,
            function: name.contains("::"),
            file: String::new(),
            line: 0,
            skip_key: None,
            over_ranks: None,
        };
        paths.iter().map(region).collect()
    }

    fn labels(paths: &[&str]) -> Vec<String> {
        let regions = regions(paths);
        let names = Names::new(regions.iter());
        regions.iter().map(|region| names.label(region)).collect()
    }

    #[test]
    fn every_kind_of_owner_is_shortened() {
        for (path, short) in [
            ("app::cg::solve", "solve"),
            ("app::Solver::step", "Solver::step"),
            ("app::Grid<_>::get", "Grid::get"),
            ("<app::Solver as core::ops::Add<app::X>>::add", "Solver::add"),
            ("app::io::<impl app::Solver>::load", "Solver::load"),
            ("app::io::<impl core::fmt::Debug for app::Solver>::fmt", "Solver::fmt"),
            ("<[f64] as app::Norm>::norm", "[f64]::norm"),
            ("<fn() -> app::X as app::Run>::run", "fn() -> X::run"),
            ("app::main::{{closure}}::helper", "helper"),
            ("<_ as app::Scalar<_>>::clip", "<_ as Scalar>::clip"),
            ("<&app::Grid<'_, _> as core::ops::Neg>::neg", "&Grid::neg"),
        ] {
            assert_eq!(labels(&[path]), [short]);
        }
    }

    #[test]
    fn segments_that_the_compiler_made_are_removed() {
        for (path, key) in [
            ("a::main::{{closure}}::{{closure}}::f", "a::main::f"),
            ("a::N::{{constant}}::f", "a::N::f"),
            ("<a::f::{{closure}}::S as a::f::{{closure}}::T>::g", "<a::f::S as a::f::T>::g"),
            ("a::f::{{closure}}", "a::f"),
            ("a::{{damaged", "a::{{damaged"),
        ] {
            assert_eq!(without_closures(path), key);
        }
    }

    #[test]
    fn clashing_names_grow_until_they_differ() {
        assert_eq!(labels(&["app::a::run", "app::b::run"]), ["a::run", "b::run"]);
        assert_eq!(labels(&["app::run", "run"]), ["app::run", "run"]);
        assert_eq!(labels(&["app::run", "app::Job::run"]), ["run", "Job::run"]);
        assert_eq!(labels(&["a::G<f32>::f", "a::G<f64>::f"]), ["G<f32>::f", "G<f64>::f"]);
        assert_eq!(
            labels(&["<a::S as a::X>::f", "<a::S as a::Y>::f"]),
            ["<S as X>::f", "<S as Y>::f"]
        );
    }

    #[test]
    fn placeholders_are_shown_only_beside_what_tells_names_apart() {
        let paths = ["<a::G<_, _> as a::At<usize>>::at", "<a::G<_, _> as a::At<a::P<'_, _>>>::at"];
        assert_eq!(labels(&paths), ["<G as At<usize>>::at", "<G as At<P>>::at"]);
        let names = Names::new(regions(&paths).iter());
        assert_eq!(names.look_up("<G<_, _> as At<usize>>::at"), Some((paths[0], None)));
        assert_eq!(
            labels(&["a::G<a::Own<_>, _>::f", "a::G<_, <_ as a::Data>::Item>::f"]),
            ["G<Own, _>::f", "G<_, <_ as Data>::Item>::f"]
        );
    }

    #[test]
    fn look_up_takes_any_unambiguous_form() {
        let names = Names::new(regions(&["a::x::run", "a::y::run", "a::S::step", "v[0"]).iter());
        assert_eq!(names.look_up("run"), None);
        assert_eq!(names.look_up("x::run"), Some(("a::x::run", None)));
        assert_eq!(names.look_up("step"), Some(("a::S::step", None)));
        assert_eq!(names.look_up("S::step[a[1]]"), Some(("a::S::step", Some("a[1]"))));
        assert_eq!(names.look_up("v[0[2]"), Some(("v[0", Some("2"))));
    }
}
