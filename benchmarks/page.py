"""The interactive page at 200,000 rows, in headless Chromium, and `describe` of words.

python benchmarks/page.py
"""

import shutil
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
from playwright.sync_api import sync_playwright
from scipy.sparse import csr_array

import lowdim

TARGETS = {
    "Written, s": 10,
    "File, MB": 30,
    "Drawn, s": 5,
    "A click, s": 0.2,
    "A lasso of 20,000 rows, s": 1,
    "`describe` of words, besides the search, s": 1,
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


def describe_words(n=20_000, d=50_000, length=100, groups=20):
    """Documents of Zipf-distributed words, a third of them from their group's own."""
    rng = np.random.default_rng(0)
    group = rng.integers(groups, size=n)
    words = np.exp(rng.uniform(0, np.log(d), (n, length))).astype(int) - 1
    words[:, ::3] = (words[:, ::3] + group[:, None] * (d // groups)) % d
    starts = np.arange(n + 1) * length
    X = csr_array((np.ones(words.size), words.ravel(), starts), (n, d))
    X.sum_duplicates()
    found = lowdim.neighbors(X, 15, metric="cosine")
    with mock.patch("lowdim._assess.describe.neighbors", return_value=found):
        return seconds(lambda: lowdim.describe(X, group, metric="cosine"))


def main():
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = Path(folder) / "page.html"
        figures = [write(path), path.stat().st_size / 1e6]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        figures += use(browser, path)
    figures.append(describe_words())
    print("| What | Measured | Target | Verdict |\n|---|---|---|---|")
    for (name, target), figure in zip(TARGETS.items(), figures, strict=True):
        verdict = "met" if figure <= target else "**missed**"
        print(f"| {name} | {figure:.3g} | {target} | {verdict} |")


if __name__ == "__main__":
    main()
