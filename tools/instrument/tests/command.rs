//! Runs the command on small crates. In their sources, `@` stands where the attribute belongs.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};
use tempfile::TempDir;

const MANIFEST: &str = "[package]\nname = \"small\" # stays\nedition = \"2024\"\n\n[workspace]\n";

fn small_crate(marked: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::create_dir_all(folder.path().join("src/deep")).unwrap();
    fs::write(folder.path().join("Cargo.toml"), MANIFEST).unwrap();
    fs::write(folder.path().join("src/lib.rs"), "").unwrap();
    fs::write(folder.path().join("src/deep/code.rs"), marked.replace('@', "")).unwrap();
    folder
}

fn instrument(folder: &Path) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_instrument"));
    command.arg(folder).env("CARGO_NET_OFFLINE", "true").output().unwrap()
}

fn read(folder: &TempDir, file: &str) -> String {
    fs::read_to_string(folder.path().join(file)).unwrap()
}

/// Gives the lines of the summary, without their explanations.
#[track_caller]
fn assert_instruments(folder: &TempDir, marked: &str) -> Vec<String> {
    let output: Output = instrument(folder.path());
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(read(folder, "src/deep/code.rs"), marked.replace('@', "#[hpc_timer::timed] "));
    let summary = String::from_utf8(output.stdout).unwrap();
    let mut lines = summary.lines().map(str::trim);
    let total = lines.next().into_iter();
    total.chain(lines.filter_map(|line| line.split(':').next())).map(str::to_owned).collect()
}

#[test]
fn each_kind_of_function_is_timed_once_and_all_else_stays() {
    let marked = r#"
        /// Größe: fn in_a_comment() {}
        #[inline]
        @pub(crate) unsafe extern "C" fn free(callback: fn(u8) -> u8) { /* fn no() {} */
            if !({ @fn nested() {} true }) { "fn in_a_string() {}"; }
        }
        impl<T> Grid<T> { @fn method<F: Fn() -> u8>(&self) -> Array<{ 1 + 2 }> where T: Copy {} }
        trait Shape {
            fn declared(&self) -> Array<{ 1 }>;
            fn also_declared(&self) -> of!{u8};
            @fn provided(&self) {}
        }
        unsafe extern "C" { pub safe fn foreign(); }
    "#;
    let folder: TempDir = small_crate(marked);
    assert_eq!(assert_instruments(&folder, marked), ["functions: 4 instrumented, 0 passed over"]);
    let manifest: String = read(&folder, "Cargo.toml");
    assert!(manifest.contains("# stays") && manifest.contains("hpc-timer = {"), "{manifest}");

    let again = ["functions: 0 instrumented, 4 passed over", "4 under a #[timed] already"];
    assert_eq!(assert_instruments(&folder, marked), again);
}

#[test]
fn functions_in_the_bodies_of_macros_are_timed() {
    let marked = "
        macro_rules! define {
            ($(#[$meta:meta])* $vis:vis fn $name:ident() $body:block) => {
                $(#[$meta])* @$vis fn $name() $body
                $(@fn repeated() {})*
            };
        }
        cfg_if! { if #[cfg(unix)] { @fn chosen() {} } }
    ";
    let summary = assert_instruments(&small_crate(marked), marked);
    assert_eq!(summary, ["functions: 3 instrumented, 0 passed over"]);
}

#[test]
fn the_summary_says_what_was_passed_over() {
    let marked = "
        pub const unsafe fn constant() {}
        async fn later() {}
        fn boxed() -> Later { Box::pin(async move {}) }
        #[unsafe(naked)] extern \"C\" fn bare() {}
        #[timed(skip)] impl Grid { fn member() {} }
        impl Grid { @fn next_member() {} }
        property! { fn given() {} fn just_a_word }
        #[macro_export] macro_rules! public { () => { fn exported() {} } }
        macro_rules! open {
            ($($word:ident)?, $($rest:tt)*) => { $($word)? fn qualified() {} fn unfinished $($rest)* };
        }
    ";
    let expected = [
        "functions: 1 instrumented, 9 passed over",
        "1 const",
        "2 async",
        "1 naked",
        "1 under a #[timed] already",
        "1 in a macro's argument",
        "1 in an exported macro",
        "2 in a macro whose arguments give the qualifiers or the body",
    ];
    assert_eq!(assert_instruments(&small_crate(marked), marked), expected);
}

#[test]
fn a_file_that_is_not_rust_leaves_the_crate_as_it_was() {
    let folder: TempDir = small_crate("fn fine() {}");
    fs::write(folder.path().join("src/lib.rs"), "\nfn open() {").unwrap();
    let output: Output = instrument(folder.path());
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("lib.rs:2: this is not Rust"));
    assert_eq!(read(&folder, "src/deep/code.rs"), "fn fine() {}");
    assert_eq!(read(&folder, "Cargo.toml"), MANIFEST);
}
