"""The report's page in Chromium, which must be on PATH. It is driven over the DevTools pipe, so POSIX only."""

import json
import os
import shutil
import subprocess
import time

import pytest

from support.incidents import BadDeploy
from support.outage import MARKUP, ONSET, write_outage
from support.product import PATIENCE, Product

pytestmark = pytest.mark.oracle

QUIET = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
QUIET += "--disable-component-update --disable-sync --remote-debugging-pipe"


class Browser:
    def __init__(self, folder):
        program = shutil.which("chromium") or shutil.which("chromium-browser")
        assert program, "install Chromium"
        flags = [*QUIET.split(), f"--user-data-dir={folder}", *["--no-sandbox"] * (os.geteuid() == 0)]
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program, *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"PATH": os.environ["PATH"], "HOME": str(folder)},
        )
        self.session, self.events, self._unread = {}, [], b""
        target = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Network", "Log"):
            self.send(f"{domain}.enable")

    def send(self, method, **params):
        self.process.stdin.write(
            json.dumps({"id": 1, "method": method, "params": params, **self.session}).encode() + b"\0"
        )
        self.process.stdin.flush()
        while "id" not in (message := self._read()):
            self.events.append(message)
        return message["result"]

    def _read(self):
        while b"\0" not in self._unread:
            more = self.process.stdout.read1()
            assert more, "Chromium ended"
            self._unread += more
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)

    def value(self, script):
        answer = self.send("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def open(self, path, width=1100, scheme="light", media="screen"):
        self.send("Page.navigate", url="about:blank")
        self.send("Emulation.setDeviceMetricsOverride", width=width, height=700, deviceScaleFactor=1, mobile=False)
        self.send(
            "Emulation.setEmulatedMedia", media=media, features=[{"name": "prefers-color-scheme", "value": scheme}]
        )
        self.events.clear()
        self.send("Page.navigate", url=path.as_uri())
        deadline = time.monotonic() + PATIENCE
        while not self.value("document.readyState == 'complete' && !!document.querySelector('footer')"):
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.process.terminate()
    browser.process.communicate(timeout=PATIENCE)


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    for name, write in (("outage", write_outage), ("deploy", BadDeploy().write)):
        done = Product(folder).on(write(folder / f"{name}.jsonl")).run("--diagnose", "--report", f"{name}.html")
        assert done.returncode == 0, done.stderr
    return {name: folder / f"{name}.html" for name in ("outage", "deploy")}


def test_log_text_stays_text_and_nothing_is_loaded(browser, pages):
    browser.open(pages["outage"])
    assert MARKUP in browser.value("document.querySelector('.cited').innerText")
    assert browser.value("[document.querySelectorAll('script, img, i').length, document.title == 'ran']") == [0, False]
    assert [each["request"]["url"] for each in browser.seen("Network.requestWillBeSent")] == [pages["outage"].as_uri()]
    assert browser.seen("Log.entryAdded") == []


def test_the_policy_would_stop_a_script(browser, pages):
    browser.open(pages["outage"])
    add = "const s = document.createElement('script'); s.text = 'window.ran = 1'; document.body.append(s); window.ran"
    assert browser.value(add) is None


def test_a_citation_jumps_to_its_line_among_its_neighbours(browser, pages):
    browser.open(pages["outage"])
    in_view = "(box => box.top >= 0 && box.top < innerHeight)(document.querySelector('.cited').getBoundingClientRect())"
    assert not browser.value(in_view)
    browser.value("document.querySelector('.citations a').click()")
    assert browser.value(in_view) and "pool exhausted" in browser.value("document.querySelector(':target').innerText")
    assert f"order {ONSET} placed" in browser.value("document.querySelector(':target').previousSibling.innerText")


@pytest.mark.parametrize("name", ["outage", "deploy"])
@pytest.mark.parametrize("width", [360, 1100])
def test_it_fits_the_screen(browser, pages, name, width):
    browser.open(pages[name], width)
    assert browser.value("document.documentElement.scrollWidth") <= width
    spilling = "g => g.querySelector('text').getBBox().width > g.querySelector('rect').getBBox().width"
    assert browser.value(f"[...document.querySelectorAll('.service')].map({spilling})") == [False] * 4 * (
        name == "deploy"
    )


@pytest.mark.parametrize(
    ("scheme", "media", "is_light"), [("light", "screen", True), ("dark", "screen", False), ("dark", "print", True)]
)
def test_light_dark_and_print(browser, pages, scheme, media, is_light):
    browser.open(pages["deploy"], scheme=scheme, media=media)
    style = "getComputedStyle(document.querySelector('section'))"
    paper, ink = browser.value(f"[{style}.backgroundColor, {style}.color].map(colour => +colour.match(/\\d+/)[0])")
    assert (paper - ink if is_light else ink - paper) > 150
