//! Runs `instrument` on small crates. In their sources, `@` stands where the attribute belongs.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};
use tempfile::TempDir;

const MANIFEST: &str = "[package]\nname = \"small\" # stays\nedition = \"2024\"\n\n[workspace]\n";

fn small_crate(marked: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::create_dir_all(folder.path().join("src/deep")).unwrap();
    fs::write(folder.path().join("Cargo.toml"), MANIFEST).unwrap();
    fs::write(folder.path().join("src/lib.rs"), "mod deep { mod code; }").unwrap();
    fs::write(folder.path().join("src/deep/code.rs"), marked.replace('@', "")).unwrap();
    folder
}

fn instrument(folder: &Path) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hpc-timer"));
    command.arg("instrument").arg(folder).output().unwrap()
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
        @async fn later() {}
        fn boxed() -> Later { Box::pin(async move {}) }
        #[unsafe(naked)] extern \"C\" fn bare() {}
        #[timed(skip)] impl Grid { fn member() {} }
        impl Grid { @fn next_member() {} }
        unsafe impl GlobalAlloc for Grid { unsafe fn alloc() {} }
        property! { fn given() {} fn just_a_word }
        #[macro_export] macro_rules! public { () => { fn exported() {} } }
        macro_rules! open {
            ($($word:ident)?, $($rest:tt)*) => { $($word)? fn qualified() {} fn unfinished $($rest)* };
        }
    ";
    let expected = [
        "functions: 2 instrumented, 9 passed over",
        "1 const",
        "1 only an async block",
        "1 naked",
        "1 in a global allocator",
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
    fs::write(folder.path().join("src/main.rs"), "\nfn open() {").unwrap();
    let output: Output = instrument(folder.path());
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("main.rs:2: this is not Rust"));
    assert_eq!(read(&folder, "src/deep/code.rs"), "fn fine() {}");
    assert_eq!(read(&folder, "Cargo.toml"), MANIFEST);
}

/// Writes these files, instruments the folder twice, and checks that each `@` became `attribute`.
#[track_caller]
fn assert_project(attribute: &str, files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, marked) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, marked.replace('@', "")).unwrap();
    }
    let mut stamps = Vec::new();
    for _ in 0..2 {
        let output: Output = instrument(folder.path());
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let stamp = |name| folder.path().join(name).metadata().unwrap().modified().unwrap();
        stamps.push(files.iter().map(|it| stamp(it.0)).collect::<Vec<_>>());
    }
    assert_eq!(stamps[0], stamps[1]);
    for (name, marked) in files.iter().filter(|it| it.0.ends_with(".rs")) {
        assert_eq!(read(&folder, name), marked.replace('@', attribute), "{name}");
    }
    assert!(!folder.path().join("Cargo.lock").exists());
    folder
}

#[test]
fn only_the_modules_of_libraries_and_binaries_are_edited() {
    let root = r#"
        mod flat; pub(crate) mod r#type; mod shared;
        #[path = "../other/place.rs"] pub mod unused;
        #[cfg_attr(unix, path = "unix.rs")] mod system;
        include!("items.rs");
        const TEMPLATE: &str = include_str!("template.rs");
    "#;
    let files = [
        ("Cargo.toml", MANIFEST),
        ("build.rs", "#[path = \"src/shared.rs\"] mod shared; fn main() {}"),
        ("src/lib.rs", root),
        ("src/bin/tool.rs", "@fn main() {}"),
        ("src/flat.rs", "macro_rules! m { ($name:ident) => { mod $name; } } m!(inner);"),
        ("src/flat/inner.rs", "@fn f() {}"),
        ("src/type/mod.rs", "@fn f() {}"),
        ("other/place.rs", "mod beside;"),
        ("other/beside.rs", "@fn f() {}"),
        ("src/unix.rs", "@fn f() {}"),
        ("src/system.rs", "@fn f() {}"),
        ("src/items.rs", "@fn f() {}"),
        ("src/unused.rs", "fn f() {}"),
        ("src/shared.rs", "fn f() {}"),
        ("src/template.rs", "fn {{name}}() {"),
        ("tests/check.rs", "fn f() {}"),
    ];
    assert_project("#[hpc_timer::timed] ", &files);
}

#[test]
fn byte_order_marks_line_endings_and_shebangs_stay() {
    let manifest: String = MANIFEST.replace('\n', "\r\n");
    let files = [
        ("Cargo.toml", manifest.as_str()),
        ("src/lib.rs", "\u{feff}#![allow(unused)]\r\n/// Größe\r\n@fn f() {}\r\n"),
        ("src/main.rs", "#!/usr/bin/env it's (rust\n@fn main() {}\n"),
    ];
    let manifest: String = read(&assert_project("#[hpc_timer::timed] ", &files), "Cargo.toml");
    assert_eq!(manifest.matches('\n').count(), manifest.matches("\r\n").count());
}

#[test]
fn a_workspace_keeps_its_own_source_and_name_for_the_library() {
    let root = "[workspace]\nmembers = ['a', 'macros']\n[workspace.dependencies]\n\
                timer = { package = 'hpc-timer', git = 'file:///elsewhere' }";
    let a = "[package]\nname = 'a'\n[dev-dependencies]\ntimer.workspace = true\n";
    let macros = "[package]\nname = 'macros'\n[lib]\nproc-macro = true\n";
    let files = [
        ("Cargo.toml", root),
        ("a/Cargo.toml", a),
        ("a/src/lib.rs", "@fn f() {}"),
        ("macros/Cargo.toml", macros),
        ("macros/src/lib.rs", "fn f() {}"),
    ];
    let folder: TempDir = assert_project("#[timer::timed(crate = timer)] ", &files);
    let added = r#"timer = { git = "file:///elsewhere", package = "hpc-timer" }"#;
    assert!(read(&folder, "a/Cargo.toml").contains(added), "{}", read(&folder, "a/Cargo.toml"));
    assert_eq!(read(&folder, "macros/Cargo.toml"), macros);
}

#[test]
fn a_read_only_file_leaves_the_crate_as_it_was() {
    let folder: TempDir = small_crate("fn fine() {}");
    let file = folder.path().join("src/deep/code.rs");
    let mut permissions = file.metadata().unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(file, permissions).unwrap();
    let output: Output = instrument(folder.path());
    assert!(String::from_utf8_lossy(&output.stderr).contains("code.rs: it is read-only"));
    assert_eq!((output.status.code(), read(&folder, "Cargo.toml")), (Some(2), MANIFEST.into()));
}
