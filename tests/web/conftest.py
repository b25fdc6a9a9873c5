import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from urllib.parse import urlencode

import networkx
import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

import semcom
from semcom.web.app import create_app

expect.set_options(timeout=180_000)  # On a fresh machine the first call compiles a receiver.


@pytest.fixture(scope="session")
def address():
    """That of `semcom serve` with its defaults, on a free port."""
    command = [sys.executable, "-m", "semcom", "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(found[0] for line in server.stderr if (found := re.search(r"http://\S+", line)))
        finally:
            server.send_signal(signal.SIGINT)
        assert server.communicate(timeout=30)[1] == "semcom: interrupted\n"


@pytest.fixture(scope="session")
def universities():
    """A sparse graph of 2,100 long names that start alike, and graph-map on it."""
    tree = networkx.random_labeled_tree(2100, seed=1)
    graph = networkx.relabel_nodes(tree, lambda number: f"Université de la Très Longue Vallée {number}")
    return graph, semcom.train_graph(graph, run=semcom.RunOptions(steps=2))


@pytest.fixture(scope="session")
def serving(universities, lm_exact):
    """`with serving(systems, port) as address` serves these systems and the universities, from this process."""

    @contextmanager
    def serve(systems, port=0):
        server = uvicorn.Server(uvicorn.Config(create_app(systems, universities[1], lm_exact, None), log_config=None))
        with socket.create_server(("127.0.0.1", port)) as listener:
            thread = threading.Thread(target=server.run, args=[[listener]])
            thread.start()
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
            finally:
                server.should_exit = True
                thread.join()

    return serve


@pytest.fixture(scope="session")
def microphone_file(tmp_path_factory):
    """Chromium's fake microphone plays this file, which it reads when a page starts to listen."""
    return tmp_path_factory.mktemp("microphone") / "room.wav"


@pytest.fixture(scope="module")
def browser(microphone_file):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("Chromium is not installed")
    fake = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-audio-capture={microphone_file}"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=fake)


class Tab:
    """A page in the browser, with the steps that most tests take."""

    def __init__(self, page):
        self.page, self.find = page, page.locator

    def open(self, address, view="text", **settings):
        self.page.goto("about:blank")
        self.page.goto(f"{address}#{view}?{urlencode(settings, doseq=True)}")
        return self.settled()

    def settled(self):
        expect(self.find(".waiting:visible, [aria-busy=true]:visible")).to_have_count(0)
        return self

    def set(self, name, value):
        field = self.find(f"section:visible [name={name}]")
        (field.select_option if field.evaluate("field => field.tagName") == "SELECT" else field.fill)(str(value))
        return self.settled()

    def press(self, button):
        self.page.get_by_role("button", name=button, exact=True).click()
        return self.settled()

    def card(self, system):
        return self.page.get_by_role("article", name=system, exact=True)

    @property
    def note(self):
        return self.find("section:visible .note").first

    @property
    def alert(self):
        return self.find(".error:visible")


@pytest.fixture
def tab(browser):
    """No script may fail, break the content security policy, or reach for another machine."""
    with browser.new_context(reduced_motion="reduce") as context:
        page, requests, errors = context.new_page(), [], []
        page.set_default_timeout(180_000)
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", errors.append)
        page.on("console", lambda message: "Content Security" in message.text and errors.append(message.text))
        yield Tab(page)
    assert not errors and all(url.startswith("http://127.0.0.1:") for url in requests)
