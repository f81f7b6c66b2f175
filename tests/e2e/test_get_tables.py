"""grouptop-get-tables, from each kind of source, and what a failure leaves."""
import functools
import hashlib
import http.server
import shutil
import tarfile
import threading

import pytest

from harness import GROUPTOP, ROOT
from own_tables import for_this_machine, put, tables

pytestmark = pytest.mark.untimed
ARCH = "tools/perf/pmu-events/arch"
GOT = {"COPYING", "VERSION", "x86/mapfile.csv", "x86/widget/events.json", "x86/widget/metrics.json"}


@pytest.fixture
def get(processes, tmp_path):
    tables(tmp_path / "linux-9.9" / ARCH)
    put(tmp_path / "linux-9.9", {f"{ARCH}/powerpc/a.json": "[]", "Makefile": ""})
    (tmp_path / "linux-9.9" / ARCH / "x86/widget/link.json").symlink_to("/etc/passwd")
    with tarfile.open(tmp_path / "linux.tar.xz", "w:xz") as tarball:
        tarball.add(tmp_path / "linux-9.9", "linux-9.9")
    return lambda *args, **env: processes.run(ROOT / "contrib/grouptop-get-tables", "-o", "my data/pmu-events", *args,
                                              env={"GROUPTOP": GROUPTOP, **env})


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


def test_it_says_whether_the_tables_know_this_cpu(get, tmp_path):
    assert "have nothing for this CPU" in get("linux-9.9").check().stdout
    said = get(for_this_machine(tmp_path / "arch")).check().stdout
    assert "This CPU: x86/widget has 6 events and 8 metrics; the top-down tree ends at level 3" in said


def test_the_metrics_for_every_cpu_come_along(get, tmp_path):
    put(tmp_path / "linux-9.9" / ARCH, {"common/common/metrics.json": []})
    get("linux-9.9").check()
    assert contents(tmp_path).keys() == GOT | {"common/common/metrics.json"}


class Mirror:
    """A signed archive, and the root of a system whose apt knows only its suite `old`."""

    def __init__(self, processes, folder, url):
        self.processes, self.folder, self.url = processes, folder, f"{url}/mirror"
        self.root = folder / "system"
        (folder / "keys").mkdir(mode=0o700)
        for name in "archive", "stranger":
            self.gpg("--passphrase", "", "--quick-generate-key", name, "ed25519", "sign", "never")
        self.keyring = self.root / "usr/share/keyrings/debian-archive-keyring.gpg"
        self.keyring.parent.mkdir(parents=True)
        self.gpg("--output", self.keyring, "--export", "archive")
        put(self.root / "etc/apt", {"apt.conf.d/hook": f'APT::Update::Post-Invoke {{"touch {self.root}/hooked";}};\n'
                                                       'Acquire::Retries "0";\n'})
        self.env = {"APT_CONFIG": put(folder, {"apt.conf": f'Dir "{self.root}";\n'}) / "apt.conf"}
        self.set_sources("one-line")

    def gpg(self, *args):
        self.processes.run("gpg", "--homedir", self.folder / "keys", "--batch", "--yes", *args).check()

    def set_sources(self, style):
        put(self.root / "etc/apt", {"sources.list": "", "sources.list.d/debian.sources": ""} | {
            "one-line": {"sources.list": f"deb [signed-by={self.keyring}] {self.url} old main\n"},
            "deb822": {"sources.list.d/debian.sources": f"Types: deb\nURIs: {self.url}\nSuites: old\n"
                                                        f"Components: main\nSigned-By: {self.keyring}\n"}}[style])

    def publish(self, suite, version, key="archive", origin="Debian"):
        """Gives the package's file."""
        name = "linux-source-" + version.rpartition(".")[0]
        control = f"Package: {name}\nVersion: {version}-1\nArchitecture: all\nMaintainer: none\nDescription: x\n"
        put(self.folder / name, {"DEBIAN/control": control,
                                 f"usr/src/{name}.tar.xz": (self.folder / "linux.tar.xz").read_bytes()})
        deb = put(self.folder / "mirror", {f"{name}.deb": ""}) / f"{name}.deb"
        self.processes.run("dpkg-deb", "--build", name, deb).check()
        index = (f"{control}Filename: {deb.name}\nSize: {deb.stat().st_size}\n"
                 f"SHA256: {hashlib.sha256(deb.read_bytes()).hexdigest()}\n")
        path = "main/binary-all/Packages"
        dist = put(self.folder / "mirror/dists" / suite, {path: index, "Release": (
            f"Origin: {origin}\nLabel: {origin}\nSuite: {suite}\nDate: Mon, 01 Jan 2024 00:00:00 UTC\n"
            f"Architectures: all\nComponents: main\n"
            f"SHA256:\n {hashlib.sha256(index.encode()).hexdigest()} {len(index)} {path}\n")})
        self.gpg("--local-user", key, "--output", dist / "InRelease", "--clearsign", dist / "Release")
        return deb

    def system_files(self):
        return {path: path.read_bytes() for path in self.root.rglob("*") if path.is_file()}


@pytest.fixture
def mirror(get, processes, server, tmp_path):
    if not shutil.which("apt-get") or not shutil.which("gpg"):
        pytest.skip("a mirror takes apt and gpg")
    try:
        yield Mirror(processes, tmp_path, server)
    finally:
        processes.run("gpgconf", "--homedir", tmp_path / "keys", "--kill", "gpg-agent")


@pytest.mark.parametrize("style", ["one-line", "deb822"])
def test_the_newest_on_the_mirror_is_taken_and_the_system_stays_as_it_is(get, mirror, tmp_path, style):
    mirror.set_sources(style)
    for suite, version in ("old", "6.12.5"), ("stable-backports", "7.10.1"), ("unstable", "7.9.2"):
        mirror.publish(suite, version)
    before = mirror.system_files()
    assert "Linux 7.10.1, from linux-source-7.10 7.10.1-1 in stable-backports" in get(**mirror.env).check().stdout
    assert contents(tmp_path).keys() == GOT and mirror.system_files() == before


def test_what_cannot_be_verified_is_passed_over(get, mirror):
    put(mirror.root, {"etc/apt/apt.conf.d/lax": 'Acquire::AllowInsecureRepositories "true";\n'
                                                'APT::Get::AllowUnauthenticated "true";\n'})
    mirror.publish("old", "6.12.5")
    mirror.publish("unstable", "7.5.1", key="stranger")
    changed = mirror.publish("testing", "7.4.1")
    changed.write_bytes(changed.read_bytes().replace(b"debian-binary   1", b"debian-binary   2"))
    result = get(**mirror.env).check()
    assert "Linux 6.12.5" in result.stdout and "cannot download linux-source-7.4" in result.stderr


def test_another_distribution_s_mirror_is_asked_only_for_the_system_s_suites(get, mirror):
    mirror.publish("old", "6.8.0", origin="Other")
    mirror.publish("unstable", "7.5.1", origin="Other")
    assert "Linux 6.8.0" in get(**mirror.env).check().stdout


def test_offline_an_installed_source_serves_but_never_replaces_newer_tables(get, mirror, tmp_path):
    """The mirror is empty."""
    assert "no linux-source package is within reach" in get(**mirror.env).check(1).stderr
    put(mirror.root, {"usr/src/linux-source-6.1.tar.xz": (tmp_path / "linux.tar.xz").read_bytes()})
    assert "Linux 6.1, from" in get(**mirror.env).check().stdout
    get("linux-9.9").check()
    assert "stay: they are of Linux 9.9" in get(**mirror.env).check().stdout
    assert contents(tmp_path)["VERSION"] == b"9.9\n"
