"""The lab's machines with real drivers, and their known answers (tests/lab/README.md)."""
from typing import NamedTuple

from harness import counts

PLAIN = {"cpu": 0}
HYBRID = {"cpu_core": 0, "cpu_atom": 2}


class Machine(NamedTuple):
    cpus: dict  # a CPU of each core type
    slots: tuple  # a cycle, by core type; empty where no event counts them


MACHINES = {
    "skylake": Machine(PLAIN, (4,)),
    "icelake": Machine(PLAIN, (5,)),
    "icelake-5.10": Machine(PLAIN, (5,)),
    "sapphirerapids": Machine(PLAIN, (6,)),
    "alderlake": Machine(HYBRID, (6, 5)),
    "alderlake-6.1": Machine(HYBRID, (6, 5)),
    "meteorlake": Machine(HYBRID, (6, 6)),
    "lunarlake": Machine(HYBRID, (8, 8)),
    "arrowlake-newest": Machine({**HYBRID, "cpu_lowpower": 4}, (8, 8, 6)),
    "zen2": Machine(PLAIN, ()),
    "zen2-5.10": Machine(PLAIN, ()),
    "zen3": Machine(PLAIN, ()),
    "zen4": Machine(PLAIN, (6,)),
    "zen4-6.1": Machine(PLAIN, (6,)),
    "zen5": Machine(PLAIN, (8,)),
    "zen5-newest": Machine(PLAIN, (8,)),
}
EVERY = list(MACHINES)
WITH_SLOTS = [name for name, machine in MACHINES.items() if machine.slots]
# For a script: $cpus has the CPUs of Machine.cpus.
FIND_CPUS = """
    cpus=$(cat /sys/devices/cpu_core/cpus /sys/devices/cpu_atom/cpus /sys/devices/cpu_lowpower/cpus 2>/dev/null |
        cut -c1 | xargs)
    cpus=${cpus:-0}
"""

# Per microsecond on a big core: those of which a small core has a quarter, and then half.
WORK = ["instructions", "branches", "cache-references", "L1-dcache-loads", "LLC-loads"]
MISSES = ["branch-misses", "cache-misses", "L1-dcache-load-misses", "LLC-load-misses", "dTLB-load-misses",
          "iTLB-load-misses"]
RATES = {
    "plain": (8000, 1600, 80, 2000, 40, 16, 8, 100, 4, 8, 2),
    "memory": (2000, 200, 200, 1000, 160, 2, 80, 300, 64, 40, 1),
    "branchy": (4000, 1200, 8, 800, 8, 120, 2, 10, 1, 2, 4),
    "compute": (16000, 800, 8, 4000, 8, 2, 1, 10, 1, 1, 1),
}
SHARES = {"plain": (40, 10, 20, 30), "memory": (10, 4, 6, 80), "branchy": (20, 50, 20, 10), "compute": (80, 2, 8, 10)}


def is_small(pmu):
    return pmu in ("cpu_atom", "cpu_lowpower")


def rates(workload, pmu):
    """Events per microsecond, by generic name."""
    known = {name: rate / (1 if not is_small(pmu) else 4 if name in WORK else 2)
             for name, rate in zip(WORK + MISSES, RATES[workload])}
    return {**known, "cycles": 2000 if is_small(pmu) else 4000}


def shares(workload, pmu):
    retiring, bad_spec, fe_bound, be_bound = SHARES[workload]
    lost = retiring / 2 if is_small(pmu) else 0
    return {"retiring": retiring - lost, "bad_spec": bad_spec, "fe_bound": fe_bound, "be_bound": be_bound + lost}


def ratios(preset, workload, pmu):
    """The preset's metrics that are ratios of counts."""
    rate = rates(workload, pmu)

    def mpki(name):
        return 1000 * rate[name] / rate["instructions"]

    def percent(part, whole):
        return 100 * rate[part] / rate[whole]

    ipc = {"ipc": rate["instructions"] / rate["cycles"]}
    # Linux maps no event to a small core's L1 misses.
    level_1 = {"l1d_mpki": mpki("L1-dcache-load-misses"),
               "l1d_miss_pct": percent("L1-dcache-load-misses", "L1-dcache-loads")}
    return {
        "overview": {**ipc, "cache_mpki": mpki("cache-misses"), "branch_mpki": mpki("branch-misses")},
        "ipc": ipc,
        "frequency": ipc,
        "branch": {"branch_mpki": mpki("branch-misses"), "branch_miss_pct": percent("branch-misses", "branches")},
        "cache": {"cache_mpki": mpki("cache-misses"), "cache_miss_pct": percent("cache-misses", "cache-references"),
                  "llc_mpki": mpki("LLC-load-misses"), "llc_miss_pct": percent("LLC-load-misses", "LLC-loads"),
                  **(dict.fromkeys(level_1) if is_small(pmu) else level_1)},
        "tlb": {"dtlb_mpki": mpki("dTLB-load-misses"), "itlb_mpki": mpki("iTLB-load-misses")},
    }[preset]


def entry_name(pmu):
    """In JSON, a machine with one core type has only the entry for all."""
    return "all" if pmu == "cpu" else pmu


def on(of_row, pmu, group=0):
    return counts(of_row, group, entry_name(pmu))


def metrics(of_row, pmu, names):
    """These metrics of a row on one core type, whichever groups they stand under."""
    found = {name: value for entry in of_row["counts"] if entry["pmu"] == entry_name(pmu)
             for name, value in entry["metrics"].items()}
    return {name: found[name] for name in names}
