"""The bindings, with real compilers, CPython, a PyO3 extension and an OpenCL device."""

import json
import signal
import textwrap

from support import HERE, TOOLS, Case

BINDINGS = HERE.parents[1] / "bindings"
LIBRARIES = TOOLS / "lib"
LINK = f"-I {BINDINGS}/c/include -L {LIBRARIES} -Wl,-rpath,{LIBRARIES} -lkernel -o driver"
STRICT = "-Wall -Wextra -pedantic -Werror"
PYTHON = f"PYTHONDONTWRITEBYTECODE=1 PYTHONPATH={BINDINGS}/python:{LIBRARIES} python"
KERNEL = f"""
import ctypes, extension, hpc_timer
kernel = ctypes.CDLL("{LIBRARIES}/libkernel.so")
def norm():
    kernel.norm((ctypes.c_double * 4)(), ctypes.c_size_t(4))
"""


class Bindings(Case):
    def calls(self, source):
        return {path.replace(" > ", "/"): int(row["calls"]) for path, row in self.rows(source).items()}

    def python(self, code, switch="on", **options):
        (self.folder / "script.py").write_text(KERNEL + textwrap.dedent(code))
        return self.shell(f"exec env HPC_TIMER={switch} {PYTHON} script.py", **options)

    def test_each_compiled_driver_is_silent_until_asked_and_then_gives_one_tree(self):
        for compiler in [
            f"gcc -std=c99 {STRICT} {BINDINGS}/examples/driver.c",
            f"g++ -std=c++11 {STRICT} {BINDINGS}/examples/driver.cpp",
            f"gfortran -std=f2003 {STRICT} {BINDINGS}/fortran/hpc_timer.f90 {BINDINGS}/examples/driver.f90",
        ]:
            with self.subTest(compiler):
                self.shell(f"rm -f run.json && {compiler} {LINK}")
                silent = self.shell("./driver", out="run.json")
                self.assertEqual((silent.stdout, silent.stderr, "run.json" in self.files()), ("1000\n", "", False))
                self.assertSays(self.shell("HPC_TIMER=on ./driver", out="run.json").stderr, "libkernel.so in driver")
                self.assertEqual(self.calls("run.json"), {"step": 10, "step/update": 10, "step/norm": 10})
                self.assertEqual(float(self.rows("run.json")["step"]["flops"]), 300_000)

    def test_a_misspelt_switch_gets_the_only_warning(self):
        self.shell(f"gcc {BINDINGS}/examples/driver.c {LINK}")
        stderr = self.shell("HPC_TIMER=onn ./driver", clock="sundial").stderr
        self.assertEqual(stderr, 'hpc-timer: ignoring HPC_TIMER="onn": it takes on or off\n')

    def test_fortran_saves_under_a_name_without_its_blanks(self):
        (self.folder / "save.f90").write_text(
            "use hpc_timer\ninteger :: status\nif (hpc_timer_record() /= 0) stop 1\n"
            "call hpc_timer_begin(hpc_timer_region('a  '))\ncall hpc_timer_end(hpc_timer_region('a'))\n"
            "call hpc_timer_save('f.json  ', status)\nif (status /= 0) stop 2\ncall hpc_timer_report()\nend\n"
        )
        stderr = self.shell(f"gfortran {BINDINGS}/fortran/hpc_timer.f90 save.f90 {LINK} && ./driver", report="off").stderr
        self.assertEqual((self.calls("f.json"), stderr.count("flat profile")), ({"a": 1}, 1))

    def test_each_misuse_from_c_gets_a_note(self):
        ran = self.shell(f"gcc {HERE}/misuse.c {LINK} && ./driver")
        self.assertEqual(ran.stdout, "survived\n")
        for note in [
            "`outer` was ended on a thread where it was not open",
            "`inner` was begun and never ended, and was closed with `outer`",
            "`inner` was begun and never ended, and was closed with its thread",
            "outside every region, and was dropped",
            "negative or non-finite",
            "a handle that is null or unknown",
            "the name of a region was a null pointer",
            "is not UTF-8",
            "its path is a null pointer",
            "cannot write /dev/null/profile.json",
            "an end is probably missing",
        ]:
            self.assertSays(ran.stderr, note)
        self.assertEqual(self.calls("misuse.json"), {"outer": 1, "outer/inner": 1, "(null)": 1, "caf\ufffd": 1})

    def test_python_and_its_extension_give_one_tree(self):
        ran = self.shell(f"HPC_TIMER=on {PYTHON} {BINDINGS}/examples/driver.py")
        self.assertEqual(sorted(ran.stdout.splitlines()), ["step 10", "step/harmonic 10", "step/update 10"])
        self.assertSays(ran.stderr, "extension.so in python")

    def test_python_starts_recording_late_and_gives_pandas_its_rows(self):
        code = """
            import pandas
            hpc_timer.attach(extension)
            @hpc_timer.timed("fails")
            def fail():
                extension.harmonic(5)
                raise KeyError
            extension.harmonic(1)
            hpc_timer.record()
            try:
                fail()
            except KeyError:
                pass
            try:
                hpc_timer.timed(lambda: (yield))
            except TypeError:
                print(pandas.DataFrame(hpc_timer.rows()).set_index("path")[["calls", "flops", "bytes"]].to_json(orient="index"))
        """
        row = {"calls": 1, "flops": 10, "bytes": None}
        self.assertEqual(json.loads(self.python(code, switch="").stdout), {"fails": row, "fails/harmonic": row})

    def test_two_libraries_both_save_and_report_when_the_process_is_terminated(self):
        code = "import os, time\nnorm(); extension.harmonic(3); os.kill(os.getpid(), 15); time.sleep(60)"
        ran = self.python(code, check=False, out="run.json")
        self.assertEqual(ran.returncode, -signal.SIGTERM, ran.stderr)
        for library in ["libkernel.so", "extension.so"]:
            self.assertEqual(ran.stderr.count(f"{library} in python"), 1, ran.stderr)
        self.assertRegex(" ".join(self.files()), r"^run\.extension\.\d+\.json run\.json script\.py$")
        self.assertEqual(self.calls("run.json"), {"norm": 1, "harmonic": 1})
        report = self.shell("hpc-timer report run.json").stdout
        self.assertSays(report, "extension.so + libkernel.so in python")
        self.assertNotIn("processes", report)

    def test_the_workers_of_a_pool_lose_no_call_whether_they_are_joined_or_terminated(self):
        code = """
            import multiprocessing
            hpc_timer.attach(extension)
            def task(terms):
                return extension.harmonic(terms)
            if __name__ == "__main__":
                with hpc_timer.region("map"), multiprocessing.get_context("METHOD").Pool(2) as pool:
                    pool.map(task, range(500))
                    ENDING
        """
        for name, method, ending in [("a", "fork", "pool.close(); pool.join()"), ("b", "fork", "pass"), ("c", "spawn", "pass")]:
            self.python(code.replace("METHOD", method).replace("ENDING", ending), out=f"{name}.json")
            self.assertEqual(self.calls(f"{name}.json"), {"map": 1, "harmonic": 500}, method)

    def test_a_forked_worker_that_is_terminated_saves_all_its_calls_of_both_libraries(self):
        script = """
            import multiprocessing, time
            def work(done):
                [(norm(), extension.harmonic(3)) for _ in range(500)]
                done.set()
                time.sleep(60)
            norm(); extension.harmonic(3)
            done = multiprocessing.Event()
            worker = multiprocessing.get_context("fork").Process(target=work, args=(done,))
            worker.start(); done.wait(); worker.terminate(); worker.join()
            print(worker.exitcode)
        """
        self.assertEqual(self.python(script, out="run.json").stdout, "-15\n")
        self.assertEqual(self.calls("run.json"), {"norm": 501, "harmonic": 501})

    def test_an_opencl_kernel_is_measured_by_its_device(self):
        ran = self.shell("HPC_TIMER=on POCL_CACHE_DIR=cache gpu", out="run.json", trace="trace")
        self.assertEqual(ran.stdout, "y = 21\n")
        for source in ["run.json", "trace"]:
            solve, saxpy = (self.rows(source)[path] for path in ["solve", "solve > saxpy"])
            self.assertEqual((int(saxpy["calls"]), float(saxpy["flops"])), (10, 20 << 22))
            self.assertTrue(0 < int(saxpy["inclusive_ns"]) <= 1.05 * int(solve["inclusive_ns"]), saxpy)
        self.shell("hpc-timer html trace -o page.html")
        self.assertIn("saxpy (measured)", (self.folder / "page.html").read_text())
