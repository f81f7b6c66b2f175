"""A build without libbpf and libdw counts all the same, and says what the rest needs. Run by `make check-minimal`."""
from harness import GROUPTOP, counts


def test_it_links_neither_library(processes):
    needed = processes.run("readelf", "--dynamic", GROUPTOP).check().stdout
    assert "libpfm" in needed and "libbpf" not in needed and "libdw" not in needed


def test_it_counts_a_command(grouptop):
    [frame] = grouptop.json("--summary", "-e", "page-faults", "--", "true")
    assert counts(frame["total"])["value"][0] > 0


def test_bpf_attribution_names_what_it_needs(grouptop):
    result = grouptop("--attribution", "bpf", "-n", "1")
    assert result.status != 0 and "libbpf" in result.stderr
