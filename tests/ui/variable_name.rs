fn main() {
    let label = String::from("solve");
    hpc_timer::region!(&label, {});
    drop(label);
}
