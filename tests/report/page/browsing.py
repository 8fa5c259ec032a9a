"""Open a report in the headless Chromium and Firefox that are on the PATH. Neither may use the network."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

PROGRAMS = {"chromium": ["chromium", "chromium-browser", "google-chrome"], "firefox": ["firefox-esr", "firefox"]}
BROWSERS = {name: next(filter(None, map(shutil.which, programs)), None) for name, programs in PROGRAMS.items()}
QUIET_CHROMIUM = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
QUIET_FIREFOX = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.sntp.pools": "",
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.healthreport.documentServerURI": "",
    "extensions.webservice.discoverURL": "",
    "extensions.update.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "browser.region.network.url": "",
    "dom.push.connection.enabled": False,
}
# Firefox takes its theme only at launch. Chromium is light unless a test asks, so each test sees both themes.
DARK_FIREFOX = {"layout.css.prefers-color-scheme.content-override": 0}


@contextmanager
def headless_browser(name):
    """Chromium is driven through a pipe. An ordinary Firefox speaks WebDriver BiDi, on a free port of 127.0.0.1."""
    with sync_playwright() as playwright:
        options = {
            "chromium": {"args": QUIET_CHROMIUM},
            "firefox": {"channel": "moz-firefox", "firefox_user_prefs": QUIET_FIREFOX | DARK_FIREFOX},
        }
        with playwright[name].launch(executable_path=BROWSERS[name], **options[name]) as browser:
            yield browser


class Reader:
    """What a person does with the page, and every error, dialog or request that it causes."""

    def __init__(self, browser, path, width=1200, address="", **options):
        # A zone west of Greenwich shows any date that is wrongly read as local time.
        viewport = {"width": width, "height": 800}
        self.page = page = browser.new_page(viewport=viewport, timezone_id="America/Denver", **options)
        self.faults = faults = []
        page.on("console", lambda line: line.type in ("error", "warning") and faults.append(line.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url.startswith((path.as_uri(), "data:")) or faults.append(sent.url))
        page.goto(path.as_uri() + address)
        self.wait()

    def wait(self):
        """Until the view is drawn."""
        for _ in range(2):
            self.page.evaluate("() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

    @property
    def name(self):
        return self.page.text_content("#name")

    def texts(self, selector):
        return self.page.locator(selector).all_text_contents()

    def rows(self, section):
        cells = "(rows) => rows.map((row) => [...row.cells].map((cell) => cell.firstChild?.textContent ?? ''))"
        return self.page.locator(f"#{section} tbody tr").evaluate_all(cells)

    def cards(self):
        return dict(zip(self.texts(".card h2"), self.texts(".card strong"), strict=True))

    def click(self, section, text):
        self.page.locator(f"#{section} :is(a, button)").get_by_text(text, exact=True).first.click()
        self.wait()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.wait()

    def search(self, query):
        self.page.fill("#search", query)
        return self.texts("[role=option] > bdi")

    def go_to(self, query):
        self.search(query)
        self.press("Enter")

    def back(self):
        self.page.evaluate("() => history.back()")
        self.wait()

    def point_at_last_step(self):
        area = self.page.locator("#chart .area")
        area.hover(position={"x": area.bounding_box()["width"] - 2, "y": 50})
        return self.readout("chart")

    def readout(self, section):
        """The date under a chart's cursor, and its numbers by name."""
        box = self.page.locator(f"#{section} .readout")
        assert box.is_visible()
        names, numbers = (self.texts(f"#{section} .readout {tag}") for tag in ("bdi", "span"))
        return box.locator("b").text_content(), dict(zip(names, numbers, strict=True))

    def columns(self, section):
        return dict(zip(self.texts(f"#{section} th > span"), zip(*self.rows(section), strict=True), strict=True))
