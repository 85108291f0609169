"""The page gives a saving as a share of the same time as the terminal does."""

import json

from view import pages


def test_a_saving_beyond_steady_state_is_a_share_of_the_run(shell, tab):
    page = pages.view(shell, pages.NAIVE)
    finding = {**page.report["findings"][0], "is_one_off": False}
    findings = [{**finding, "saving_ns": ns} for ns in (300, 50)]
    data = json.dumps({**page.report, "wall_ns": 1000, "steady_ns": 100, "findings": findings})
    html = page.html.replace(page.parts["report"], data.replace("<", "\\u003c"))
    page.path.write_text(html, encoding="utf-8")
    tab.open(page.path)
    assert tab.texts(".finding .share") == ["30% of the run", "50% of steady state"]
