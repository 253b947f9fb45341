"""`hpc-timer waits` and `hpc-timer replay` on real runs."""

import csv
import json

from support import LAUNCHERS, Case

# The cases of `planted` in `mpi_waits.rs`, each with the call in which rank 0 waits, and its pattern.
PLANTED = {
    "receive": ("MPI_Recv", "late sender"),
    "probe": ("MPI_Mprobe", "late sender"),
    "wait": ("MPI_Wait", "late sender"),
    "persistent": ("MPI_Waitall", "late sender"),
    "large send": ("MPI_Send", "late receiver"),
    "synchronous send": ("MPI_Wait", "late receiver"),
    "barrier": ("MPI_Barrier", "wait at barrier"),
    "duplicate": ("MPI_Comm_dup", "wait at barrier"),
    "allreduce": ("MPI_Allreduce", "wait at N×N"),
    "non-blocking allreduce": ("MPI_Wait", "wait at N×N"),
    "broadcast": ("MPI_Bcast", "late broadcast"),
    "reduce": ("MPI_Reduce", "early reduce"),
    "scan": ("MPI_Scan", "early scan"),
}


class Waits(Case):
    def analysis(self):
        found = json.loads(self.shell("hpc-timer waits trace --json").stdout)
        self.assertEqual((found["complete"], found["critical_path_s"]), (True, found["run_s"]))
        return found

    def planted_errors(self, library):
        """For each case, the relative errors of its wait and of its cause. The truth is from the program's own clock."""
        self.mpi(library, "-n 2 scenario. planted", trace="trace")
        first, second = ({case: float(time) for case, _, time in csv.reader((self.folder / f"arrivals.{it}").read_text().splitlines())} for it in "01")
        found, rows, errors = self.analysis(), self.rows("trace"), {}
        for case, (call, pattern) in PLANTED.items():
            waited = sum(it["seconds"] for it in found["waits"] if (it["path"][-2:], it["pattern"], it["rank"]) == ([case, call], pattern, 0))
            caused = sum(it["direct_s"] for it in found["causes"] if (it["path"][-2:], it["rank"]) == ([case, "delay"], 1))
            # On a busy machine the ranks leave the barrier before the delay at different times.
            lateness, delay = second[case] - first[case], int(rows[f"{case} > delay"]["inclusive_ns"]) / 1e9
            errors[case] = max(abs(waited / lateness - 1), abs(caused / min(lateness, delay) - 1))
        self.shell("rm -r trace")
        return errors

    def test_planted_delays_are_found_within_five_percent(self):
        for library in LAUNCHERS:
            # A rank may lose its processor between reading the clock and making its call, so a case has three tries.
            errors = self.planted_errors(library)
            for _ in range(2):
                if max(errors.values()) > 0.05:
                    errors = {case: min(error, errors[case]) for case, error in self.planted_errors(library).items()}
            self.assertLess(max(errors.values()), 0.05, errors)
            print(f"\n{library}: the largest error is {max(errors.values()):.3%}", end=" ", flush=True)

    def test_the_first_line_names_the_slow_rank(self):
        for library, ranks, slow in [("openmpi", 4, 2), ("mpich", 2, 1)]:
            self.mpi(library, f"-n {ranks} jacobi. --size 32 --threads 1 --slow-rank {slow}", trace=library)
            self.assertRegex(self.shell(f"hpc-timer waits {library}").stdout, rf"\Aplanted delay on rank {slow} caused ")

    def test_every_kind_of_message_and_collective_finds_its_partners(self):
        for library in LAUNCHERS:
            for scenario in ["messages", "requests", "'every collective'"]:
                self.mpi(library, f"-n {2 if scenario == 'requests' else 3} scenario. {scenario}", trace="trace")
                self.assertIsNotNone(self.analysis()["clock_error_s"])
                ideal = json.loads(self.shell("hpc-timer replay trace --ideal --json").stdout)
                self.assertLess(ideal["predicted_s"], ideal["recorded_s"])
                self.shell("rm -r trace")

    def test_a_rank_whose_clock_is_a_minute_behind_is_not_blamed(self):
        self.mpi("openmpi", "-n 1 faketime -f -60s scenario. planted : -n 1 scenario. planted", trace="trace", clock="os")
        found = self.analysis()
        self.assertLess(found["run_s"], 30)
        self.assertEqual((found["causes"][0]["region"], found["causes"][0]["rank"]), ("delay", 1))


class Replay(Case):
    def test_a_real_run_is_replayed_and_its_prediction_opens(self):
        """How well it is predicted depends on a quiet machine, so `benches/replay.py` measures that."""
        for library in LAUNCHERS:
            self.mpi(library, "-n 2 jacobi. --size 64 --sweeps 50 --slow-rank 1", trace=library)
            predicted = lambda options: json.loads(self.shell(f"hpc-timer replay {library} --json {options}").stdout)["predicted_s"]
            ideal, rows = predicted("--ideal -o ideal"), self.rows(library)
            delay = int(rows["solve > planted delay"]["inclusive_ns"]) / 1e9
            self.assertAlmostEqual(predicted("--ideal --speed 'planted delay=0.001'") / (ideal + 999 * delay), 1, delta=0.01)
            # Each sweep posts a receive and a send, each of 5 reductions has two fans, and the gather has one.
            self.assertAlmostEqual(predicted("--latency 100s --bandwidth unlimited") / 100, 2 * 50 + 2 * 5 + 1, delta=0.5)
            calls = lambda rows: {path: row["calls"] for path, row in rows.items()}
            self.assertEqual(calls(self.rows("ideal")), calls(rows))
            self.shell("hpc-timer export ideal -f otf2 -o archive && otf2-print -Werror archive/traces.otf2")
