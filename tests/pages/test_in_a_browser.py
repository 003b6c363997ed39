import csv
import io

import polars as pl
import pytest

import geo_ray
from geo_ray.pipelines.evaluate import evaluate_archive
from geo_ray.pipelines.locate import locate_archive
from geo_ray.pipelines.report import report_located
from geo_ray.posts.synthetic import synthetic_tweets
from tests.helpers import box_feature, gps, read_output, tweet, write_geojson, write_lines

TWEETS = list(synthetic_tweets(400, geotagging=0.5, seed=4))
SCRIPT, FORMULA = "<script>alert(1)</script>$x$", "=1+1</script><img src=x onerror=alert(2)>"


def located_page(tmp_path, tweets, **options):
    archive = write_lines(tmp_path / "a.jsonl", tweets)
    locate_archive([str(archive)], str(tmp_path / "out"), geo_ray.load(**options))
    report_located(str(tmp_path / "out"), str(tmp_path / "page.html"))
    return tmp_path / "page.html"


def evaluated_page(tmp_path, tweets, **options):
    archive = write_lines(tmp_path / "a.jsonl", tweets)
    figures, _ = evaluate_archive([str(archive)], geo_ray.load(**options), report=str(tmp_path / "page.html"))
    return tmp_path / "page.html", figures


def cells(page, within="#counts"):
    return page.locator(f"{within} tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.firstChild.data))"
    )


def counts(page, level):
    page.get_by_role("button", name=level).click()
    return {name: int(count.replace(",", "")) for name, count, _ in cells(page)}


def downloaded(page):
    with page.expect_download() as download:
        page.locator("#counts").get_by_role("button", name="Download CSV").click()
    return list(csv.reader(io.StringIO(download.value.path().read_text("utf-8-sig"))))


@pytest.mark.parametrize("width", [1280, 360])
def test_the_slider_changes_the_counts_and_they_are_the_outputs(tmp_path, opened, width):
    with opened(located_page(tmp_path, TWEETS), width) as page:
        seen = []
        for step in 0, 7:
            page.locator("#slider").fill(str(step))
            kept = read_output(tmp_path / "out").filter(pl.col("confidence") >= step / 10)
            cities = {name: n for name, n in kept["city"].drop_nulls().value_counts().iter_rows() if n >= 5}
            assert counts(page, "Cities").items() >= cities.items() and len(cities) > 5
            assert all(sum(counts(page, own).values()) == len(kept) for own in ("Countries", "Regions", "Cities"))
            assert page.locator("#kept b").inner_text() == f"{len(kept):,}"
            seen.append(counts(page, "Cities"))
        assert seen[0] != seen[1] and {row[0]: int(row[4]) for row in downloaded(page)[1:]} == seen[1]


def test_the_map_zooms_and_pans(tmp_path, opened):
    with opened(located_page(tmp_path, TWEETS)) as page:

        def drawn():
            return page.locator("#map circle").evaluate_all("own => own.map(circle => circle.getAttribute('cx'))")

        before = drawn()
        page.get_by_role("button", name="Zoom in").click()
        closer = drawn()
        page.locator("#map").drag_to(page.locator("#map"), target_position={"x": 50, "y": 50})
        assert len(before) > len(closer) and drawn() != closer
        page.get_by_role("button", name="Reset the view").click()
        assert drawn() == before


def test_a_place_with_few_users_counts_for_its_parent(tmp_path, opened):
    homes = {(53.8, -1.55): 5, (53.96, -1.08): 4, (52.2, 0.12): 3, (55.95, -3.19): 2, (64.14, -21.9): 1}
    users = [gps(*home) for home, count in homes.items() for _ in range(count)]
    file = located_page(
        tmp_path, [tweet(f"{user}{n}", str(user), **own) for user, own in enumerate(users) for n in range(6)], by="post"
    )
    with opened(file) as page:
        assert counts(page, "Cities") == {
            "Leeds": 30,
            "Rest of England": 42,
            "Rest of United Kingdom": 12,
            "Elsewhere or not placed": 6,
        }
    assert not any(name in file.read_text() for name in ("York", "Cambridge", "Edinburgh", "Scotland", "Iceland"))


def test_the_evaluation_follows_its_slider(tmp_path, opened):
    check_ins = [tweet(n, f"c{n}", "I'm at Leeds, England", source="Foursquare", **gps(53.8, -1.55)) for n in range(30)]
    file, figures = evaluated_page(tmp_path, TWEETS + check_ins)
    assert figures["without_check_ins"]["n"] == figures["n"] - 30
    with opened(file, 360) as page:
        assert page.locator("figure svg").count() == 4 and page.locator("#map circle").count() > 5
        assert cells(page, "#summary")[1][1:] == [
            f"{own['acc161']:.1f}%" for own in (figures, figures["without_check_ins"])
        ]
        assert page.locator("#kept b").all_inner_texts() == [f"{figures['n']:,}", f"{figures['acc161']:.1f}%"]
        before = cells(page, "#tables")
        assert {"United States", "Japanese", "profile location", "place in the text"} <= {row[0] for row in before}
        page.locator("#slider").fill("6")
        kept, right = page.locator("#kept b").all_inner_texts()
        assert int(kept) < figures["n"] and float(right[:-1]) > figures["acc161"] and cells(page, "#tables") != before


@pytest.mark.parametrize("make", [located_page, lambda *given, **options: evaluated_page(*given, **options)[0]])
def test_a_place_with_a_hostile_name_stays_text(tmp_path, opened, make):
    regions = write_geojson(
        tmp_path / "a.geojson", box_feature(SCRIPT, 53, -2, 54, -1), box_feature(FORMULA, 51, -1, 52, 1)
    )
    homes = [gps(53.8, -1.55)] * 6 + [gps(51.5, -0.1)] * 5
    tweets = [tweet(n, str(n), location="Leeds", lang="<script>", **own) for n, own in enumerate(homes)]
    with opened(make(tmp_path, tweets, regions=regions)) as page:
        assert counts(page, "Areas") == {SCRIPT: 6, FORMULA: 5} and page.locator("#map .area").count() == 2
        assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)
        assert [row[0] for row in downloaded(page)[1:]] == [SCRIPT, f"'{FORMULA}"]


def test_pages_of_too_few_users_still_open(tmp_path, opened):
    with opened(located_page(tmp_path, [tweet(**gps(53.8, -1.55))])) as page:
        assert counts(page, "Cities") == {"Elsewhere or not placed": 1}
    with opened(evaluated_page(tmp_path, [tweet(source="Instagram", **gps(53.8, -1.55))])[0]) as page:
        assert cells(page, "#summary")[0] == ["users", "1", "0"] and "Leeds" not in page.content()
