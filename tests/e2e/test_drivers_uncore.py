"""Energy, C-states, L3, memory controllers and the thermal sensor on real drivers, against perf and the model."""
import pytest

from harness import counts, lab, row
from scenes import cells, headers
from silicon import metrics

approx = pytest.approx
PACKAGE, DRAM, C6 = "power/energy-pkg/", "power/energy-ram/", "cstate_core/c6-residency/"
IMC_READS, IMC_WRITES = "uncore_imc_free_running/data_read/", "uncore_imc_free_running/data_write/"
L3_MISSES, UMC_READS = "amd_l3/event=0x04,umask=0x01/", "amd_umc/event=0x0a,rdwrmask=1/"
MIB_A_SECOND = 80e6 * 64 / 2**20
# A second of `work memory` on CPU 0. C6 is in TSC ticks of each idle core.
KNOWN = {
    "skylake": {PACKAGE: 25, DRAM: 3, C6: 2.5e9},
    "icelake": {PACKAGE: 25, DRAM: 3, C6: 2.5e9},
    "sapphirerapids": {PACKAGE: 35, DRAM: 6, C6: 2.5e9},
    "alderlake": {PACKAGE: 25, C6: 7.5e9, IMC_READS: MIB_A_SECOND, IMC_WRITES: MIB_A_SECOND / 2},
    "alderlake-6.1": {PACKAGE: 25, C6: 7.5e9},
    "meteorlake": {PACKAGE: 25, C6: 7.5e9, IMC_READS: MIB_A_SECOND},
    "lunarlake": {PACKAGE: 25, C6: 7.5e9, IMC_READS: MIB_A_SECOND},
    "zen2": {PACKAGE: 25, L3_MISSES: 80e6},
    "zen3": {PACKAGE: 25, L3_MISSES: 80e6},
    "zen4": {PACKAGE: 25, L3_MISSES: 80e6, UMC_READS: 80e6},
    "zen5": {PACKAGE: 25, L3_MISSES: 80e6, UMC_READS: 80e6},
    "zen5-newest": {PACKAGE: 25, L3_MISSES: 80e6, UMC_READS: 80e6},
}


def beside_perf(machine):
    events = ",".join(KNOWN[machine])
    return pytest.param(machine, id=machine, marks=lab(machine, f"""
        taskset -c 0 grouptop --format json --summary -a --view socket -e '{events}' -- work 0.6 memory
        taskset -c 0 perf stat -a -x ';' -o $OUT/perf -e '{events},duration_time' -- work 0.6 memory
    """, needs=["perf"]))


@pytest.mark.parametrize("guest", [beside_perf(each) for each in KNOWN], indirect=True)
def test_rates_agree_with_the_model_and_with_perf(guest):
    [frame] = guest.check().frames
    known = KNOWN[guest.machine]
    ours = [counts(frame["total"], group)["value"][0] * 1e9 / frame["interval_ns"] for group in range(len(known))]
    *theirs, ns = [float(line.split(";")[0]) for line in guest.text("perf").splitlines() if ";" in line]
    assert ours == approx(list(known.values()), rel=0.04)
    assert ours == approx([count * 1e9 / ns for count in theirs], rel=0.03)


ROWS = lab("sapphirerapids", f"""
    taskset -c 0 work 100 plain &
    for view in socket core cpu; do
        taskset -c 1 grouptop --format json -n 1 -d 0.4 --view $view -e '{PACKAGE},{C6}' >$OUT/$view
    done
    drive 132x24 wait:COMMAND sleep:0.7 snap:process keys:q -- \\
        taskset -c 0 grouptop -d 0.5 -e 'cycles,{PACKAGE}'
""")


@ROWS
def test_a_count_is_on_the_rows_that_it_falls_within(guest):
    [sockets], [cores], [cpus] = (guest.json(view) for view in ("socket", "core", "cpu"))
    assert [counts(each)["value"][0] for each in sockets["rows"]] == approx([10, 4], rel=0.05)
    assert [counts(each, 1)["value"][0] for each in cores["rows"]] == approx([0, 1e9], abs=3e7)
    assert {counts(each, group)["state"] for each in cpus["rows"] for group in (0, 1)} == {"unsupported"}


@ROWS
def test_among_tasks_a_package_s_figure_stands_once(guest):
    screen = guest.check().screens["process"]
    assert headers(screen)[0][1] == f"{PACKAGE} (Joules), system-wide"
    assert float(cells(screen, " total ")[1][0]) == approx(35, abs=2)
    assert cells(screen, " work ")[1] == [] and "n/a" not in screen


MARGIN = "msr/cpu_thermal_margin/"
THERMAL = lab("alderlake", f"""
    grouptop --format json -n 3 -d 0.05 --view cpu -e {MARGIN} --record $OUT/run.rec >$OUT/cpu
    grouptop --format json --summary -d 0.02 -a -e '{{{MARGIN},cycles}}' -- sleep 0.1 >$OUT/summary
    grouptop --format prometheus -n 3 -d 0.05 -e {MARGIN} >$OUT/prometheus
""")


@THERMAL
def test_a_snapshot_is_its_reading_in_every_interval(guest, grouptop):
    frames = guest.check().json("cpu")
    assert [[counts(row(frame, cpu=cpu))["value"][0] for cpu in range(4)] for frame in frames] == [[10, 20, 30, 40]] * 3
    replayed = grouptop("--replay", "-", "-n", 1, input=guest.files["run.rec"]).check().stdout
    assert [line.split("│")[1].split()[0] for line in replayed.splitlines()[3:]] == ["25", "10", "20", "30", "40"]


@THERMAL
def test_a_sum_of_snapshots_is_their_mean(guest):
    [frame] = guest.json("summary")
    assert [group["members"] for group in frame["groups"]] == [["cycles"], [MARGIN]]
    assert (counts(frame["total"], 1)["value"], counts(frame["total"], 1)["state"]) == ([25], "counted")
    lines = [line for line in guest.text("prometheus").splitlines() if f'event="{MARGIN}"' in line]
    assert [(line.split("{")[0], line.split()[-1]) for line in lines] == [("grouptop_event_state", "1"),
                                                                          ("grouptop_snapshot", "25")]


FABRIC = ",".join(f"amd_df/event={code}/" for code in range(1, 6))


@lab(["zen2-5.10", "zen2", "zen2-newest"], f"""
    count() {{ grouptop --format json --summary -a --view socket "$@" -- work 0.2 plain; }}
    count --tables /lab/bin/tables -M nps1_die_to_dram
    count -e '{{{FABRIC}}},cycles' >$OUT/whole
    count -e '{{{FABRIC}}}:W' >$OUT/weak
""", needs=["tables"])
def test_a_group_that_opens_and_cannot_run_is_split_or_refused(guest):
    """The data fabric has four counters, and its driver in Linux 5.10 takes a group of any size."""
    [frame], [whole], [weak] = guest.check().frames, guest.json("whole"), guest.json("weak")
    per_us = sum(1 + (0x3807 + 0x40 * (channel % 4)) % 997 for channel in range(8))
    assert [len(group["members"]) for group in frame["groups"]] == [4, 4]
    assert counts(frame["total"])["metrics"]["nps1_die_to_dram"] == approx(
        per_us * frame["interval_ns"] / 1000 * 6.1e-5, rel=0.03)
    assert counts(whole["total"])["state"] == "unsupported"
    reason = "no counter is left for" if guest.machine == "zen2-5.10" else "the kernel refused"
    assert f"{reason} its 5th member" in whole["notices"][0]
    assert [counts(weak["total"], group)["value"][0] * 1000 / weak["interval_ns"] for group in (0, 1)] == approx(
        [2, 6], rel=0.03)


@lab(["zen2-5.10", "zen3", "zen3-newest"], "grouptop --format json -n 1 -d 0.4 --view socket -P memory")
def test_the_data_fabric_s_four_counters_take_turns_on_eight_channels(guest):
    [frame] = guest.check().frames
    # The model has no rate of its own for these events.
    lines_a_microsecond = sum(1 + (0x3807 + 0x40 * channel) % 997 for channel in range(4)) * 2
    assert [counts(frame["total"], group)["state"] for group in (0, 1)] == ["scaled", "scaled"]
    assert metrics(frame["total"], "cpu", ["memory_gb_per_s"]) == approx(
        {"memory_gb_per_s": lines_a_microsecond * 64 / 1000}, rel=0.03)
