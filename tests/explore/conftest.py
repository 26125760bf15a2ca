"""A real browser, in which any console error or request fails the test."""

import contextlib
import csv
import io
import os
import shutil

import numpy as np
import pytest


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    if not os.environ.get("LOWDIM_REQUIRE_BROWSER"):
        pytest.importorskip("playwright")
        if path is None:
            pytest.skip("needs Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a Page as a file, or with `in_notebook` as a notebook would show it."""
    faults = []
    context = browser.new_context(offline=True, viewport={"width": 1200, "height": 760})
    context.set_default_timeout(60_000)

    def on_console(message):
        if message.type == "error" or (
            message.type == "warning" and "[bokeh" in message.text
        ):
            faults.append(message.text)

    def visit(page, in_notebook=False, before=""):
        path = tmp_path / "page.html"
        if in_notebook:
            cell = f'<div style="width: 480px">{page._repr_html_()}</div>'
            path.write_text(f'<meta charset="utf-8">{cell}', "utf-8")
        else:
            page.save(path)
        tab = context.new_page()
        tab.add_init_script(before)
        tab.on("pageerror", faults.append)
        tab.on("dialog", faults.append)
        tab.on("console", on_console)
        tab.on("request", lambda r: r.url == path.as_uri() or faults.append(r.url))
        tab.goto(path.as_uri())
        return Visitor(tab)

    with contextlib.closing(context):
        yield visit
    assert faults == []


class Visitor:
    """Uses a page with the mouse and the keyboard."""

    def __init__(self, tab):
        self.tab, self.frame = tab, tab.frames[-1]
        self.frame.wait_for_selector(
            "body[aria-busy=false], #status:has-text('cannot')"
        )

    def texts(self, selector):
        return self.frame.locator(selector).all_text_contents()

    def pixels_of(self, rows, panel=0):
        box = self.frame.locator(".map").nth(panel).bounding_box()
        script = f"(rows) => rows.map((row) => explorer.views[{panel}].pixelOf(row))"
        within = self.frame.evaluate(script, list(map(int, rows)))
        return np.add(within, (box["x"], box["y"]))

    def pixel_of(self, row, panel=0):
        return self.pixels_of([row], panel)[0]

    def hover(self, row, panel=0):
        self.tab.mouse.move(*self.pixel_of(row, panel))

    def click(self, row):
        self.tab.mouse.click(*self.pixel_of(row))

    def drag(self, *pixels):
        self.tab.mouse.move(*pixels[0])
        self.tab.mouse.down()
        for pixel in pixels[1:]:
            self.tab.mouse.move(*pixel)
        self.tab.mouse.up()

    def lasso(self, row, radius, add=False):
        """A hexagon around a row."""
        self.frame.click("#lasso")
        turns = np.arange(6) * np.pi / 3
        corners = radius * np.column_stack([np.sin(turns), -np.cos(turns)])
        if add:
            self.tab.keyboard.down("Shift")
        self.drag(*(self.pixel_of(row) + corners))
        self.tab.keyboard.up("Shift")

    def search(self, query):
        self.frame.fill("#search", query)
        self.frame.wait_for_function(
            "(query) => explorer.selection?.source.includes(query)", arg=query
        )

    def download(self):
        with self.tab.expect_download() as waiting:
            self.frame.click("#download")
        text = waiting.value.path().read_bytes().decode("utf-8-sig")
        return list(csv.DictReader(io.StringIO(text, newline="")))

    def names(self):
        """The names on the map, none of which may overlap another or leave the map."""
        self.frame.evaluate("explorer.drawn()")
        boxes = self.frame.locator(".map, .name").evaluate_all(
            "(all) => all.map((each) => each.getBoundingClientRect().toJSON())"
        )
        low, high = (
            np.array([[box[side] for side in sides] for box in boxes])
            for sides in (("left", "top"), ("right", "bottom"))
        )
        assert np.all(low >= low[0] - 1) and np.all(high <= high[0] + 1)
        overlaps = np.all(
            (low[1:, None] < high[1:]) & (high[1:, None] > low[1:]), axis=2
        )
        assert overlaps.sum() == len(overlaps)
        return self.texts(".name")

    def zoom(self, factor):
        """With the wheel, where the pointer is."""
        zoom = "explorer.views[0].scale / explorer.views[0].fitScale"
        while (before := self.frame.evaluate(zoom)) < factor:
            self.tab.mouse.wheel(0, -200)
            self.frame.wait_for_function(f"() => {zoom} > {before}")

    def effects(self):
        """The table of leading features, as it is printed."""
        cells = [text.replace("−", "-") for text in self.texts("tbody td")]
        return {cells[at]: cells[at + 1 : at + 4] for at in range(0, len(cells), 4)}

    def colors_at(self, rows, panel=0):
        """What is on the screen there, as red, green and blue."""
        from PIL import Image

        self.tab.mouse.move(1, 1)
        self.frame.evaluate("explorer.drawn()")
        screen = Image.open(io.BytesIO(self.tab.screenshot())).convert("RGB")
        pixels = self.pixels_of(rows, panel).astype(int).tolist()
        return np.array([screen.getpixel(tuple(pixel)) for pixel in pixels])
