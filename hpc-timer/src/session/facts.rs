//! The facts of a run that never change: the program, the machine and the job.

use crate::os;
use hpc_timer_data::profile::data::Run;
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

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn number(name: &str) -> Option<u32> {
    variable(name)?.trim().parse().ok()
}

/// The entry of `LAUNCHERS` that started this process as a rank, if one did.
fn launcher() -> Option<(&'static str, &'static [&'static str])> {
    let (rank, sizes) = LAUNCHERS.into_iter().find(|(rank, _)| number(rank).is_some())?;
    let is_from_slurm: bool = match rank {
        "SLURM_PROCID" => true,
        "PMIX_RANK" => variable("PMIX_NAMESPACE").is_some_and(|it| it.starts_with("slurm.pmix")),
        // MPICH's own launcher sets the second, also when it is started from a shell of Slurm's.
        "PMI_RANK" => variable("PMI_JOBID").is_some() && variable("MPI_LOCALRANKID").is_none(),
        _ => false,
    };
    (!(is_from_slurm && was_typed_in_slurms_shell())).then_some((rank, sizes))
}

/// The shell of `srun --pty bash` is task 0 of its step, and whatever is typed there inherits that
/// task's variables. A step that is launched from the shell inherits `SLURM_PTY_PORT` too. Its task is
/// then the program itself, or a script around it to which Slurm has given a pipe for its input.
fn was_typed_in_slurms_shell() -> bool {
    let is_launched = |task: u32| task == std::process::id() || os::reads_from_a_pipe(task);
    variable("SLURM_PTY_PORT").is_some()
        && number("SLURM_PROCID") == Some(0)
        && !number("SLURM_TASK_PID").is_some_and(is_launched)
}

/// The variable that told this process its rank, such as `PMI_RANK=3`.
pub(super) fn rank_variable() -> Option<String> {
    let (name, _) = launcher()?;
    Some(format!("{name}={}", variable(name)?))
}

/// Ids are used again, and repeat from host to host, so the instant of the start goes with them.
fn process() -> String {
    let start_ns: u128 = os::START.date.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
    format!("{}-{start_ns}", std::process::id())
}

pub(super) fn gather() -> Run {
    let launcher = launcher().and_then(|(rank, sizes)| Some((number(rank)?, sizes)));
    let ids = [&BATCH_JOBS[..], &LAUNCHES].map(|names| names.iter().find_map(|it| variable(it)));
    let mut arguments = std::env::args_os();
    let command = arguments.next().unwrap_or_default();
    Run {
        program: Path::new(&command).file_name().unwrap_or_default().to_string_lossy().into_owned(),
        libraries: os::own_library().into_iter().collect(),
        arguments: arguments.map(|argument| argument.to_string_lossy().into_owned()).collect(),
        host: os::host(),
        cpu: hpc_timer_counters::processor_model(),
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
        process: Some(process()),
        #[cfg(skip_list)]
        skip_lists: vec![hpc_timer_data::profile::data::SkipList {
            file: env!("SKIP_LIST_FILE").to_owned(),
            entries: env!("SKIP_LIST_ENTRIES").parse().unwrap_or_default(),
            checksum: env!("SKIP_LIST_CHECKSUM").to_owned(),
        }],
        ..Run::default()
    }
}

/// A forked worker's lineage is that of the process whose memory it began with, so that all the workers of
/// one parent are kin even if that parent saves nothing.
pub(super) fn lineage() -> Vec<String> {
    os::lineage(os::START.process)
}

pub(super) fn unix_seconds(date: SystemTime) -> u64 {
    date.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs())
}
