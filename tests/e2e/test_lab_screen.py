"""The real screen on the lab's PMUs."""
import re

import pytest

from harness import lab
from scenes import cells, headers, row_line, rows

SPINNERS = """
    export LANG=C.UTF-8
    for name in big small; do cp $(which fixed) $name; done
    taskset -c 0 ./big arithmetic 10 1 &
    taskset -c $(cut -d- -f1 /sys/devices/cpu_atom/cpus | cut -d, -f1) ./small arithmetic 10 1 &
"""


def ipc_by_type(screen, row):
    """The IPC under each core type's header."""
    titles, words = headers(screen)
    bands = [band.split() for band in " ".join(words).split("│")[1:]]
    return {title.split()[0]: values[band.index("IPC")].lstrip("~")
            for title, band, values in zip(titles, bands, cells(screen, row)) if "IPC" in band}


@lab(["hybrid", "three"], SPINNERS + """
    drive 200x30 wait:COMMAND sleep:0.8 snap:process keys:2 sleep:0.3 snap:thread keys:3 sleep:0.3 snap:cpu \
        size:80x24 keys:1 sleep:0.3 snap:compact keys:q -- grouptop -d 0.6 -e '<cycles,instructions>'""")
def test_ipc_stands_under_its_core_type_in_every_view(guest):
    screens = guest.check().screens
    for view, big, small in [("process", " big ", " small "), ("thread", " big ", " small "),
                             ("compact", " big ", " small ")]:
        on_big, on_small = ipc_by_type(screens[view], big), ipc_by_type(screens[view], small)
        assert (on_big["cpu_core"], on_big["cpu_atom"]) == ("2.00", "·"), screens[view]
        assert (on_small["cpu_core"], on_small["cpu_atom"]) == ("·", "1.00"), screens[view]
    # A CPU has one type, so its columns are not split.
    for cpu, ipc in ("0  cpu_core", "2.00"), ("  cpu_atom ", "1.00"):
        assert list(ipc_by_type(screens["cpu"], cpu).values()) == [ipc], screens["cpu"]
    assert headers(screens["process"])[0][:2] == ["cpu_core {cycles,instructions}", "cpu_atom {cycles,instructions}"]
    assert headers(screens["compact"])[0][:3] == ["cpu_core", "cpu_atom", "cpu_lowpower" if guest.machine == "three"
                                                  else "{cycles,instructions}"]


@lab("hybrid", SPINNERS + """
    drive 80x24 wait:COMMAND sleep:2.5 snap:denied keys:q -- grouptop -d 1 -e '<cycles,instructions>'""", user=True)
def test_with_everything_denied_it_shows_cpu_time_and_the_remedy(guest):
    screen = guest.check().screens["denied"]
    assert "perf_event_paranoid" in screen and "CPU%▼" in screen and "read all" not in screen
    assert cells(screen, " big ") == [["denied", "denied"], ["100"], ["0"]]
    assert cells(screen, " small ") == [["denied", "denied"], ["0"], ["100"]]
    assert all(float(row_line(screen, name).split("│")[0].split()[-1]) > 10 for name in (" big ", " small "))


@lab("hybrid", SPINNERS + """
    drive 132x24 wait:COMMAND sleep:0.6 snap:user keys:q -- grouptop -d 0.2 -e '<cycles,instructions>'""",
     user=True, paranoid=2)
def test_user_mode_is_labelled(guest):
    screen = guest.check().screens["user"]
    assert "user mode" in screen.lines[0] and "by thread" in screen.lines[0]
    assert headers(screen)[0] == ["cpu_core {cycles,instructions}:u", "cpu_atom {cycles,instructions}:u"]


@lab("hybrid", SPINNERS + """
    echo 4 >/sys/module/labpmu/parameters/stolen
    drive 200x24 wait:COMMAND sleep:0.6 snap:starved keys:q -- \
        grouptop -d 0.2 --hybrid merge -e '{cycles,instructions,branches,branch-misses,ref-cycles}'""")
def test_a_starved_group_says_so(guest):
    screen = guest.check().screens["starved"]
    assert cells(screen, " big ")[0][:5] == ["starved"] * 5 and cells(screen, " big ")[0][-1] == "0%"
    assert "CPU%▼" in screen and "watchdog" in screen


@lab("none", SPINNERS.split("    taskset -c $(")[0] + """
    drive 80x24 wait:COMMAND sleep:0.6 snap:none keys:q -- grouptop -d 0.2 -e '<cycles,instructions>'""")
def test_with_no_pmu_the_software_group_stands_beside(guest):
    screen = guest.check().screens["none"]
    assert "no hardware PMU" in screen and "CPU%▼" in screen
    assert cells(screen, " big ")[0] == ["n/a", "n/a"] and headers(screen)[0][1] == "per second"
    assert "│ faults" in " ".join(headers(screen)[1]) and re.fullmatch(r"[\d.]+k?", cells(screen, " big ")[1][0])


@lab("hybrid", r"""
    export LANG=C.UTF-8
    taskset -c 0 profile_steps spin:100 again &
    drive 200x24 wait:only_spins snap:functions keys:$'\t\t\t' wait:SHARE sleep:0.3 snap:branches keys:q -- \
        grouptop --profile -p $! -d 0.2 -e '{branches,branches,instructions:ppp}' -j any,counter
    drive 200x24 wait:only_spins snap:ipc keys:q -- grouptop --profile -p $! -d 0.2 -e '{cycles,instructions}'""")
def test_the_profile_has_ipc_by_type_and_branch_counters_in_group_order(guest):
    screens = guest.check().screens
    assert float(ipc_by_type(screens["ipc"], "total")["cpu_core"]) == pytest.approx(2, abs=0.02)
    assert headers(screens["branches"])[1] == ["SHARE", "FROM", "TO", "│", "branches", "branches", "instructions:ppp"]
    assert rows(screens["branches"])[0][-3:] == ["1.00", "1.00", ">3.00"]
