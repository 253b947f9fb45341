#!/usr/bin/env python3
"""Counts the false alarms and the misses of `hpc-timer diff`, and of the history's findings, under load.

Usage: benches/alarms.py COMMAND EXAMPLE FOLDER TRIALS OTHERS

COMMAND is a built `hpc-timer`, and EXAMPLE a built `examples/time_steps.rs`. The profiles are kept in
FOLDER, and a trial that is there already is not run again. OTHERS is how many processes to start that
compete for the processors: more than there are processors, or 0 on a machine that is busy anyway.
"""

import json
import multiprocessing
import os
import random
import statistics
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

REPEATS = 5
# The example's arguments for each side. The first step is a third of a steady run, and stays as it is.
SIDES = {"old": "steady 1", "same": "steady 1", "more": "steady 1.2"}
CHANGES = {"drift": "slower at the end", "jump": "suddenly"}
GATES = [("total", "5%"), ("median", "5%"), ("median", "10%"), ("cpu-time", "5%"), ("cpu-time", "10%")]


def disturb():
    """Works and rests in turn, as other jobs on a shared runner do."""
    while True:
        end = time.monotonic() + random.uniform(0.05, 2)
        while time.monotonic() < end:
            pass
        time.sleep(random.uniform(0.05, 1))


def record(example, folder):
    runs = [(f"{side}/{at}.json", arguments) for at in range(REPEATS) for side, arguments in SIDES.items()]
    for file, arguments in runs + [(f"{shape}.json", shape) for shape in CHANGES]:
        settings = {"HPC_TIMER_OUT": str(folder / file), "HPC_TIMER_COUNTERS": "cpu-time", "HPC_TIMER_REPORT": "off"}
        subprocess.run([example, *arguments.split()], env=os.environ | settings, check=True, capture_output=True)


def record_under_load(example, folders, count):
    others = [multiprocessing.Process(target=disturb, daemon=True) for _ in range(count)]
    for other in others:
        other.start()
    for folder in folders:
        record(example, folder)
    for other in others:
        other.terminate()


def verdict(command, old, new, metric, limit):
    arguments = [command, "diff", old, new, "--metric", metric, "--fail-above", limit]
    done = subprocess.run(arguments, capture_output=True, text=True)
    return {0: "cannot tell" if "CANNOT TELL" in done.stdout else "pass", 1: "regression"}[done.returncode]


def findings(command, file):
    arguments = [command, "report", file, "--view", "history", "--width", "200"]
    return subprocess.run(arguments, check=True, capture_output=True, text=True).stdout


def main(command, example, folder, count, others):
    trials = [Path(folder) / str(number) for number in range(int(count))]
    record_under_load(example, [it for it in trials if not (it / "jump.json").exists()], int(others))

    steady = [file for trial in trials for side in SIDES for file in (trial / side).iterdir()]
    runs = [json.loads(file.read_text())["run"] for file in steady]
    queued = sorted(run["queued_ns"] / run["wall_ns"] for run in runs)
    print(f"waited for a processor: {queued[0]:.0%} to {queued[-1]:.0%}, median {statistics.median(queued):.0%}")
    for metric, limit in GATES:
        for side in ["same", "more"]:
            verdicts = Counter(verdict(command, it / "old", it / side, metric, limit) for it in trials)
            print(f"{metric:9} {limit:4} {side}: {dict(sorted(verdicts.items()))}")

    texts = [findings(command, file) for file in steady]
    changed = [text for text in texts if " slower " in text or " faster " in text]
    blamed = sum("busy machine" in text for text in changed)
    print(f"of {len(texts)} steady runs, {len(changed)} named a change, {blamed} of them with a busy machine")
    print(f"and {sum('the usual' in text for text in texts)} named the slow first call")
    for shape, words in CHANGES.items():
        texts = [findings(command, it / f"{shape}.json") for it in trials]
        named, exactly = (sum(it in text for text in texts) for it in [" slower ", words])
        print(f"{shape}: {named} of {len(texts)} named a slowdown, {exactly} of that kind")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 6 else sys.exit(__doc__)
