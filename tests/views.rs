//! The text views, on a saved profile so that every figure is fixed.

#![cfg(feature = "timing")]

mod support;

use hpc_timer::{Profile, View};
use support::{edited_fixture, fixture};
use unicode_width::UnicodeWidthStr;

fn views(profile: &Profile) -> [View; 4] {
    [profile.tree(), profile.flat(), profile.callers(), profile.threads()]
        .map(|view| view.ascii(false))
}

fn bare(view: View) -> String {
    view.header(false).notes(false).to_string()
}

#[test]
fn the_four_views_read_as_expected() {
    let [tree, others @ ..] = views(&Profile::load(fixture()).unwrap());
    let text = format!("{tree}\n\n{}\n", others.map(bare).join("\n\n"));
    let expected = include_str!("fixtures/profile-v1.txt");
    assert!(text == expected, "the views now read:\n{text}");
}

#[test]
fn options_fold_cut_and_colour() {
    let [tree, ..] = views(&Profile::load(fixture()).unwrap());
    let names = |view: View| -> Vec<String> {
        bare(view).lines().skip(1).map(|line| line.split("  ").next().unwrap().to_owned()).collect()
    };
    assert_eq!(
        names(tree.clone().depth(1)),
        ["main (open)", "on other threads, with no parent:", "logger"]
    );
    assert_eq!(
        names(tree.clone().depth(2).threshold(10.0))[1..4],
        ["├─ Grid::assemble", "├─ solve", "└─ 5 more"]
    );
    assert!(bare(tree.clone().threshold(0.0)).contains("tiny[2]"));
    assert!(bare(tree.clone().width(120)).contains("p99"));
    assert!(tree.clone().ascii(true).to_string().is_ascii());

    let coloured = tree.clone().color(true).to_string();
    let plain = ["1", "2", "33", "0"]
        .iter()
        .fold(coloured.clone(), |text, code| text.replace(&format!("\x1b[{code}m"), ""));
    assert!(coloured != plain && plain == tree.to_string());
}

#[test]
fn odd_names_stay_apart_and_tables_stay_aligned() {
    let long = "long ".repeat(40);
    let names = [
        &format!("{long}a"),
        &format!("{long}b"),
        "数据数据数据",
        "a\nb",
        r"a\nb",
        "\x1b[2J\t\u{202e}",
        "e\u{301}, \"q\";",
    ];
    let rename = |json: &mut serde_json::Value| {
        for (region, name) in json["regions"].as_array_mut().unwrap()[1..].iter_mut().zip(names) {
            *region = serde_json::json!({"name": name, "function": false, "file": "", "line": 1});
        }
    };
    let profile = edited_fixture(rename).unwrap();
    assert!(names.iter().all(|name| profile.region(name).is_some()));
    for view in views(&profile) {
        let text = view.to_string();
        assert!(text.lines().all(|line| line.width() <= 100), "{text}");
        assert!(!text.contains(|it: char| it != '\n' && it.is_control() || it == '\u{202e}'));
        // A wrapped name goes on in the next line.
        let joined: String = text.replace(['│', '|'], "").split_whitespace().collect();
        assert!(
            [r"a\nb", r"a\\nb", "longa", "longb"].iter().all(|part| joined.contains(part)),
            "{text}"
        );
    }
    // Every row of the flat profile has a time that ends under the title `self`.
    let flat = bare(profile.flat().ascii(false));
    let end = flat.find("self").unwrap() + 4;
    let before = |line: &str| {
        line.char_indices()
            .map(|(at, it)| &line[..at + it.len_utf8()])
            .find(|it| it.width() == end)
            .map(str::to_owned)
    };
    let rows: Vec<String> = flat.lines().skip(1).filter_map(before).collect();
    assert!(rows.len() == 15 && rows.iter().all(|row| row.ends_with('s')), "{flat}");
}

#[test]
fn a_very_deep_tree_stays_inside_the_page() {
    let deepen = |json: &mut serde_json::Value| {
        let link = json["paths"][1].clone();
        let paths = json["paths"].as_array_mut().unwrap();
        for _ in 0..3000 {
            paths.push(link.clone());
            let last = paths.len() - 1;
            paths[last]["parent"] = (last - 1).into();
        }
    };
    let tree = bare(edited_fixture(deepen).unwrap().tree().ascii(false));
    assert!(tree.contains("[3000] solve") && tree.lines().all(|line| line.width() <= 100));
}

#[test]
fn an_unrecorded_profile_says_how_to_switch_timing_on() {
    for view in views(&Profile::default()) {
        assert_eq!(view.to_string(), "Timing is off: build with `--features hpc-timer/enabled`.");
    }
}
