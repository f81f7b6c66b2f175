"""--format html, as a headless browser sees it."""
import json
import os
import re
import shutil
from html.parser import HTMLParser

import pytest
from harness import ROOT, workload
from scenes import Group, Scene, Task

KEPT = ROOT / "tests/recordings"
AWKWARD = ["<script>x</scri", "</td><img src=x", "a&amp;b \"q\" 'r'", "<!--", "</svg></title>", "größe 日本"]
SYMBOL = "</text></svg><script>document.title='run'</script><img src=//a.invalid/>"
# Looks into the report from a page of its own, since the report may run no script.
PROBE = """<iframe src="report.html" width="1200" onload="
    const page = contentDocument, all = selector => [...page.querySelectorAll(selector)];
    const style = element => contentWindow.getComputedStyle(element);
    document.querySelector('pre').textContent = JSON.stringify({
        title: page.title, tags: [...new Set(all('*').map(each => each.localName))],
        cells: all('td').map(each => each.textContent), captions: all('figcaption b').map(each => each.textContent),
        boxes: all('.flame g').map(each => [each.querySelector('title').textContent, each.getBBox().width]),
        plots: all('.plot').map(each => each.getBoundingClientRect().width * each.getBBox().width),
        colours: [style(page.body).color, style(page.body).backgroundColor],
        overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
        fetched: contentWindow.performance.getEntriesByType('resource').length});
"></iframe><pre></pre>"""


class Page(HTMLParser):
    """The text of each element by tag, and every attribute's name."""

    def __init__(self, html):
        super().__init__()
        self.texts, self.attributes, self.last = {}, set(), None
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.last = self.texts.setdefault(tag, [])
        self.last.append("")
        self.attributes |= {name for name, _ in attrs}

    def handle_endtag(self, tag):
        self.last = None

    def handle_data(self, data):
        if self.last:
            self.last[-1] += data.rstrip("\n")


def browse(processes, folder, dark=False):
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("needs chromium: contrib/install-deps --tests")
    (folder / "probe.html").write_text(PROBE)
    dump = processes.run(
        chromium, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
        "--disable-component-update", "--disable-sync", f"--user-data-dir={folder}/profile-{dark}",
        *["--no-sandbox"] * (os.geteuid() == 0), "--allow-file-access-from-files",
        f"--blink-settings=preferredColorScheme={int(not dark)}", "--dump-dom", (folder / "probe.html").as_uri(),
        timeout=90).check().stdout
    return json.loads(Page(dump).texts["pre"][0])


def brightness(colour):
    return sum(map(int, re.findall(r"\d+", colour)[:3])) / 3


@pytest.mark.untimed
def test_awkward_names_stay_text_in_light_and_dark(grouptop, processes, tmp_path):
    scene = Scene(Group(["cycles", "instructions"]))
    for second in range(5):
        scene.add(*(Task(10 + at, name, {at % 4: 100 + 10 * second}) for at, name in enumerate(AWKWARD)),
                  Task(9, b"\x1b[2J\xff\xe2\x80\xae", {0: 1}), problems=["<b>bold</b> & more"])
    grouptop("--replay", scene.write(tmp_path), "--format", "html", "-o", "report.html", env={"LC_ALL": "C"}).check()
    light, dark = browse(processes, tmp_path), browse(processes, tmp_path, dark=True)
    assert set(AWKWARD) | {"?[2J??"} <= set(light["cells"])
    assert {f"{10 + at} {name}" for at, name in enumerate(AWKWARD)} | {"CPU%", "IPC"} <= set(light["captions"])
    assert not {"script", "img"} & set(light["tags"]) and light["fetched"] == 0 and light["overflow"] == 0
    assert len(light["plots"]) == len(light["captions"]) and min(light["plots"]) > 0
    assert [brightness(colour) > 128 for page in (light, dark) for colour in page["colours"]] == [
        False, True, True, False]


def test_a_live_profile_has_its_flame_graph_and_its_symbols_stay_text(grouptop, processes, tmp_path):
    result = grouptop("--profile", "--format", "html", "-o", "report.html", "-d", 0.05, "--", workload("profile_steps"),
                      "spin:300", f"jit:{SYMBOL}", "wait").check()
    os.unlink(f"/tmp/perf-{int(result.stdout)}.map")
    page = browse(processes, tmp_path)
    widths = {title.partition(" in ")[0]: width for title, width in page["boxes"][::-1]}
    assert [widths[name] / 1200 for name in ("only_spins", SYMBOL)] == pytest.approx([0.75, 0.25], abs=0.1)
    assert page["title"].startswith("grouptop: command") and not {"script", "img"} & set(page["tags"])
    assert any(cell.startswith("profile_steps.c:") for cell in page["cells"])


def report(grouptop, *args):
    html = grouptop("--format", "html", *args).check().stdout
    page = Page(html)
    assert not {"src", "href"} & page.attributes and "url(" not in html and "script" not in page.texts
    return page


def test_the_table_has_the_totals_and_their_marks_and_a_spike_has_its_chart(grouptop, tmp_path):
    scene = Scene(Group(["cycles", "instructions"]))
    for second in range(1, 1001):
        steady = [Task(100 + n, "steady", {n % 2: 100}) for n in range(9)]
        scene.add(*steady, Task(7, "half", {2: 10}, coverage={2: 0.5}), Task(8, "spike", {3: 900 * (second == 700)}),
                  problems=["something is wrong"])
    page = report(grouptop, "--replay", scene.write(tmp_path), "--hybrid", "merge")
    cells = page.texts["td"]
    assert cells[cells.index("spike"):][:5] == ["spike", "0.1", "1.80G", "1.80G", "1.00"]
    assert cells[cells.index("half") + 2].startswith("~") and "something is wrong" in page.texts["li"]
    assert "8 spike" in page.texts["b"] and any(text.startswith("0 to 90.0, at ") for text in page.texts["span"])
    assert "9x steady" in page.texts["b"] and len(page.texts["svg"]) == 4 + 3


@pytest.mark.parametrize("name, heading, text", [("screen-topdown", "Top-down", "Back end"),
                                                 ("screen-waits", "Waits", "blocked waits"),
                                                 ("version-2-profile", "Profile of", "grouptop --profile"),
                                                 ("version-1", "Totals of", "--replay")])
def test_it_has_what_was_recorded_and_no_more(grouptop, name, heading, text):
    page = report(grouptop, "--replay", KEPT / f"{name}.rec", "--command-lines")
    optional = {title for title in ("Top-down", "Waits", "Profile of")
                if any(each.startswith(title) for each in page.texts["h2"])}
    assert optional == {heading} - {"Totals of"}
    assert any(text in each for each in page.texts["span"] + page.texts["code"])
