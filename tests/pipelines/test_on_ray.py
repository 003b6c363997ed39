import ipaddress
import random

import numpy as np
import polars as pl
import psutil
import pyarrow as pa
import pytest
import ray
import torch

import geo_ray
from geo_ray.arrays import Ragged, to_frame
from geo_ray.config import Schedule, load_config
from geo_ray.models.ranker import Ranker
from geo_ray.pipelines.ddp import plan_workers, run_workers
from geo_ray.pipelines.evaluate import evaluate_archive
from geo_ray.pipelines.inspect import inspect_archive
from geo_ray.pipelines.kb import build_kb
from geo_ray.pipelines.locate import locate_archive
from geo_ray.places.gazetteer import gazetteer
from geo_ray.posts.synthetic import synthetic_tweets
from geo_ray.training.loop import Lesson
from tests.helpers import (
    QUICK,
    box_feature,
    deletion,
    gps,
    read_output,
    same_rows,
    scalars,
    scrub,
    tweet,
    write_geojson,
    write_lines,
)
from tests.japan import PAGES, as_xml, bert_settings, sightseeing

pytestmark = pytest.mark.usefixtures("cluster")
TWEETS = list(synthetic_tweets(4000, geotagging=0.2, seed=2))
IN_PROCESS = {**QUICK, "runtime.engine": "process"}


@pytest.mark.parametrize(("is_trained", "by"), [(True, "user"), (True, "post"), (False, "author")])
def test_predictions_are_the_same_in_process_on_ray_and_however_files_are_split(tmp_path, model_folder, is_trained, by):
    model = model_folder if is_trained else None
    shuffled = random.Random(0).sample(TWEETS + TWEETS[:500], len(TWEETS) + 500)
    write_lines(tmp_path / "one/all.jsonl", TWEETS)
    for number in range(5):
        write_lines(tmp_path / f"many/{number}.jsonl", shuffled[number::5])
    expected = pl.from_pandas(geo_ray.load(model).locate(TWEETS, by))
    assert len(expected) == (4000 if by == "user" else len(TWEETS))
    for engine, source in ("process", "many"), ("ray", "many"), ("ray", "one"):
        locator = geo_ray.load(model, by=by, settings={"runtime.engine": engine, "runtime.split_bytes": 500_000})
        locate_archive([str(tmp_path / source)], str(tmp_path / f"{engine}-{source}"), locator)
        same_rows(read_output(tmp_path / f"{engine}-{source}"), expected)


def test_a_night_on_ray_that_brings_nothing_to_store(tmp_path, builtin):
    write_lines(tmp_path / "in/a.jsonl", TWEETS[:50])
    locate_archive([str(tmp_path / "in")], str(tmp_path / "out"), builtin)
    write_lines(tmp_path / "in/b.jsonl", [deletion(TWEETS[0])])
    locate_archive([str(tmp_path / "in")], str(tmp_path / "out"), builtin)
    same_rows(read_output(tmp_path / "out"), pl.from_pandas(builtin.locate(TWEETS[1:50])))


def test_evaluation_is_the_same_on_ray_and_loses_nobody(tmp_path):
    path = str(write_lines(tmp_path / "a.jsonl", TWEETS))
    here, there = (
        evaluate_archive([path], geo_ray.load(settings={"runtime.engine": e}))[0] for e in ("process", "ray")
    )
    assert here == there
    assert here["n"] == len({t["user"]["id_str"] for t in TWEETS if t["coordinates"]})


@pytest.mark.parametrize("records", [TWEETS[:300], [{"text": "hi", "user_location": "Leeds"}] * 7])
def test_a_ray_dataset(builtin, records):
    dataset = ray.data.from_arrow(pa.Table.from_pylist(records)).repartition(3)
    located = pa.concat_tables(geo_ray.locate(dataset, builtin).iter_batches(batch_format="pyarrow"))
    expected = builtin.locate(records)
    if "post_id" in expected:
        expected["post_id"] = [f"input:{row + 1}" for row in range(len(records))]
    same_rows(pl.DataFrame(located), pl.from_pandas(expected))


def test_profiles_and_scrubs_reach_their_posts_on_ray(builtin):
    tweets = [own | {"user": own["user"] | {"location": None}} for own in TWEETS[:300]]
    users = {own["user"]["id_str"]: own["id_str"] for own in tweets}
    others = [{"data": {"id": user, "username": "a", "location": "Leeds"}} for user in users]
    others += [scrub(user, last) for user, last in users.items()]
    dataset = ray.data.from_arrow([pa.Table.from_struct_array(pa.array(own)) for own in (tweets, others)])
    located = pl.DataFrame(
        pa.concat_tables(geo_ray.locate(dataset, builtin, "post").iter_batches(batch_format="pyarrow"))
    )
    same_rows(located, pl.from_pandas(builtin.locate(tweets + others, "post")))
    assert len(located) == 300 and set(located["source"]) == {"model"} and located["city"].mode().item() == "Leeds"


def test_a_workers_complaint_reaches_the_user_plainly(tmp_path):
    (tmp_path / "t.csv").write_text("id,text\n1.23E+18,hi\n")
    with pytest.raises(geo_ray.UsageError, match=r"^t.csv, line 2"):
        locate_archive([str(tmp_path / "t.csv")], str(tmp_path / "out"), geo_ray.load())
    assert not (tmp_path / "out").exists()


def test_two_ddp_workers_share_the_data_and_agree():
    count, chance = 1001, np.random.default_rng(0)
    features = chance.normal(size=(count, 4, 3)).astype(np.float32)
    best = features[:, :, 0] == features[:, :, 0].max(axis=1, keepdims=True)
    rows = np.arange(count + 1) * 4
    columns = {
        "features": Ragged(rows * 3, features.ravel()),
        "likelihood": Ragged(rows, best.ravel() + np.float32(1e-3)),
    }
    schedule = Schedule(epochs=3, min_steps=1, batch_size=100, learning_rate=0.05, weight_decay=0)

    def new_ranker():
        assert torch.distributed.get_world_size() == 2
        assert listening_beyond_loopback([psutil.Process()]) == []
        return Ranker(3, 8)

    def listening_beyond_loopback(processes):
        addresses = [c.laddr.ip for p in processes for c in p.net_connections() if c.status == "LISTEN"]
        return [ip for ip in addresses if not ipaddress.ip_address(ip.removeprefix("::ffff:")).is_loopback]

    blocks = [part.clone for part in to_frame(columns).iter_slices(300)]
    first, second = run_workers([Lesson(new_ranker, blocks, count, schedule, seed=0)], "", asked=2)
    assert (first.rank, second.rank, first.digest) == (0, 1, second.digest)
    assert first.examples_seen + second.examples_seen == 3 * count and second.examples_seen > 1400
    scores = Ranker.extending({name: torch.tensor(w) for name, w in first.weights.items()}, 3).score(
        torch.tensor(features)
    )
    assert best[np.arange(count), scores.argmax(1)].mean() > 0.9
    ray_itself = [p for p in psutil.Process().children(recursive=True) if p.name() in ("raylet", "gcs_server")]
    assert len(ray_itself) == 2 and listening_beyond_loopback(ray_itself) == []


def test_too_many_workers_are_refused():
    with pytest.raises(geo_ray.UsageError, match=r"train\.workers"):
        plan_workers(10_000, 10**6)


def test_the_graph_is_the_same_on_ray(tmp_path):
    path = str(write_lines(tmp_path / "a.jsonl", TWEETS))
    here, there = (
        inspect_archive([path], load_config(settings={"runtime.engine": engine}), f"{tmp_path}/{engine}.graphml").graph
        for engine in ("process", "ray")
    )
    assert here == there and here["edges"] > 1000
    assert (tmp_path / "process.graphml").read_bytes() == (tmp_path / "ray.graphml").read_bytes()


def test_training_on_polygons_can_name_one_that_holds_no_town(tmp_path):
    boxes = box_feature("town", 42, -93.7, 42.1, -93.61), box_feature("fields", 42, -93.61, 42.1, -93.59)
    regions = write_geojson(tmp_path / "areas.geojson", *boxes)
    spots = {"town": gps(42.03, -93.62), "fields": gps(42.03, -93.6)}

    def tweets(users):
        return [tweet(n, f"{name}{n}", f"at the {name}", **spot) for name, spot in spots.items() for n in users]

    train, dev = (
        write_lines(tmp_path / "train.jsonl", tweets(range(150))),
        write_lines(tmp_path / "dev.jsonl", tweets(range(140, 160))),
    )
    locator = geo_ray.train(train, tmp_path / "model", dev=dev, by="post", regions=regions, settings=IN_PROCESS)
    (tmp_path / "areas.geojson").unlink()
    training = locator.model.training
    assert (training["examples"], training["dev"]["n"], training["dev"]["accuracy"]) == (280, 40, 100)
    rows = geo_ray.load(tmp_path / "model").locate([tweet(1, text="at the fields"), tweet(2, text="at the town")])
    assert rows[["post_id", "region"]].values.tolist() == [["1", "fields"], ["2", "town"]]
    assert rows.confidence.min() > 0.8


def test_training_on_kd_cells(tmp_path):
    archive = write_lines(tmp_path / "train.jsonl", synthetic_tweets(700, geotagging=1))
    locator = geo_ray.train(archive, tmp_path / "model", regions="kdtree", settings={**QUICK, "regions.cell_users": 25})
    row = locator.locate([{"user_location": "Recife", "lang": "pt"}]).iloc[0]
    assert row.region.startswith("cell-") and abs(row.lat + 8.05) < 1
    assert locator.model.training["dev"]["acc161"] > 50
    assert len(scalars(tmp_path / "model")["loss/encoder without fold 2"]) >= QUICK["encoder.min_steps"]
    assert np.isin(locator.model.areas.lat, gazetteer().places.lat).all()


def test_training_without_geotags_points_to_the_built_in_model(tmp_path):
    with pytest.raises(geo_ray.UsageError, match=r"(?s)No post has a usable geotag.*built-in"):
        geo_ray.train(write_lines(tmp_path / "a.jsonl", synthetic_tweets(50, geotagging=0)), tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_a_knowledge_base_is_the_same_on_ray_and_a_cut_dump_is_named(tmp_path):
    titles = list(PAGES)
    for number in range(2):
        (tmp_path / f"{number}.xml").write_bytes(as_xml({title: PAGES[title] for title in titles[number::2]}))

    def build(engine):
        config = load_config(settings={"runtime.engine": engine})
        return build_kb([str(tmp_path / "*.xml")], str(tmp_path / engine), config, replace=True)

    assert build("ray").about == build("process").about
    (tmp_path / "1.xml").write_bytes(as_xml(PAGES)[:-30])
    with pytest.raises(geo_ray.UsageError, match=r"1\.xml is cut short"):
        build("ray")


@pytest.mark.slow
def test_the_transformer_trains_on_two_workers_and_links_on_ray(tmp_path, tiny_bert, kb_folder):
    # Most batches have no entity, and so nothing for the projection to learn from.
    plain = [{"id": f"p{number}", "text": f"雪だ{number}", "region": "沖縄県"} for number in range(60)]
    archive = write_lines(tmp_path / "a.jsonl", [*sightseeing(6), *plain])
    settings = {**bert_settings(tiny_bert, representation="EntityVec"), "encoder.epochs": 3, "train.workers": 2}
    geo_ray.train(archive, tmp_path / "m", preset="bert", regions="prefectures", kb=kb_folder, settings=settings)

    posts = [{"id": post["id"], "text": post["text"]} for post in sightseeing(20)]
    source = str(write_lines(tmp_path / "b.jsonl", posts))
    for model, finder in (tmp_path / "m", "dictionary"), (None, "ginza"):
        locator = geo_ray.load(model, kb=kb_folder, settings={"runtime.engine": "ray", "entities.finder": finder})
        locate_archive([source], str(tmp_path / finder), locator)
        same_rows(read_output(tmp_path / finder), pl.from_pandas(locator.locate(posts)))
