"""Drives a headless Chromium through its debugging pipe. It can resolve no host."""

import base64
import contextlib
import json
import subprocess
from pathlib import Path

from support.tools import program


class Page:
    def __init__(self, process):
        self.process, self.session, self.number, self.events = process, None, 0, []
        self.unread = b""
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)["sessionId"]
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")
        size = {"width": 1440, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def receive(self):
        while b"\0" not in self.unread:
            more = self.process.stdout.read1()
            assert more, "the browser has ended"
            self.unread += more
        message, _, self.unread = self.unread.partition(b"\0")
        return json.loads(message)

    def call(self, method, **params):
        self.number += 1
        request = {"id": self.number, "method": method, "params": params}
        if self.session:
            request["sessionId"] = self.session
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (message := self.receive()).get("id") != self.number:
            self.events.append(message)
            assert message["method"] != "Page.javascriptDialogOpening"
        assert "error" not in message, message
        return message["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, file):
        self.events.clear()
        self.call("Page.navigate", url=Path(file).resolve().as_uri())
        while not self.seen("Page.loadEventFired"):
            self.events.append(self.receive())

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, expression="e.textContent"):
        return self.evaluate(f"[...document.querySelectorAll({selector!r})].map(e => {expression})")

    def point_at(self, selector):
        box = self.each(selector, "e.getBoundingClientRect().toJSON()")[0]
        place = {"x": box["x"] + 6, "y": box["y"] + 6}
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **place)
        return place

    def click(self, selector):
        place = self.point_at(selector)
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)

    def screenshot(self, file):
        Path(file).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))


@contextlib.contextmanager
def browser():
    command = [
        *("sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >browser.log 2>&1', "sh"),
        program("chromium"),
        *("--headless", "--remote-debugging-pipe", f"--user-data-dir={Path.cwd()}/profile"),
        *("--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"),
        # Its sandbox does not start for root, as in a container.
        *("--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage"),
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Page(process)
        finally:
            process.stdin.close()  # which ends it
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()
