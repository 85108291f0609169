"""Times `view` beside `report`, and the page's opening in Chromium beside that of a page with
nothing but the same data, on generated traces. Needs Selenium and chromedriver, and no GPU.

Usage: view.py WARPTRACE [RANKS:EVENTS]...
"""

import re
import statistics
import sys
import tempfile
from pathlib import Path

from timing import timed

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "view"))

from browser import Browser  # noqa: E402

WARPTRACE = Path(sys.argv[1]).resolve()
SIZES = sys.argv[2:] or ["4:1000000", "4:10000000", "1024:10000000"]
ROUNDS = 5
READY = "<script>onload = () => document.body.dataset.readyMs = ~~performance.now()</script>"


def opening_ms(page):
    """The median, each time in a browser that has just started."""
    times = []
    for _ in range(ROUNDS):
        tab = Browser()
        try:
            times.append(tab.open(page))
        finally:
            tab.close()
    return statistics.median(times)


for size in SIZES:
    ranks, events = size.split(":")
    with tempfile.TemporaryDirectory() as folder:
        page, bare = Path(folder) / "page.html", Path(folder) / "bare.html"
        timed(
            folder,
            [sys.executable, HERE / "generate.py", "trace", ranks, events, "--program", WARPTRACE],
        )
        _, report = timed(folder, [WARPTRACE, "report", "trace"])
        _, view = timed(folder, [WARPTRACE, "view", "trace", "-o", page])
        data = re.findall(r'<script id="\w+-data".*?</script>', page.read_text(encoding="utf-8"))
        bare.write_text("<!doctype html><body>" + "".join(data) + READY, encoding="utf-8")
        opening, floor = opening_ms(page), opening_ms(bare)
        print(
            f"{int(events):,} generated events of {ranks} ranks: view {view:.1f} s, "
            f"{view / report:.1f} x report; {page.stat().st_size / 1e6:.1f} MB open in "
            f"{opening / 1000:.2f} s, {opening / floor:.1f} x the bare data"
        )
