"""Groups, the screen and the profile on Linux's own Intel and AMD drivers."""
import re

import pytest

from harness import counts, lab
from harness.profiles import share, symbol
from scenes import cells, headers, row_line, rows
from silicon import EVERY, FIND_CPUS, MACHINES, is_small, rates

approx = pytest.approx
# The counters stand still while the kernel rotates groups, which here takes 0.1 ms of every 4.
SCALED = 0.04
UNITS = {"k": 1e3, "M": 1e6, "G": 1e9}


def shown(screen, name, pmu, is_split):
    """Cycles and instructions for each second on the CPU, and IPC, on a row of the screen, under its core type."""
    titles, words = headers(screen)
    band = next(at for at, title in enumerate(titles) if not is_split or title.startswith(pmu))
    columns = " ".join(words).replace("▼", " ").split("│")[band + 1].split()
    values = dict(zip(columns, cells(screen, name)[band]))
    # The terminal and the kernel's threads take their share of the CPU too.
    lead = row_line(screen, name).split("│")[0]
    busy = float(re.findall(r" (\d+\.\d) ", lead)[0]) / 100
    assert busy > 0.9, screen
    return [float(text[:-1]) * UNITS[text[-1]] / busy for text in (values["cycles"], values["instructions"])] + [
        float(values["IPC"])]


@lab(EVERY, FIND_CPUS + """
    for cpu in $cpus; do cp $(which work) on$cpu; taskset -c $cpu ./on$cpu 100 plain & pids=$pids,$!; done
    screen() { drive 200x40 wait:COMMAND wait:total "$@" -d 0.5 -e '<cycles,instructions>'; }
    screen sleep:0.7 snap:process keys:3 sleep:0.1 snap:cpu keys:q -- taskset -c 3 grouptop &&
        screen sleep:0.7 snap:attached keys:q -- taskset -c 3 grouptop -p ${pids#,}
""")
@pytest.mark.parametrize("view", ["process", "cpu", "attached"])
def test_the_screen_shows_the_known_rates(guest, view):
    screen = guest.check().screens[view]
    for pmu, cpu in MACHINES[guest.machine].cpus.items():
        rate = rates("plain", pmu)
        name = f" {cpu}  {pmu}" if view == "cpu" else f" on{cpu} "
        assert shown(screen, name, pmu, is_split=view != "cpu" and pmu != "cpu") == approx(
            [1e6 * rate["cycles"], 1e6 * rate["instructions"], rate["instructions"] / rate["cycles"]], rel=0.01), screen


TOO_LARGE = "{r1d1,r2d1,r4d1,r8d1,cycles}"


@lab("skylake", f"""
    taskset -c 0 work 100 plain &
    for how in bpf: 'thread:--attribution thread' 'cpu:--view cpu'; do
        grouptop -a --format json -n 1 -d 0.2 -e '{TOO_LARGE}' ${{how#*:}} >$OUT/${{how%:*}}
    done
    grouptop --format json -n 1 -d 0.2 -p $! -e '{TOO_LARGE}:W' >$OUT/weak
""")
class TestBesideTheWatchdog:
    @pytest.mark.parametrize("source", ["bpf", "thread", "cpu"])
    def test_a_group_that_needs_its_counter_is_starved(self, guest, source):
        [frame] = guest.json(source)
        assert {counts(each)["state"] for each in (frame["total"], *frame["rows"])} == {"starved"}
        assert any("the NMI watchdog holds a counter" in notice for notice in frame["notices"])

    def test_a_weak_group_is_split_to_leave_it_one(self, guest):
        [frame] = guest.json("weak")
        assert [len(group["members"]) for group in frame["groups"]] == [4, 1]
        assert counts(frame["total"], 1)["value"] == approx([4 * frame["total"]["cpu_ns"]], rel=SCALED)


@lab("skylake", """
    echo 12 >/sys/devices/cpu/perf_event_mux_interval_ms
    grouptop --format json --summary --attribution bpf -e '{r1d1,r2d1,r4d1,cycles},{r1d1,r2d1,r4d1,cycles}' -- \\
        taskset -c 0 tasks brood 100 1
""")
@pytest.mark.parametrize("group", [0, 1])
def test_a_short_task_that_missed_a_group_is_starved_and_not_zero(guest, group):
    [frame] = guest.check().frames
    entries = [counts(each, group) for each in frame["rows"]]
    assert sum(entry["state"] == "starved" for entry in entries) >= 3
    assert all(entry["value"][3] > 0 for entry in entries if entry["state"] != "starved")
    assert counts(frame["total"], group)["value"][3] == approx(4 * frame["total"]["cpu_ns"], rel=SCALED)


@lab("zen4", """
    taskset -c 0 work 100 plain &
    taskset -c 2 grouptop --format json -d 0.2 -p $! -e '{cycles,instructions,branches},cs' >$OUT/frames & counting=$!
    until [ -s $OUT/frames ]; do sleep 0.05; done
    taskset -c 3 grouptop -b -a --view cpu -n 1 -d 0.8 -e '{cycles,instructions,branches}' >/dev/null
    kill -INT $counting; wait $counting
""")
def test_when_something_else_takes_counters_one_interval_is_partial_and_the_rest_scaled(guest):
    frames = guest.check().json("frames")[:-1]
    states = [counts(frame["total"])["state"] for frame in frames]
    assert re.fullmatch("(counted )+partial (scaled ){3,}(counted )*", " ".join(states) + " "), states
    for frame, state in zip(frames, states):
        cycles, truth = counts(frame["total"])["value"][0], 4 * frame["total"]["cpu_ns"]
        if state == "partial":
            assert cycles < truth
        else:
            assert cycles == approx(truth, rel=SCALED if state == "scaled" else 0.01)
        assert counts(frame["total"], 1)["state"] == "counted"


@lab(["icelake", "alderlake"], """
    taskset -c 0 grouptop --format json --summary -e slots,topdown-retiring,cs -e topdown-be-bound -- work 0.1 plain
""")
def test_topdown_events_outside_braces_share_the_slots_counter(guest):
    [frame] = guest.check().frames
    assert [group["name"] for group in frame["groups"]] == ["{slots,topdown-retiring,topdown-be-bound}", "cs"]
    slots, retiring, bound = counts(frame["total"])["value"]
    assert counts(frame["total"])["state"] == "counted"
    assert (retiring / slots, bound / slots) == approx((0.4, 0.3), abs=0.01)


@lab("alderlake", """
    cp $(which work) busy; taskset -c 2 ./busy 100 plain &
    drive 200x30 wait:COMMAND sleep:0.5 snap:sorted keys:q -- grouptop --view thread --topdown -d 0.3
""")
def test_a_thread_on_a_small_core_sorts_by_what_it_has(guest):
    screen = guest.check().screens["sorted"]
    assert next(words for words in rows(screen) if words[0].isdigit())[1:3] == ["root", "busy"]
    assert "notice" not in screen


@lab("skylake", "grouptop --summary -e topdown-total-slots,cycles -- true", user=True, paranoid=2)
def test_a_count_of_the_whole_core_names_the_permission_that_it_needs(guest):
    assert "any=1 counts the core's other thread too: cannot count topdown-total-slots" in guest.check().stderr
    assert "perf_event_paranoid=0" in guest.stderr and "SELinux" not in guest.stderr


MEANINGS = lab(["zen4", "skylake"], """
    set -- -P overview -e '{iTLB-loads,iTLB-load-misses}'
    grouptop "$@" --summary --format json --record $OUT/run.rec -- work 0.05 branchy
    grouptop --list cache-misses >$OUT/list
    drive 132x40 wait:COMMAND keys:? wait:columns snap:help keys:$'\\033' sleep:0.3 keys:P wait:Preset snap:menu \\
        keys:$'\\033' sleep:0.3 keys:q -- grouptop "$@"
""")


@MEANINGS
def test_headers_and_help_say_what_is_counted_on_this_cpu(guest, grouptop):
    is_amd = guest.check().machine == "zen4"
    header = grouptop("--replay", "-", "--summary", input=guest.files["run.rec"]).check().stdout.splitlines()[2].split()
    assert {"iTLB-loads(L2", "iTLBMiss%(L2)"} <= set(header)
    assert ({"cache-misses(L2)", "cache_mpki(L2)"} if is_amd else {"cache-misses", "cache_mpki"}) <= set(header)
    meaning = guest.frames[0]["groups"][0]["meanings"][2] or ""
    for text in meaning, guest.text("list"), guest.screens["help"]:
        assert ("not memory traffic" in text) == is_amd
    assert ("says memory" in guest.screens["menu"]) != is_amd


@MEANINGS
def test_a_miss_rate_over_hits_is_of_hits_and_misses_together(guest):
    entry = counts(guest.frames[0]["total"], 1)
    hits, misses = entry["value"]
    assert entry["metrics"]["itlb_miss_pct"] == approx(100 * misses / (hits + misses), rel=1e-6)


@lab("alderlake", """
    screen() { drive 132x24 wait:COMMAND sleep:2.3 snap:$1 keys:q -- taskset -c 1 grouptop --topdown; }
    screen quiet
    taskset -c 0 perf bench sched pipe -l 100000000 &
    pipe=$!
    a_second() { sleep 1; cat /proc/$pipe/schedstat; sleep 1; cat /proc/$pipe/schedstat; }
    a_second >$OUT/alone
    a_second >$OUT/watched &
    screen switching
""", needs=["perf"])
def test_the_title_owns_up_to_the_cost_of_the_bpf_program(guest):
    screens = guest.check().screens
    assert "overhead" not in screens["quiet"]

    def timeslice_ns(name):
        ran, _, timeslices, ran_after, _, timeslices_after = map(int, guest.text(name).split())
        return (ran_after - ran) / (timeslices_after - timeslices)

    # Each is a share of one CPU in four. The pipe keeps its CPU busy, so what it loses is the program's.
    program = 100 * (1 - timeslice_ns("alone") / timeslice_ns("watched"))
    process = float(re.search(r"\d+ root +grouptop .* [RS] +([\d.]+) ", screens["switching"].text)[1])
    shown = float(re.search(r"overhead ([\d.]+)%", screens["switching"].lines[0])[1])
    assert shown == approx((program + process) / 4, abs=2)


PROFILE = "grouptop --profile --summary --format json"


@lab(EVERY, FIND_CPUS + f"""
    for cpu in $cpus; do
        {PROFILE} -e '{{cycles,instructions}}:u' -- chrt -f 1 taskset -c $cpu work 0.3 memory:200 compute:100 \\
            >$OUT/$cpu
    done
""", needs=["chrt"])
def test_a_profile_by_nmi_has_each_function_s_share_and_ipc(guest):
    """The work goes by the wall clock, so it must have its CPU to itself."""
    for pmu, cpu in MACHINES[guest.check().machine].cpus.items():
        [frame] = guest.json(str(cpu))
        for workload, percent in ("memory", 66.7), ("compute", 33.3):
            rate = rates(workload, pmu)
            assert symbol(frame, workload)["metrics"]["ipc"] == approx(rate["instructions"] / rate["cycles"], rel=0.05)
            assert share(frame, workload) == approx(percent, abs=5)
        assert frame["total"]["self"][0] == approx(300e6 * (2 if is_small(pmu) else 4), rel=0.05)


@lab(["alderlake", "zen4"], f"{PROFILE} -e '{{cycles:P,instructions}}' -- taskset -c 0 tasks calls 200000")
def test_nmis_sample_the_kernel_and_the_leader_stays_whatever_its_precision(guest):
    [frame] = guest.check().frames
    assert frame["sampling"][0]["leader"] == 0 and not any("precision" in notice for notice in frame["notices"])
    assert share(frame, "do_syscall_64") > 30


@lab("lunarlake", f"""
    for cpu in 0 2; do
        {PROFILE} -e '{{branches,cycles,instructions}}:u' -j any,counter -- taskset -c $cpu work 0.1 plain
    done
""")
def test_branch_counters_on_both_core_types(guest):
    assert len(guest.check().frames) == 2
    for frame in guest.frames:
        assert any(branch["from"].startswith("plain+0x") for branch in frame["branches"])
        assert {tuple(branch["counters"]) for branch in frame["branches"]} == {(1, 2, 3)}
