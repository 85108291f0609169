"""A tab of headless Chromium, driven by Selenium."""

import contextlib
import json
import os
import shutil

from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service

FOUND = shutil.which("chromium") or shutil.which("chromium-browser")
CHROMIUM = os.environ.get("TEST_CHROMIUM", FOUND)  # empty to skip the tests that need it
DRIVER = shutil.which("chromedriver")  # Selenium would try to download one that is not named
TIMEOUT_S = 60
FLAGS = [
    *"--headless --no-sandbox --disable-gpu --disable-dev-shm-usage".split(),
    *"--disable-component-update --disable-extensions --remote-debugging-pipe".split(),
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


def key_of(name):
    """Selenium's code for a character, or for a name such as ArrowDown."""
    return name if len(name) == 1 else getattr(Keys, name.replace("Arrow", "Arrow_").upper())


class Browser:
    """One tab, offline. If the page opens a dialog, the next command raises an exception."""

    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = CHROMIUM
        for flag in FLAGS:
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE", "performance": "ALL"})
        self.driver = webdriver.Chrome(options=options, service=Service(DRIVER))
        self.driver.set_page_load_timeout(TIMEOUT_S)
        self.driver.execute_cdp_cmd("Emulation.setFocusEmulationEnabled", {"enabled": True})
        self.driver.get("about:blank")
        self.opened = {"about:blank", "data:,"}
        self.problems()  # those of the browser's start page

    def close(self):
        self.driver.quit()

    def problems(self):
        """The errors of the pages, and their requests for other files, since the last call."""
        errors = [entry["message"] for entry in self.driver.get_log("browser")]
        log = self.driver.get_log("performance")
        events = [json.loads(entry["message"])["message"] for entry in log]
        requests = [
            event["params"]["request"]["url"]
            for event in events
            if event["method"] == "Network.requestWillBeSent"
        ]
        return errors + [url for url in requests if url not in self.opened]

    def evaluate(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def settle(self):
        self.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    def open(self, path, theme="light", size=(1440, 900), scale=1, fragment="", motion="reduce"):
        """Returns the milliseconds from the start of loading to the first painted timeline."""
        self.driver.get("about:blank")
        self.driver.execute_cdp_cmd(
            "Emulation.setDeviceMetricsOverride",
            {"width": size[0], "height": size[1], "deviceScaleFactor": scale, "mobile": False},
        )
        features = {"prefers-color-scheme": theme, "prefers-reduced-motion": motion}
        self.driver.execute_cdp_cmd(
            "Emulation.setEmulatedMedia",
            {"features": [{"name": name, "value": value} for name, value in features.items()]},
        )
        url = path.resolve().as_uri()
        self.opened.add(url)
        self.driver.get(url + fragment)
        self.settle()
        ready = self.evaluate("document.body.dataset.readyMs")
        assert ready, self.problems()
        return int(ready)

    def each(self, selector, expression):
        """The expression, in which `it` is each element in turn."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{found}.map(it => {expression})")

    def texts(self, selector):
        """Of the elements that are shown."""
        texts = self.each(selector, "it.checkVisibility() ? it.innerText ?? it.textContent : null")
        return [text for text in texts if text is not None]

    def text(self, selector):
        return "\n".join(self.texts(selector))

    def box(self, selector):
        self.evaluate(
            f"document.querySelector({json.dumps(selector)}).scrollIntoView({{block: 'nearest'}})"
        )
        return self.each(selector, "it.getBoundingClientRect().toJSON()")[0]

    def middle(self, selector):
        box = self.box(selector)
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    @contextlib.contextmanager
    def actions(self, held=None):
        """Performs what the block adds, while the key `held` is down."""
        chain = ActionChains(self.driver, duration=0)
        if held:
            chain.key_down(key_of(held))
        yield chain
        if held:
            chain.key_up(key_of(held))
        chain.perform()
        self.settle()

    @staticmethod
    def move(chain, x, y):
        """ActionChains itself moves only to elements. Keys wait for a tick, to stay in step."""
        chain.w3c_actions.pointer_action.move_to_location(round(x), round(y))
        chain.w3c_actions.key_action.pause()
        return chain

    def hover(self, x, y):
        with self.actions() as chain:
            self.move(chain, x, y)

    def drag(self, start, end, held=None):
        with self.actions(held) as chain:
            self.move(chain, *start).click_and_hold()
            self.move(chain, *end).release()

    def click(self, selector):
        middle = self.middle(selector)
        self.drag(middle, middle)

    def wheel(self, x, y, pixels, held=None):
        with self.actions(held) as chain:
            chain.w3c_actions.wheel_action.pause().scroll(round(x), round(y), 0, pixels)
            chain.w3c_actions.key_action.pause()

    def press(self, *keys, held=None):
        with self.actions(held) as chain:
            chain.send_keys(*map(key_of, keys))
