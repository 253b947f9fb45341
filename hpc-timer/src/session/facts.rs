//! The facts of a run that never change: the program, the machine and the job.

use crate::os;
use crate::profile::data::Run;
use std::path::Path;
use std::time::UNIX_EPOCH;

/// The launchers' own come first: under `mpirun` in a batch job, Slurm's rank is 0 for all.
const RANK_VARIABLES: [&str; 6] = [
    "OMPI_COMM_WORLD_RANK",
    "PMIX_RANK",
    "PMI_RANK",
    "PALS_RANKID",
    "FLUX_TASK_RANK",
    "SLURM_PROCID",
];
const JOB_VARIABLES: [&str; 5] =
    ["SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID", "PMIX_NAMESPACE"];

pub(super) fn gather() -> Run {
    let first = |names: &[&str]| names.iter().find_map(|name| std::env::var(name).ok());
    let mut arguments = std::env::args_os();
    let command = arguments.next().unwrap_or_default();
    Run {
        program: Path::new(&command).file_name().unwrap_or_default().to_string_lossy().into_owned(),
        arguments: arguments.map(|argument| argument.to_string_lossy().into_owned()).collect(),
        host: os::host(),
        cpu: os::cpu(),
        build_profile: if cfg!(debug_assertions) { "debug" } else { "release" }.to_owned(),
        clock: "none".to_owned(),
        job: first(&JOB_VARIABLES),
        rank: first(&RANK_VARIABLES).and_then(|rank| rank.trim().parse().ok()),
        start_unix_s: os::START.date.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs()),
        processes: 1,
        ..Run::default()
    }
}
