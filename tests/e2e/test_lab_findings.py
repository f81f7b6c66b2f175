"""--why on planted incidents, two or more of every kind, and on healthy scenes."""
import re

import pytest

from harness import counts, lab

WHY = "grouptop --why --format json -d 0.5"
CGROUPS = """
    cg=/sys/fs/cgroup; echo +cpu +memory >$cg/cgroup.subtree_control
    inside() { group=$1; shift; sh -c "echo \\$\\$ >$cg/$group/cgroup.procs; exec $*"; }
"""
# Each scene is a function. It starts its tasks, and gives grouptop's scope, or the command, to `why`.
PRELUDE = rf"""
    export PATH=$PATH:.
    for name in app hog encoder gen cc; do cp /lab/workloads/work $name; done
    why() {{
        case "$*" in
        *--\ *) {WHY} -o $OUT/$scene "$@" >/dev/null ;;
        *) sleep 0.3; {WHY} -n 2 -o $OUT/$scene "$@" ;;
        esac
    }}
    play() {{
        for scene; do
            ($scene)
            for pid in $(pidof app hog encoder incidents causes blocked flock gzip nc); do kill -9 $pid; done
        done 2>&1
    }}
    {CGROUPS}
"""

WAITS = lab(["alderlake", "zen2-5.10", "arrowlake-newest"], PRELUDE + r"""
    add-disk
    neighbour() { taskset -c 0 hog 60 plain & taskset -c 0 app 60 plain & why -p $!; }
    neighbours() {
        for each in 1 2 3; do taskset -c 1 gzip </dev/zero >/dev/null & done
        taskset -c 1 app 60 plain & why -p $!
    }
    quota() { mkdir $cg/quota; echo '20000 100000' >$cg/quota/cpu.max; inside quota taskset -c 0 app 60 plain & why; }
    parent_quota() {
        mkdir -p $cg/pod/box; echo '30000 100000' >$cg/pod/cpu.max
        inside pod/box taskset -c 1 app 60 plain & why
    }
    convoy() { incidents 60000 convoy /dev/nullb0 & why -p $!; }
    chain() { why -- incidents 1000 chain; }
    logger() { incidents 60000 logger & why -p $!; }
    timed() { incidents 60000 timed & why; }
    spawner() { incidents 60000 spawner & why -p $!; }
    turns() { incidents 60000 turns & why; }
    deadlock() { causes deadlock & sleep 0.3; why -p $!; }
    file_lock() { why -- sh -c 'flock held sleep 1.2 & sleep 0.1; flock held true'; }
    reader() { incidents 60000 reader /dev/nullb0 & why; }
    copy() { why -- dd if=/dev/nullb0 of=/dev/null bs=4k count=200 iflag=direct; }
    compile='for n in 0 1; do taskset -c $n cc 0.4 plain & done; wait'
    serial_generator() { why -- sh -c "taskset -c 0 gen 0.8 plain; $compile"; }
    serial_sleep() { why -- sh -c "$compile; /bin/sleep 0.8; true"; }
    play neighbour neighbours quota parent_quota convoy chain turns deadlock file_lock reader copy
    play logger timed spawner serial_generator serial_sleep
""", timeout=200, needs=["flock"])

MEMORY = lab(["alderlake", "arrowlake-newest"], PRELUDE + r"""
    high() {
        mkdir $cg/high; echo 20M >$cg/high/memory.high; inside high blocked 60000 hog &
        until [ $(cat $cg/high/memory.current) -gt 24000000 ]; do sleep 0.1; done; why
    }
    parent_high() {
        mkdir -p $cg/slice/unit; echo 20M >$cg/slice/memory.high; inside slice/unit blocked 60000 hog &
        until [ $(cat $cg/slice/memory.current) -gt 24000000 ]; do sleep 0.1; done; why -G /slice
    }
    play high parent_high
""", apart="memory")

# No guest here has a hypervisor that steals. So /proc/stat is covered with one whose steal is a part of the busy time.
STEAL = lab("none", PRELUDE + r"""
    mkdir real; mount -t proc none real
    steal() {
        mkfifo $scene; mount --bind $scene /proc/stat
        while :; do awk "/^cpu/ { \$9 = int((\$2 + \$4) * $1) } 1" real/stat >$scene; done &
        thief=$!; shift; why "$@"; kill $thief; umount -l /proc/stat
    }
    much() { app 60 plain & steal 0.4 -p $!; }
    some() { gzip </dev/zero >/dev/null & steal 0.2; }
    slight() { app 60 plain & steal 0.03; }
    play much some slight
    umount real
""")

PIPELINE = lab("alderlake", PRELUDE + r"""
    for load in memory divide sprawl branchy; do
        eval "$load() { taskset -c 0 app 60 $load & why; }"
        eval "${load}_command() { why -- taskset -c 1 app 1 $load:200 compute:20; }"
        play $load ${load}_command
    done
    small() { encoder 60 compute@2 & why; }
    small_command() { why -- taskset -c 3 gzip -c /lab/bin/grouptop; }
    both_types() { why -- app 1 plain@0:6 memory@0:16 memory@2:18; }
    crowded() {
        grouptop -b -C 2,3 -e "$(printf 'cpu_atom/branches/D,%.0s' 1 2 3 4 5)cpu_atom/branches/D" >$OUT/crowd &
        until [ -s $OUT/crowd ]; do sleep 0.1; done
        why -- app 1 compute@0:22 memory@2:18; kill $!; wait
    }
    play small small_command both_types crowded
    scene=profiled; grouptop --why --format json --profile -o $OUT/$scene -- taskset -c 0 app 1 memory
""", timeout=200)

LEVEL_1 = lab(["zen4", "icelake", "skylake"], PRELUDE + r"""
    for load in memory sprawl branchy compute; do eval "$load() { app 60 $load & why; }"; play $load; done
""")


def findings(guest, scene):
    [frame] = guest.json(scene)
    return frame["findings"]


def check_first(guest, scene, kind, name, cause, share=None):
    found = findings(guest, scene)
    assert found and found[0]["kind"] == kind and re.fullmatch(name, found[0]["name"]), found
    assert (found[0]["cause"] or {}).get("name") == cause, found
    assert share is None or found[0]["share"] == pytest.approx(share, abs=0.06), found
    return found[0]


@WAITS
@pytest.mark.parametrize("scene, kind, name, cause, share", [
    ("neighbour", "cpu-contention", "app", "hog", 1 / 2),
    ("neighbours", "cpu-contention", "app", "gzip", 3 / 4),
    ("quota", "cpu-limit", "app", "/quota", 0.8),
    ("parent_quota", "cpu-limit", "app", "/pod", 0.7),
    ("convoy", "lock", r"http-\d", "flusher", None),
    ("chain", "lock", r"http-\d", "flusher", None),
    ("logger", "lock", r"http-\d", "flusher", None),
    ("timed", "lock", r"http-\d", "flusher", None),
    ("spawner", "lock", r"http-\d", "flusher", None),
    ("turns", "lock", r"peer-\d", "session_table", 3 / 4),
    ("file_lock", "lock", "flock", "flock", None),
    ("reader", "disk", "reader", "/dev/nullb0", None),
    ("copy", "disk", "dd", "/dev/nullb0", None),
    ("serial_generator", "serial", "gen", "gen", 1),
    ("serial_sleep", "serial", "sleep", "sleep", 1),
])
def test_the_first_finding_names_the_planted_wait(guest, scene, kind, name, cause, share):
    check_first(guest, scene, kind, name, cause, share)


@WAITS
@pytest.mark.parametrize("scene", ["chain", "logger", "timed"])
def test_the_share_of_a_lock_is_all_but_the_pauses(guest, scene):
    """Each thread pauses for 1 ms, and then waits out one hold of 20 ms, or several if it misses its turn."""
    assert 0.94 < findings(guest, scene)[0]["share"] < 1


@WAITS
def test_a_chain_is_followed_to_its_end_and_makes_one_finding(guest):
    [convoy], [chain], [deadlock] = (findings(guest, scene) for scene in ("convoy", "chain", "deadlock"))
    asleep = "waiting for a timer" if guest.machine.endswith("5.10") else "asleep"
    assert re.fullmatch(r"http-1 to http-8 wait \d+% of the time for the lock session_table\. flusher \(\d+\) releases "
                        r"it, and spends \d+% of its time waiting for the disk on /dev/nullb0\.", convoy["text"])
    assert convoy["tasks"] == 8 and convoy["next"] == f"grouptop --off-cpu -t {convoy['cause']['tid']}"
    assert re.search(rf"flusher .* waiting for archiver \(\d+\) on journal_lock, which spends .* {asleep}\.$",
                     chain["text"])
    assert re.search(rf"waiting for sleep \(\d+\), which spends (99|100)% of its time {asleep}\.$",
                     findings(guest, "file_lock")[0]["text"])
    [spawner] = findings(guest, "spawner")
    assert re.search(r"spends [89]\d% of its time waiting for \d+ tasks called (sh|sleep)\.$", spawner["text"])
    assert spawner["next"] == f"grouptop --off-cpu -t {spawner['cause']['tid']}"
    assert deadlock["kind"] == "lock" and re.search(r"left .* right |right .* left ", deadlock["text"])
    assert deadlock["text"].endswith("This is a deadlock.")


@MEMORY
@pytest.mark.parametrize("scene, cause", [("high", "/high"), ("parent_high", "/slice")])
def test_a_memory_limit_is_named(guest, scene, cause):
    check_first(guest, scene, "memory-limit", "hog", cause)


@STEAL
def test_steal_is_put_down_to_the_hypervisor(guest):
    check_first(guest, "much", "steal", "app", "(hypervisor)", 0.4)
    check_first(guest, "some", "steal", "gzip", "(hypervisor)", 0.2)
    assert findings(guest, "slight") == []


@STEAL
def test_what_takes_a_pmu_is_said_to_be_left_out(guest):
    [frame] = guest.json("slight")
    assert frame["not_looked_at"] == "bad-speculation, core-bound, frontend-bound, memory-bound (no PMU)"


@PIPELINE
@pytest.mark.parametrize("load, kind, share", [("memory", "memory-bound", 0.6), ("divide", "core-bound", 0.7),
                                               ("sprawl", "frontend-bound", 0.7), ("branchy", "bad-speculation", 0.5)])
def test_the_first_finding_names_the_planted_stall(guest, load, kind, share):
    check_first(guest, load, kind, "app", None, share)
    check_first(guest, f"{load}_command", kind, "app", None, share * 0.92)
    assert len(findings(guest, load)) == 1


@PIPELINE
def test_a_busy_thread_on_a_small_core_is_found(guest):
    assert "with 2 of the big ones idle" in check_first(guest, "small", "small-core", "encoder", None, 1)["text"]
    check_first(guest, "small_command", "small-core", "gzip", None, 1)


@PIPELINE
def test_the_first_level_decides_what_a_core_type_without_a_second_leaves_open(guest):
    assert "in the back end" in check_first(guest, "both_types", "memory-bound", "app", None)["text"]


@PIPELINE
def test_stalls_are_not_ruled_out_where_a_core_type_went_uncounted(guest):
    [frame] = guest.json("crowded")
    assert frame["findings"] == []
    assert re.match(r"bad-speculation, frontend-bound[^;]* \(the counts are too uncertain\)",
                    frame["not_looked_at"] or "")


@PIPELINE
def test_a_profile_names_the_function(guest):
    assert check_first(guest, "profiled", "memory-bound", "app", "memory")["text"].endswith("goes mostly to memory.")


@LEVEL_1
def test_the_first_level_and_the_misses_do_where_there_is_no_second(guest):
    check_first(guest, "memory", "memory-bound", "app", None, 0.8)
    check_first(guest, "sprawl", "frontend-bound", "app", None, 0.7)
    check_first(guest, "branchy", "bad-speculation", "app", None, 0.5)
    [frame] = guest.json("compute")
    assert frame["findings"] == []
    assert frame["not_looked_at"] == "core-bound (level 2 of the top-down tree is not counted)"


HEALTHY_SCENES = {
    "idle_machine": "why",
    "idle_pool": "incidents 60000 idle & why -p $!",
    "light_pool": "incidents 60000 light & why",
    "pool_on_a_mutex": "incidents 60000 receiver & why",
    "pool_with_spare_workers": "incidents 60000 spare & why",
    "server_on_a_mutex": "incidents 60000 acceptor & why",
    "server": "nc -l -p 8000 127.0.0.1 & why",
    "compute_loop": "app 60 compute@0 & why",
    "compute_command": "why -- sh -c 'taskset -c 0 app 1 compute; true'",
    # These leave no CPU free. In so slow a guest, two readings a second take a third of one, which is a true finding.
    "parallel_build": "why -d 2 -- sh -c 'for n in 0 1 2 3; do taskset -c $n cc 3 compute & done; wait'",
    "all_cores_busy": "for n in 0 1 2 3; do app 60 compute@$n & done; why -d 2",
    "pipeline": "why -- sh -c 'while sleep 0.05; do echo; done | head -n 15 | cat'",
    "limit_not_reached": "mkdir $cg/roomy; echo '200000 100000' >$cg/roomy/cpu.max; inside roomy app 60 plain@0 & why",
    "sleeper": "why -- sleep 1",
}
HEALTHY = lab(["alderlake", "zen2-5.10"], PRELUDE + "".join(
    f"    {name}() {{ {script}; }}; play {name}\n" for name, script in HEALTHY_SCENES.items()), timeout=200)


@HEALTHY
@pytest.mark.parametrize("scene", HEALTHY_SCENES)
def test_a_healthy_scene_gets_no_finding(guest, scene):
    assert findings(guest, scene) == []


# The groups are multiplexed. Each rule's threshold lies just inside or just outside the error of the estimate.
@lab("zen4", r"""
    app() { exec work 60 plain:7 compute:3 memory:11; }; app &
    grouptop -e '{cycles,instructions,branches,branch-misses}' -e '{cache-references,cache-misses,L1-dcache-loads}' \
        -e '{dTLB-load-misses,iTLB-load-misses,L1-dcache-load-misses}' -p $! -n 2 -b --record $OUT/recording >/dev/null
""")
def test_an_estimate_whose_error_spans_the_threshold_gives_no_finding(guest, grouptop, config, tmp_path):
    (tmp_path / "run.rec").write_bytes(guest.check().files["recording"])
    [frame] = grouptop.json("--replay", "run.rec", "--summary")
    counts = frame["total"]["counts"][0]
    value, error = counts["value"][1], counts["error"][1]
    assert counts["state"] == "scaled" and 0 < error < value / 2
    (config / "rules").mkdir()
    for name, condition in {"sure-above": f"> {value - 1.1 * error:.0f}",
                            "unsure-above": f"> {value - 0.9 * error:.0f}",
                            "sure-below": f"< {value + 1.1 * error:.0f}",
                            "unsure-below": f"< {value + 0.9 * error:.0f}"}.items():
        (config / f"rules/{name}.ini").write_text(f"time = run_time\nwhen = instructions {condition}\ntext = {{who}}\n")
    [frame] = grouptop.json("--replay", "run.rec", "--why")
    assert {each["kind"] for each in frame["findings"] if "sure" in each["kind"]} == {"sure-above", "sure-below"}


# With three counters taken, a group of four fits on cpu_core alone. The IPC is 2 there, with one cache miss for 1,000
# instructions. On cpu_atom, where nothing is counted, it is 1, with five.
STARVED = lab("hybrid", r"""
    echo 3 >/sys/module/labpmu/parameters/stolen
    for ms in 2 500; do
        taskset -c 0 grouptop -P overview -M 'gap=2*cycles - instructions' -b --record $OUT/$ms \
            -- work 2 plain@2:$ms plain@1:2000 >/dev/null
    done
""")


@STARVED
@pytest.mark.parametrize("small_core_ms, condition, verdict", [
    ("2", "ipc < 2.2", "found"), ("2", "ipc > 1.9", "found"), ("2", "instructions / cycles < 2.2", "found"),
    ("2", "cache_mpki > 0.9", "found"), ("2", "ipc > 2.2", "ruled out"), ("2", "cache_mpki < 0.9", "ruled out"),
    ("2", "ipc < 2.001", "uncertain"), ("2", "cache_mpki < 1.1", "uncertain"), ("2", "gap < 1e6", "uncertain"),
    ("500", "ipc > 1", "found"), ("500", "ipc > 1.9", "uncertain"),
    ("500", "instructions / cycles < 1.9", "uncertain")])
def test_time_uncounted_on_one_core_type_widens_the_bounds(guest, grouptop, config, small_core_ms, condition, verdict):
    (config / "rules").mkdir()
    (config / "rules/mine.ini").write_text(f"time = run_time\nwhen = {condition}\ntext = Found.\ntext = {{ipc}}\n")
    [summary], [judged] = (grouptop.json("--replay", "-", mode, input=guest.check().files[small_core_ms])
                           for mode in ("--summary", "--why"))
    said = [each["text"] for each in judged["findings"] if each["kind"] == "mine"]
    assert counts(summary["total"], pmu="cpu_atom")["state"] == "starved"
    assert len(said) == (verdict == "found")
    assert ("mine (the counts are too uncertain)" in judged["not_looked_at"]) == (verdict == "uncertain")
    ipc = r"[~>]2\.00" if small_core_ms == "2" else r">1\.[12]\d"
    assert all(re.fullmatch(rf"Found\. {ipc}", text) for text in said)


@lab("alderlake", r"""
    export LANG=C.UTF-8; cp /lab/workloads/work encoder; taskset -c 2 ./encoder 600 compute &
    drive 100x30 'wait:small core' snap:found keys:Y wait:Findings keys:B wait:cpu_atom keys:$'\r' \
        'wait:(y/n)' snap:asked keys:y wait:times snap:moved \
        'keys:~' 'wait:(y/n)' keys:y wait:times snap:undone keys:q -- grouptop
    taskset -p $! >$OUT/affinity
""")
def test_a_thread_on_a_small_core_is_found_moved_and_shown_to_be_faster_in_four_keys(guest):
    screens = guest.check().screens
    assert re.match(r"encoder \(\d+\) is busy, and runs 100% of the time on a small core",
                    screens["found"].line("Y:why"))
    assert re.search(r"Move the thread \d+ encoder to cpu_core \(CPUs 0-1\)\?", screens["asked"].text)
    before, after, times = re.search(r"instructions/s +before +(\S+)G +after +(\S+)G +(\S+) times",
                                     screens["moved"].text).groups()
    assert (float(before), float(after), times) == (pytest.approx(4, rel=0.02), pytest.approx(16, rel=0.02), "4.0")
    assert re.search(r" 0\.[23] times", screens["undone"].text) and guest.text("affinity").endswith(": 4\n")


@lab("alderlake", r"""
    export LANG=C.UTF-8; cp /lab/workloads/work app; taskset -c 0 ./app 600 memory &
    drive 100x30 'wait:cache misses' keys:Y wait:Findings keys:$'\r' wait:Top-down wait:Memory \
        sleep:2.5 snap:tree keys:q -- grouptop
""")
def test_enter_on_a_stall_opens_the_tree_of_its_thread(guest):
    tree = guest.check().screens["tree"]
    assert re.search(r"\d+ app", tree.text)
    assert float(re.search(r"Memory +(\S+)", tree.text)[1]) == pytest.approx(60, abs=1)


@lab("alderlake", r"""
    taskset -c 0 work 60 memory & sleep 0.2; grouptop --why -n 1 >$OUT/text
""", user=True)
def test_without_permission_one_line_says_what_was_left_out(guest):
    [line] = [line for line in guest.check().text("text").splitlines() if line.startswith("Not looked at: ")]
    assert "memory-bound (no permission to count)" in line and re.search(r"lock.* \(no BPF, which takes root\)", line)
