//! The facts of a run that never change: the program, the machine and the job.

use crate::os;
use crate::profile::data::Run;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

/// The variables of a rank, and those that may hold the job's size. The launchers' own come first:
/// under `mpirun` in a batch job, Slurm's rank is 0 for all.
const LAUNCHERS: [(&str, &[&str]); 6] = [
    ("OMPI_COMM_WORLD_RANK", &["OMPI_COMM_WORLD_SIZE"]),
    ("PMI_RANK", &["PMI_SIZE"]),
    ("PALS_RANKID", &["PALS_WORLD_SIZE", "PMI_SIZE"]),
    ("PMIX_RANK", &["FLUX_JOB_SIZE", "SLURM_STEP_NUM_TASKS"]),
    ("FLUX_TASK_RANK", &["FLUX_JOB_SIZE"]),
    ("SLURM_PROCID", &["SLURM_STEP_NUM_TASKS"]),
];
const BATCH_JOBS: [&str; 4] = ["SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID"];
/// These tell one launch from another within a batch job.
const LAUNCHES: [&str; 3] = ["PMIX_NAMESPACE", "PALS_APID", "SLURM_STEP_ID"];

pub(super) fn gather() -> Run {
    let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    let number = |name: &str| -> Option<u32> { variable(name)?.trim().parse().ok() };
    let launcher = LAUNCHERS.iter().find_map(|(rank, sizes)| Some((number(rank)?, sizes)));
    let ids = [&BATCH_JOBS[..], &LAUNCHES].map(|names| names.iter().find_map(|it| variable(it)));
    let mut arguments = std::env::args_os();
    let command = arguments.next().unwrap_or_default();
    Run {
        program: Path::new(&command).file_name().unwrap_or_default().to_string_lossy().into_owned(),
        arguments: arguments.map(|argument| argument.to_string_lossy().into_owned()).collect(),
        host: os::host(),
        cpu: os::cpu(),
        build_profile: if cfg!(debug_assertions) { "debug" } else { "release" }.to_owned(),
        clock: "none".to_owned(),
        job_is_batch: matches!(ids, [Some(_), None]),
        job: ids.into_iter().flatten().reduce(|batch, launch| format!("{batch}.{launch}")),
        rank: launcher.map(|(rank, _)| rank),
        job_size: launcher.and_then(|(rank, sizes)| {
            sizes.iter().find_map(|name| number(name)).filter(|&size| size > rank)
        }),
        start_unix_s: unix_seconds(os::START.date),
        processes: 1,
        ..Run::default()
    }
}

pub(super) fn unix_seconds(date: SystemTime) -> u64 {
    date.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs())
}
