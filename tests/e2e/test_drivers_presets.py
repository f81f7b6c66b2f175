"""Every preset on every CPU with real drivers, beside the NMI watchdog, against the known answers."""
import pytest

from harness import counts, lab, row
from silicon import EVERY, FIND_CPUS, MACHINES, WITH_SLOTS, metrics, on, rates, ratios, shares

approx = pytest.approx
RATIO_PRESETS = ["overview", "ipc", "branch", "cache", "tlb", "frequency"]
SOURCES = pytest.mark.parametrize("source", ["bpf", "thread", "launch", "cpu"])
TOUR = FIND_CPUS + """
    # tour WORKLOAD MS: the arguments of `work` for so long on each core type.
    tour() {
        echo $cpus | awk -v kind=$1 -v ms=$2 '{
            printf "%g", NF * ms / 1000; for (i = 1; i <= NF; i++) printf " %s@%d:%d", kind, $i, ms }'
    }
"""
# The kernel counts as `plain` too, so that the rates hold whatever it does meanwhile.
MATRIX = lab(EVERY, TOUR + f"""
    cat /proc/sys/kernel/nmi_watchdog
    for preset in {' '.join(RATIO_PRESETS)} topdown software scheduler; do
        for how in launch: 'bpf:--attribution bpf --view thread' 'thread:--attribution thread --view thread' \\
            'cpu:-a --view cpu'; do
            case $preset-$how in frequency-cpu:*) ms=600 ;; frequency-*) ms=200 ;; *) ms=40 ;; esac
            # Waits would choose BPF.
            case $preset-$how in scheduler-launch:) how='launch:--attribution thread' ;; esac
            # The work's CPU time is held against how long it lasts, so grouptop must not take its CPU.
            case $preset in software | scheduler) own=3 ;; *) own=0 ;; esac
            taskset -c $own grouptop --format json --summary -P $preset ${{how#*:}} -- work $(tour plain $ms) \\
                >$OUT/$preset-${{how%%:*}} || exit
        done
    done
""")


def measured(guest, preset, source):
    """The frame, and the row that has the work for each core type."""
    [frame] = guest.check().json(f"{preset}-{source}")
    assert guest.stdout == "1\n", "the watchdog is off"
    assert frame["attribution"] == source
    assert not any("starved" in notice or "does not fit" in notice for notice in frame["notices"])
    return frame, {pmu: row(frame, cpu=cpu) if source == "cpu" else row(frame, name="work")
                   for pmu, cpu in MACHINES[guest.machine].cpus.items()}


@MATRIX
@SOURCES
@pytest.mark.parametrize("preset", RATIO_PRESETS)
def test_ratios(guest, preset, source):
    for pmu, found in measured(guest, preset, source)[1].items():
        expected = ratios(preset, "plain", pmu)
        assert metrics(found, pmu, expected) == approx(expected, rel=0.01)


@MATRIX
@SOURCES
def test_frequency(guest, source):
    for pmu, found in measured(guest, "frequency", source)[1].items():
        rate = rates("plain", pmu)
        # That source has its CPU time from /proc/stat, in steps of 10 ms, and so it runs longer.
        assert metrics(found, pmu, ["ghz", "gips"]) == approx(
            {"ghz": rate["cycles"] / 1000, "gips": rate["instructions"] / 1000}, rel=0.06 if source == "cpu" else 0.01)


@MATRIX
@SOURCES
def test_topdown(guest, source):
    frame, rows = measured(guest, "topdown", source)
    for pmu, found in rows.items():
        expected = shares("plain", pmu)
        if MACHINES[guest.machine].slots:
            assert metrics(found, pmu, expected) == approx(expected, abs=2)
        else:
            assert metrics(found, pmu, expected) == dict.fromkeys(expected)
    assert [notice.split(":")[0] for notice in frame["notices"]] == (
        [] if MACHINES[guest.machine].slots else ["Zen 3 and earlier have no events that count slots"])


@MATRIX
@pytest.mark.parametrize("source", ["bpf", "thread", "launch"])
def test_the_software_presets(guest, source):
    frame, rows = measured(guest, "software", source)
    clock, faults, switches, migrations = counts(frame["total"])["value"]
    assert clock == approx(frame["total"]["cpu_ns"], rel=0.01) and clock >= 35e6 * len(rows)
    assert faults > 0 and switches >= migrations >= len(rows) - 1
    frame, _ = measured(guest, "scheduler", source)
    assert counts(frame["total"])["value"][1] == migrations


@MATRIX
def test_the_software_presets_on_whole_cpus(guest):
    frame, rows = measured(guest, "software", "cpu")
    assert all(counts(each)["value"][0] == approx(frame["interval_ns"], rel=0.02) for each in rows.values())
    frame, rows = measured(guest, "scheduler", "cpu")
    assert all(counts(each)["value"][0] > 0 for each in rows.values())


AS_USER = lab(EVERY, TOUR + """
    for preset in overview branch cache tlb topdown; do
        for how in launch: 'thread:--view thread'; do
            taskset -c 0 grouptop --format json --summary -P $preset ${how#*:} -- work $(tour memory 160) \\
                >$OUT/$preset-${how%%:*} || exit
        done
    done
""", user=True, paranoid=2)


@AS_USER
@pytest.mark.parametrize("source", ["launch", "thread"])
def test_a_plain_user_gets_the_same_in_user_mode(guest, source):
    for pmu in MACHINES[guest.check().machine].cpus:
        for preset in "overview", "branch", "cache", "tlb", "topdown":
            [frame] = guest.json(f"{preset}-{source}")
            assert (frame["attribution"], frame["groups"][0]["modes"][0]) == (source, "u")
            if preset != "topdown":
                expected = ratios(preset, "memory", pmu)
                assert metrics(frame["total"], pmu, expected) == approx(expected, rel=0.01)
            elif MACHINES[guest.machine].slots:
                expected = shares("memory", pmu)
                assert metrics(frame["total"], pmu, expected) == approx(expected, abs=2)


# Two tasks share each CPU, so a count on the wrong one shows. Skylake multiplexes this preset, and on a shared CPU
# the kernel's rotation falls into step with the scheduler: its two tasks are in the test below.
@lab([name for name in WITH_SLOTS if name != "skylake"], FIND_CPUS + """
    for cpu in $cpus; do
        for kind in memory compute; do
            cp $(which work) $kind$cpu; taskset -c $cpu ./$kind$cpu 100 $kind & pids=$pids,$!
        done
    done
    # Switching takes some kernels 5% of the time, which counts as `plain`. AMD has no counter left to measure it.
    grep -q GenuineIntel /proc/cpuinfo && kernel='-e cycles:k'
    for source in bpf thread; do
        taskset -c 3 grouptop --format json -P topdown $kernel -p ${pids#,} --attribution $source -n 1 -d 0.6 \\
            >$OUT/$source
    done
""")
@pytest.mark.parametrize("source", ["bpf", "thread"])
def test_each_task_has_its_own_topdown(guest, source):
    [frame] = guest.json(source)
    assert frame["attribution"] == source
    for pmu, cpu in MACHINES[guest.machine].cpus.items():
        for workload in "memory", "compute":
            task = row(frame, name=f"{workload}{cpu}")
            kernel = sum(counts(task, i)["value"][0] for i, group in enumerate(frame["groups"])
                         if group["members"] == ["cycles:k"]) / task["cpu_ns"] * 1000 / rates(workload, pmu)["cycles"]
            assert kernel < 0.1
            expected = {name: (1 - kernel) * share + kernel * shares("plain", pmu)[name]
                        for name, share in shares(workload, pmu).items()}
            assert metrics(task, pmu, expected) == approx(expected, abs=2)


@lab(["skylake", "icelake"], """
    run() {
        for source in bpf thread; do
            taskset -c 3 grouptop --format json -P topdown -p $pids --attribution $source -n 1 -d 0.3 >$OUT/$1-$source
        done
    }
    taskset -c 0 work 100 compute & pids=$!
    run idle
    echo 0 >/proc/sys/kernel/nmi_watchdog; run unwatched; echo 1 >/proc/sys/kernel/nmi_watchdog
    taskset -c 1 work 100 branchy & pids=$pids,$!
    run busy
    echo $pids
""")
@pytest.mark.parametrize("source", ["bpf", "thread"])
@pytest.mark.parametrize("sibling", ["idle", "unwatched", "busy"])
def test_topdown_is_the_thread_s_own_whatever_its_sibling_does(guest, sibling, source):
    [frame] = guest.json(f"{sibling}-{source}")
    for pid, workload in zip(guest.stdout.split(","), ["compute", "branchy"] if sibling == "busy" else ["compute"]):
        expected = shares(workload, "cpu")
        assert metrics(row(frame, pid=int(pid)), "cpu", expected) == approx(expected, abs=2)


@lab("alderlake", """
    taskset -c 0 work 100 branchy &
    for source in bpf thread; do
        taskset -c 3 grouptop --format json -P topdown -p $! --attribution $source -n 1 -d 0.2 >$OUT/$source
    done
""")
@pytest.mark.parametrize("source", ["bpf", "thread"])
def test_slots_are_the_core_s_width_times_its_cycles(guest, source):
    slots, cycles = on(guest.json(source)[0]["total"], "cpu_core")["value"][:2]
    assert slots / cycles == approx(6, rel=0.005)


@lab("arrowlake-newest", "taskset -c 2 grouptop --format json --summary -P topdown -- work 0.2 plain@2 plain@4")
def test_a_row_on_both_small_types_has_each_type_s_own_width(guest):
    expected = shares("plain", "cpu_atom")
    assert metrics(guest.check().frames[0]["total"], "all", expected) == approx(expected, abs=0.1)
