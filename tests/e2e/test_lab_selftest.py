"""contrib/selftest and contrib/demo, in the guests."""
from harness import ROOT, lab

NEEDS = ["perf", ROOT / "contrib/selftest"]


@lab("hybrid", "selftest", needs=NEEDS)
def test_selftest_passes_on_every_core_type(guest):
    lines = guest.check().stdout.splitlines()
    assert lines[-1] == "PASSED: all 26 figures agree."
    assert "These PMUs are emulated." in lines
    assert [line.split()[0] for line in lines if " multiplexed " in line] == ["cpu_atom", "cpu_core"]


@lab("plain", """
    printf '#!/bin/sh\\necho "1000;;instructions:u" >&2' >perf
    chmod +x perf
    PATH=$PWD:$PATH SELFTEST_MILLIONS=0.1 selftest""", needs=NEEDS)
def test_selftest_fails_when_the_tools_differ(guest):
    assert "FAILED: 13 of 13 figures differ." in guest.check(1).stdout


@lab("none", "selftest", needs=NEEDS)
def test_selftest_says_when_there_is_no_pmu(guest):
    assert guest.check().stdout.endswith("no hardware PMU, as is usual in a VM. Nothing was compared.\n")


@lab("hybrid", """
    drive 132x24 wait:on-small-core sleep:1 snap:demo keys:q -- demo; status=$?; hostname '(none)'; exit $status
""", needs=[ROOT / "contrib/demo"])
def test_the_demo_shows_the_split_view_and_says_that_it_is_emulated(guest):
    screen = guest.check().screens["demo"]
    assert "emulated" in screen.lines[0]
    assert " 2.00 " in screen.line("on-big-core") and " 1.00 " in screen.line("on-small-core")
