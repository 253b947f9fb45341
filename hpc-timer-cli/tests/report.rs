//! `report`, `counters`, help and completions.

mod support;

use support::{Folder, MS, run};

fn solver() -> Folder {
    let folder = Folder::new();
    let paths = [
        ("main", 1, 100 * MS),
        ("main|solve", 2, 60 * MS),
        ("main|solve|dot", 1000, 10 * MS),
        ("main|solve|spmv", 50, 45 * MS),
        ("main|check", 4, 30 * MS),
        ("main|check|dot", 10, 2 * MS),
    ];
    folder.save("run.json", run(&paths));
    folder
}

#[test]
fn a_saved_run_prints_as_the_library_prints_it() {
    let folder = Folder::new();
    let profile = folder.load("fixture.json");
    let (tree, flat) = (profile.tree().notes(false), profile.flat().header(false));
    let expected = format!("{}\n\n{}\n", tree.ascii(false), flat.ascii(false));
    assert_eq!(folder.succeed("report fixture.json --view tree,flat").stdout, expected);
    let short = profile.view(&hpc_timer_data::view::Kind::USUAL).ascii(false);
    assert_eq!(folder.succeed("report fixture.json").stdout, format!("{short}\n"));
    let folded = profile.tree().fold_tags(true).sort_by(hpc_timer_data::Order::Execution);
    let printed = folder.succeed("report fixture.json --view tree --fold-tags --sort execution");
    assert_eq!(printed.stdout, format!("{}\n", folded.ascii(false)));
    let callers = format!("{}\n", profile.callers().ascii(false).without_overhead(true).width(70));
    assert_eq!(
        folder.succeed("report fixture.json --view Callers --without-overhead --width 70").stdout,
        callers
    );
}

#[test]
fn rows_are_sorted_cut_and_folded_as_asked() {
    let folder = solver();
    let names = |options: &str, title: &str| {
        folder.succeed(&format!("report run.json {options}")).names(title).join(" ")
    };
    assert_eq!(names("--sort calls", "call tree"), "main check dot solve dot spmv");
    assert_eq!(names("--sort calls", "flat profile"), "dot spmv check solve main");
    assert_eq!(names("--sort name", "flat profile"), "check dot main solve spmv");
    assert_eq!(names("--sort total", "flat profile"), "main solve spmv check dot");
    assert_eq!(names("--sort mean", "flat profile"), "main solve check spmv dot");
    assert_eq!(names("--depth 2", "call tree"), "main solve check");
    assert_eq!(names("--threshold 50%", "call tree"), "main solve 2 more check dot");
}

#[test]
fn a_focus_keeps_the_way_there_and_counts_only_what_is_inside() {
    let report = solver().succeed("report run.json --focus check --view tree,flat,callers");
    assert_eq!(report.names("call tree"), ["main", "check", "dot"]);
    assert_eq!(
        report.row("flat profile", "dot")[..5],
        ["6.7", "100.0", "2.00 ms", "2.00 ms", "10"]
    );
    assert_eq!(report.names("callers and callees"), ["check", "called by main", "calls dot"]);
    assert!(solver().fail("report run.json --focus sol").contains("it may be solve"));
    assert!(solver().fail("report run.json --focus fft").contains("no region is named `fft`"));
}

#[test]
fn a_histogram_holds_every_call_and_shows_a_single_slow_one() {
    let report = solver().succeed("report run.json --histogram dot");
    let rows = report.table("from");
    assert_eq!(rows[0][..3], ["10.0 µs", "11.6 µs", "1,000"]);
    assert_eq!(rows.last().unwrap()[1..], ["200 µs", "10", "1.0", "█"]);
    assert!(rows[1..rows.len() - 1].iter().all(|row| row[2] == "0"));
    assert!(Folder::new().fail("report fixture.json --histogram main").contains("no timed call"));
}

#[test]
#[cfg(target_os = "linux")]
fn counters_are_tried_and_refusals_have_a_reason() {
    let listed = Folder::new().succeed("counters");
    assert_eq!(listed.row("can be counted", "page-faults"), ["os, memory"]);
    assert!(
        listed.names("can be counted").contains(&"cycles") != listed.says("cannot count cycles")
    );
    assert!(Folder::new().succeed("counters cylces").says("nearest known name is `cycles`"));
}

#[test]
fn every_command_has_examples_and_completes() {
    let folder = Folder::new();
    let (help, script) =
        (folder.succeed("--help").stdout, folder.succeed("completions bash").stdout);
    let lines =
        help.lines().skip_while(|line| *line != "Commands:").take_while(|line| !line.is_empty());
    let commands: Vec<_> =
        lines.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
    assert!(commands.len() > 8);
    for command in commands.into_iter().filter(|it| !["", "help"].contains(it)) {
        let help = folder.succeed(&format!("{command} --help")).stdout;
        assert!(help.split("Example").nth(1).unwrap().contains(&format!("hpc-timer {command}")));
        assert!(script.contains(command));
    }
}
