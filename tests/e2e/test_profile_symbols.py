"""Where the profile finds names: libraries, debug files, other mount namespaces and JIT maps."""
import http.server
import json
import os
import shutil
import subprocess
import threading
from pathlib import Path

import pytest
from harness import workload
from harness.profiles import folded, path_share, share, symbol

STEPS = workload("profile_steps")
LIBRARY = """
static __attribute__((noinline)) void NAME(void) { for (volatile int i = 0; i < 1000000; i++); }
void work(void) { NAME(); }
"""
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def library(path, name, *flags):
    """One whose work() spends its time in a static function of that name."""
    subprocess.run(["cc", "-shared", "-fPIC", "-g", f"-DNAME={name}", *flags, "-o", path, "-xc", "-"], input=LIBRARY,
                   text=True, check=True)
    return path


def strip(path, debug_file, *flags):
    subprocess.run(["objcopy", "--only-keep-debug", path, debug_file], check=True)
    subprocess.run(["objcopy", "--strip-all", *flags, path], check=True)


def profile(grouptop, *args, **options):
    [frame] = grouptop.json("--profile", "--summary", "-e", "cpu-clock", *args, **options)
    return frame


def test_libraries_loaded_later_at_the_same_address_keep_their_own_names(grouptop, tmp_path):
    first, second = library(tmp_path / "liba.so", "in_first"), library(tmp_path / "libb.so", "_ZN4shop3addEi")
    frame = profile(grouptop, "--", STEPS, f"load:{first}", f"load:{second}")
    assert symbol(frame, "in_first")["object"] == "liba.so"
    assert symbol(frame, "shop::add(int)")["object"] == "libb.so"
    assert share(frame, "in_first") > 25 and share(frame, "shop::add(int)") > 25


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_debug_file_is_used_only_if_it_is_of_the_same_build(grouptop, tmp_path, build_id):
    (tmp_path / ".debug").mkdir()
    debug_file = tmp_path / ".debug/libx.debug"
    path = library(tmp_path / "libx.so", "hidden", f"-Wl,--build-id={build_id}")
    strip(path, debug_file, f"--add-gnu-debuglink={debug_file}")
    assert share(profile(grouptop, "--", STEPS, f"load:{path}"), "hidden") > 50

    strip(library(tmp_path / "other.so", "impostor", f"-Wl,--build-id={build_id}"), debug_file)
    hottest = profile(grouptop, "--", STEPS, f"load:{path}")["symbols"][0]
    assert (hottest["name"], hottest["object"]) == ("[unknown]", "libx.so")


def test_debuginfod_is_asked_only_on_request(grouptop, tmp_path):
    path = library(tmp_path / "libx.so", "hidden", "-Wl,--build-id=0x1234567890abcdef")
    strip(path, tmp_path / "served")
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            known = self.path == "/buildid/1234567890abcdef/debuginfo"
            self.send_response(200 if known else 404)
            self.end_headers()
            self.wfile.write((tmp_path / "served").read_bytes() if known else b"")

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}", "DEBUGINFOD_CACHE_PATH": tmp_path / "cache"}
        assert share(profile(grouptop, "--", STEPS, f"load:{path}", env=env), "hidden") == 0
        assert asked == []
        assert share(profile(grouptop, "--debuginfod", "--", STEPS, f"load:{path}", env=env), "hidden") > 50
        server.shutdown()


@as_root
def test_files_are_found_in_the_processs_own_mount_namespace(grouptop, spawn, tmp_path):
    """Here the same path holds another library, and there the debug file is under its build id."""
    place = tmp_path / "place"
    place.mkdir()
    library(place / "libx.so", "outside")
    strip(library(tmp_path / "inner.so", "inside", "-Wl,--build-id=0xabcdef0123456789"), tmp_path / "inner.debug")
    script = f"""mount -t tmpfs none {place} && cp inner.so {place}/libx.so && mkdir -p root/debug/.build-id/ab &&
                 cp inner.debug root/debug/.build-id/ab/cdef0123456789.debug &&
                 mount -t overlay -o lowerdir={tmp_path}/root:/usr/lib none /usr/lib &&
                 exec {STEPS} wait load:{place}/libx.so load:{place}/libx.so wait"""
    target = spawn("unshare", "-m", "sh", "-c", script, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert target.stdout.readline()
    watching = grouptop.start("--profile", "--format", "json", "-d", "0.05", "-p", target.pid)
    watching.stdout.readline()
    target.stdin.write(b"\n")
    target.stdin.flush()
    names = ({each["name"] for each in json.loads(line)["symbols"] if each["object"] == "libx.so"}
             for line in watching.stdout)
    assert "inside" in next(filter(None, names))


def test_a_program_that_was_replaced_keeps_its_own_names(grouptop, spawn, tmp_path):
    program = Path(shutil.copy(STEPS, tmp_path / "server"))
    target = spawn(program, "wait", "spin:100", "again", stdout=subprocess.PIPE)
    target.stdout.readline()
    library(tmp_path / "new", "newer").rename(program)
    frame = profile(grouptop, "-p", target.pid, "-n", "1", "-d", "0.3")
    assert symbol(frame, "only_spins")["object"] == "server"


def test_a_program_at_a_fixed_address_and_the_vdso(grouptop, tmp_path):
    source = Path(__file__).parents[1] / "workloads/profile_steps.c"
    subprocess.run(["cc", "-D_GNU_SOURCE", "-no-pie", "-o", tmp_path / "fixed", source], check=True)
    stacks = folded(grouptop("--profile", "--format", "folded", "--call-graph", "dwarf", "--", tmp_path / "fixed",
                             "clock:100").check().stdout)
    assert path_share(stacks, "main", "run_step", "reads_clock") > 80
    assert any(each["object"] == "[vdso]" for each in profile(grouptop, "--", STEPS, "clock:50")["symbols"])


def test_jit_names_follow_the_map_and_stay_text(grouptop):
    name = 'Lshop;add "x"\x1b[2J\udcff' + "n" * 100
    for form in ("json", "folded", "text"):
        result = grouptop("--profile", "--summary", "--format", form, "--", STEPS, "jit:" + name, "wait").check()
        Path(f"/tmp/perf-{next(filter(str.isdigit, result.stderr.splitlines()))}.map").unlink()
        assert "\x1b" not in result.stdout and "\udcff" not in result.stdout
        if form == "json":
            assert symbol(result.frames[0], name.replace("\udcff", "\ufffd"))["object"] == "[jit]"
        elif form == "folded":
            assert path_share(folded(result.stdout), 'Lshop:add "x"?[2J?' + "n" * 100) > 50
        else:
            assert 'Lshop;add "x"?[2J?' + "n" * 39 + "... " in result.stdout
