fn main() {
    hpc_timer::region!("misspelt", tag = 1, bites = 2, {});
}
