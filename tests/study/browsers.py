"""Chromium and Firefox at the study's page, and a web server for it whose network can fail."""

import csv
import json
import os
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from selenium import webdriver
from selenium.webdriver.support.ui import WebDriverWait

_CHROMIUM_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]
_FIREFOX_PREFERENCES = {
    "browser.download.folderList": 2,  # the folder in browser.download.dir
    "browser.download.alwaysOpenPanel": False,
    "fission.autostart": False,  # with the next three, fewer processes to start
    "dom.ipc.processCount": 1,
    "extensions.webextensions.remote": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,  # none
}
_BLOCK = 2  # in both browsers' site settings
_PATIENCE = 60  # seconds


class Host(ThreadingHTTPServer):
    """Each request for a clip uses up one of `faults`. Browsers block the site data of `blocked_origin`."""

    def __init__(self, site):
        super().__init__(("127.0.0.1", 0), partial(_Handler, directory=site))
        self.faults = []
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.blocked_origin = f"http://localhost:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        if not (self.path.endswith(".mp4") and self.server.faults):
            return super().do_GET()
        fault = self.server.faults.pop(0)
        body = b"<p>Sign in to this network"
        self.send_response(200)
        self.send_header("Content-Length", len(body) if fault == "login page" else 100_000)
        self.end_headers()
        self.wfile.write(body)
        if fault == "stall":
            self.rfile.read()  # until the browser gives up

    def end_headers(self):
        if self.path.endswith(".mp4"):
            self.send_header("Cache-Control", "no-store")
        super().end_headers()

    def log_message(self, *message):
        pass


def _program(*names):
    for name in names:
        if found := shutil.which(name):
            return found
    pytest.skip(f"no browser: {names[0]} is not on the PATH")


def _chromium(downloads, blocked_origin):
    options = webdriver.ChromeOptions()
    options.binary_location = _program("chromium")
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in _CHROMIUM_FLAGS + ["--no-sandbox"] * as_root:
        options.add_argument(flag)
    preferences = {
        "download.default_directory": str(downloads),
        "profile.content_settings.exceptions.cookies": {f"{blocked_origin},*": {"setting": _BLOCK}},
    }
    options.add_experimental_option("prefs", preferences)
    return webdriver.Chrome(options, webdriver.ChromeService(_program("chromedriver")))


def _firefox(downloads, blocked_origin):
    options = webdriver.FirefoxOptions()
    options.binary_location = _program("firefox-esr", "firefox")
    options.enable_bidi = True
    options.add_argument("--headless")
    permissions = downloads.with_name("permissions")
    permissions.write_text(f"origin\tcookie\t{_BLOCK}\t{blocked_origin}\n")
    paths = {"browser.download.dir": str(downloads), "permissions.manager.defaultsUrl": permissions.as_uri()}
    for name, value in (_FIREFOX_PREFERENCES | paths).items():
        options.set_preference(name, value)
    return webdriver.Firefox(options, webdriver.FirefoxService(_program("geckodriver")))


class Browser:
    """What a participant can do, with real clicks and key presses."""

    def __init__(self, name, folder, blocked_origin):
        self.downloads = folder / "downloads"
        self.downloads.mkdir()
        self.driver = {"chromium": _chromium, "firefox": _firefox}[name](self.downloads, blocked_origin)
        self.run = self.driver.execute_script
        self.open = self.driver.get
        self.reload = self.driver.refresh

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.driver.quit()

    def reset(self, address):
        if self.driver.current_url.rstrip("/") != address:
            self.open(address)
        self.run("localStorage.clear()")
        self.resize(1100, 600, 1)
        self.reload()

    def resize(self, width, height, ratio):
        size = {"width": width, "height": height}
        if self.driver.name == "firefox":
            tab = self.driver.current_window_handle
            self.driver.browsing_context.set_viewport(context=tab, viewport=size, device_pixel_ratio=ratio)
        else:  # Chromium has that call too, but is much slower with BiDi turned on
            metrics = size | {"deviceScaleFactor": ratio, "mobile": False}
            self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def wait(self, condition):
        return WebDriverWait(self.driver, _PATIENCE, 0.05).until(lambda _: condition())

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def text(self, selector):
        return self.run("return document.querySelector(arguments[0]).innerText", selector)

    def _shown(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])].map((each) => each.id)", selector)

    def expect(self, screen):
        self.wait(lambda: self._shown("section:not([hidden])") == [screen])

    def warnings(self):
        return self._shown("aside > :not([hidden])")

    def stored(self):
        return [json.loads(value) for value in self.run("return Object.values(localStorage)")]

    def click(self, selector):
        script = "const found = document.querySelector(arguments[0]); return found?.checkVisibility() && found"
        self.wait(lambda: self.run(script, f"{selector}:enabled")).click()

    def double_click(self, selector):
        """With a person's pause between the clicks, in which the next screen gets ready."""
        webdriver.ActionChains(self.driver, 0).click(self.find(selector)).pause(0.3).click().perform()

    def press(self, *keys):
        webdriver.ActionChains(self.driver, 0).send_keys(*(getattr(webdriver.Keys, key) for key in keys)).perform()

    def visit_another_tab(self):
        tab = self.driver.current_window_handle
        self.driver.switch_to.new_window("tab")
        self.driver.close()
        self.driver.switch_to.window(tab)

    def leave_and_come_back(self):
        self.open("about:blank")
        self.driver.back()

    def fill_in(self, *values):
        self.run("[...arguments].forEach((value, index) => (document.forms[0][index].value = value))", *values)
        self.click("form button")

    def begin(self, *values):
        self.click("#agree")
        self.fill_in(*values)

    def answer(self, trials):
        for _ in range(trials):
            self.click("#play")
            self.click("#left")

    def hold_clip(self):
        """Plays the clip slowly and in a loop, so that it lasts until something interrupts it."""
        self.wait(self.find("#play").is_enabled)
        self.run("Object.assign(document.querySelector('video'), { loop: true, playbackRate: 0.1 })")
        self.click("#play")
        self.expect("viewing")

    def download(self, selector):
        """The rows of the file that the button saves. Earlier downloads are deleted."""
        for path in self.downloads.iterdir():
            path.unlink()
        self.click(selector)
        (saved,) = self.wait(lambda: [path for path in self.downloads.glob("responses-*.csv") if path.stat().st_size])
        return list(csv.DictReader(saved.read_text().splitlines()))
