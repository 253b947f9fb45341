//! Points to `region!(name = …)` when a variable stands where a constant name belongs.
//!
//! The compiler's own error for that cannot be reworded. And a macro cannot tell a variable from a constant
//! whose name is in lower case, so the hint beside that error must be a warning.

/// It has a `check` that warns if the name `SEEMS_VARIABLE`.
pub struct NameHint<const SEEMS_VARIABLE: bool>;

impl NameHint<false> {
    /// Does nothing.
    #[inline(always)]
    pub const fn check() {}
}

impl NameHint<true> {
    /// Does nothing but warn.
    #[deprecated(note = "a name that is made at run time is written `region!(name = …)`")]
    #[inline(always)]
    pub const fn check() {}
}

/// Whether an expression's text begins with a variable or with `format!`, after any `&` and `*`.
pub const fn seems_variable(text: &str) -> bool {
    let mut rest: &[u8] = text.as_bytes();
    while let [b'&' | b'*' | b' ', after @ ..] = rest {
        rest = after;
    }
    if matches!(rest, [b'f', b'o', b'r', b'm', b'a', b't', b'!', ..]) {
        return true;
    }
    let is_lower_case: bool = matches!(rest, [b'a'..=b'z', ..]);
    while let [b'a'..=b'z' | b'0'..=b'9' | b'_', after @ ..] = rest {
        rest = after;
    }
    is_lower_case && matches!(rest, [] | [b'.' | b'[', ..])
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_variables_and_format_seem_variable() {
        for text in ["label", "&self.name", "&*names[2]", "&format!(\"{}\", 1)", "name_2.as_str()"]
        {
            assert!(super::seems_variable(text), "{text}");
        }
        for text in [
            "NAME",
            "names::SOLVE",
            "concat!(\"a\")",
            "name_of(2)",
            "\"text\"",
            "r#\"a\"#",
            "if A { B } else { C }",
        ] {
            assert!(!super::seems_variable(text), "{text}");
        }
    }
}
