use hpc_timer::timed;

#[timed(name = 7)]
fn not_a_string() {}

#[timed(name = label)]
fn known_at_run_time(label: &str) {}

fn main() {
    not_a_string();
    known_at_run_time("label");
}
