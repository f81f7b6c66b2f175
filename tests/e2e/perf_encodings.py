"""encodings.jsonl: -e strings, with the groups and attributes that perf 6.1 asked for on the lab's `plain` machine.

Zeros and tracepoint ids are left out. exclude_hv, exclude_host and exclude_guest are recorded where a line says
"all_excludes"; "with_guests" has the groups of a line with :H where later perfs differ.
To add a line, read `perf stat -vv -e STRING true` in that guest.
"""
import json
import re
from pathlib import Path

CASES = [json.loads(line) for line in Path(__file__).with_name("encodings.jsonl").read_text().splitlines()]
SOMETIMES_RECORDED = {"exclude_hv", "exclude_host", "exclude_guest"}
# perf stat takes period= and then leaves it out of the attribute.
NEVER_RECORDED = {"sample_period"}
TRACEPOINT = 2


def arguments(cases):
    return [word for case in cases for word in ("-e", case["events"])]


def comparable(attr, case):
    ignored = NEVER_RECORDED | (set() if case.get("all_excludes") else SOMETIMES_RECORDED)
    if attr["type"] == TRACEPOINT:
        ignored |= {"config"}
    return {key: value for key, value in attr.items() if key not in ignored}


def expected(case):
    """perf left guests out unasked until 6.12. Like later ones, grouptop does so only for :H."""
    if "H" not in re.sub(r"[A-Z_]{4,}", "", case["events"]):
        return [[{key: value for key, value in attr.items() if key != "exclude_guest"} for attr in group]
                for group in case["groups"]]
    return case.get("with_guests", case["groups"])


def assert_same_as_perf(explained, cases):
    """`explained` is --explain's JSON for all the cases' lists, given one after the other."""
    groups = iter(explained["groups"])
    for case in cases:
        found = [[comparable(member["attr"], case) for member in next(groups)["instances"][0]["members"]]
                 for _ in case["groups"]]
        assert found == expected(case), case["events"]
    assert next(groups, None) is None
