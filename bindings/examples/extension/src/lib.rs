//! A Python extension that is shipped with its probes in, and stays silent until `HPC_TIMER=on`.

// The extension then exports the timer's C functions, which `hpc_timer.attach` looks for.
use hpc_timer_c as _;

#[pyo3::pymodule]
mod extension {
    #[pyo3::pyfunction]
    #[hpc_timer::timed(flops = 2.0 * f64::from(terms))]
    fn harmonic(terms: u32) -> f64 {
        (1..=terms).map(|term| 1.0 / f64::from(term)).sum()
    }
}
