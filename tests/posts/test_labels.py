import pytest

import geo_ray
from geo_ray.config import InputConfig, load_config
from geo_ray.features.given import read_given
from geo_ray.pipelines.evaluate import evaluate_archive
from geo_ray.posts.labels import labels_of
from geo_ray.posts.records import read_records
from geo_ray.posts.user_table import read_user_table
from tests.helpers import QUICK, gps, place, tweet, write_lines

NEW_YORK, CHICAGO, DENVER, SEATTLE = (40.71, -74.01), (41.85, -87.65), (39.74, -104.98), (47.61, -122.33)


def table(tmp_path, content):
    (tmp_path / "users.csv").write_text(content, encoding="utf-8")
    return str(tmp_path / "users.csv")


@pytest.mark.parametrize(("rule", "home"), [("first", NEW_YORK), ("central", DENVER), ("majority", SEATTLE)])
def test_label_rules(rule, home):
    points = enumerate([NEW_YORK, CHICAGO, DENVER, SEATTLE, SEATTLE], 1)
    rows = [
        {"user_id": "a", "text": "hi", "created_at": f"2020-01-0{day}", "lat": lat, "lon": lon}
        for day, (lat, lon) in points
    ]
    assert labels_of(read_records(rows[::-1], InputConfig()), "user", rule).row(0)[:2] == home


@pytest.mark.parametrize(
    "content",
    [
        "user\tlat\tlon\nann\t40.5\t-74\n",
        "\ufeffMy users\r\n\r\nUser;Latitude;Longitude\r\n@Ann;40,5;-74\r\n;;\r\n",
        "lon,lat,user_id\n-74,40.5,ann\n-74,40.5,ANN\n",
        '{"user_id": "ann", "user_city_latitude": "40.5", "user_city_longitude": -74}\n',
    ],
)
def test_a_table_of_users_as_people_save_it(tmp_path, content):
    clean = read_user_table(table(tmp_path, "user,lat,lon\nann,40.5,-74\n"), "utf-8").drop("source")
    assert read_user_table(table(tmp_path, content), "utf-8").drop("source").equals(clean)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("ann,40.5,-74\n", "no `user` column"),
        ("user,lat,lon\n", "lists no users"),
        ("user,lat,lon\nann,40.5,-74\nbo,,\n", "line 3: the user has no `lat`"),
        ("user,lat,lon\nann,40.5,-74\nbo,0,0\n", "line 3"),
        ("user,lat,lon\nann,40.5,-74\nAnn,10,10\n", "line 3: an earlier line"),
        ("user,lat,lon\nann,40.5,-74\nbo,1\n", "line 3: not a user and a place"),
        ("user,lat,lon\n1.23E+18,40.5,-74\n", "lost digits"),
        ("user,lat,lon\nann,-122.3,47.6\n", "swapped"),
        ("user,region\nann,Narnia Minor\n", "line 2: the `region` is no known town"),
    ],
)
def test_a_doubtful_table_is_refused(tmp_path, content, message):
    with pytest.raises(geo_ray.UsageError, match=message):
        geo_ray.load(known_users=table(tmp_path, content))


def test_a_tagged_city_is_itself_though_its_box_reaches_far_out(builtin):
    assert builtin.locate([tweet(**place(3.73, -74.48, 4.84, -74.01, name="Bogotá, D.C."))]).city[0] == "Bogotá"


def test_labels_replace_the_geotags(tmp_path):
    tweets = [tweet(n, str(n), location="Denver, CO", **gps(*SEATTLE)) for n in range(4)]
    locator = geo_ray.load(labels=table(tmp_path, 'user,region\n0,"Denver, CO"\nhandle_1,denver-co031-us\n2,Leeds\n'))
    figures, _ = evaluate_archive([str(write_lines(tmp_path / "a.jsonl", tweets))], locator)
    assert (figures["n"], round(figures["acc161"])) == (3, 67)


def test_a_list_of_fixed_cities_becomes_the_regions(tmp_path):
    cities = {"portland-or051-us": "rain", "portland-me005-us": "lobster", "city of london-enggla-gb": "tube"}
    users = [(f"{word}{number}", city, word) for city, word in cities.items() for number in range(60)]
    archive = write_lines(tmp_path / "a.jsonl", [tweet(n, user, word) for n, (user, _, word) in enumerate(users)])
    labels = table(tmp_path, "user,region\n" + "".join(f"{user},{city}\n" for user, city, _ in users))
    locator = geo_ray.train(archive, tmp_path / "model", labels=labels, settings=QUICK)
    rows = locator.locate([{"text": word} for word in cities.values()])
    assert rows.region.tolist() == list(cities) and rows.lon.round().tolist() == [-123, -70, 0]
    figures, _ = evaluate_archive([str(archive)], geo_ray.load(tmp_path / "model", labels=labels))
    assert (figures["accuracy"], figures["median_km"]) == (100, 0)
    assert str(tmp_path) not in (tmp_path / "model/model.json").read_text()


def test_users_own_points_are_not_fixed_cities(tmp_path):
    labels = table(tmp_path, "user,region,lat,lon\na,Texas,30.1,-97.1\nb,Texas,32.7,-96.8\nc,Ohio,40,-83\n")
    assert read_given(load_config(labels=labels)).areas is None
