"""--format prometheus, as Debian's promtool, node exporter and server read it. All listen on loopback only."""
import ctypes
import json
import os
import re
import shlex
import shutil
import socket
import struct
import subprocess
import urllib.parse
import urllib.request
from pathlib import Path

import pytest

from harness import GROUPTOP, ROOT, as_root, counts, row, wait_until, workload

pytestmark = pytest.mark.untimed

# Where contrib/install-deps unpacks them.
UNPACKED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "grouptop-tests/usr/bin"
SAMPLE = ROOT / "contrib/emulated-hybrid.rec"
ODD_NAME = 'a"b\\c\nd é'


def program(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}:{UNPACKED}")
    assert found, f"no {name}: run contrib/install-deps --tests"
    return found


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


def series(text):
    return {name: float(value) for name, value in re.findall(r"^(grouptop_.*) (\S+)$", text, re.M)}


class Server:
    """Prometheus, scraping a node exporter that serves the textfile folder and nothing else."""

    def __init__(self, spawn, folder):
        exporter, self.address = free_address(), free_address()
        (folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [
            {"job_name": "node", "scrape_interval": "200ms", "static_configs": [{"targets": [exporter]}]}]}))
        quiet = {"stderr": subprocess.DEVNULL}
        spawn(program("prometheus-node-exporter"), f"--web.listen-address={exporter}", "--collector.disable-defaults",
              "--collector.textfile", f"--collector.textfile.directory={folder}", **quiet)
        spawn(program("prometheus"), f"--web.listen-address={self.address}", f"--config.file={folder}/prometheus.yml",
              f"--storage.tsdb.path={folder}/data", **quiet)

    def query(self, expression):
        """[(labels, value)]; empty while the server is starting."""
        url = f"http://{self.address}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=10) as reply:
                return [(each["metric"], float(each["value"][1])) for each in json.load(reply)["data"]["result"]]
        except OSError:
            return []

    def wait(self, expression):
        return wait_until(lambda: self.query(expression), expression, timeout=60)


def test_a_real_server_gives_back_grouptop_s_own_counts(grouptop, spawn, tmp_path):
    server = Server(spawn, tmp_path)
    shutil.copy(workload("fixed"), tmp_path / ODD_NAME)
    task = spawn(tmp_path / ODD_NAME, "children", "0.1", "1")
    grouptop("-p", task.pid, "--view", "process", "-e", "{page-faults,task-clock}", "-I", 20, "-n", 10,
             "--format", "prometheus", "-o", "host.prom", "--record", "run.rec").check()
    task.kill()
    frames = grouptop.json("--replay", "run.rec")
    total = sum(counts(frame["total"])["value"][0] for frame in frames)
    own = sum(counts(row(frame, pid=task.pid))["value"][0] for frame in frames
              if any(each.get("pid") == task.pid for each in frame["rows"]))

    assert server.wait('sum(grouptop_events_total{event="page-faults"})') == [({}, total)]
    assert server.wait(f'sum by (name) (grouptop_process_events_total{{event="page-faults",pid="{task.pid}"}})') == [
        ({"name": ODD_NAME}, own)]
    assert own > 0 and server.query("node_textfile_scrape_error")[0][1] == 0

    # The manual's and the dashboard's queries, on a hybrid CPU whose counters move.
    (tmp_path / "host.prom").unlink()
    for intervals in (1, 2):
        grouptop("--replay", ROOT / "tests/recordings/version-1.rec", "-n", intervals, "--format", "prometheus",
                 "-o", "hybrid.prom").check()
        wall = series((tmp_path / "hybrid.prom").read_text())["grouptop_last_interval_timestamp_seconds"]
        server.wait(f"grouptop_last_interval_timestamp_seconds == {wall}")
    ipc, coverage, *alerts = re.findall(r"```promql\n(.*?)```", (ROOT / "docs/prometheus.md").read_text(), re.S)
    assert {(labels["core_type"], round(value, 2)) for labels, value in server.wait(ipc)} == {
        ("cpu_core", 2), ("cpu_atom", 1)}
    assert server.wait(f"min({coverage} > 0)")[0][1] <= 1
    for alert in alerts:
        server.wait(f"({alert}) or vector(0)")
    for panel in json.loads((ROOT / "contrib/grafana.json").read_text())["panels"]:
        server.wait(panel["targets"][0]["expr"].replace("$instance", ".*").replace("$__rate_interval", "1m") + " > 0")


@pytest.mark.parametrize("view", ["process", "thread", "cpu", "cgroup", "core", "llc", "node", "socket"])
def test_promtool_accepts_every_view(grouptop, processes, view):
    text = grouptop("--replay", SAMPLE, "--view", view, "--format", "prometheus").check().stdout
    assert f'grouptop_{view}_events_total{{' in text
    assert len(series(text)) == len(re.findall("^grouptop_", text, re.M))
    assert processes.run(program("promtool"), "check", "metrics", input=text).check().stderr == ""


def test_the_file_is_always_whole_and_its_counters_only_grow(grouptop, spawn, tmp_path):
    churn = spawn(workload("fixed"), "children", "0.1", "1")
    exporter = grouptop.start("-p", churn.pid, "-e", "{page-faults,page-faults},task-clock", "-I", 10,
                              "--format", "prometheus", "-o", "out.prom")
    wait_until((tmp_path / "out.prom").exists)
    highest, versions = {}, set()

    def look():
        text = (tmp_path / "out.prom").read_text()
        assert text.endswith("\n") and "# TYPE grouptop_thread_running_seconds_total" in text
        for name, value in series(text).items():
            if "_total" in name:
                assert value >= highest.get(name, 0), name
                highest[name] = value
        versions.add(text)
        return len(versions) >= 30

    wait_until(look)
    exporter.terminate()
    exporter.wait()
    assert [path.name for path in tmp_path.iterdir()] == ["out.prom"] and any(highest.values())


def test_a_link_is_kept_and_a_missing_folder_is_an_error(grouptop, tmp_path):
    (tmp_path / "real").touch(0o640)
    (tmp_path / "link").symlink_to("real")
    grouptop("--replay", SAMPLE, "--format", "prometheus", "-o", "link").check()
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real").stat().st_mode & 0o777 == 0o640
    assert "grouptop_info" in (tmp_path / "real").read_text()
    assert "no/such" in grouptop("--replay", SAMPLE, "--format", "prometheus", "-o", "no/such").check(1).stderr


@pytest.mark.parametrize("output", [[], ["-o", "/dev/stdout"], ["-o", "/proc/self/fd/1"]])
def test_a_stream_gets_one_exposition_with_the_last_counts(grouptop, tmp_path, output):
    run = ("-e", "task-clock", "-I", 10, "-n", 4, "--format", "prometheus", *output)
    with open(tmp_path / "redirected", "w") as redirected:
        grouptop(*run, "--record", "file.rec", stdout=redirected).check()
    piped = grouptop(*run, "--record", "pipe.rec").check().stdout
    for text, recording in ((tmp_path / "redirected").read_text(), "file.rec"), (piped, "pipe.rec"):
        assert text.count("# TYPE grouptop_info") == 1
        assert text == grouptop("--replay", recording, "--format", "prometheus").check().stdout


@pytest.mark.parametrize("ends_by_itself", [True, False])
def test_only_an_endless_run_prints_several_expositions(grouptop, processes, spawn, tmp_path, ends_by_itself):
    target = spawn("sleep", 1000)
    # No pipe, which one exposition of a busy machine would fill.
    with open(tmp_path / "printed", "wb") as printed:
        exporter = grouptop.start(*(["-p", target.pid] if ends_by_itself else []), "-e", "task-clock", "-I", 10,
                                  "--format", "prometheus", "--record", "run.rec", stdout=printed)
    wait_until(lambda: len(grouptop("--replay", "run.rec", "--format", "json").frames) >= 3)
    (target if ends_by_itself else exporter).terminate()
    said = exporter.communicate(timeout=30)[1].decode()
    text = (tmp_path / "printed").read_text()
    expositions = ["# HELP grouptop_info" + rest for rest in text.split("# HELP grouptop_info")[1:]]
    assert len(expositions) == (1 if ends_by_itself else len(grouptop.json("--replay", "run.rec")))
    assert ("an exposition of its own" in said) != ends_by_itself
    assert processes.run(program("promtool"), "check", "metrics", input=expositions[-1]).check().stderr == ""


def test_a_replay_writes_its_file_once(grouptop, tmp_path):
    libc, in_create = ctypes.CDLL(None), 0x100
    # Renames are watched too, or inotify would merge the creations into one.
    in_moved_from, watcher = 0x40, libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
    assert libc.inotify_add_watch(watcher, bytes(tmp_path), in_create | in_moved_from) >= 0
    grouptop("--replay", SAMPLE, "--format", "prometheus", "-o", "out.prom").check()
    events = os.read(watcher, 1 << 16)
    os.close(watcher)
    _, mask, _, name_size = struct.unpack_from("iIII", events)
    assert mask == in_create and len(events) == 2 * (16 + name_size)
    assert len(grouptop.json("--replay", SAMPLE)) > 1
    assert (tmp_path / "out.prom").read_text() == grouptop("--replay", SAMPLE, "--format", "prometheus").stdout


def test_a_replayed_stream_is_published_while_it_is_open(grouptop, tmp_path):
    whole = grouptop("--replay", SAMPLE, "--format", "prometheus").check().stdout
    replay = grouptop.start("--replay", "-", "--format", "prometheus", "-o", "out.prom", stdin=subprocess.PIPE)
    # Less the last byte of the end mark.
    replay.stdin.write(SAMPLE.read_bytes()[:-1])
    replay.stdin.flush()
    wait_until(lambda: (tmp_path / "out.prom").exists() and (tmp_path / "out.prom").read_text() == whole)
    assert replay.poll() is None


@as_root
def test_the_systemd_unit_s_capabilities_reach_a_folder_of_the_node_exporter_s(processes, tmp_path):
    unit = dict(re.findall(r"^(\w+)=(.*)", (ROOT / "contrib/grouptop.service").read_text(), re.M))
    kept = unit["CapabilityBoundingSet"].lower().replace("cap_", "+").replace(" ", ",")
    confined = ("setpriv", f"--bounding-set=-all,{kept}", "--no-new-privs")
    (tmp_path / "theirs").mkdir(0o755)
    os.chown(tmp_path / "theirs", 65534, 65534)
    processes.run(*confined, GROUPTOP, *shlex.split(unit["ExecStart"])[1:-1], "theirs/out.prom", "-n", 1,
                  "--delay", "0.01").check()
    assert "grouptop_info" in (tmp_path / "theirs/out.prom").read_text()
    processes.run(*confined, *shlex.split(unit["ExecStopPost"])[:-1], "theirs/out.prom").check()
    assert not any((tmp_path / "theirs").iterdir())


def test_the_systemd_unit_s_command_runs(grouptop, tmp_path):
    command = re.search("^ExecStart=(.*)", (ROOT / "contrib/grouptop.service").read_text(), re.M)[1]
    assert command.removeprefix("/usr/local/bin/") in (ROOT / "docs/prometheus.md").read_text()
    grouptop(*shlex.split(command)[1:-1], "out.prom", "-n", 1, "--delay", "0.01").check()
    assert 'grouptop_cpu_events_total{cpu="0",' in (tmp_path / "out.prom").read_text()
