"""--sysroot trees of machines that the lab cannot run. They follow the sources of Linux's drivers, and are no captures.

    tree = sysfs_trees.build("graniterapids", tmp_path / "root")
    grouptop("--sysroot", tree.root, ..., env=tree.fake_pmu())

MACHINES has the names. Each has its real sockets and kinds of PMU, but few cores.
"""
from functools import partial

from harness import BUILD
from own_tables import put

DEVICES = "sys/bus/event_source/devices"
PERF_TYPE_SOFTWARE, PERF_TYPE_RAW, FIRST_DYNAMIC_TYPE = 1, 4, 100


class Tree:
    """CPUs are numbered as on x86: the first thread of every core, socket by socket, and then the second ones."""

    def __init__(self, root, cpuinfo, sockets=1, cores=4, threads=1):
        self.root = root
        self.types = {}
        self.cores = range(sockets * cores)
        self.cpus = range(sockets * cores * threads)
        self.first_cpus = self.cores[::cores]  # of each socket
        self.write({"proc/cpuinfo": "processor\t: 0\n" + cpuinfo})
        self.write({f"sys/devices/system/cpu/{name}": f"0-{self.cpus[-1]}"
                    for name in ("online", "present", "possible")})
        for cpu in self.cpus:
            core = cpu % len(self.cores)
            self.write({"thread_siblings_list": cpu_list(self.cpus[core::len(self.cores)]),
                        "physical_package_id": core // cores}, f"sys/devices/system/cpu/cpu{cpu}/topology")
        self.add_pmu("software", {}, type=PERF_TYPE_SOFTWARE)

    def write(self, files, folder="."):
        put(self.root / folder, {name: f"{text}\n" for name, text in files.items()})

    def add_pmu(self, name, formats, events=None, *, type=None, caps=None, **cpu_lists):
        """`cpu_lists` is cpus= for a core PMU among several, or cpumask= for one that cannot follow a task."""
        self.types[name] = type or FIRST_DYNAMIC_TYPE + len(self.types)
        self.write({"type": self.types[name], **{file: cpu_list(cpus) for file, cpus in cpu_lists.items()}},
                   f"{DEVICES}/{name}")
        for folder, files in ("format", formats), ("events", events), ("caps", caps):
            self.write(files or {}, f"{DEVICES}/{name}/{folder}")

    def add_boxes(self, name, count, formats, events=None):
        """Intel's uncore: each socket has `count` boxes of this kind."""
        for number in range(count):
            self.add_pmu(f"uncore_{name}_{number}", formats, events, cpumask=self.first_cpus)

    def fake_pmu(self, rates=None):
        """The environment in which every event opens: see tests/preload/fake_pmu.c.

        `rates` has counts per microsecond, by (PMU's name, config).
        """
        return {"LD_PRELOAD": BUILD / "preload/fake_pmu.so",
                "FAKE_PMU_RATES": " ".join(f"{self.types[pmu]}:{config}={rate}"
                                           for (pmu, config), rate in (rates or {}).items())}


def cpu_list(cpus):
    return ",".join(map(str, cpus))


def scaled(scale, unit, events):
    return {file: text for name, terms in events.items()
            for file, text in ((name, terms), (f"{name}.scale", scale), (f"{name}.unit", unit))}


def in_mib(**events):
    """Events that count lines of 64 bytes."""
    return scaled("6.103515625e-5", "MiB", events)


# x86

EVENT_SELECT = {"event": "config:0-7", "umask": "config:8-15", "edge": "config:18", "inv": "config:23"}
GENERIC = {"cpu-cycles": "event=0x3c", "instructions": "event=0xc0", "branch-instructions": "event=0xc4",
           "branch-misses": "event=0xc5", "cache-misses": "event=0x2e,umask=0x41",
           "cache-references": "event=0x2e,umask=0x4f", "ref-cycles": "event=0x00,umask=0x03"}


def x86_cpuinfo(vendor, family, model, name):
    return f"vendor_id\t: {vendor}\ncpu family\t: {family}\nmodel\t\t: {model}\nmodel name\t: {name}\nstepping\t: 1"


def add_msr(tree):
    tree.add_pmu("msr", {"event": "config:0-63"},
                 {"tsc": "event=0x00", "aperf": "event=0x01", "mperf": "event=0x02", "smi": "event=0x04"})


def add_energy(tree):
    events = scaled("2.3283064365386962890625e-10", "Joules", {"energy-pkg": "event=0x02", "energy-ram": "event=0x03"})
    tree.add_pmu("power", {"event": "config:0-7"}, events, cpumask=tree.first_cpus)


# Intel

CORE_FORMATS = EVENT_SELECT | {"cmask": "config:24-31", "pc": "config:19", "offcore_rsp": "config1:0-63",
                               "ldlat": "config1:0-15", "frontend": "config1:0-23"}
PERFMON_6_FORMATS = CORE_FORMATS | {"umask": "config:8-15,40-47", "eq": "config:36"}
BOX_FORMATS = EVENT_SELECT | {"umask": "config:8-15,32-55", "thresh": "config:24-31"}
CHA_FORMATS = BOX_FORMATS | {"umask": "config:8-15,32-63", "tid_en": "config:16", "filter_tid": "config1:0-9"}
IIO_FORMATS = EVENT_SELECT | {"thresh": "config:24-35", "ch_mask": "config:36-47", "fc_mask": "config:48-50"}

PERF_METRICS = "retiring", "bad-spec", "fe-bound", "be-bound", "heavy-ops", "br-mispredict", "fetch-lat", "mem-bound"
BIG_CORE = GENERIC | {"slots": "event=0x00,umask=0x4"} | {
    f"topdown-{name}": f"event=0x00,umask={0x80 + number:#x}" for number, name in enumerate(PERF_METRICS)}
CRESTMONT = GENERIC | {"topdown-retiring": "event=0x72", "topdown-bad-spec": "event=0x73",
                       "topdown-fe-bound": "event=0x71", "topdown-be-bound": "event=0x74"}
SKYMONT = GENERIC | {"topdown-retiring": "event=0xc2,umask=0x02", "topdown-bad-spec": "event=0x73",
                     "topdown-fe-bound": "event=0x9c,umask=0x01", "topdown-be-bound": "event=0xa4,umask=0x02"}

# From Granite Rapids on a memory controller has two schedulers. Older kernels give it Sapphire Rapids' events all the
# same, which are those of the first.
ONE_SCHEDULER = in_mib(cas_count_read="event=0x05,umask=0xcf", cas_count_write="event=0x05,umask=0xf0")
TWO_SCHEDULERS = in_mib(cas_count_read_sch0="event=0x05,umask=0xcf", cas_count_read_sch1="event=0x06,umask=0xcf",
                        cas_count_write_sch0="event=0x05,umask=0xf0", cas_count_write_sch1="event=0x06,umask=0xf0")
SAPPHIRE_RAPIDS_BOXES = {"m2m": 4, "m3upi": 4, "m2pcie": 12, "mdf": 20, "cxlcm": 8, "cxldp": 8}
GRANITE_RAPIDS_BOXES = {"b2cmi": 8, "b2upi": 4, "b2hot": 4, "b2cxl": 6, "mdf_sbo": 20, "cxlcm": 8, "cxldp": 8,
                        "ubox": 1}


def add_c_states(tree):
    formats = {"event": "config:0-63"}
    tree.add_pmu("cstate_core", formats, {"c1-residency": "event=0x00", "c6-residency": "event=0x02",
                                          "c7-residency": "event=0x03"}, cpumask=tree.cores)
    tree.add_pmu("cstate_pkg", formats, {"c2-residency": "event=0x00", "c6-residency": "event=0x02",
                                         "c10-residency": "event=0x06"}, cpumask=tree.first_cpus)


def intel_server(root, model, core, imc=TWO_SCHEDULERS, boxes=GRANITE_RAPIDS_BOXES, has_energy=False):
    """Two sockets, with 8 memory controllers each."""
    tree = Tree(root, x86_cpuinfo("GenuineIntel", 6, model, "Intel(R) Xeon(R) @ 2.00GHz"), sockets=2,
                threads=2 if core is BIG_CORE else 1)
    tree.add_pmu("cpu", CORE_FORMATS, core, type=PERF_TYPE_RAW)
    add_msr(tree)
    add_c_states(tree)
    if has_energy:
        add_energy(tree)
    tree.add_boxes("cha", len(tree.cores) // 2, CHA_FORMATS)
    tree.add_boxes("imc", 8, BOX_FORMATS, imc)
    tree.add_boxes("iio", 12, IIO_FORMATS)
    for name, count in ({"irp": 12, "upi": 4, "pcu": 1} | boxes).items():
        tree.add_boxes(name, count, BOX_FORMATS)
    return tree


def intel_client(root, model, family=6, formats=PERFMON_6_FORMATS, small_core=SKYMONT, has_energy=True):
    """cpu_core is CPUs 0-3, and cpu_atom 4-7."""
    tree = Tree(root, x86_cpuinfo("GenuineIntel", family, model, "Intel(R) Core(TM) Ultra @ 2.00GHz"), cores=8)
    tree.add_pmu("cpu_core", formats, BIG_CORE, type=PERF_TYPE_RAW, cpus=tree.cpus[:4])
    tree.add_pmu("cpu_atom", {term: bits for term, bits in formats.items() if term != "frontend"}, small_core,
                 cpus=tree.cpus[4:])
    add_msr(tree)
    add_c_states(tree)
    if has_energy:
        add_energy(tree)
    tree.add_boxes("imc_free_running", 2, EVENT_SELECT,
                   in_mib(data_read="event=0xff,umask=0x20", data_write="event=0xff,umask=0x30"))
    tree.add_boxes("imc", 2, BOX_FORMATS)
    tree.add_boxes("arb", 2, BOX_FORMATS)
    return tree


# AMD

L3_FORMATS = {"event": "config:0-7", "umask": "config:8-15", "coreid": "config:42-44", "enallslices": "config:46",
              "enallcores": "config:47", "sliceid": "config:48-50", "threadmask": "config:56-57"}
CHANNELS_PER_SOCKET = 12


def epyc(root, family, model, has_umc=True):
    """Two sockets. Before Zen 4 the memory controllers have no PMU, and the data fabric's events another layout."""
    tree = Tree(root, x86_cpuinfo("AuthenticAMD", family, model, "AMD EPYC"), sockets=2, threads=2)
    tree.add_pmu("cpu", EVENT_SELECT | {"event": "config:0-7,32-35", "cmask": "config:24-31"},
                 GENERIC | {"cpu-cycles": "event=0x76"}, type=PERF_TYPE_RAW)
    add_msr(tree)
    add_energy(tree)
    tree.add_pmu("amd_l3", L3_FORMATS, cpumask=tree.cores[::2])
    if not has_umc:
        tree.add_pmu("amd_df", {"event": "config:0-7,32-35,59-60", "umask": "config:8-15"}, cpumask=tree.first_cpus)
        return tree
    tree.add_pmu("amd_df", {"event": "config:0-7,32-37", "umask": "config:8-15,24-27"}, cpumask=tree.first_cpus)
    for number in range(2 * CHANNELS_PER_SOCKET):
        tree.add_pmu(f"amd_umc_{number}", {"event": "config:0-7", "rdwrmask": "config:8-9"},
                     cpumask=[tree.first_cpus[number // CHANNELS_PER_SOCKET]])
    return tree


# Arm

ARM_EVENTS = {name: f"event={code:#06x}" for name, code in {
    "l1d_cache_refill": 0x03, "l1d_cache": 0x04, "inst_retired": 0x08, "br_mis_pred": 0x10, "cpu_cycles": 0x11,
    "br_retired": 0x21, "dtlb_walk": 0x34, "itlb_walk": 0x35, "ll_cache_rd": 0x36, "ll_cache_miss_rd": 0x37,
    "op_retired": 0x3a, "op_spec": 0x3b, "stall_slot_backend": 0x3d, "stall_slot_frontend": 0x3e,
    "stall_slot": 0x3f}.items()}
CMN_FORMATS = {"type": "config:0-15", "eventid": "config:16-26", "filter": "config:27-30"}
# A mesh lists the events of the type of home node that it has.
HN_F = {"hnf_mc_retries": "type=0x5,eventid=0xc", "hnf_mc_reqs": "type=0x5,eventid=0xd"}


def to_anywhere(name, code):
    return {f"{name}_{target}": f"type=0x200,eventid={code:#x},filter={number:#x}"
            for number, target in enumerate(("all", "sn", "home"))}


HN_S_REQUESTS = to_anywhere("hns_mc_reqs_local", 0x0d) | to_anywhere("hns_mc_reqs_remote", 0x3b)
HN_S = HN_S_REQUESTS | {"hns_mc_retries_local": "type=0x200,eventid=0xc",
                        "hns_mc_retries_remote": "type=0x200,eventid=0x3a"}
HN_S_OF_S3_R2 = HN_S_REQUESTS | to_anywhere("hns_mc_retries_local", 0x0c) | to_anywhere("hns_mc_retries_remote", 0x3a)


def neoverse(root, midr, slots, mesh=HN_F):
    """One socket, with a CMN mesh. `slots` is what the PMU's caps say, which under a hypervisor may be 0."""
    tree = Tree(root, "CPU implementer\t: 0x41")
    tree.write({f"cpu{cpu}/regs/identification/midr_el1": f"{midr:#018x}" for cpu in tree.cpus},
               "sys/devices/system/cpu")
    tree.add_pmu("armv8_pmuv3_0", {"event": "config:0-15", "long": "config1:0"}, ARM_EVENTS, cpus=tree.cpus,
                 caps={"slots": f"{slots:#010x}"})
    tree.add_pmu("arm_cmn_0", CMN_FORMATS, mesh, cpumask=[0])
    return tree


MACHINES = {
    "sapphirerapids": partial(intel_server, model=0x8F, core=BIG_CORE, imc=ONE_SCHEDULER, boxes=SAPPHIRE_RAPIDS_BOXES,
                              has_energy=True),
    "graniterapids": partial(intel_server, model=0xAD, core=BIG_CORE),
    "graniterapids-old-kernel": partial(intel_server, model=0xAD, core=BIG_CORE, imc=ONE_SCHEDULER),
    "sierraforest": partial(intel_server, model=0xAF, core=CRESTMONT),
    "sierraforest-old-kernel": partial(intel_server, model=0xAF, core=CRESTMONT, imc=ONE_SCHEDULER),
    "clearwaterforest": partial(intel_server, model=0xDD, core=SKYMONT),
    "meteorlake": partial(intel_client, model=0xAA, formats=CORE_FORMATS, small_core=CRESTMONT),
    "lunarlake": partial(intel_client, model=0xBD),
    "arrowlake": partial(intel_client, model=0xC6),
    "pantherlake": partial(intel_client, model=0xCC, has_energy=False),
    "novalake": partial(intel_client, family=18, model=0x01, has_energy=False),
    "zen2": partial(epyc, family=23, model=0x31, has_umc=False),
    "zen3": partial(epyc, family=25, model=0x01, has_umc=False),
    "zen4": partial(epyc, family=25, model=0x11),
    "zen5": partial(epyc, family=26, model=0x02),
    "zen5-dense": partial(epyc, family=26, model=0x11),
    "zen5-d0": partial(epyc, family=26, model=0xD0),
    "zen6": partial(epyc, family=26, model=0x50),
    "graviton3": partial(neoverse, midr=0x411FD401, slots=8),
    "graviton4": partial(neoverse, midr=0x410FD4F1, slots=8),
    "graviton4-no-slots": partial(neoverse, midr=0x410FD4F1, slots=0),
    "neoverse-v3": partial(neoverse, midr=0x410FD841, slots=10, mesh=HN_S),
    "neoverse-v3ae": partial(neoverse, midr=0x410FD830, slots=10, mesh=HN_S_OF_S3_R2),
    "cobalt100": partial(neoverse, midr=0x6D0FD490, slots=5),
}


def build(name, root):
    return MACHINES[name](root)
