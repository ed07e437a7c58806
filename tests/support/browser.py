"""Headless Chromium, driven over its DevTools socket. It can reach loopback only."""

import base64
import itertools
import json
import os
from contextlib import closing, contextmanager

import requests
import websocket

from scripts.processes import free_port, listening, running, wait_until


class Page:
    def __init__(self, socket):
        self.socket, self.numbers = socket, itertools.count(1)

    def send(self, method, **params):
        number = next(self.numbers)
        self.socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (reply := json.loads(self.socket.recv())).get("id") != number:
            pass
        return reply.get("result", {})

    def evaluate(self, script):
        """None if it throws, as it does while a page is loading."""
        return self.send("Runtime.evaluate", expression=script, returnByValue=True).get("result", {}).get("value")

    def wait(self, condition):
        try:
            wait_until(lambda: self.evaluate(f"Boolean({condition})"), condition)
        except TimeoutError as error:
            raise AssertionError(f"{error}; the page says:\n{self.evaluate('document.body.innerText')}") from None

    def open(self, url, until):
        self.send("Page.navigate", url=url)
        self.wait(until)

    def submit(self, **fields):
        """Fills in a form, by the ids of its fields."""
        for name, value in fields.items():
            self.evaluate(f"document.getElementById({json.dumps(name)}).value = {json.dumps(value)}")
        self.evaluate(f"document.getElementById({json.dumps(name)}).form.submit()")

    def screenshot(self):
        return base64.b64decode(self.send("Page.captureScreenshot")["data"])


@contextmanager
def browser(folder, size="1280,800"):
    folder.mkdir(parents=True, exist_ok=True)
    port = free_port()
    command = [
        *("chromium", "--headless", "--disable-gpu", "--disable-dev-shm-usage", f"--window-size={size}"),
        *(f"--user-data-dir={folder}", f"--remote-debugging-port={port}", "--no-first-run"),
        *("--no-proxy-server", "--disable-background-networking", "--disable-component-update"),
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--no-sandbox" if os.geteuid() == 0 else "--disable-extensions",  # Its sandbox refuses root.
        "about:blank",
    ]
    with running(command, folder / "log"), requests.Session() as session:
        session.trust_env = False
        wait_until(lambda: listening(port), "Chromium")
        address = session.put(f"http://127.0.0.1:{port}/json/new").json()["webSocketDebuggerUrl"]
        options = {"timeout": 120, "suppress_origin": True, "http_no_proxy": ["127.0.0.1"]}
        with closing(websocket.create_connection(address, **options)) as socket:
            yield Page(socket)
