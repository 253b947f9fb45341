"""The `mpi` feature, and ranks without it, under Open MPI and under MPICH."""

import json
import re

from support import COLLECTIVE_BYTES, HERE, Case


class Job:
    def launch(self, arguments, **settings):
        (self.folder / "job").mkdir(exist_ok=True)
        return self.mpi(self.library, arguments, **{"out": "job/p.json"} | settings)

    def calls(self, source="job"):
        return {path: int(row["calls"]) for path, row in self.rows(source).items()}

    def own_files(self, ranks):
        return [f"p.rank{rank}.json" for rank in ranks]

    def test_jacobi_is_right_and_its_counts_are_exact(self):
        size, sweeps = 70, 20
        for ranks in [1, 3, 4]:
            done = self.launch(f"-n {ranks} jacobi. --size {size} --sweeps {sweeps}")
            self.assertEqual((done.stdout, done.stderr.count("call tree")), ("the answer equals the serial one\n", 1))
            self.assertEqual(self.files("job"), ["p.json"])
            self.assertEqual("\n" + self.shell("hpc-timer report job").stdout, done.stderr)

            halos, row = 2 * (ranks - 1) * sweeps, 8 * (size + 2)
            expected = {
                "solve > MPI_Allreduce": (2 * ranks, 16 * ranks),
                "gather > MPI_Gatherv": (ranks, size * row),
                "solve > exchange_halos > MPI_Isend": (halos, halos * row),
                "solve > exchange_halos > MPI_Irecv": (halos, halos * row),
                "solve > exchange_halos > MPI_Wait": (2 * halos, 0),
            }
            rows = self.rows("job")
            found = {path: (int(it["calls"]), int(it["bytes"] or 0)) for path, it in rows.items() if "MPI_" in path}
            self.assertEqual(found, {path: figures for path, figures in expected.items() if figures[0]})
            self.assertEqual(int(rows["solve > sweep"]["flops"]), 6 * size * (size + 2) * sweeps)

            profile = json.loads((self.folder / "job" / "p.json").read_text())
            sweep = next(it for it in profile["paths"] if profile["regions"][it["region"]]["name"].endswith("sweep"))
            history = sweep["outermost"]["history"]
            self.assertEqual(history["first"]["calls"], ranks)
            self.assertEqual(ranks + sum(it[1] for it in history["slices"]), sweep["outermost"]["count"])

    def test_the_slow_rank_is_named(self):
        for ranks in [3, 4]:
            report = self.launch(f"-n {ranks} jacobi. --size 8 --sweeps 300 --slow-rank 2 --threads 1").stderr
            self.assertSays(report, "The slowest is rank 2")
            self.assertSays(report, f"planted delay (on 1 of {ranks} ranks)")

    def test_calls_pass_through_and_have_their_bytes(self):
        for settings in [{}, {"trace": "trace"}]:
            self.launch("-n 3 scenario. calls", **settings)
            found = {path: (int(it["calls"]) // 3, it["bytes"] and int(it["bytes"]) // 3) for path, it in self.rows("job").items()}
            with_bytes = dict(Sendrecv=(1, 24), Issend=(2, 24), Recv=(1, 12), Mrecv=(1, 12), Allgather=(1, 4), Alltoall=(1, 12))
            with_bytes |= dict(Bcast=(1, 8), Iallreduce=(1, 8), Gather=(1, 4), Send=(2, 0))
            without = dict(Probe=1, Mprobe=1, Wait=3, Comm_dup=1, Comm_free=1)
            expected = {f"MPI_{name}": it for name, it in (with_bytes | {name: (it, "") for name, it in without.items()}).items()}
            self.assertEqual(found, expected | {"all": (1, ""), "all > MPI_Barrier": (1, "")})

    def test_every_collective_and_topology_is_a_region_with_its_bytes(self):
        self.launch("-n 3 scenario. 'every collective'")
        rows = self.rows("job")
        for (group, name), sizes in COLLECTIVE_BYTES.items():
            # A region's bytes are those that its rank gets of these, and that it contributes to the others.
            share = sum(sizes[1 if re.match("Bcast|Scatter|Reduce_scatter", name) else 0])
            # The root of a broadcast counts the value too, since it ends up with it as the others do.
            share += 4 * ((group, name) == ("world", "Bcast"))
            for call in [name, "I" + name.lower()]:
                row = rows[f"{group} > MPI_{call}"]
                self.assertEqual((row["calls"], int(row["bytes"] or 0)), ("3", share), (group, call))
        for call in ["Graph_create", "Dist_graph_create", "Dist_graph_create_adjacent"]:
            self.assertEqual(rows[f"MPI_{call}"]["calls"], "3")

    def test_waiting_in_a_rare_call_is_not_computation(self):
        for call in ["MPI_Alltoallw", "MPI_Buffer_detach"]:
            report = " ".join(self.launch(f"-n 2 scenario. 'wait in' {call}").stderr.split())
            self.assertGreater(int(self.rows("job")[call]["inclusive_ns"]), 300e6)
            self.assertLess(int(re.search(r"parallel efficiency (\d+)%", report)[1]), 75)

    def test_another_pmpi_tool_sees_the_calls_only_if_we_do_not_intercept_them(self):
        self.shell(f"mpicc.{self.library} -shared -fPIC -o tool.so {HERE}/pmpi_tool.c")
        seen = lambda program: re.findall(r"tool saw (\w+)", self.launch(f"-n 1 env LD_PRELOAD=$PWD/tool.so {program} trees").stdout)
        self.assertEqual(set(seen("scenario.")), {"MPI_Comm_rank"})
        self.assertEqual(set(seen("scenario-off.")), {"MPI_Init_thread", "MPI_Comm_rank", "MPI_Barrier", "MPI_Finalize"})

    def test_different_trees_reduce_to_what_their_files_merge_to(self):
        self.launch("-n 4 scenario. trees", out="reduced.json")
        done = self.launch("-n 4 scenario. trees", mpi="files")
        self.assertEqual((self.files("job"), done.stderr.count("call tree")), (self.own_files(range(4)), 1))
        self.assertSays(done.stderr, "this speaks for rank 0 alone")
        figures = lambda source: {path: [it[key] for key in ["calls", "flops", "threads"]] for path, it in self.rows(source).items()}
        self.assertEqual(figures("job"), figures("reduced.json"))
        self.assertEqual((self.calls()["own[1] > inner"], self.calls()["only on rank 2"]), (2, 1))
        for source in ["job", "reduced.json"]:
            report = self.shell(f"hpc-timer report {source} --threshold 0").stdout
            self.assertRegex(report, r"\nonly on rank 2 +1 of 4 .* 2 .* 2\n")
            self.assertIn("parallel efficiency", report)

    def test_a_program_without_the_feature_has_a_file_for_each_rank(self):
        done = self.launch("-n 3 scenario return", clock="wrong")
        self.assertEqual((done.stderr.count("call tree"), done.stderr.count("HPC_TIMER_CLOCK")), (1, 1))
        self.assertEqual((self.files("job"), self.calls()["solve > step"]), (self.own_files(range(3)), 9))

    def test_off_intercepts_nothing(self):
        self.assertEqual(self.launch("-n 2 scenario-off. calls").stderr, "")
        self.assertEqual(self.files("job"), [])
        defined = lambda name: self.shell(f"nm --defined-only $(command -v {name}.{self.library})").stdout
        self.assertRegex(defined("scenario"), " MPI_Send\n")
        self.assertIsNone(re.search(" MPI_", defined("scenario-off")))

    def test_settings_may_follow_mpi_init(self):
        self.assertIn("clock: os", self.mpi(self.library, "-n 2 scenario. config").stderr)
        self.assertEqual(self.calls("chosen.json")["all"], 2)

    def test_periodic_files_give_way_to_the_reduced_one(self):
        self.launch("-n 3 scenario. messages", interval="20ms")
        self.assertEqual(self.files("job"), ["p.json"])

    def test_a_rank_that_is_not_instrumented_cannot_hang_the_job(self):
        done = self.launch("-n 2 scenario. calls : -n 1 scenario-off. calls", mpi="reduce,1s")
        self.assertEqual((done.stdout.count("done"), self.files("job")), (3, self.own_files([0, 1])))
        self.assertSays(done.stderr, "the ranks were not reduced")
        self.assertSays(self.shell("hpc-timer report job").stdout, "rank 2 of 3 is missing")

    def test_tracing_only_some_ranks_leaves_the_programs_collectives_alone(self):
        done = self.launch("-n 1 env HPC_TIMER_TRACE=trace scenario. calls : -n 2 scenario. calls")
        self.assertEqual((done.stdout.count("done"), self.files("job")), (3, ["p.json"]))

    def test_regions_after_finalize_are_warned_of(self):
        self.assertEqual(self.launch("-n 2 scenario. after").stderr.count("after MPI_Finalize are in no report"), 1)
        self.assertNotIn("after MPI_Finalize", self.launch("-n 2 scenario. trees").stderr)

    def test_a_rank_that_is_late_or_has_finished_leaves_each_its_own_file(self):
        for name, deadline in [("late", "reduce,1s"), ("finish", "reduce,10m")]:
            self.launch(f"-n 3 scenario. {name}", mpi=deadline)
            self.assertEqual((self.files("job"), self.calls()["all"]), (self.own_files(range(3)), 3))

    def test_killing_a_rank_leaves_the_others_files_readable(self):
        self.assertNotEqual(self.launch("-n 4 scenario. kill", check=False, interval="100ms").returncode, 0)
        self.assertEqual(self.calls()["doomed"], 4)
        self.assertEqual(self.rows("job/p.rank3.json")["doomed > MPI_Barrier"]["is_open"], "true")
        (self.folder / "job/p.rank1.json").unlink()
        self.assertSays(self.shell("hpc-timer report job").stdout, "rank 1 of 4 is missing")

    def assertAllSaved(self, ranks, note):
        self.assertEqual((self.files("job"), self.calls()["doomed"]), (self.own_files(range(ranks)), ranks))
        self.assertSays(self.shell("hpc-timer report job").stdout, note)

    def once_ready(self, ranks, action):
        """The rest of a shell line, after a launch of the scenario `wait`."""
        return f"& until [ -s {' ] && [ -s '.join(f'ready.{it}' for it in range(ranks))} ]; do sleep 0.1; done; {action}; wait $!"

    def test_a_signal_to_the_launcher_leaves_every_ranks_file(self):
        self.launch(f"-n 4 scenario. wait {self.once_ready(4, 'kill $!')}", check=False)
        self.assertAllSaved(4, "the run was ended by SIGTERM")

    def test_a_signal_to_one_rank_leaves_every_ranks_file(self):
        self.launch(f"-n 4 scenario. wait {self.once_ready(4, 'kill -USR2 $(cat ready.0)')}", check=False)
        self.assertAllSaved(4, "the run was ended by SIGUSR2")

    def test_a_rank_that_aborts_leaves_every_ranks_file(self):
        self.assertEqual(self.launch("-n 4 sh -c 'scenario. abort; exit $?'", check=False).returncode, 9)
        self.assertAllSaved(4, "the run was ended by MPI_Abort.")

    def test_a_rank_that_exits_early_leaves_every_ranks_file(self):
        self.assertNotEqual(self.launch("-n 4 scenario. exit", check=False).returncode, 0)
        self.assertAllSaved(4, "doomed (open)")

    def test_ranks_that_lack_align_cannot_hang_the_job(self):
        aligned = "-n 1 env HPC_TIMER_MPI=align,1s scenario. calls"
        for ranks in [f"{aligned} : -n 2 scenario. calls", f"-n 1 scenario. calls : {aligned} : {aligned}"]:
            self.assertEqual(self.launch(ranks, trace="trace").stdout.count("done"), 3)
            self.assertSays(self.shell("hpc-timer report job").stdout, "not every rank had HPC_TIMER_MPI=align")
        done = self.launch(f"{aligned} : -n 2 scenario-off. calls")
        self.assertEqual((done.stdout.count("done"), done.stderr.count("hpc-timer: the ranks' clocks")), (3, 1))

    def test_a_rank_that_panics_saves_its_own_file_without_a_collective(self):
        # The `mpi` crate finalizes as it unwinds, so such a job hangs, with us or without.
        waiting = "until [ -e job/p.rank1.json ]; do sleep 0.1; done; kill $!; wait $! || true"
        self.launch(f"-n 2 scenario. panic & {waiting}", mpi="reduce,10m")
        self.assertSays(self.shell("hpc-timer report job/p.rank1.json").stdout, "the run was ended by a panic")


class OpenMpi(Job, Case):
    library = "openmpi"

    def test_a_signal_that_libfabric_has_taken_still_saves_and_kills(self):
        ofi = "-x FI_PROVIDER=shm --mca btl self,vader,ofi --mca btl_ofi_provider_include shm"
        kill = "grep -q libfabric /proc/$(cat ready.0)/maps && echo loaded; kill $(cat ready.0) $(cat ready.1)"
        done = self.launch(f"{ofi} -n 2 scenario. wait {self.once_ready(2, kill)}", check=False)
        self.assertEqual((done.stdout.split()[0], done.returncode), ("loaded", 128 + 15))
        self.assertAllSaved(2, "the run was ended by SIGTERM")

    def test_spawning_is_time_in_mpi(self):
        for settings in [{}, {"trace": "trace"}]:
            # Open MPI's shared memory does not reach the processes of another launch, so this uses the loopback interface.
            self.launch("--mca btl self,tcp --mca btl_tcp_if_include lo -n 1 scenario. spawn", **settings)
            self.assertEqual([self.calls()[it] for it in ["MPI_Comm_spawn", "MPI_Comm_spawn_multiple"]], [1, 1])


class Mpich(Job, Case):
    library = "mpich"

    def test_an_empty_slice_is_not_taken_for_in_place(self):
        self.launch("-n 2 scenario. 'empty shares'")
        self.assertEqual([self.rows("job")[it]["bytes"] for it in ["MPI_Gatherv", "MPI_Scatterv"]], ["2", "2"])

    def test_ranks_that_are_each_a_world_keep_their_launchers_numbers(self):
        for rank in [0, 1]:
            self.shell(f"SLURM_PROCID={rank} SLURM_STEP_NUM_TASKS=2 HPC_TIMER_OUT=p.json scenario.mpich trees")
        self.assertEqual(self.files("."), self.own_files([0, 1]))
