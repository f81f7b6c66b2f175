"""weighted_time and elapsed_time: which step of a build took the time."""
import re

import pytest

from harness import lab, row
from waiting import by_member

# A generator that sleeps for 3 s, and then four files at once for 1 s.
BUILD = lab(["alderlake", "zen2-5.10"], r"""
    export LANG=C.UTF-8; cp /lab/workloads/work cc; cp /bin/busybox sleep
    echo './sleep 3; for file in a b c d; do ./cc 1 plain:2000 $file.c & done; wait' >make
    grouptop -P build --summary --format json -o $OUT/json --record $OUT/recording -d 0.7 -- sh make
    grouptop -P build --summary -o $OUT/text -- sh make
    drive 80x24 sleep:4.6 wait:LIFE snap:totals keys:q -- grouptop -- sh make
    grouptop -P build --summary --format json -o $OUT/threads --view thread -- waits 500 >/dev/null
    grouptop -P build --summary --format json -o $OUT/process -- waits 500 >/dev/null
    grouptop -e weighted_time,task-clock --summary --format json -o $OUT/without --attribution thread -- sleep 0.1
""")


@BUILD
def test_each_moment_is_divided_among_the_processes_with_no_living_child(guest):
    [frame] = guest.check().json("json")
    assert by_member(frame, row(frame, name="sleep")) == pytest.approx({"weighted_time": 3e9, "elapsed_time": 3e9},
                                                                       rel=0.02)
    compilers = [by_member(frame, each) for each in frame["rows"] if each["name"] == "cc"]
    assert compilers == [pytest.approx({"weighted_time": 0.25e9, "elapsed_time": 1e9}, rel=0.1)] * 4
    shell = by_member(frame, row(frame, name="sh"))
    assert shell["weighted_time"] < 0.05e9
    assert by_member(frame, frame["total"])["weighted_time"] == pytest.approx(shell["elapsed_time"], rel=1e-4)
    assert shell["elapsed_time"] == pytest.approx(frame["interval_ns"], rel=0.02)


@BUILD
def test_totals_lead_with_the_generator_and_say_when_each_row_lived(guest, grouptop, tmp_path):
    (tmp_path / "run.rec").write_bytes(guest.files["recording"])
    replayed = grouptop("--replay", "run.rec", "--summary", env={"LANG": "C.UTF-8"}).check().stdout
    for text in guest.text("text"), replayed, guest.screens["totals"].text:
        first, second = re.findall(r"^ *\d+ .* ([█·]{12,}) ", text, re.M)[:2]
        assert re.fullmatch("█+·+", first) and first.count("█") == pytest.approx(len(first) * 0.75, abs=1)
        assert re.fullmatch("·+█+", second) and second.count("█") == pytest.approx(len(first) * 0.25, abs=1)
    assert sorted(re.findall(r" cc (\S+) ", guest.text("text"))) == ["a.c", "b.c", "c.c", "d.c"]


@BUILD
def test_a_process_lives_as_long_as_any_of_its_threads(guest):
    [threads], [processes] = guest.json("threads"), guest.json("process")
    assert by_member(threads, row(threads, name="mutex"))["elapsed_time"] == pytest.approx(0.6e9, rel=0.15)
    assert max(by_member(processes, each)["elapsed_time"] for each in processes["rows"]) == \
        pytest.approx(processes["interval_ns"], rel=0.1)


@BUILD
def test_without_bpf_they_have_no_value(guest):
    [frame] = guest.json("without")
    assert by_member(frame, frame["total"], "states")["weighted_time"] == "unsupported"
