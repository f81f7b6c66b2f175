"""Linux's own tables, read apart from grouptop: which events and metrics a lab machine's cores have."""
import json
import re

from harness.lab import linux_tables, tables_of

NAME = re.compile(r"(?:[\w.:@#]|\\.)+")
NO_EVENT = re.compile(r"\d.*|#.*|if|else|min|max|d_ratio|has_event|duration_time|TSC")


def records(folder):
    lists = (json.loads(path.read_text()) for path in sorted(folder.glob("*.json")))
    return [record for each in lists if isinstance(each, list) for record in each]


def of_machine(machine):
    return records(linux_tables() / tables_of(machine))


def core_events(machine):
    """(PMU, name) pairs."""
    return sorted({(record.get("Unit", "cpu"), record["EventName"].lower()) for record in of_machine(machine)
                   if "EventName" in record and record.get("Unit", "cpu").startswith("cpu")})


def core_metrics(machine, pmu):
    """Formulas by name, with their references put in, of the metrics that need only this PMU's events."""
    every = of_machine(machine)
    formulas = {record["MetricName"]: record["MetricExpr"] for record in every
                if "MetricName" in record and record.get("Unit", pmu) == pmu}
    events = {name for unit, name in core_events(machine) if unit == pmu}

    def whole(formula):
        return NAME.sub(lambda word: f"({whole(formulas[word[0]])})" if word[0] in formulas else word[0], formula)

    def is_core(word):
        name = re.split(r"\\,|[@:]", word.removeprefix(f"{pmu}@"))[0]
        return name.lower() in events or name.startswith(("topdown", "cycles", "instructions")) and "-t" not in name

    def is_of_core(formula):
        # The lab has no persistent memory, so those branches are never taken.
        words = [word for word in NAME.findall(formula) if not NO_EVENT.fullmatch(word)]
        return any(map(is_core, words)) and all(is_core(word) or "PMM" in word and "pmem" in formula for word in words)

    return {name: whole(formula) for name, formula in formulas.items()
            if " " not in name and is_of_core(whole(formula))}
