"""The page, used in a real browser."""

import unicodedata

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from support import cloud, topic_texts

import lowdim

pytest.importorskip("bokeh")

# Three square lattices of 36 dots, far apart. Row 42 is near the middle of the first.
N = 108
GROUPS = np.arange(N) % 3
CORNERS = np.array([[0, 0], [30, 0], [15, 20]])
Y = CORNERS[GROUPS] + np.column_stack(np.divmod(np.arange(N) // 3, 6))
X = cloud(N, 12) + 3 * np.eye(12)[GROUPS]
NAMES = [f"site{at}" for at in range(N)]
KINDS = np.array(["oak", "elm", "ash"])[GROUPS]
FRAME = pd.DataFrame(X, NAMES).add_prefix("f")
FIELDS = pd.DataFrame({"kind": KINDS, "depth": np.arange(N) / 4}, NAMES)
TEXTS, _ = topic_texts(N)

BLUE, ORANGE, GREEN = (31, 119, 180), (255, 127, 14), (44, 160, 44)


def is_faded(colors):
    return (colors.min(axis=1) > 190).tolist()


def test_hovering_shows_a_rows_label_fields_and_picture(visit):
    images = np.zeros((N, 2, 3, 3), np.uint8)
    images[7, 1, 2] = 200, 100, 50
    fields = FIELDS.assign(
        day=pd.date_range("2024-02-25", periods=N),
        serial=2**60 + np.arange(N),
        note=[None, "a note"] * (N // 2),
    )
    page = visit(lowdim.explore(Y, FRAME, fields=fields.sort_index(), images=images))
    page.hover(7)
    assert page.texts("#tooltip h2") == ["site7"]
    shown = ["elm", "1.75", "2024-03-03", str(2**60 + 7), "a note"]
    assert page.texts("#tooltip dd") == shown
    pixels = page.frame.locator("#tooltip canvas").evaluate(
        "(canvas) => [...canvas.getContext('2d').getImageData(0, 0, 3, 2).data]"
    )
    assert pixels == [0, 0, 0, 255] * 5 + [200, 100, 50, 255]
    page.hover(8)
    assert page.texts("#tooltip dd")[-1] == "missing"


def test_a_click_lights_up_the_true_neighbours_on_every_map(visit):
    maps = {"true": Y, "scrambled": Y[np.random.default_rng(0).permutation(N)]}
    page = visit(lowdim.explore(maps, FRAME, k=5, metric="cosine"))
    assert not any(is_faded(page.colors_at(range(N))))
    page.click(40)
    near = cdist(X[[40]], X, "cosine")[0].argsort()[:6]
    assert page.texts("#details .rows .line") == [NAMES[at] for at in near[1:]]
    lit = page.frame.evaluate("explorer.views[1].ringed.data_source.data.x.length")
    assert lit == 6
    assert not any(is_faded(page.colors_at(near, panel=1)))
    assert all(is_faded(page.colors_at(np.flatnonzero(GROUPS == 0))))
    page.frame.locator("#details .rows button").first.click()
    assert page.texts("#details h2") == [NAMES[near[1]]]
    page.tab.keyboard.press("Escape")
    assert not any(is_faded(page.colors_at(range(N))))


def with_gaps():
    return FRAME.iloc[:, :4].assign(f3=FRAME.f3.where(GROUPS > 0), text=TEXTS)


def mixed_table():
    table = FRAME.iloc[:, :4].assign(soil=np.where(X[:, 0] > 1, "clay", "sand"))
    table.iloc[::5, 1], table.iloc[::7, 4] = np.nan, None
    return table.assign(far=1e9 + X[:, 0] + X[:, 5])


@pytest.mark.parametrize(
    "data",
    [FRAME, mixed_table(), csr_array(np.round(X).clip(0)), TEXTS, with_gaps()],
    ids=["dense", "mixed", "sparse", "texts", "gaps"],
)
def test_the_lassos_figures_are_those_of_describe(visit, data):
    page = visit(lowdim.explore(Y, data, k=15))
    page.lasso(42, radius=130)
    assert [int(row["row"]) for row in page.download()] == list(range(0, N, 3))
    found = lowdim.describe(data, GROUPS == 0, top=8)
    expected, shown = found.to_frame(), page.effects()
    assert list(shown) == list(expected.feature)
    for row in expected.itertuples():
        effect, *means = shown[row.feature]
        means = [float(x.rstrip("%")) / (100 if "%" in x else 1) for x in means]
        assert float(effect) == pytest.approx(row.effect, abs=0.006)
        assert_allclose(means, [row.inside, row.outside], rtol=0, atol=0.011)
    cohesion = page.texts(".cohesion b")[0]
    assert float(cohesion.strip(">%")) == pytest.approx(
        100 * found.cohesion[True], abs=1
    )


def test_one_selection_shows_on_every_map_and_shift_adds_to_it(visit):
    page = visit(lowdim.explore({"a": Y, "b": -Y}, fields=FIELDS))
    page.lasso(42, radius=60)
    assert is_faded(page.colors_at([0, 1, 2], panel=1)) == [False, True, True]
    page.lasso(43, radius=60, add=True)
    assert is_faded(page.colors_at([0, 1, 2], panel=1)) == [False, False, True]
    rows = pd.DataFrame(page.download())
    assert list(rows.label) == list(FIELDS.index[GROUPS < 2])
    assert list(rows.depth.astype(float)) == list(FIELDS.depth[GROUPS < 2])
    assert_allclose(
        rows[["b axis1", "b axis2"]].astype(float), -Y[GROUPS < 2], atol=1e-4
    )
    assert page.effects() == {} and page.texts(".cohesion") == []


def test_the_legend_matches_the_dots_and_switches_them_off(visit):
    page = visit(lowdim.explore(Y, fields=FIELDS, color="kind"))
    assert page.texts(".toggle") == ["ash", "elm", "oak"]
    assert_allclose(page.colors_at([2, 1, 0]), [BLUE, ORANGE, GREEN], atol=40)
    page.frame.click(".toggle:has-text('elm')")
    assert page.colors_at([0, 1, 2]).min(axis=1).tolist().count(255) == 1
    page.hover(1)
    assert page.frame.is_hidden("#tooltip")
    page.search("SITE10")
    wanted = [100, 101, 102, 103, 104, 105, 106, 107]
    assert [int(x["row"]) for x in page.download()] == [r for r in wanted if r % 3 != 1]
    page.frame.click("text=Show all")
    page.frame.locator(".entry .figure").nth(1).click()
    assert {row["kind"] for row in page.download()} == {"elm"}


def test_colours_show_numbers_noise_and_the_neighbours_kept(visit):
    torn = Y.astype(float)
    torn[[0, 1]] = torn[[1, 0]]
    fields = {"depth": np.arange(N) / 4, "cluster": GROUPS - 1}
    page = visit(lowdim.explore(torn, Y, fields=fields, color="depth", k=3))
    assert page.texts(".ends span") == ["0", "26.8"]
    assert_allclose(page.colors_at([0, N - 1]), [(68, 1, 84), (253, 231, 36)], atol=40)
    page.frame.select_option("#color", label="cluster")
    assert page.texts(".toggle") == ["0", "1", "-1"]
    assert_allclose(page.colors_at([0, 1]), [(199, 199, 199), BLUE], atol=40)
    page.frame.select_option("#color", label="Neighbours kept")
    (red, _, blue), kept = page.colors_at([0, N - 1])
    assert red > blue + 100 and kept[2] > kept[0] + 100


def test_the_map_pans_zooms_and_fits_with_equal_scales(visit):
    page = visit(lowdim.explore(Y))
    home = [page.pixel_of(row) for row in range(3)]
    page.drag(home[0], home[0] + (20, 5), home[0] + (60, -30))
    assert_allclose(page.pixel_of(1), home[1] + (60, -30), atol=1)
    page.hover(2)
    page.tab.mouse.wheel(0, -200)
    page.frame.wait_for_function(
        "() => explorer.views[0].scale > 1.1 * explorer.views[0].fitScale"
    )
    page.tab.set_viewport_size({"width": 700, "height": 900})
    page.frame.click("#reset")
    assert not any(is_faded(page.colors_at(range(N))))
    right, down = page.pixel_of(2) - page.pixel_of(0)
    assert right / -down == pytest.approx(15 / 20)


MARKUP = '</script><img src=x onerror=alert(1)><!-- $title & "quotes" \u2028 é'


@pytest.mark.parametrize("in_notebook", [False, True])
def test_text_stays_text(visit, in_notebook):
    cells = [
        MARKUP,
        "=1+1",
        "+SUM(A1)",
        "@x",
        " -a",
        "\tb",
        "-5",
        'c,"d"\ne',
        "__proto__",
    ]
    frame = FRAME.set_axis([f"{MARKUP}{at}" for at in range(N)]).add_suffix(MARKUP)
    page = lowdim.explore(
        {MARKUP: Y},
        frame,
        fields={"=text": cells * (N // 9), MARKUP: -np.arange(N) / 2},
        groups=GROUPS,
        names={1: MARKUP},
        color="=text",
        title=MARKUP,
    )
    page = visit(page, in_notebook)
    page.hover(0)
    assert page.texts("h1") == page.texts(".caption b") == [MARKUP]
    assert page.texts("#tooltip h2, #tooltip dd") == [f"{MARKUP}0", "0", MARKUP, "0"]
    assert page.names() == [MARKUP]
    assert sorted(page.texts(".toggle")) == sorted(cells)
    page.lasso(42, radius=60)
    assert next(iter(page.effects())) == f"f0{MARKUP}"
    page.search("</script>")
    rows = page.download()
    escaped = [MARKUP, *(f"'{cell}" for cell in cells[1:6]), *cells[6:]]
    assert [row["'=text"] for row in rows[:9]] == escaped
    assert rows[1][MARKUP] == "-0.5"
    assert page.frame.locator("img").count() == 0
    assert page.frame.evaluate("document.body.scrollWidth <= innerWidth")


def test_a_sample_is_stated_and_names_the_callers_rows(visit, monkeypatch):
    monkeypatch.setattr("lowdim._explore.explore.MOST_ROWS", 60)
    page = visit(lowdim.explore(Y, FRAME, fields=FIELDS))
    assert "of the 108 rows" in page.texts("#notes")[0]
    page.search("site")
    rows = page.download()
    assert 50 <= len(rows) <= 70
    assert all(row["label"] == f"site{row['row']}" for row in rows)


# Makes the browser's stand-in for a graphics card pass for a real one.
GRAPHICS_CARD = """
  const { getParameter } = WebGLRenderingContext.prototype;
  WebGLRenderingContext.prototype.getParameter = function (name) {
    return name === 0x9246 ? "A graphics card" : getParameter.call(this, name);
  };
"""


def test_many_rows_are_drawn_by_a_graphics_card(visit):
    many, kinds = np.tile(Y, (190, 1)), np.tile(KINDS, 190)
    page = visit(lowdim.explore(many, color=kinds), before=GRAPHICS_CARD)
    if not page.frame.evaluate(
        "!!document.createElement('canvas').getContext('webgl')"
    ):
        pytest.skip("needs WebGL")
    assert page.frame.evaluate("explorer.views[0].backend") == "webgl"
    assert_allclose(page.colors_at([2, 1, 0]), [BLUE, ORANGE, GREEN], atol=60)
    page.lasso(42, radius=130)
    assert is_faded(page.colors_at([0, 1, 2])) == [False, True, True]


@pytest.mark.parametrize(("zone", "suffix"), [(None, ""), ("UTC", " UTC")])
def test_the_csv_has_the_whole_time(visit, zone, suffix):
    times = pd.date_range("2021-01-01 00:00:00.250", periods=N, freq="h", tz=zone)
    page = visit(lowdim.explore(Y, fields={"time": times}))
    page.lasso(42, radius=130)
    assert page.download()[0]["time"] == f"2021-01-01 00:00:00.250{suffix}"


def test_a_click_on_a_name_selects_its_group_and_a_word_colours_the_map(visit):
    page = visit(lowdim.explore(Y, X, features=TEXTS, groups=GROUPS))
    names = lowdim.describe(TEXTS, GROUPS).names
    assert (
        sorted(page.names()) == sorted(names.values()) == sorted(page.texts(".toggle"))
    )
    page.frame.get_by_role("button", name=names[1]).first.click()
    rows = page.download()
    assert [row["text"] for row in rows] == TEXTS[1::3]
    assert {row["group"] for row in rows} == {names[1]}

    page.frame.click("td >> text='flour'")
    page.frame.add_style_tag(content=".names { display: none }")
    red, green, _ = page.colors_at(range(N)).T
    assert (red > green + 60).tolist() == ["flour" in text for text in TEXTS]
    page.frame.select_option("#color", label="Groups")
    assert page.texts("option") == ["text", "Groups", "Neighbours kept", "None"]


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_the_search_finds_a_feature_to_colour_by(visit, form):
    genes = np.column_stack([GROUPS == 0, np.arange(N) * (GROUPS == 2)]) * 1.0
    options = {"features": form(genes), "feature_names": ["CD3D", "NKG7"]}
    page = visit(lowdim.explore(Y, **options))
    page.search("nkg")
    assert page.texts(".found button") == ["NKG7"]
    page.frame.click(".found button")
    assert page.texts(".ends span")[1] == "107"
    zero = (68, 1, 84) if form is np.asarray else (199, 199, 199)
    assert_allclose(page.colors_at([0, N - 1]), [zero, (253, 231, 36)], atol=40)


def test_the_search_ignores_how_an_accent_is_encoded(visit):
    notes = ["Café", unicodedata.normalize("NFD", "café"), "cafe"] * (N // 3)
    page = visit(lowdim.explore(Y, fields={"note": notes}))
    page.search("café")
    assert len(page.download()) == 2 * N // 3


def test_crowded_names_give_way_to_larger_groups_until_there_is_room(visit):
    groups = np.minimum(np.arange(N), 60)
    names = {group: f"the group numbered {group}" for group in range(61)}
    page = visit(lowdim.explore(Y, groups=groups, names=names))
    page.tab.set_viewport_size({"width": 390, "height": 780})
    before = page.names()
    assert names[60] in before and len(before) < 30
    page.frame.locator(".name").first.hover()  # The wheel works over a name too.
    page.zoom(6)
    assert set(page.names()) - set(before)


def test_a_label_that_is_a_word_heads_its_name(visit):
    page = visit(lowdim.explore(Y, FRAME, groups=KINDS))
    assert "oakhigh f0" in [name.split(",")[0] for name in page.names()]


def test_zooming_in_names_the_finer_groups_of_a_clustering(visit):
    # Two far topics, each of six subjects.
    subject = np.arange(600) % 12
    places = np.column_stack([subject % 3 + 12 * (subject // 6), subject // 3 % 2])
    places = places + 0.05 * cloud(600, 2)
    words = "ant bee cod doe eel fox gnu hen ibis jay kiwi lark".split()  # noqa: SIM905
    texts = [f"{['north', 'south'][at // 6]} {words[at]}" for at in subject]
    rows = np.column_stack([places, 0.2 * cloud(600, 6, seed=1)])
    page = visit(lowdim.explore(places, features=texts, groups=lowdim.cluster(rows, 2)))
    assert sorted(name.split(",")[0] for name in page.names()) == ["north", "south"]
    page.hover(1)
    page.zoom(4)
    finer = {name.split()[0].strip(",") for name in page.names()}
    assert len(finer) > 2 and finer <= set(words)
