//! Each misuse gets one clear error. CI runs this with timing on and off, against the same files.

#[test]
fn misuse_does_not_compile() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
