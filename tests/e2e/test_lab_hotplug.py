"""Hotplug at awkward moments."""
import pytest

from harness import counts, lab, row
from harness.profiles import symbol

# Half-way through, sysfs lists a CPU and the kernel refuses events on it. Stale lists make that moment last.
HALF_WAY = """
    cpus=/sys/devices/system/cpu
    lists="$cpus/online /sys/bus/event_source/devices/cpu_atom/cpus"
    for list in $lists; do cat $list >${list##*/}; mount -o bind ${list##*/} $list; done
    trap 'umount $lists' EXIT
    across() {
        name=$1; shift
        echo 0 >$cpus/cpu3/online
        taskset -c 0 grouptop --format json -d 0.1 "$@" >$OUT/$name & watching=$!
        until [ -s $OUT/$name ] || ! kill -0 $watching; do sleep 0.05; done
        echo 1 >$cpus/cpu3/online; sleep 0.3
        taskset -c 3 profile_steps spin:400
        kill -INT $watching; wait $watching; echo $? >$OUT/$name-status
    }
    across cpu -a --view cpu --attribution thread -e '{cycles,instructions}'
    across bpf -a --attribution bpf -e '{cycles,instructions}'
    across profile -a --profile -e '{cycles,instructions}:u'
"""


def has_function(frame, name):
    return any(each["name"] == name for each in frame["symbols"])


# A total of CPUs lacks that one. A total of tasks lacks nothing, since none ran there.
@lab("hybrid", HALF_WAY)
@pytest.mark.parametrize("source, which, at_first", [("cpu", {"cpu": 3}, "partial"),
                                                     ("bpf", {"name": "profile_steps"}, "counted")])
def test_counting_starts_without_it_and_takes_it_up(guest, source, which, at_first):
    assert guest.text(f"{source}-status") == "0\n", guest.stderr
    frames = guest.json(source)
    assert frames[0]["attribution"] == source
    assert counts(frames[0]["total"])["state"] == at_first
    rows = [row(frame, **which) for frame in frames if any(which.items() <= each.items() for each in frame["rows"])]
    assert any(counts(each)["state"] == "counted" and counts(each)["value"][0] > 50 * 2e6 for each in rows)


@lab("hybrid", HALF_WAY)
def test_a_profile_starts_without_it_and_takes_it_up(guest):
    assert guest.text("profile-status") == "0\n", guest.stderr
    frames = guest.json("profile")
    assert any("CPU 3 is not sampled" in notice for notice in frames[0]["notices"])
    assert not any("not sampled" in notice for notice in frames[-1]["notices"])
    assert sum(symbol(frame, "only_spins")["self"][0] for frame in frames if has_function(frame, "only_spins")) > 4e8


@lab("hybrid", """
    grouptop --profile --summary --format json -d 0.05 -e '{cycles,instructions}:u' -C 3 -- sh -c '
        echo 0 >/sys/devices/system/cpu/cpu3/online; sleep 0.3
        echo 1 >/sys/devices/system/cpu/cpu3/online; sleep 0.3
        taskset -c 3 profile_steps spin:100' >$OUT/command
    grouptop --profile --format json -d 0.1 -e '{cycles,instructions}:u' -C 3 >$OUT/alone & watching=$!
    until [ -s $OUT/alone ]; do sleep 0.05; done
    echo 0 >/sys/devices/system/cpu/cpu3/online; sleep 0.3
    echo 1 >/sys/devices/system/cpu/cpu3/online; sleep 0.3
    taskset -c 3 profile_steps spin:300
    kill -INT $watching; wait $watching
""")
@pytest.mark.parametrize("name", ["command", "alone"])
def test_a_profile_of_one_cpu_waits_for_it_to_return(guest, name):
    assert any(has_function(frame, "only_spins") for frame in guest.check().json(name))


@lab("hybrid", """
    for cpu in 1 3; do
        echo 0 >/sys/devices/system/cpu/cpu$cpu/online
        grouptop --profile -e cpu-clock --summary --strict --format json -- \\
            sh -c "echo 1 >/sys/devices/system/cpu/cpu$cpu/online; taskset -c $cpu tasks spin 300" >$OUT/$cpu || exit
    done
""")
@pytest.mark.parametrize("cpu, pmu", [(1, "cpu_core"), (3, "cpu_atom")])
def test_a_profile_follows_a_command_on_to_a_cpu_that_comes_online(guest, cpu, pmu):
    [frame] = guest.check().json(str(cpu))
    assert frame["samples"] >= 280 and frame["sampling"][0]["states"] == ["counted"]
    assert next(each for each in frame["total"]["pmus"] if each["pmu"] == pmu)["self"][0] >= 300e6


@lab("none", """
    echo 0 >/sys/devices/system/cpu/cpu3/online
    grouptop -e cs --view cpu -d 1.5 -n 1 --format json & wait-for counting $!
    echo 1 >/sys/devices/system/cpu/cpu3/online; echo 0 >/sys/devices/system/cpu/cpu3/online; wait
""")
def test_a_cpu_that_came_and_went_within_an_interval_makes_the_total_partial(guest):
    [frame] = guest.check().frames
    assert counts(frame["total"])["state"] == "partial" and "CPU 3 went offline" in frame["notices"]


@lab(["alderlake", "arrowlake-newest"], """
    mkfifo asks answers
    echo 'ask() { echo >asks; read go <answers; }; ask; work 0.01 plain@0 || exit; ask; work 0.1 plain@1' >command
    events() { ls -l /proc/$watcher/fd | grep -c perf_event; }
    watch() {
        name=$1 && shift
        grouptop --summary --format json -d 0.1 -o $OUT/$name -e cycles:u "$@" sh command & watcher=$!
        read request <asks; before=$(events)
        echo 0 >/sys/devices/system/cpu/cpu1/online
        until [ $(events) -lt $before ]; do sleep 0.02; done
        echo >answers; read request <asks
        echo 1 >/sys/devices/system/cpu/cpu1/online
        until [ $name = launch ] || [ $(events) -ge $before ]; do sleep 0.02; done
        echo >answers; wait $watcher
    }
    watch launch --attribution thread --view cpu && watch profile --profile --call-graph none
""", timeout=20)
def test_a_command_can_fork_once_its_offline_cpu_has_been_noticed(guest):
    [launch], [profile] = guest.check().json("launch"), guest.json("profile")
    assert launch["attribution"] == "launch" and counts(launch["total"])["state"] == "partial"
    assert counts(row(launch, cpu=0))["value"][0] > 0.9 * 4e7 and counts(row(launch, cpu=1))["state"] != "counted"
    assert symbol(profile, "plain")["self"][0] == pytest.approx(4.4e8, rel=0.1)
