"""A made-up hybrid CPU: a copy of its /sys and /proc, and tables in Linux's format with events of our own."""
import json

FORMATS = {"event": "config:0-7", "umask": "config:8-15", "edge": "config:18", "inv": "config:23",
           "cmask": "config:24-31", "offcore_rsp": "config1:0-63", "ldlat": "config1:0-15", "frontend": "config1:0-23"}
HYBRID = {"cpu_core": (4, "0-1"), "cpu_atom": (10, "2-3")}


def put(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text if isinstance(text, bytes) else
                                  (text if isinstance(text, str) else json.dumps(text, indent=1)).encode())
    return root


def sysroot(root, pmus=HYBRID, model=0xEE, stepping=2, midr=None):
    cpuinfo = (f"processor\t: 0\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: {model}\n"
               f"model name\t: Made up @ 2.00GHz\nstepping\t: {stepping}\n")
    files = {"proc/cpuinfo": "processor\t: 0\nCPU implementer\t: 0x41\n" if midr else cpuinfo}
    files |= {f"sys/devices/system/cpu/{name}": "0-3\n" for name in ("online", "present", "possible")}
    files |= {f"sys/devices/system/cpu/cpu{cpu}/regs/identification/midr_el1": each
              for cpu, each in (midr or {}).items()}
    for pmu, (number, cpus) in {**pmus, "uncore_box_0": (20, None), "uncore_box_1": (21, None)}.items():
        folder = f"sys/bus/event_source/devices/{pmu}"
        files |= {f"{folder}/type": f"{number}\n", **{f"{folder}/format/{key}": bits for key, bits in FORMATS.items()}}
        if pmu != "cpu":
            files[f"{folder}/{'cpus' if cpus else 'cpumask'}"] = cpus or "0"
    return put(root, files)


def event(name, code, umask=None, unit=None, **fields):
    record = {"EventName": name, "EventCode": code, "UMask": umask, "Unit": unit, "BriefDescription": f"About {name}"}
    return {key: value for key, value in (record | fields).items() if value is not None}


def metric(name, formula, groups="", **fields):
    return {"MetricName": name, "MetricExpr": formula, "MetricGroup": groups, "BriefDescription": f"What {name} means",
            **fields}


EVENTS = [
    event("WIDGET.TURNS", "0x11", "0x2", "cpu_core"), event("WIDGET.TURNS", "0x12", "0x4", "cpu_atom"),
    event("WIDGET.JAMS", "0x13", "0x1", "cpu_core", CounterMask="2", Invert="1", EdgeDetect="1",
          PublicDescription="Sprockets that were stuck"),
    event("WIDGET.FAR", "0x2A,0x2B", "0x1", "cpu_atom", MSRIndex="0x1a6,0x1a7", MSRValue="0x10001"),
    event("UNC_BOX.TICKS", "0x5", unit="BOX"), event("UNC_GONE.TICKS", "0x5", unit="GONE"),
]
# Formulas over software events, so that they have values on any machine.
FAULTS, CLOCK = r"page\-faults", r"task\-clock"
METRICS = [
    metric("all_faults", FAULTS), metric("faults_per_s", "all_faults / duration_time", "Faults", ScaleUnit="1e-3k/s"),
    metric("tma_busy", f"0.75 + 0 * {CLOCK}", "TopdownL1", ScaleUnit="100%", MetricThreshold="tma_busy > 0.5"),
    metric("tma_calm", "1 - tma_busy", "TopdownL1", ScaleUnit="100%", MetricThreshold="tma_calm > 0.5"),
    metric("tma_deep", "tma_busy * 2 / 3", "TopdownL2;tma_busy_group", ScaleUnit="100%",
           MetricThreshold="tma_deep > 0.2 & tma_busy > 0.5"),
    metric("tma_wild", "tma_busy * 2", "TopdownL2;tma_busy_group", ScaleUnit="100%", MetricThreshold="tma_wild > 0.2"),
    metric("tma_deepest", "tma_deep / 2", "TopdownL3;tma_deep_group", ScaleUnit="100%"),
    metric("tma_rest", "tma_calm / 5", "TopdownL2;tma_calm_group", ScaleUnit="100%"),
]


def tables(root, pattern="GenuineIntel-6-E[EF]", **files):
    return put(root, {"x86/mapfile.csv": f"Family-model,Version,Filename,EventType\n{pattern},v1,widget,core\n",
                      "x86/widget/events.json": EVENTS, "x86/widget/metrics.json": METRICS,
                      **{f"x86/widget/{name}.json": text for name, text in files.items()}})


def for_this_machine(root, **files):
    return tables(root, "[A-Za-z]*-[0-9]*-[0-9A-F]*", **files)
