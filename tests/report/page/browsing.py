"""Open a report in the headless Chromium or Chrome that is on the PATH."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def headless_browser():
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=BROWSER, args=QUIET) as browser:
        yield browser


class Reader:
    """What a person does with the page, and every error, dialog or request that it causes."""

    def __init__(self, browser, path, width=1200):
        # A zone west of Greenwich shows any date that is wrongly read as local time.
        self.page = page = browser.new_page(viewport={"width": width, "height": 800}, timezone_id="America/Denver")
        self.faults = faults = []
        page.on("console", lambda line: line.type in ("error", "warning") and faults.append(line.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url != path.as_uri() and faults.append(request.url))
        page.goto(path.as_uri())
        self.wait()

    def wait(self):
        """Until the view is drawn."""
        for _ in range(2):
            self.page.evaluate("() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        if self.page.is_visible("#chart"):
            self.page.locator(".canvas canvas").first.wait_for()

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

    def point_at_last_step(self):
        box = self.page.locator(".canvas").bounding_box()
        for inset in range(12, 40, 2):
            self.page.mouse.move(box["x"] + box["width"] - inset, box["y"] + box["height"] / 2)
            self.wait()
            if readouts := self.page.locator(".readout").all_inner_texts():
                return readouts[0].splitlines()
        return []
