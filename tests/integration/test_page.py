"""The page in a real browser."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import unquote

from support import call, scenario

# The page runs no script of its own, so it is measured from a frame around it.
FRAME = """<iframe src="report.html" width="1100" height="900" onload="measure(this.contentDocument)"></iframe>
<script>function measure(page) {
  const all = (selector) => [...page.querySelectorAll(selector)], box = (node) => node.getBoundingClientRect();
  const timeline = page.querySelector('svg[aria-label^="Tasks on"]');
  const outside = (node, chart) => box(node).left < box(chart).left - 1 || box(node).right > box(chart).right + 1;
  document.body.textContent = 'FOUND' + encodeURIComponent(JSON.stringify({
    verdict: page.querySelector('.verdicts').innerText,
    verdictTop: box(page.querySelector('.verdicts')).top,
    charts: all('svg').map((chart) => box(chart).height),
    straggler: box(timeline.querySelector('rect[fill="#d1403f"]')).width / box(timeline).width,
    clipped: all('svg text').filter((text) => outside(text, text.ownerSVGElement)).map((text) => text.textContent),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    injected: all('img, script, b, a').length,
    text: page.body.innerText,
  })) + 'END';
}</script>"""


def test_the_page_shows_the_verdict_and_the_straggler_and_runs_nothing():
    hostile = "<img src=x onerror=alert(1)></svg><b>"
    text = scenario(f"""
        description = "</title><script>document.body.remove()</script>"
        tables.t = {{ rows = 1_000_000, columns = {{ id.sequence = {{}}, k = {{ fake = "username", hot = {{ "{hostile}" = "90%" }} }} }} }}
        queries.q.sql = "SELECT k, COUNT(DISTINCT id) FROM t GROUP BY k" """)
    call("run", text, "--runs", 3, "--sweep", "salted.salts=2,64", "--out", "record.json")
    call("generate", text, "--out", "data")
    Path("profile.json").write_text(call("profile", "data/t", "--json").stdout)
    call("report", "record.json", "profile.json", "--out", "report.html")
    Path("frame.html").write_text(FRAME)

    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"
    flags += " --allow-file-access-from-files --user-data-dir=browser --dump-dom" + " --no-sandbox" * (
        os.geteuid() == 0
    )
    command = [shutil.which("chromium") or "chromium-browser", *flags.split(), Path("frame.html").absolute().as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    found = json.loads(unquote(re.search("FOUND(%.*)END", dom).group(1)))

    assert found["verdictTop"] < 200 and "hot key" in found["verdict"]
    assert len(found["charts"]) >= 11 and min(found["charts"]) > 60
    assert found["straggler"] > 0.3
    assert (found["clipped"], found["overflow"], found["injected"]) == ([], 0, 0)
    assert hostile in found["text"] and "<script>" in found["text"]
