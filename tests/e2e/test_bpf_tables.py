"""The kernel's memory for the BPF source's tables."""
import re
from pathlib import Path

import pytest

from counting import TASKS
from harness import as_root, counts, lab
from sysfs_trees import Tree, x86_cpuinfo

pytestmark = pytest.mark.untimed


def explained(grouptop, *args):
    [report] = grouptop.json("--explain", *args)
    return report


@as_root
def test_with_192_cpus_and_2000_threads_they_take_under_32_mb(grouptop, spawn, tmp_path):
    Tree(tmp_path, x86_cpuinfo("AuthenticAMD", 25, 17, "AMD EPYC"), sockets=2, cores=48, threads=2)
    few = explained(grouptop, "--sysroot", tmp_path)["bpf_table_bytes"]
    assert spawn(TASKS, "pool", 2000, 0, stdout=-1).stdout.readline()
    assert few < explained(grouptop, "--sysroot", tmp_path)["bpf_table_bytes"] < 32e6


@lab(["none", "zen2-5.10"], """
    grouptop --explain --format json >$OUT/explain
    drive 80x24 sleep:100 -- grouptop & wait-for program grouptop; wait-for counting $(pidof grouptop)
    cat /proc/$(pidof grouptop)/fdinfo/* >$OUT/descriptors
""")
def test_explain_gives_what_the_kernel_charges(guest):
    maps = re.findall(r"^map_type:.*?^memlock:\s*(\d+).*?^map_id:\s*(\d+)", guest.text("descriptors"), re.S | re.M)
    [report] = guest.json("explain")
    assert report["bpf_table_bytes"] == pytest.approx(sum(int(size) for size, _ in set(maps)), rel=0.25)


@as_root
@pytest.mark.unsanitized
def test_20000_threads_lose_nothing(grouptop, spawn):
    pool = spawn(TASKS, "pool", 20000, 0, stdout=-1)
    assert pool.stdout.readline() and len(list(Path(f"/proc/{pool.pid}/task").iterdir())) == 20000
    # Each thread runs in order to stop, and again to go on.
    wake = f"kill -STOP {pool.pid}; sleep 0.5; kill -CONT {pool.pid}; sleep 0.5"
    [frame] = grouptop.json("-e", "context-switches,runqueue_time", "--attribution", "bpf", "-p", pool.pid, "--summary",
                            "--top", 1, "--", "sh", "-c", wake)
    assert counts(frame["total"])["raw"][0] >= 20000 and not any("entries" in each for each in frame["notices"])
