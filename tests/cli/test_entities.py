import json
import shutil
from pathlib import Path

import pytest

import geo_ray
from geo_ray.errors import UsageError
from tests.helpers import QUICK, read_output, write_lines
from tests.japan import PLACES, SIGHTS, bert_settings, sightseeing

JAPAN = "--regions prefectures --within JP"
NEW_SIGHTS = {"京都": "京都府", "成田": "千葉県"}


def figures_of(run, options):
    status, out, err = run(f"evaluate {options} --json")
    assert status == 0, err
    return json.loads(out)


def test_a_knowledge_base_places_posts_with_no_training(run):
    Path("places.csv").write_text(PLACES, encoding="utf-8")
    status, out, _ = run("kb build places.csv --out kb")
    assert status == 0 and "--kb kb" in out
    assert "add --replace" in run("kb build places.csv --out kb")[2]

    write_lines(Path("posts.jsonl"), [{"text": text} for text in ("雪見の滝に着いた", "紅葉の湯です", "おはよう")])
    assert run(f"locate posts.jsonl --out o {JAPAN} --kb kb")[0] == 0
    rows = read_output("o")
    assert rows["region"].to_list()[:2] == ["北海道", "大分県"]
    assert rows["confidence"][0] > rows["confidence"][2] and "雪見" not in rows["evidence"][0]
    assert "differs in: model" in run(f"locate posts.jsonl --out o {JAPAN}")[2]


def test_a_users_entities_are_evidence_of_their_home(kb_folder):
    posts = [{"user_id": "1", "text": text} for text in ("紅葉の湯へ", "おはよう")]
    posts.append({"user_id": "2", "text": "おはよう", "user_location": "雪見の滝のそば"})
    rows = geo_ray.load(kb=kb_folder, regions="prefectures").locate(posts, "user")
    assert rows.region.tolist() == ["大分県", "北海道"]


def test_the_default_model_keeps_its_knowledge_base_and_places_what_it_never_saw(tmp_path, kb_folder):
    shutil.copytree(kb_folder, tmp_path / "kb")
    archive = write_lines(tmp_path / "a.jsonl", sightseeing(200, {**NEW_SIGHTS, "鞆の浦": "広島県"}))
    geo_ray.train(
        archive, tmp_path / "m", regions="prefectures", kb=tmp_path / "kb", settings={**QUICK, "encoder.min_count": 999}
    )
    shutil.rmtree(tmp_path / "kb")
    assert geo_ray.load(tmp_path / "m").locate([{"text": "雪見の滝に着いた"}]).region[0] == "北海道"
    assert str(tmp_path) not in (tmp_path / "m/model.json").read_text()
    assert not (tmp_path / "m/vectors.safetensors").exists()


def test_evaluate_gives_the_papers_tables(run, kb_folder, model_folder):
    posts = [
        {"text": "雪見の滝", "region": "北海道"},
        {"text": "雪見の滝です", "region": "Hokkaido"},
        {"text": "雪見の滝にいる", "region": "JP-44"},
        {"text": "紅葉の湯、また紅葉の湯", "region": "大分県"},
        {"text": "おはよう", "region": "沖縄県"},
    ]
    write_lines(Path("p.jsonl"), posts)
    figures = figures_of(run, f"p.jsonl {JAPAN} --kb {kb_folder} --against {model_folder}")
    counts = {name: (own["n"], own["accuracy"]) for name, own in figures["by_mentions"].items()}
    assert counts == {"0": (1, 0), "1": (3, pytest.approx(200 / 3)), "2": (1, 100), "3": (0, None), "4+": (0, None)}
    assert (figures["accuracy"], figures["with_mentions"]) == (60, {"n": 4, "accuracy": 75})
    regions = {row["region"]: (row["n"], row["f_score"]) for row in figures["regions"]}
    assert (regions["北海道"], regions["大分県"], regions["沖縄県"]) == ((2, 80), (2, pytest.approx(200 / 3)), (1, 0))
    test = figures["against"]["sign_test"]
    assert 20 * (test["wins"] - test["losses"]) == 60 - figures["against"]["accuracy"]
    out = run(f"evaluate p.jsonl {JAPAN} --kb {kb_folder} --against built-in")[1]
    assert "F-score" in out and "linked mentions" in out and "right on 0, only the other on 0; p = 1" in out


def test_users_are_compared_in_pairs(run, model_folder):
    figures = figures_of(run, f"a.jsonl --model {model_folder} --against built-in")
    other, test = figures_of(run, "a.jsonl"), figures["against"]["sign_test"]
    assert figures["against"]["acc161"] == other["acc161"]
    assert test["wins"] - test["losses"] == round((figures["acc161"] - other["acc161"]) * figures["n"] / 100)


def test_given_links_replace_the_linkers(run, kb_folder):
    posts = [{"id": "1", "text": "府中に来た", "region": "広島県"}, {"id": "2", "text": "雪見の滝", "region": "北海道"}]
    write_lines(Path("p.jsonl"), [*posts, {"id": "3", "text": "あの湯", "region": "大分県"}])
    options = f"p.jsonl {JAPAN} --kb {kb_folder}"

    def right(further=""):
        return {row["region"] for row in figures_of(run, f"{options} {further}")["regions"] if row["f_score"]}

    Path("l.csv").write_text("id,mention,entity\n1,府中,府中 (広島県)\n3,あの湯,紅葉の湯\n1,来た,\n", encoding="utf-8")
    assert (right(), right("--links l.csv")) == ({"北海道"}, {"広島県", "大分県"})
    for row, message in [
        ("1,府中,府中", "l.csv, line 2: the `entity` is not the title"),
        ("1,蔵王,蔵王", "l.csv, line 2: the post's text does not hold the mention"),
        (",府中,蔵王", "l.csv, line 2: there is no `id`"),
    ]:
        Path("l.csv").write_text(f"id,mention,entity\n{row}\n", encoding="utf-8")
        status, _, err = run(f"evaluate {options} --links l.csv")
        assert status == 2 and message in err
    assert "Add --kb" in run(f"evaluate p.jsonl {JAPAN} --links l.csv")[2]


@pytest.mark.parametrize(
    ("encoder", "entities"),
    [
        ("tiny_bert", {"representation": "none"}),
        ("tiny_bert", {"representation": "entity-vec", "position": "infuse"}),
        ("tiny_slow_bert", {"finder": "ginza"}),
    ],
)
def test_the_bert_preset_learns_and_its_model_needs_no_other_file(request, tmp_path, kb_folder, encoder, entities):
    shutil.copytree(request.getfixturevalue(encoder), tmp_path / "bert")
    archive = write_lines(tmp_path / "a.jsonl", sightseeing(160))
    settings = bert_settings(tmp_path / "bert", **entities)
    geo_ray.train(archive, tmp_path / "m", preset="bert", regions="prefectures", kb=kb_folder, settings=settings)
    shutil.rmtree(tmp_path / "bert")
    locator, posts = geo_ray.load(tmp_path / "m"), sightseeing(40, seed=1)
    rows = locator.locate([{"text": post["text"]} for post in posts])
    assert (rows.region == [post["region"] for post in posts]).mean() > 0.8
    assert locator.locate([{"text": posts[7]["text"]}]).confidence[0] == pytest.approx(rows.confidence[7], abs=1e-3)
    assert locator.locate([{"text": "蔵王", "region": "東京都"}]).source[0] == "geotag"


def test_the_transformer_can_be_one_witness_among_the_others(tmp_path, tiny_bert):
    archive = write_lines(tmp_path / "a.jsonl", sightseeing(100))
    settings = {**bert_settings(tiny_bert, representation="MentionVec"), **QUICK, "evidence.enabled": True}
    settings |= {"encoder.epochs": 2, "encoder.min_steps": 1}
    locator = geo_ray.train(archive, tmp_path / "m", preset="bert", regions="prefectures", settings=settings)
    assert locator.locate([{"text": "雪だ", "user_location": "那覇市"}]).region[0] == "沖縄県" not in SIGHTS.values()


def test_vectors_of_another_knowledge_base_are_refused(kb_folder):
    with pytest.raises(UsageError, match="learnt the vectors of another knowledge base"):
        geo_ray.load(Path(__file__).parents[1] / "stored/model-3-bert", kb=kb_folder)


def test_an_encoder_that_cannot_be_had_is_named_before_any_work(run, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    status, _, err = run("train a.jsonl --out m --preset bert --set encoder.name=nobody/no-such-model")
    assert status == 2 and "Cannot load nobody/no-such-model" in err and "--set encoder.name=" in err
    assert "Reading" not in err and not Path("m").exists()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("locate a.jsonl --out o --kb a.jsonl", "is not a knowledge base"),
        ("train a.jsonl --out m --set entities.representation=EntityVec", "Add --preset bert"),
        ("kb build a.jsonl --out kb", "a.jsonl"),
    ],
)
def test_misuse_is_explained(run, command, message):
    status, _, err = run(command)
    assert status == 2 and message in err
