"""Hardware groups in the lab, against its known rates."""
import pytest

from counting import summed, value
from harness import counts, lab, row

approx = pytest.approx
# Per microsecond.
RATES = {
    "cpu_core": {"cycles": 4000, "instructions": 8000, "branches": 1600, "branch-misses": 16, "cache-references": 80,
                 "cache-misses": 8, "ref-cycles": 2500},
    "cpu_atom": {"cycles": 2000, "instructions": 2000, "branches": 400, "branch-misses": 20, "cache-references": 40,
                 "cache-misses": 10, "ref-cycles": 2500},
}
FIVE = "{cycles,instructions,branches,branch-misses,cache-misses}"
FOUR = "{cycles,instructions,branches,ref-cycles}"
SEVEN = "{cycles,instructions,branches,branch-misses,cache-misses,cache-references,ref-cycles}"
SOURCES = pytest.mark.parametrize("source", ["bpf", "thread"])


def assert_rates(frame, of_row, pmu, group=0):
    """Every member is within 3% of its rate over the time spent on that core type."""
    entry = counts(of_row, group, pmu)
    # A call to a busy CPU takes milliseconds here, so groups that are read one by one cover slightly different times.
    own_time = frame["view"] == "cpu" or (frame["attribution"] == "thread" and entry["state"] == "counted")
    ns = entry["enabled_ns"] if own_time else of_row["residency_ns"][pmu]
    assert ns > 50e6
    names = [name.removesuffix(":D") for name in frame["groups"][group]["members"]]
    assert entry["value"] == approx([RATES[pmu][name] * ns / 1000 for name in names], rel=0.03)


# In both layouts CPU 0 is big; 1 is small in `three`, and 2 in `hybrid`.
VIEWS = """
    small=$(cut -c1 /sys/bus/event_source/devices/cpu_atom/cpus)
    taskset -c 0 tasks spin & big=$!
    taskset -c $small tasks spin & little=$!
    echo $big $little $small
    for source in bpf thread; do
        for view in process thread cpu; do
            [ $source-$view = bpf-cpu ] && n=7 || n=1
            taskset -c 3 grouptop -e '<cycles,instructions>' --attribution $source --view $view -n $n -d 0.2 \\
                --format json >$OUT/$source-$view
        done
    done
"""


@lab(["hybrid", "three"], VIEWS)
@SOURCES
@pytest.mark.parametrize("view, key", [("process", "pid"), ("thread", "tid"), ("cpu", "cpu")])
def test_ipc_by_core_type(guest, source, view, key):
    big, little, small_cpu = map(int, guest.stdout.split())
    frames = guest.json(f"{source}-{view}")
    for who, own, other, ipc in ((0 if view == "cpu" else big, "cpu_core", "cpu_atom", 2),
                                 (small_cpu if view == "cpu" else little, "cpu_atom", "cpu_core", 1)):
        for frame in frames:
            found = row(frame, **{key: who})
            assert counts(found, pmu=own)["metrics"]["ipc"] == approx(ipc, abs=0.004)
            assert [counts(found, pmu=pmu)["state"] for pmu in ("all", own, other)] == [
                "counted", "counted", "elsewhere"]
            assert_rates(frame, found, own)
            assert not any("watchdog" in notice for notice in frame["notices"])


# Two groups of four fit together on cpu_core, and multiplex on cpu_atom: for long enough that the
# rotation's random delays even out.
TOUR = f"""
    small=$(cut -c1 /sys/bus/event_source/devices/cpu_atom/cpus)
    tour() {{
        name=$1 ms=$2; shift 2; taskset -c 0 grouptop --format json "$@" -- tasks tour 0:300 $small:$ms >$OUT/$name
    }}
    for how in launch: 'bpf:--attribution bpf' 'thread:--attribution thread --view thread'; do
        tour ${{how%:*}}-alone 100 --summary ${{how#*:}} -e '<cycles,instructions>'
        tour ${{how%:*}}-uneven 600 --summary ${{how#*:}} -e '{FOUR},{FOUR}'
        tour ${{how%:*}}-big 100 --summary ${{how#*:}} -e cpu_core/cycles/
    done
"""
TOURS = pytest.mark.parametrize("source", ["launch", "bpf", "thread"])


@lab(["hybrid", "three"], TOUR)
@TOURS
def test_time_on_another_core_type_is_not_scaled_over(guest, source):
    frame, = guest.json(f"{source}-alone")
    assert frame["attribution"] == source
    assert counts(frame["total"])["state"] == "counted"
    assert counts(frame["total"])["value"] == approx([1.4e9, 2.6e9], rel=0.03)
    assert value(frame["total"], pmu="cpu_atom") == approx(0.2e9, rel=0.03)

    frame, = guest.json(f"{source}-big")
    assert value(frame["total"]) == approx(1.2e9, rel=0.03)
    assert [counts(frame["total"], pmu=pmu)["state"] for pmu in ("all", "cpu_core", "cpu_atom")] == [
        "partial", "counted", "unsupported"]


@lab(["hybrid", "three"], TOUR)
@TOURS
def test_each_core_type_is_scaled_by_its_own_ratio(guest, source):
    frame, = guest.json(f"{source}-uneven")
    for group in 0, 1:
        assert value(frame["total"], group=group) == approx(2.4e9, rel=0.03)
        assert counts(frame["total"], group, "cpu_core")["state"] == "counted"
        assert counts(frame["total"], group, "cpu_atom")["coverage"] == approx(0.5, abs=0.08)
        for pmu in RATES:
            assert_rates(frame, frame["total"], pmu, group)


PRESSURE = f"""
    taskset -c 0 tasks spin & big=$!
    taskset -c 2 tasks spin & little=$!
    for how in "bpf:-p $big,$little" "thread:-p $big,$little --attribution thread" "cpu:-C 0,2"; do
        run() {{ name=$1; shift; taskset -c 1 grouptop --format json -n 1 ${{how#*:}} "$@" >$OUT/${{how%%:*}}-$name; }}
        run thirds -d 3 -e '{FIVE},{FIVE},{FIVE}'
        run pinned -d 0.2 -e 'cycles:D,{FIVE},{FIVE}'
        run seven -d 0.15 -e '{SEVEN}'
        echo 4 >/sys/module/labpmu/parameters/stolen
        run stolen -d 0.15 -e '{FIVE},{FIVE}:D'
        echo 0 >/sys/module/labpmu/parameters/stolen
    done
"""
PRESSED = pytest.mark.parametrize("source", ["bpf", "thread", "cpu"])


@lab("hybrid", PRESSURE)
@PRESSED
def test_three_groups_take_turns(guest, source):
    frame, = guest.json(f"{source}-thirds")
    assert frame["attribution"] == source
    for group in range(3):
        for pmu in RATES:
            entry = counts(frame["total"], group, pmu)
            assert (entry["state"], entry["coverage"]) == ("scaled", approx(1 / 3, abs=0.04))
            assert_rates(frame, frame["total"], pmu, group)


@lab("hybrid", PRESSURE)
@PRESSED
def test_a_pinned_event_keeps_its_counter(guest, source):
    frame, = guest.json(f"{source}-pinned")
    assert [counts(frame["total"], group)["state"] for group in range(3)] == ["counted", "scaled", "scaled"]
    assert counts(frame["total"])["coverage"] == 1
    for pmu in RATES:
        assert_rates(frame, frame["total"], pmu)


@lab("hybrid", PRESSURE)
@PRESSED
def test_groups_that_never_run_are_starved(guest, source):
    frame, = guest.json(f"{source}-stolen")
    assert len(frame["rows"]) == 2
    for each in frame["total"], *frame["rows"]:
        for group in 0, 1:
            entry = counts(each, group)
            assert (entry["state"], entry["value"], entry["metrics"]["ipc"]) == ("starved", [None] * 5, None)
            assert entry["coverage"] == 0
    assert any("starved" in notice for notice in frame["notices"])


@lab("hybrid", PRESSURE)
@PRESSED
def test_a_group_too_large_for_small_cores_counts_on_big_ones(guest, source):
    frame, = guest.json(f"{source}-seven")
    assert [counts(frame["total"], pmu=pmu)["state"] for pmu in ("all", "cpu_core", "cpu_atom")] == [
        "partial", "counted", "unsupported"]
    assert_rates(frame, frame["total"], "cpu_core")
    assert any("cpu_atom" in notice and "ref-cycles" in notice for notice in frame["notices"])


@lab("hybrid", """
    taskset -c 0 tasks spin &
    # A reading takes up to 50 ms here, and skew excuses only an eighth of an interval.
    for source in bpf thread; do
        echo 4 >/sys/module/labpmu/parameters/stolen
        grouptop --format json -p $! --attribution $source -d 1 -n 4 \\
            -e '{cycles,instructions,branches,branch-misses,cache-misses}:D' |
            { read -r line; echo 0 >/sys/module/labpmu/parameters/stolen; echo "$line"; cat; } >$OUT/$source
    done
""")
@SOURCES
def test_a_pinned_group_that_lost_its_counters_is_tried_again(guest, source):
    frames = guest.json(source)
    assert [counts(frames[at]["total"])["state"] for at in (0, -1)] == ["starved", "counted"]
    assert_rates(frames[-1], frames[-1]["total"], "cpu_core")


HOTPLUG = """
    switch=/sys/devices/system/cpu/cpu3/online
    for how in 'cpu:--view cpu' 'bpf:--view process' 'late:--view process'; do
        [ "$how" = "${how#late}" ] || echo 0 >$switch
        taskset -c 0 grouptop -a --format json -d 0.15 -e '<cycles,instructions>,page-faults' ${how#*:} \\
            >$OUT/${how%:*} & counting=$!
        until [ -s $OUT/${how%:*} ]; do sleep 0.05; done
        echo 0 >$switch; sleep 0.35; echo 1 >$switch
        taskset -c 3 tasks fault & sleep 0.8
        kill -INT $counting; wait $counting; kill $!
    done
"""


@lab("hybrid", HOTPLUG)
def test_a_cpu_that_returns_counts_again(guest):
    frames = guest.json("cpu")
    present = [any(each["cpu"] == 3 for each in frame["rows"]) for frame in frames]
    assert present[0] and not all(present)
    assert counts(row(frames[-2], cpu=3))["state"] == "counted"
    assert_rates(frames[-2], row(frames[-2], cpu=3), "cpu_atom")


@lab("hybrid", HOTPLUG)
@pytest.mark.parametrize("name", ["bpf", "late"])
def test_tasks_on_a_cpu_that_returns_are_counted_or_marked(guest, name):
    frames = guest.json(name)
    for frame in frames:
        for each in frame["rows"]:
            if each["name"] == "tasks" and each["cpu_ns"] > 60e6 and counts(each)["state"] != "partial":
                assert_rates(frame, each, "cpu_atom")
                assert value(each, group=1) > 0
    assert counts(row(frames[-2], name="tasks"))["state"] == "counted"


@lab("hybrid", f"""
    taskset -c 2 tasks spin & spins=$!
    taskset -c 2 tasks fault & echo $spins $!
    wait-for program tasks $spins; wait-for program tasks $!
    grouptop -a --format json -n 1 -d 0.8 -e '{{cycles,instructions,branches,ref-cycles,page-faults}},{FOUR}' \\
        -e page-faults >$OUT/shared
""")
def test_of_two_tasks_on_a_cpu_only_one_faults(guest):
    spins, faults = map(int, guest.stdout.split())
    frame, = guest.json("shared")
    assert value(row(frame, pid=spins), group=2) == 0 and not value(row(frame, pid=spins), member=4)
    assert value(row(frame, pid=faults), group=2) > 1000


@lab("hybrid", f"""
    taskset -c 2 tasks spin &
    grouptop -a --attribution thread --format json -n 2 -d 0.6 -e '{FOUR},{FOUR}' >$OUT/late
""")
def test_residency_is_looked_for_once_running_times_fall_short(guest):
    first, second = ((frame, row(frame, name="tasks")) for frame in guest.json("late"))
    assert counts(first[1])["state"] == "partial" and counts(first[1])["value"] == counts(first[1])["raw"]
    assert counts(first[1], pmu="cpu_atom")["coverage"] is None
    assert counts(second[1])["state"] == "scaled"
    assert_rates(*second, "cpu_atom")


@lab("hybrid", """
    grouptop --summary --format json -e '{L1-dcache-loads,L1-dcache-load-misses}' -- tasks tour 0:100 2:100
""")
def test_a_ratio_leaves_out_the_core_type_that_lacks_an_input(guest):
    entry = counts(guest.check().frames[0]["total"])
    assert entry["states"] == ["counted", "partial"]
    assert entry["metrics"]["l1d_miss_pct"] == approx(5, abs=0.01)


@lab("arm", """
    taskset -c 0 tasks spin & first=$!
    taskset -c 2 tasks spin &
    for how in bpf: 'thread:--attribution thread' 'cpu:--view cpu'; do
        grouptop -e '<cycles,instructions>' ${how#*:} -n 1 -d 0.2 --format json >$OUT/${how%:*}
    done
    kill $first $!
    grouptop -e '<cycles,instructions>' --summary --format json -- tasks tour 0:80 2:50 >$OUT/launch
""")
@pytest.mark.parametrize("source", ["bpf", "thread", "cpu", "launch"])
def test_both_arm_clusters_count(guest, source):
    frame, = guest.json(source)
    busy = [each for each in frame["rows"] if each["name"] in ("tasks", "cpu0", "cpu2")]
    assert frame["attribution"] == source
    for pmu in "armv8_cortex_a53", "armv8_cortex_a72":
        entry, = (entry for each in busy if (entry := counts(each, pmu=pmu))["enabled_ns"] > 20e6)
        assert (entry["state"], entry["metrics"]["ipc"]) == ("counted", approx(0.25, abs=0.005))


CGROUPS = """
    cd /sys/fs/cgroup
    box=docker-0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef.scope
    echo +cpu >cgroup.subtree_control; mkdir top; echo +cpu >top/cgroup.subtree_control
    mkdir top/free top/$box; echo 250000 400000 >top/$box/cpu.max
    export box
    grouptop -a --view cgroup --summary --format json -e task-clock -- sh -c '
        (echo 0 >top/free/cgroup.procs; exec tasks spin 900) & (echo 0 >top/$box/cgroup.procs; exec tasks spin 900) &
        wait' >$OUT/tree
    for name in . free $box; do awk '/^(usage|throttled)_usec/ { print $2 }' top/$name/cpu.stat | xargs; done
    (echo 0 >top/free/cgroup.procs; exec tasks spin) & inside=$!; echo $!
    tasks spin & wait-for program tasks $inside; wait-for program tasks $!
    for source in bpf thread; do grouptop -G top --attribution $source -n 1 -d 0.2 --format json >$OUT/$source; done
    kill $inside $!
    grouptop --attribution thread --view cgroup -d 0.1 --summary --format json -- sh -c '
        tasks spin 200; (echo 0 >top/free/cgroup.procs; exec tasks spin 400); true' >$OUT/moved
"""


@lab("hybrid", CGROUPS)
def test_a_commands_child_counts_in_its_own_cgroup_without_bpf(guest):
    assert row(guest.json("moved")[0], cgroup="/top/free")["cpu_ns"] == approx(400e6, rel=0.3)


@lab("hybrid", CGROUPS)
def test_cgroups_agree_with_cpu_stat(guest):
    frame, = guest.json("tree")
    top, free, box = ([1000 * int(word) for word in line.split()] for line in guest.stdout.splitlines()[:3])
    container = row(frame, name="docker:0123456789ab")
    for found, stat in (row(frame, cgroup="/top"), top), (row(frame, cgroup="/top/free"), free), (container, box):
        assert found["cpu_ns"] == approx(stat[0], rel=0.02)
        assert found["throttled_ns"] == approx(0 if stat is free else box[1], rel=0.02)
    assert container["throttled_ns"] > 0 == top[1]


@lab("hybrid", CGROUPS)
@SOURCES
def test_a_cgroup_is_a_scope_with_all_below_it(guest, source):
    frames = guest.json(source)
    assert [each["pid"] for each in frames[0]["rows"]] == [int(guest.stdout.split()[-1])]
    assert summed(frames) > 0


@lab("hybrid", """
    cp $(which tasks) /tmp/tasks; chmod 4755 /tmp/tasks
    as-user grouptop --summary --strict --format json -e task-clock -- sh -c '/tmp/tasks spin 150; true'
    status=$?; rm /tmp/tasks; exit $status
""", paranoid=2)
def test_a_setuid_command_is_not_passed_off_as_counted(guest):
    assert counts(guest.check(3).frames[0]["total"])["state"] == "partial"
    assert "setuid" in guest.stderr


@lab("alderlake", """
    grouptop --summary --strict -o /dev/null -- sh -c 'for i in $(seq 100); do work 0.002 memory; done' || exit
    taskset -c 2 work 60 plain & first=$!
    taskset -c 3 work 60 plain & second=$!
    grouptop -r 3 --strict -o /dev/null -- work 0.02 plain
    status=$?; kill $first $second; exit $status
""")
def test_the_exits_of_a_slow_machine_are_no_sign_of_setuid(guest):
    assert "setuid" not in guest.check().stderr


@lab("hybrid", """
    for cpu in 0 1 2 3; do taskset -c $cpu tasks spin & done
    grouptop -e '<cycles,instructions>' --attribution bpf --view cpu -n 8 -d 0.2 --format json
""")
def test_four_busy_cpus_have_the_known_rate_in_every_interval(guest):
    for frame in guest.check().frames:
        for each in frame["rows"]:
            entry, rate = counts(each), RATES[each["core_type"]]
            assert entry["state"] == "counted"
            assert entry["value"] == approx([rate[name] * entry["enabled_ns"] / 1000
                                             for name in ("cycles", "instructions")], rel=0.01)
            assert abs(entry["enabled_ns"] - frame["interval_ns"]) <= frame["skew_ns"]


@lab("none", """
    ulimit -n 4096
    grouptop -e 'syscalls:sys_enter_*' -a --summary --format json -o $OUT/bpf -- tasks calls 1000
    grouptop -e 'syscalls:sys_enter_*,{syscalls:sys_exit_[a-r]*}' -a --summary -- tasks calls 1000
""")
def test_hundreds_of_events_on_the_whole_machine_are_counted_by_bpf_and_more_by_cpu(guest):
    [frame] = guest.check().json("bpf")
    [group] = [at for at, group in enumerate(frame["groups"]) if group["name"].endswith("sys_enter_getppid")]
    [caller] = [row for row in frame["rows"] if row["name"] == "tasks"]
    assert frame["attribution"] == "bpf" and counts(caller, group)["value"] == [1000]
    lines = guest.check().stdout.splitlines()
    [line] = [line for line in lines if "sys_enter_getppid" in line]
    assert "1000" in line.split() and max(map(len, lines)) < 120 and "counting whole CPUs" in guest.stderr
