//! Every subcommand, flag and flag value of the released `hpc-timer` command has its effect.

use crate::folder::{Folder, fixture};
use crate::support::text;
use hpc_timer::Profile;
use serde_json::{Value, json};

/// Each case is the options that follow `command`, a text that they show, and one that they do not.
#[track_caller]
fn expect(folder: &Folder, command: &str, cases: &[(&str, &str, &str)]) {
    for (options, shown, absent) in cases {
        let output = folder.run(&format!("{command} {options}"));
        assert!(output.contains(shown), "{command} {options} lacks {shown}:\n{output}");
        assert!(!output.contains(absent), "{command} {options} has {absent}:\n{output}");
    }
}

/// A folder whose `runs/N.json` is the serial fixture made N times slower, as if it had N times the
/// size, or 8/N threads.
fn with_runs() -> Folder {
    fn slow_down(value: &mut Value, is_time: bool, factor: u64) {
        match value {
            Value::Object(fields) => {
                fields.iter_mut().for_each(|(key, it)| slow_down(it, key.ends_with("_ns"), factor))
            }
            Value::Array(items) => items.iter_mut().for_each(|it| slow_down(it, false, factor)),
            _ => {
                if let Some(time) = value.as_u64().filter(|_| is_time) {
                    *value = json!(time * factor);
                }
            }
        }
    }
    let folder = Folder::new();
    std::fs::create_dir(folder.path("runs")).unwrap();
    for factor in [1, 2, 4, 8] {
        let mut run: Value =
            serde_json::from_slice(&std::fs::read(fixture("serial.json")).unwrap()).unwrap();
        slow_down(&mut run, false, factor);
        run["run"]["metadata"] =
            json!({"size": (1000 * factor).to_string(), "threads": (8 / factor).to_string()});
        std::fs::write(folder.path(&format!("runs/{factor}.json")), run.to_string()).unwrap();
    }
    folder
}

#[test]
fn help_version_and_the_status_of_an_error() {
    let folder = Folder::new();
    let names = "report html merge diff scaling machine roofline counters score export completions";
    for flag in ["-h", "--help", "help"] {
        let help = folder.run(flag);
        assert!(names.split(' ').all(|name| help.contains(name)), "{help}");
    }
    for name in names.split(' ') {
        for line in [format!("{name} -h"), format!("{name} --help"), format!("help {name}")] {
            assert!(folder.run(&line).contains(&format!("hpc-timer {name}")), "{line}");
        }
    }
    for flag in ["-V", "--version"] {
        assert_eq!(folder.run(flag), concat!("hpc-timer ", env!("CARGO_PKG_VERSION"), "\n"));
    }
    assert_eq!(folder.status("report absent.json"), Some(2));
    assert_eq!(folder.status("report @job.json --sundial"), Some(2));
}

/// The library's views are checked by the released program, so the command only has to equal them.
#[test]
fn report_has_the_views_and_the_options_of_the_library() {
    use hpc_timer::Order::{Calls, Exclusive, Inclusive, Mean, Name};
    let (folder, job) = (Folder::new(), Profile::load(fixture("job.json")).unwrap());
    for (options, view) in [
        ("--view tree", job.tree()),
        ("--view flat", job.flat()),
        ("--view tree,flat,ranks", job.ranks()),
        ("--view callers,threads", job.callers()),
        ("--view callers --view threads", job.threads()),
        ("--view ranks", job.ranks()),
        ("--view flat --sort total", job.flat().sort_by(Inclusive)),
        ("--view tree --sort self", job.tree().sort_by(Exclusive)),
        ("--view flat --sort calls", job.flat().sort_by(Calls)),
        ("--view flat --sort mean", job.flat().sort_by(Mean)),
        ("--view flat --sort name", job.flat().sort_by(Name)),
        ("--view tree --depth 2", job.tree().depth(2)),
        ("--view tree --threshold 10%", job.tree().threshold(10.0)),
        ("--view tree --threshold 0", job.tree().threshold(0.0)),
        ("--view tree --focus exchange", job.tree().focus("exchange")),
        ("--view tree --without-overhead", job.tree().without_overhead(true)),
        ("--view tree --width 60", job.tree().width(60)),
    ] {
        let printed = folder.run(&format!("report @job.json {options}"));
        let tables = view.ascii(false).header(false).notes(false).to_string();
        assert!(
            tables.lines().all(|line| printed.contains(line)),
            "{options}: {printed}\n{tables}"
        );
    }
    let cases = [
        ("@serial.json --histogram dot", "979", "iterate"),
        ("@trace --view tree", "69.5 ms", "16.3 ms"),
        ("@trace --view tree --from 45ms --to 0.062s", "16.3 ms", "69.5 ms"),
    ];
    expect(&folder, "report", &cases);
}

#[test]
fn html_writes_a_page_with_what_is_asked_for() {
    let folder = with_runs();
    folder.run("html @job.json");
    assert!(folder.text("report.html").contains("MPI_Allreduce"));
    let cases = [
        ("@serial.json --output -", "iterate", "2.12 GB/s"),
        ("@serial.json -o - -m @machine.json --precision f64", "1.41 GFLOP/s", "1.75 GFLOP/s"),
        ("@serial.json -o - --machine @machine.json --precision f32", "1.75 GFLOP/s", "1.41 GF"),
        ("@serial.json -o - -m @machine.json --level L3", "2.2% of L3", "1.4% of memory"),
        ("runs/2.json -o - -b runs/1.json", "+39.6 ms", "-39.6 ms"),
        ("runs/1.json -o - --baseline runs/2.json", "39.6 ms", "+39.6 ms"),
        ("@trace -o - --from 45ms --to 62ms", "16.3 ms", "69.5 ms"),
    ];
    expect(&folder, "html", &cases);
}

#[test]
fn merge_adds_files_and_folders_up() {
    let folder = with_runs();
    for (line, runs) in [("runs -o sum.json", 4), ("runs/1.json runs/2.json --output sum.json", 2)]
    {
        folder.run(&format!("merge {line}"));
        let sum = Profile::load(folder.path("sum.json")).unwrap();
        assert_eq!(sum.region("dot").unwrap().calls(), runs * 20_006);
    }
}

#[test]
fn diff_compares_and_fails_above_its_limit() {
    let folder = with_runs();
    let slower = "diff runs/1.json runs/2.json";
    let cases = [("--threshold 0", "smooth[1]", "-39.6"), ("--threshold 20%", "+39.6 ms", "sweep")];
    expect(&folder, slower, &cases);
    assert_eq!(folder.status(&format!("{slower} --fail-above 5%")), Some(1));
    assert_eq!(folder.status(&format!("{slower} --fail-above 150%")), Some(0));
    assert_eq!(folder.status("diff runs/2.json runs/1.json --fail-above 5%"), Some(0));

    // Only `cycle` is slower now, and it takes under 1% of the time.
    let mut run = folder.json("runs/1.json");
    let paths = run["paths"].as_array_mut().unwrap();
    let cycle = paths.iter_mut().find(|it| it["outermost"]["inclusive_ns"] == 142_648).unwrap();
    cycle["outermost"]["inclusive_ns"] = json!(200_000);
    std::fs::write(folder.path("cycle.json"), run.to_string()).unwrap();
    let slower = "diff runs/1.json cycle.json --fail-above 5%";
    assert_eq!(folder.status(slower), Some(0));
    assert_eq!(folder.status(&format!("{slower} --ignore-below 0.1%")), Some(1));
}

#[test]
fn scaling_gives_speed_ups_or_a_model() {
    // The time per unit of size is 106 µs. Eight threads are 8.00 times as fast, or 64.0 if weak.
    let cases = [
        ("runs --param size", "106 µs", "8.00"),
        ("runs --param threads", "8.00", "64.0"),
        ("runs --param threads --weak", "64.0", "106 µs"),
        ("runs --param size --as workers", "0.25", "106 µs"),
        ("runs --param threads --as size", "846 ms", "8.00"),
        ("runs --param size --per-call --threshold 0", "25.2 µs", "23.9 ms"),
        ("runs --param size --threshold 30%", "iterate", "sweep"),
        ("@serial.json @job.json --param ranks", "37.5 ms", "69.5 ms"),
    ];
    expect(&with_runs(), "scaling", &cases);
}

#[test]
fn machine_writes_a_file_that_roofline_takes() {
    let folder = Folder::new();
    folder.run("machine --seconds 1 --threads 1");
    assert_eq!(folder.json("machine.json")["threads"], 1);
    assert!(folder.run("roofline @job.json -m machine.json").contains("dot"));
    // A file that cannot be written is refused before anything is measured.
    for flag in ["-o", "--output"] {
        let output = folder.command(&format!("machine {flag} absent/m.json")).output().unwrap();
        assert!(output.status.code() == Some(2) && text(&output).1.contains("absent/m.json"));
    }
}

/// `--level`, `--precision` and `-o` are checked with the machine file's figures.
#[test]
fn roofline_leaves_out_what_is_small() {
    let folder = Folder::new();
    let cases = [("--threshold 10%", "relax", "<svg"), ("--threshold 50%", "elements", "relax")];
    expect(&folder, "roofline @../profile-v1.json -m @machine.json", &cases);
    folder.run("roofline @job.json -m @machine.json --output plot.svg");
    assert!(folder.text("plot.svg").contains("<svg") && folder.text("plot.svg").contains("dot"));
}

#[test]
fn counters_tries_all_names_or_the_given_ones() {
    let cases = [("", "dTLB-load-misses", "r01c7"), ("os,ipc r01c7", "r01c7", "dTLB-load-misses")];
    expect(&Folder::new(), "counters", &cases);
}

#[test]
fn score_gives_a_filter_where_the_trace_would_not_fit() {
    let folder = Folder::new();
    expect(&folder, "score @serial.json", &[("", "20,006", "-dot")]);
    let cases = [("--fit 50kB", "-dot", "-rows"), ("--size 50kB", "-dot", "-rows")];
    expect(&folder, "score @serial.json", &cases);
}

#[test]
fn export_writes_every_format() {
    let folder = with_runs();
    let cases = [
        ("@serial.json -f folded", "solve;iterate;ring::dot 23906698\n", "fn="),
        ("@serial.json --format callgrind", "summary: 39698796\n", "solve;"),
        ("@serial.json -f csv", ",39617443,277173,", "solve;"),
        ("@serial.json -f hatchet", "0.000277173", "solve;"),
        ("runs -f extrap", r#""threads":8"#, "solve;"),
        ("runs -f extrap --param size", r#""size":8000"#, "threads"),
        ("@trace -f chrome", "warm up", "solve;"),
        ("@trace -f chrome --from 45ms", "MPI_Bcast", "warm up"),
        ("@trace -f chrome --to 45ms", "warm up", "MPI_Bcast"),
    ];
    expect(&folder, "export -o -", &cases);
    folder.run("export @trace -f paraver --output out");
    assert!(folder.text("out.prv").starts_with("#Paraver") && folder.path("out.row").exists());
    assert!(folder.text("out.pcf").contains("MPI_Allreduce"));

    // OTF2 needs a library at run time. Without one, the error has to name the flag that gives it.
    let (_, stderr) = text(&folder.command("export @trace -f otf2 -o archive").output().unwrap());
    assert!(folder.path("archive/traces.otf2").exists() || stderr.contains("--otf2-library"));
    let output = folder.command("export @trace -f otf2 -o other --otf2-library absent.so").output();
    assert!(text(&output.unwrap()).1.contains("absent.so") && !folder.path("other").exists());
}

#[test]
fn completions_are_written_for_each_shell() {
    let cases = [
        ("bash", "complete -F", "#compdef"),
        ("zsh", "#compdef hpc-timer", "complete -F"),
        ("fish", "complete -c hpc-timer", "#compdef"),
        ("elvish", "edit:completion", "#compdef"),
        ("powershell", "Register-ArgumentCompleter", "#compdef"),
    ];
    expect(&Folder::new(), "completions", &cases);
}
