"""grouptop-get-tables, from each kind of source, and what a failure leaves."""
import functools
import http.server
import tarfile
import threading

import pytest

from harness import ROOT
from own_tables import put, tables

ARCH = "tools/perf/pmu-events/arch"
GOT = {"COPYING", "VERSION", "x86/mapfile.csv", "x86/widget/events.json", "x86/widget/metrics.json"}


@pytest.fixture
def get(processes, tmp_path):
    tables(tmp_path / "linux-9.9" / ARCH)
    put(tmp_path / "linux-9.9", {f"{ARCH}/powerpc/a.json": "[]", "Makefile": ""})
    (tmp_path / "linux-9.9" / ARCH / "x86/widget/link.json").symlink_to("/etc/passwd")
    with tarfile.open(tmp_path / "linux.tar.xz", "w:xz") as tarball:
        tarball.add(tmp_path / "linux-9.9", "linux-9.9")
    return lambda *args: processes.run(ROOT / "contrib/grouptop-get-tables", "-o", "my data/pmu-events", *args)


def contents(tmp_path):
    folder = tmp_path / "my data"
    return {str(path.relative_to(folder / "pmu-events")): path.read_bytes() for path in folder.rglob("*")
            if not path.is_dir()}


@pytest.fixture
def server(tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as served:
        threading.Thread(target=served.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{served.server_port}"
        served.shutdown()


def test_from_a_tree_a_tarball_a_package_and_a_url(get, processes, server, tmp_path):
    put(tmp_path / "package", {
        "usr/src/linux-source-9.9.tar.xz": (tmp_path / "linux.tar.xz").read_bytes(),
        "DEBIAN/control": "Package: linux-source-9.9\nVersion: 1\nArchitecture: all\n"
                          "Maintainer: none\nDescription: x\n"})
    processes.run("dpkg-deb", "--build", "package", "source.deb").check()
    for source in "linux-9.9", f"linux-9.9/{ARCH}", "linux.tar.xz", "source.deb", f"{server}/linux.tar.xz":
        get(source).check()
        assert contents(tmp_path).keys() == GOT and contents(tmp_path)["VERSION"] == b"9.9\n", source
        (tmp_path / "my data/pmu-events/x86/widget/stale.json").touch()


def test_a_failure_leaves_the_old_ones_whole(get, server, tmp_path):
    get("linux-9.9").check()
    before = contents(tmp_path)
    (tmp_path / "short.tar.xz").write_bytes((tmp_path / "linux.tar.xz").read_bytes()[:-100])
    put(tmp_path, {"bare/x86/mapfile.csv": "", "text.deb": "text"})
    for source in "nowhere", "short.tar.xz", "linux-9.9/tools", "bare", "text.deb", f"{server}/missing":
        said = get(source).check(1).stderr
        assert source in said and "is as it was" in said
        assert contents(tmp_path) == before


def test_a_folder_with_anything_else_is_never_replaced(get, tmp_path):
    put(tmp_path, {"my data/pmu-events/thesis.txt": "all my work"})
    assert "something else" in get("linux-9.9").check(1).stderr
    assert contents(tmp_path) == {"thesis.txt": b"all my work"}
