"""Each export of a profile, in its real reader."""

import json
import re
import warnings

import hatchet
import thicket

from support import FIXTURE, TOOLS, Case

AWKWARD = ["a;b", "=1", '"q", <b>', "line\nbreak", "数据", "fn() -> x", "(1) ", ""]


class Readers(Case):
    def setUp(self):
        super().setUp()
        warnings.simplefilter("ignore")
        profile = json.loads(FIXTURE.read_text())
        for region, name in zip(profile["regions"][1:], AWKWARD):
            region.update(name=name, function=False)
        (self.folder / "awkward.json").write_text(json.dumps(profile))

    def kernels(self, name, size):
        return self.shell(f"kernels matmul multigrid --size {size} --threads 2", out=name)

    def test_a_saved_run_prints_as_it_did_live(self):
        live = self.shell("kernels cg lu --size 30 --threads 2", out="run.json", counters="os").stderr
        self.assertEqual("\n" + self.shell("hpc-timer report run.json").stdout, live)

    def test_callgrind_annotate_and_gprof2dot(self):
        self.kernels("run.json", 20)
        for name in ["awkward.json", "run.json"]:
            self.shell(f"hpc-timer export {name} --format callgrind -o callgrind.out")
            own, inclusive = (self.annotate(option) for option in ["no", "yes"])
            self.assertEqual(own.pop("PROGRAM TOTALS"), self.total(name, "exclusive_ns"))
            self.assertEqual(sum(own.values()), self.total(name, "exclusive_ns"))
            self.assertGreater(self.shell("gprof2dot -f callgrind -n 0 -e 0 callgrind.out").stdout.count("->"), 10)

        # `check` has two callers.
        rows = self.rows("run.json")
        checks = sum(int(row["inclusive_ns"]) for row in rows.values() if row["region"] == "check")
        self.assertEqual([time for name, time in inclusive.items() if name.endswith(":check")], [checks])
        graph = self.shell("gprof2dot -f callgrind -n 0 -e 0 callgrind.out").stdout
        share = float(re.search(r'label="check\\n[\d.]+%\\n\(([\d.]+)%\)', graph)[1])
        self.assertAlmostEqual(share, 100 * checks / self.total("run.json", "exclusive_ns"), delta=0.01)

    def annotate(self, inclusive):
        done = self.shell(f"callgrind_annotate --auto=no --threshold=100 --inclusive={inclusive} callgrind.out")
        self.assertEqual(done.stderr, "")
        rows = re.findall(r"^ *([\d,]+) +\( ?[\d.]+%\) +(.+)$", done.stdout, re.M)
        return {name: int(time.replace(",", "")) for time, name in rows}

    def test_hatchet(self):
        self.shell("hpc-timer export awkward.json --format hatchet -o out.json")
        frame = hatchet.GraphFrame.from_caliper(str(self.folder / "out.json"))
        self.assertAlmostEqual(frame.dataframe["time"].sum() * 1e9, self.total("awkward.json", "exclusive_ns"), delta=1)
        self.assertEqual(frame.dataframe["count"].sum(), self.total("awkward.json", "calls"))
        names = {row["region"].lstrip("'") for row in self.rows("awkward.json").values()}
        # Hatchet has a name of its own for a node without one.
        self.assertEqual(set(frame.dataframe["name"]), names - {""} | {"(other threads)", "UNKNOWN 0"})
        self.assertIn("数据", frame.tree(metric_column="time (inc)"))

    def test_hatchet_keeps_ranks(self):
        (self.folder / "job").mkdir()
        self.mpi("openmpi", "-n 3 scenario. trees", out="job/p.json", mpi="files")
        self.shell("hpc-timer export job --format hatchet -o out.json")
        table = hatchet.GraphFrame.from_caliper(str(self.folder / "out.json")).dataframe
        for rank in range(3):
            times = table.xs(rank, level="rank")["time"]
            self.assertAlmostEqual(times.sum() * 1e9, self.total(f"job/p.rank{rank}.json", "exclusive_ns"), delta=1)

    def test_thicket(self):
        for size in [10, 20]:
            self.kernels(f"{size}.json", size)
            self.shell(f"hpc-timer export {size}.json --format hatchet -o {size}.out.json")
        both = thicket.Thicket.from_caliper([str(self.folder / f"{size}.out.json") for size in [10, 20]], disable_tqdm=True)
        for profile, size in both.metadata["size"].items():
            times = both.dataframe.xs(profile, level="profile")["time"]
            self.assertAlmostEqual(times.sum() * 1e9, self.total(f"{size}.json", "exclusive_ns"), delta=1)

    def test_extrap(self):
        (self.folder / "runs").mkdir()
        for size in [4, 8, 16, 32, 64]:
            profile = json.loads((self.folder / "awkward.json").read_text())
            profile["run"]["metadata"]["size"] = str(size)
            profile["paths"][0]["outermost"]["inclusive_ns"] = 5 * 10**9 + 2 * 10**6 * size**3
            (self.folder / f"runs/{size}.json").write_text(json.dumps(profile))
        self.shell("hpc-timer export runs --format extrap -o runs.jsonl")
        models = self.shell(f"{TOOLS}/extrap/bin/extrap --json runs.jsonl --print all --disable-progress").stdout
        self.assertEqual(models.count("Callpath: "), len(self.rows("awkward.json")))
        constant, factor = re.search(r"Model: (\S+) \+ (\S+) \* size\^\(3\)\n", models).groups()
        self.assertAlmostEqual(float(constant), 5, places=6)
        self.assertAlmostEqual(float(factor), 0.002, places=9)
