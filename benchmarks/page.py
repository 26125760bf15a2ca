"""The page at 200,000 rows, in headless Chromium, and reading the map of the glosses.

python benchmarks/page.py
"""

import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import workloads
from playwright.sync_api import sync_playwright

import lowdim

TARGETS = {
    "Written, s": 10,
    "File, MB": 30,
    "Drawn, s": 5,
    "A click, s": 0.2,
    "A lasso of 20,000 rows, s": 1,
    "Glosses: `quality`, as a share of the map's time": 1,
    "Glosses: `describe` of the texts, s": 1,
    "Glosses: `describe` of their words, s": 1,
    "Glosses: page with texts and groups, s": 7,
    "Glosses: its file, MB": 20,
    "Glosses: names follow a zoom, s": 0.2,
}

# From the release of the button until the answer is on the screen.
STOPWATCH = """() => {
  window.answered = new Promise((resolve) => addEventListener("pointerup", (event) => {
    setTimeout(async () => {
      await explorer.drawn();
      resolve((performance.now() - event.timeStamp) / 1000);
    });
  }, { once: true, capture: true }));
}"""

# From a turn of the wheel until the frame after the names have moved.
NAMES_STOPWATCH = """() => {
  window.answered = new Promise((resolve) => addEventListener("wheel", (event) => {
    const observer = new MutationObserver(() => {
      observer.disconnect();
      requestAnimationFrame(() => resolve((performance.now() - event.timeStamp) / 1e3));
    });
    const changes = { subtree: true, childList: true, attributes: true };
    observer.observe(document.querySelector(".names"), changes);
  }, { once: true, capture: true }));
}"""


def seconds(task):
    start = time.perf_counter()
    task()
    return time.perf_counter() - start


def write(path, n=200_000, d=50, groups=10):
    """Clusters that each spread in eight directions, with three fields."""
    rng = np.random.default_rng(0)
    group = rng.integers(groups, size=n)
    X = 0.2 * rng.normal(size=(n, d)) + 3 * rng.normal(size=(groups, d))[group]
    for each in range(groups):
        own = group == each
        X[own] += rng.normal(size=(own.sum(), 8)) @ rng.normal(size=(8, d)) / 2
    angle = 2 * np.pi * group / groups
    Y = 15 * np.column_stack([np.cos(angle), np.sin(angle)]) + rng.normal(size=(n, 2))
    fields = {
        "group": np.char.add("group ", group.astype(str)),
        "score": rng.random(n),
        "name": [f"sample {code:08x}" for code in rng.integers(2**32, size=n)],
    }
    return seconds(lambda: lowdim.explore(Y, X, fields=fields).save(path))


def use(browser, path):
    tab = browser.new_page(viewport={"width": 1366, "height": 768})
    ready = "body[aria-busy=false]"
    drawn = seconds(lambda: (tab.goto(path.as_uri()), tab.wait_for_selector(ready)))
    assert "columns" not in tab.text_content("#notes"), "The page must hold all of X."
    assert tab.text_content("#count") == "200,000 rows"
    box = tab.locator(".map").bounding_box()

    def pixel_of(row):
        return np.add(
            tab.evaluate(f"explorer.views[0].pixelOf({row})"), (box["x"], box["y"])
        )

    clicks = []
    for row in range(5):
        tab.evaluate(STOPWATCH)
        tab.mouse.click(*pixel_of(row))
        clicks.append(tab.evaluate("answered"))

    tab.click("#lasso")
    tab.evaluate(STOPWATCH)
    turns = np.linspace(0, 2 * np.pi, 100)
    centre = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    # A sector, around the cluster at three o'clock.
    arc = 0.5 * box["height"] * np.exp(1j * (turns - np.pi) / 10)
    tab.mouse.move(*centre)
    tab.mouse.down()
    for point in arc:
        tab.mouse.move(centre[0] + point.real, centre[1] + point.imag)
    tab.mouse.up()
    lasso = tab.evaluate("answered")
    assert 19_000 < tab.evaluate("explorer.selection.rows.length") < 21_000
    return drawn, max(clicks), lasso


def read_glosses(browser, path):
    """What is done with the map of the glosses, once it and its groups are made."""
    X, texts, words = (
        workloads.glosses(),
        workloads.gloss_texts(),
        workloads.gloss_words(),
    )
    start = time.perf_counter()
    near = lowdim.neighbors(X, 24, metric="cosine")
    fit = lowdim.multiscale_sne(X, neighbors=near)
    mapping = time.perf_counter() - start
    groups = lowdim.cluster(X, neighbors=near)
    figures = [
        seconds(lambda: lowdim.quality(X, fit)) / mapping,
        seconds(lambda: lowdim.describe(texts, groups)),
        seconds(lambda: lowdim.describe(words, groups, metric="cosine")),
        seconds(
            lambda: lowdim.explore(fit, X, features=texts, groups=groups).save(path)
        ),
        path.stat().st_size / 1e6,
    ]
    tab = browser.new_page(viewport={"width": 1366, "height": 768})
    tab.goto(path.as_uri())
    tab.wait_for_selector("body[aria-busy=false]")
    tab.mouse.move(500, 400)
    delays = []
    for _ in range(6):
        tab.evaluate(NAMES_STOPWATCH)
        tab.mouse.wheel(0, -200)
        delays.append(tab.evaluate("answered"))
        tab.evaluate("explorer.drawn()")
    return *figures, max(delays)


def main():
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = Path(folder) / "page.html"
        figures = [write(path), path.stat().st_size / 1e6]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        figures += use(browser, path)
        figures += read_glosses(browser, path)
    print("| What | Measured | Target | Verdict |\n|---|---|---|---|")
    for (name, target), figure in zip(TARGETS.items(), figures, strict=True):
        verdict = "met" if figure <= target else "**missed**"
        print(f"| {name} | {figure:.3g} | {target} | {verdict} |")


if __name__ == "__main__":
    main()
