"""The vendors' events and metrics on real drivers, against perf 6.12."""
import json
import re
from itertools import groupby

import pytest

import linux_tables
import own_tables
from harness import counts, lab
from harness.lab import linux_tables as tables_folder

TABLES = "--tables /lab/bin/tables"
EVENTS_AT_ONCE = 120
METRICS_AT_ONCE = 24


def batches(words, size):
    return [words[at:at + size] for at in range(0, len(words), size)]


def as_lines(lists):
    return "".join(",".join(each) + "\n" for each in lists)


def event_batches(machine):
    """So that perf leaves each in its order: it sorts by PMU, and makes a group of whatever is called topdown."""
    events = [f"{pmu}/{name}/" for pmu, name in linux_tables.core_events(machine)]
    alone = [[event] for event in events if "/topdown." in event]
    rest = (list(each) for _, each in groupby((e for e in events if [e] not in alone), lambda e: e.split("/")[0]))
    return alone + [batch for each in rest for batch in batches(each, EVENTS_AT_ONCE)]


def event_lists(machine, folder):
    (folder / "events").write_text(as_lines(event_batches(machine)))
    return folder / "events"


@lab(["alderlake", "lunarlake", "sapphirerapids", "skylake", "zen4"], f"""
    while read -r events; do
        grouptop {TABLES} --explain --format json -e $events >>$OUT/ours || exit
        perf stat -vv -e $events true 2>&1 | grep -E '^  (type|config|. bp_addr)|^sys_perf_event_open' >>$OUT/perf
    done </lab/bin/events
""", needs=["perf", "tables", event_lists], timeout=300)
def test_every_core_event_is_encoded_as_in_perf(guest):
    def fields(text):
        found = dict(re.findall(r"(type|config1?)[ }]+(\w+)", text))
        return tuple(int(found.get(key, "0"), 0) for key in ("type", "config", "config1"))

    events = sum(event_batches(guest.check().machine), [])
    attrs = [group["instances"][0]["members"][0]["attr"] for each in guest.json("ours") for group in each["groups"]]
    ours = [tuple(int(str(attr.get(key, 0)), 0) for key in ("type", "config", "config1")) for attr in attrs]
    opened = re.findall(r"((?:  .*\n)+)sys_perf_event_open: .* = \d+\n", guest.text("perf"))
    assert len(events) > 80
    assert dict(zip(events, ours, strict=True)) == dict(zip(events, map(fields, opened), strict=True))


@pytest.mark.downloads
def test_every_formula_parses(grouptop):
    """The options' formulas are checked before --version is printed."""
    folders = {path.parent for arch in ("x86", "arm64") for path in (tables_folder() / arch).rglob("*.json")}
    formulas = sorted({record[key] for folder in folders for record in linux_tables.records(folder)
                       for key in ("MetricExpr", "MetricThreshold") if record.get(key)})
    assert len(formulas) > 1500
    for at in range(0, len(formulas), 500):
        grouptop(*(f"-Mx={formula}" for formula in formulas[at:at + 500]), "--version").check()
    assert grouptop("-Mx=a if b", "--version").status == 2


CORES = {"alderlake": {"cpu_core": 0, "cpu_atom": 2}, "sapphirerapids": {"cpu": 0}, "zen4": {"cpu": 0}}


# A small difference of large terms, and a product of many: multiplexed, the errors of their inputs add up.
ALONE = "tma_info_bottleneck_useful_work", "tma_lock_latency"


def metric_lists(machine, folder):
    (folder / "metrics").mkdir()
    for pmu, cpu in CORES[machine].items():
        names = list(linux_tables.core_metrics(machine, pmu))
        lists = batches([name for name in names if name not in ALONE], METRICS_AT_ONCE)
        (folder / f"metrics/{pmu}-{cpu}").write_text(as_lines([*lists, *([name] for name in ALONE if name in names)]))
    return folder / "metrics"


# Both count from the exec of `work`, on its CPU, and take the same metrics at a time: the kernel's own work
# grows with the number of events, and is counted too.
METRICS = lab(list(CORES), f"""
    for list in /lab/bin/metrics/*; do
        cpu=${{list##*-}} pmu=$(basename ${{list%-*}})
        [ $pmu = cpu ] || only="--cputype ${{pmu#cpu_}}"
        count() {{ taskset -c $cpu grouptop {TABLES} --format json --summary -M "$1" -- work 0.7 exact; }}
        count $(paste -sd, $list) >$OUT/all-$pmu
        while read -r metrics; do
            count $metrics >>$OUT/ours-$pmu
            taskset -c $cpu perf stat -j $only --metric-no-threshold -M $metrics work 0.7 exact 2>>$OUT/perf-$pmu
        done <$list
    done
""", needs=["perf", "tables", metric_lists], timeout=600)


def our_values(frames, pmu):
    return {name: value for frame in frames for entry in frame["total"]["counts"]
            if entry["pmu"] == (pmu if pmu != "cpu" else "all") for name, value in entry["metrics"].items()}


def perf_values(text):
    found = {}
    for line in text.splitlines():
        entry = json.loads(line) if line.startswith("{") else {}
        if entry.get("metric-unit", "") not in ("", "(null)") and "nan" not in entry["metric-value"]:
            found[entry["metric-unit"].split()[-1]] = float(entry["metric-value"])
    return found


@METRICS
def test_every_core_metric_agrees_with_perf(guest):
    for pmu in CORES[guest.check().machine]:
        [frame] = guest.json(f"all-{pmu}")
        formulas = linux_tables.core_metrics(guest.machine, pmu)
        at_once, ours = our_values([frame], pmu), our_values(guest.json(f"ours-{pmu}"), pmu)
        theirs = perf_values(guest.text(f"perf-{pmu}"))
        assert frame["notices"] == [] and len(formulas) > 40
        assert [name for name in formulas if at_once.get(name) is None] == []
        assert len(formulas.keys() - theirs.keys()) <= 6, "perf has a value for nearly all"
        assert not [f"{name}: {ours[name]}, perf {value}" for name, value in theirs.items()
                    if name in formulas and ours[name] != pytest.approx(value, rel=0.03, abs=0.3)]


def constrained_tables(machine, folder):
    events = [own_tables.event(f"E{number}", hex(0x20 + number)) for number in range(1, 6)]
    metric = own_tables.metric("all_five", "E1 + E2 + E3 + E4 + E5", MetricConstraint="NO_GROUP_EVENTS")
    return own_tables.tables(folder / "constrained", "AuthenticAMD-.*", events=events, metrics=[metric])


@lab(["zen2-5.10", "zen2-newest"], """
    count='grouptop --tables /lab/bin/constrained --format json --summary -M all_five'
    $count -o $OUT/free -- work 0.1 plain
    grouptop --summary -a --view cpu -e r10:D,r11:D -- $count -o $OUT/crowded -- work 0.2 plain
""", needs=[constrained_tables])
def test_a_constrained_metric_s_events_are_grouped_only_as_far_as_they_run(guest):
    """Five events open as a group beside the watchdog, but two pinned ones leave them three counters."""
    for name, sizes in ("free", [5]), ("crowded", [3, 2]):
        [frame] = guest.check().json(name)
        assert [len(group["members"]) for group in frame["groups"]] == sizes
        assert counts(frame["total"])["metrics"]["all_five"] == pytest.approx(
            sum(range(0x22, 0x27)) * frame["total"]["cpu_ns"] / 1000, rel=0.05)
