"""Running the programs that `run` has built, each test in a folder of its own."""

import csv
import io
import os
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOOLS = HERE.parents[1] / "target" / "interop"
FIXTURE = HERE.parent / "fixtures" / "profile-v1.json"

# Shared memory and the loopback interface alone, and more ranks than cores.
MPI_VARIABLES = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_plm": "isolated",
    "PMIX_MCA_ptl_tcp_if_include": "lo",
    "UCX_TLS": "self,sm",
    "HWLOC_COMPONENTS": "-gl,-opencl",
}
LAUNCHERS = {
    "openmpi": "mpirun.openmpi --oversubscribe --bind-to none",
    "mpich": "mpiexec.mpich -launcher fork -hosts 127.0.0.1 -iface lo",
}

# The bytes that ranks 0, 1 and 2 send, and those that they receive, in each collective of
# `mpi_collectives.rs`. The key is the region that names the communicator, and the call.
COLLECTIVE_BYTES = {
    ("world", "Barrier"): ([0, 0, 0], [0, 0, 0]),
    ("world", "Bcast"): ([0, 4, 0], [4, 0, 4]),
    ("world", "Reduce"): ([4, 4, 4], [0, 4, 0]),
    ("world", "Gather"): ([4, 4, 4], [0, 12, 0]),
    ("world", "Gatherv"): ([4, 8, 12], [0, 24, 0]),
    ("world", "Scatter"): ([0, 12, 0], [4, 4, 4]),
    ("world", "Scatterv"): ([0, 24, 0], [4, 8, 12]),
    ("world", "Allreduce"): ([4, 4, 4], [4, 4, 4]),
    ("world", "Scan"): ([4, 4, 4], [4, 4, 4]),
    ("world", "Exscan"): ([4, 4, 4], [0, 4, 4]),
    ("world", "Reduce_scatter_block"): ([12, 12, 12], [4, 4, 4]),
    ("world", "Reduce_scatter"): ([24, 24, 24], [4, 8, 12]),
    ("world", "Allgather"): ([4, 4, 4], [12, 12, 12]),
    ("world", "Allgatherv"): ([4, 8, 12], [24, 24, 24]),
    ("world", "Alltoall"): ([12, 12, 12], [12, 12, 12]),
    ("world", "Alltoallv"): ([12, 24, 36], [24, 24, 24]),
    ("world", "Alltoallw"): ([3, 6, 12], [7, 7, 7]),
    # Rank 0 is the root, rank 1 is the rest of its group, and rank 2 is the other group.
    ("inter", "Bcast"): ([4, 0, 0], [0, 0, 4]),
    ("inter", "Reduce"): ([0, 0, 4], [4, 0, 0]),
    ("inter", "Gather"): ([0, 0, 4], [4, 0, 0]),
    ("inter", "Gatherv"): ([0, 0, 4], [4, 0, 0]),
    ("inter", "Scatter"): ([4, 0, 0], [0, 0, 4]),
    ("inter", "Scatterv"): ([4, 0, 0], [0, 0, 4]),
}
# In the grid and the graph the ranks stand in a line. In the star, rank 0 sends to the other two.
for topology, (destinations, sources) in dict(grid=([1, 2, 1],) * 2, graph=([1, 2, 1],) * 2, star=([2, 0, 0], [0, 1, 1])).items():
    for name in ["allgather", "allgatherv", "alltoall", "alltoallv", "alltoallw"]:
        sent = [4 * (min(it, 1) if "gather" in name else it) for it in destinations]
        COLLECTIVE_BYTES[topology, f"Neighbor_{name}"] = (sent, [4 * it for it in sources])


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def shell(self, command, check=True, deadline=150, **settings):
        """`settings` are `HPC_TIMER_*` variables. The deadline only turns a hang into a failure."""
        variables = {key: value for key, value in os.environ.items() if not key.startswith("HPC_TIMER")}
        variables |= MPI_VARIABLES | {f"HPC_TIMER_{key.upper()}": value for key, value in settings.items()}
        variables |= {"PATH": f"{TOOLS}/bin:{TOOLS}/readers/bin:{os.environ['PATH']}", "LC_ALL": "C.UTF-8"}
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, shell=True, cwd=self.folder, env=variables, start_new_session=True, **pipes) as child:
            try:
                stdout, stderr = child.communicate(timeout=deadline)
            except subprocess.TimeoutExpired:
                os.killpg(child.pid, signal.SIGKILL)
                raise
        if check:
            self.assertEqual(child.returncode, 0, f"{command}\n{stdout}\n{stderr}")
        return subprocess.CompletedProcess(command, child.returncode, stdout, stderr)

    def mpi(self, library, arguments, **settings):
        """A program whose name ends in `.` is the one for this library."""
        return self.shell(f"{LAUNCHERS[library]} {arguments} ".replace(". ", f".{library} "), **settings)

    def rows(self, source):
        """The rows of the CSV export, by call path."""
        text = self.shell(f"hpc-timer export {source} --format csv -o -").stdout
        return {row["path"]: row for row in csv.DictReader(io.StringIO(text))}

    def total(self, source, column):
        return sum(int(row[column]) for row in self.rows(source).values())

    def files(self, folder="."):
        return sorted(path.name for path in (self.folder / folder).iterdir())

    def assertSays(self, text, part):
        self.assertIn(part, " ".join(text.split()))
