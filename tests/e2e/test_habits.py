"""--sort, --top and --fold; -p NAME; uprobes; and filters on tracepoints."""
import csv
import io
import os
import re
import shutil
import subprocess

import pytest

from harness import as_root, counts, lab, row, workload
from scenes import SOFTWARE, Group, Scene, Task

pytestmark = pytest.mark.untimed


@pytest.fixture
def recording(tmp_path):
    scene = Scene(Group(["cycles", "instructions"]), Group(["page-faults"], SOFTWARE))
    return scene.add(Task(10, "cc1", {2: 500}, faults=1), Task(11, "cc1", {3: 300}, faults=5),
                     Task(12, "worker-1", {0: 100}, faults=9), Task(13, "worker-22", {1: 50}, faults=30),
                     Task(14, "as", {1: 400}, faults=2), idle=True).write(tmp_path)


@pytest.mark.parametrize("args, pids", [
    (["--top", "2"], [10, 14]), (["--sort", "page-faults", "--top", "3"], [13, 12, 11]),
    (["--sort", "IPC", "--top", "3"], [14, 12, 13]), (["--sort", "name", "--top", "9"], [14, 10, 11, 12, 13]),
    (["--sort", "cycles", "--top", "1"], [14])])
def test_sort_and_top_give_the_same_rows_in_every_format(grouptop, recording, args, pids):
    (frame,) = grouptop.json("--replay", recording, *args)
    assert [each["pid"] for each in frame["rows"]] == pids and frame["total"]["cpu_ns"] == 1350e6
    lines = csv.DictReader(io.StringIO(grouptop("--replay", recording, "--format", "csv", *args).check().stdout))
    assert list(dict.fromkeys(int(line["pid"]) for line in lines if line["pid"])) == pids
    text = grouptop("--replay", recording, *args).check().stdout
    assert [int(line.split()[0]) for line in text.splitlines()[4:]] == pids


def test_a_fold_of_equal_names_keeps_the_name(grouptop, recording):
    (frame,) = grouptop.json("--replay", recording, "--fold", "--top", "5")
    assert [(each["name"], each.get("folded"), each["cpu_ns"]) for each in frame["rows"]] == [
        ("cc1", 2, 800e6), ("as", None, 400e6), ("worker-#", 2, 150e6)]


@pytest.mark.parametrize("args, message", [
    ("--sort nope -e cs -- touch ran", "There are: id, name, cpu, cs"), ("--top 0", "from 1 to"),
    ("--top -- true", "--topdown in full"), ("--fold --view cpu", "joins processes or threads"),
    ("--top 3 --format prometheus", "as text, CSV, JSON or HTML"), ("-p no-such-program", "no process is called"),
    ("--filter fd==1", "must follow the -e"), ("-e cs --filter fd==1", "the -e before it has none"),
    ("-e uprobe:libc", "uprobe:FILE:FUNCTION"), ("-e uprobe:/no/where:f", "no file, program or library"),
    ("-e uprobe:libc:mallo", "did you mean 'malloc'"), ("-e uprobe:/etc/passwd:f", "no ELF"),
    ("-e uprobe:libc:memmove", "indirect function"), ("-e uprobe:libc:0x1", "not in the code")])
def test_mistakes(grouptop, tmp_path, args, message):
    assert message in grouptop(*args.split()).check(2).stderr and not (tmp_path / "ran").exists()


@pytest.mark.parametrize("short, meant", [("--ba", "--batch"), ("--rep", "--replay"), ("--fo", "--format"),
                                          ("--fi", "--field-separator"), ("--no", "--no-aggr")])
def test_an_abbreviation_of_several_options_names_them(grouptop, short, meant):
    assert re.search(f"{short} could be .*{meant}", grouptop(short).check(2).stderr)


@pytest.mark.parametrize("name", ["gt-test", "a-name-that-the-kernel-cuts-short"])
def test_processes_are_found_by_name(grouptop, spawn, tmp_path, name):
    name += f"-{os.getpid() % 10000}"
    programs = [shutil.copy(workload("profile_steps"), tmp_path / each) for each in (name, name + "x")]
    targets = [spawn(program, "wait", "spin:60000", stdout=subprocess.PIPE) for program in (programs[0], *programs)]
    for target in targets:
        target.stdout.readline()
    (frame,) = grouptop.json("-p", name, "-n", "1", "-d", "0.2", "-e", "task-clock")
    assert {each["pid"] for each in frame["rows"]} == {targets[0].pid, targets[1].pid}


DD = "dd if=/dev/zero of=/dev/null status=none"
WRITES = f"{DD} bs=7 count=100; {DD} bs=9 count=30"


@as_root
@pytest.mark.parametrize("source", [[], ["--attribution", "bpf"]])
def test_a_filter_applies_to_the_tracepoints_of_the_last_list(grouptop, source):
    (frame,) = grouptop.json("--summary", *source, "-e", "syscalls:sys_enter_write/name=all/",
                             "-e", "{syscalls:sys_enter_write:u,cs}", "--filter", "count > 5", "--filter", "count < 8",
                             "-e", "syscalls:sys_enter_write/name=nine/", "--filter", "count == 9 && comm == 'dd'",
                             "--", "sh", "-c", WRITES)
    assert [counts(frame["total"], group)["value"][0] for group in range(3)] == [130, 100, 30]
    assert frame["groups"][1]["members"] == ["syscalls:sys_enter_write:u", "cs"]
    assert frame["groups"][1]["meanings"][0] == "Only where (count > 5) && (count < 8)"


@as_root
def test_a_bad_filter_names_the_fields(grouptop):
    said = grouptop("-e", "syscalls:sys_enter_write", "--filter", "cnt == 7", "--", "true").check(2).stderr
    assert "refuses the filter 'cnt == 7'" in said and "fd, buf, count" in said


@as_root
def test_a_uprobe_counts_calls_in_a_command_and_its_children(grouptop):
    (frame,) = grouptop.json("--summary", "-e", "{uprobe:libc:write,uretprobe:libc:write/name=back/}", "--",
                             "sh", "-c", WRITES + "; true")
    assert counts(frame["total"])["value"] == [130, 130] and counts(frame["total"])["state"] == "counted"


@lab(["none", "arm"], """
    for how in '--attribution bpf' '--attribution thread' '--profile'; do
        grouptop --summary --format json $how -e uprobe:profile_steps:only_spins -- \\
            profile_steps spin:1 spin:1 fork:1 spin:1 >>$OUT/run || exit
    done
""")
def test_a_uprobe_never_makes_a_fork_fail(guest):
    by_bpf, by_thread, profile = guest.check().json("run")
    assert counts(by_bpf["total"])["value"] == [4] and counts(by_bpf["total"])["state"] == "counted"
    assert counts(by_thread["total"])["value"][0] >= 3 and counts(by_thread["total"])["state"] == "partial"
    assert profile["total"]["self"][0] >= 3 and row({"rows": profile["symbols"]}, name="only_spins")
