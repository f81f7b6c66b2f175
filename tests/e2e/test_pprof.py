"""--format pprof, as Go's own tool reads it."""
import gzip
import re

import pytest

from harness import workload
from harness.perf_data import hybrid

pytestmark = pytest.mark.untimed


def top(processes, member, *options):
    """Flat and cumulative, by function."""
    text = processes.run("go", "tool", "pprof", "-top", "-nodefraction=0", f"-sample_index={member}",
                         "-unit=ns" if "clock" in member else "-unit=count", *options, "a.pb.gz", timeout=300).check()
    return {name: [int(flat), int(cumulative)]
            for flat, cumulative, name in re.findall(r"^ *(\d+)\D* \S+% +\S+% +(\d+)\D* \S+% +(.+)", text.stdout, re.M)}


@pytest.mark.downloads
def test_go_tool_pprof_agrees_on_each_member(grouptop, processes):
    grouptop("--profile", "-e", "{cpu-clock,page-faults}", "-e", "task-clock", "--record", "a.rec", "-o", "/dev/null",
             "--", workload("profile_steps"), "deep:100", "fault:100").check()
    grouptop("--replay", "a.rec", "--profile", "--format", "pprof", "-o", "a.pb.gz").check()
    [frame] = grouptop.json("--replay", "a.rec", "--profile", "--summary")
    for at, member in enumerate(["cpu-clock", "page-faults", "task-clock"]):
        theirs = top(processes, member)
        assert sum(flat for flat, _ in theirs.values()) == frame["total"]["self"][at]
        for each in frame["symbols"]:
            if each["object"] == "profile_steps" and each["children"][at]:
                assert theirs[each["name"]] == [each["self"][at], each["children"][at]], (member, each["name"])


@pytest.mark.downloads
def test_core_types_are_labels(grouptop, processes, tmp_path):
    (tmp_path / "perf.data").write_bytes(hybrid().as_file())
    grouptop("--replay", "perf.data", "--format", "pprof", "-o", "a.pb.gz").check()
    assert top(processes, "instructions", "-tagfocus=pmu=cpu_atom")["[unknown] in program"][0] == 10000


def test_it_is_gzipped_and_says_what_is_a_lower_bound(grouptop, tmp_path):
    file = hybrid()
    file.throttle(100)
    (tmp_path / "perf.data").write_bytes(file.as_file())
    grouptop("--replay", "perf.data", "--format", "pprof", "-o", "a.pb.gz").check()
    assert b"cycles is partial" in gzip.decompress((tmp_path / "a.pb.gz").read_bytes())


def test_it_is_not_written_to_a_terminal(terminal):
    shown = terminal("--profile", "--format", "pprof", "--", "true")
    assert shown.wait_exit() == 2 and b"is binary" in shown.output
