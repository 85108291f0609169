"""The page gives a saving as a share of the same time as the terminal does."""

import json
import unittest

import browser
import pages

import harness


@unittest.skipUnless(browser.CHROMIUM, "needs Chromium")
class Shares(pages.Case):
    def test_a_saving_beyond_steady_state_is_a_share_of_the_run(self):
        page = self.view(pages.NAIVE)
        finding = {**page.study["findings"][0], "is_one_off": False}
        findings = [{**finding, "saving_ns": ns} for ns in (300, 50)]
        study = json.dumps({**page.study, "wall_ns": 1000, "steady_ns": 100, "findings": findings})
        html = page.html.replace(page.parts["study"], study.replace("<", "\\u003c"))
        page.path.write_text(html, encoding="utf-8")
        tab = browser.Browser()
        self.addCleanup(tab.close)
        tab.open(page.path)
        self.assertEqual(tab.texts(".finding .share"), ["30% of the run", "50% of steady state"])


harness.main()
