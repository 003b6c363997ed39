"""The README's and the docs' commands and examples, as they are written. Only the models are made smaller."""

import logging
import re
import shlex
import shutil
import signal
from pathlib import Path

import pytest

from geo_ray import config
from geo_ray.cli import main
from geo_ray.posts.synthetic import synthetic_tweets
from tests.helpers import QUICK, TINY_FUSION, write_lines
from tests.japan import PLACES, sightseeing

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
# A cluster, a download, a benchmark, or another program.
NOT_LOCAL = re.compile(r"s3://|^\s*ray |--preset bert|jawiki|DATA|benchmarks/|^tensorboard|^chromium", re.MULTILINE)
SMALL = {**QUICK, **TINY_FUSION, "encoder.min_steps": 20, "encoder.epochs": 2, "encoder.fields": "location"}
TWEETS = list(synthetic_tweets(300, geotagging=0.8))


def blocks(page):
    found = re.findall(
        r"^ *```(sh|python|toml)\n(.*?)^ *```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )
    return [(language, text) for language, text in found if not NOT_LOCAL.search(text)]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """With the files that the pages take for granted."""
    load = config.load_config
    monkeypatch.setattr(
        config, "load_config", lambda settings=(), **rest: load(settings=SMALL | dict(settings), **rest)
    )
    monkeypatch.setattr(logging.getLogger("geo_ray"), "handlers", [])
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.chdir(tmp_path)
    others = list(synthetic_tweets(100, geotagging=0.8, seed=1))
    for name in "archive/a.jsonl", "user_info.train.gz", "wnut/train/a.jsonl":
        write_lines(tmp_path / name, TWEETS)
    for name in (
        "other-archive/a.jsonl",
        "user_info.dev.gz",
        "user_info.test.gz",
        "wnut/dev/a.jsonl",
        "wnut/test/a.jsonl",
    ):
        write_lines(tmp_path / name, others)
    homes = {own["user"]["id_str"]: own["coordinates"]["coordinates"] for own in TWEETS + others if own["coordinates"]}
    labels = "user,lon,lat\n" + "".join(f"{user},{lon},{lat}\n" for user, (lon, lat) in homes.items())
    tables = {"wnut-users.csv": labels, "wnut-test-users.csv": labels, "places.csv": PLACES, "forget.txt": "7"}
    for name, content in (tables | {"posts.csv": "Tweet,Place\nhello,Leeds\n"}).items():
        (tmp_path / name).write_text(content, encoding="utf-8")
    write_lines(tmp_path / "posts/a.jsonl", sightseeing(60))
    return tmp_path


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if blocks(page)])
def test_the_examples_run(folder, model_folder, name):
    if not re.search(r"--out model\b", PAGES[name].read_text(encoding="utf-8")):
        shutil.copytree(model_folder, folder / "model")
    # A page may show a file after the command that reads it.
    for language, text in sorted(blocks(PAGES[name]), key=lambda block: block[0] != "toml"):
        if language == "toml":
            (folder / text.partition("\n")[0].removeprefix("# ")).write_text(text)
        elif language == "python":
            exec(text, {})
        else:
            for line in text.replace("\\\n", "").splitlines():
                run(shlex.split(line, comments=True))


def run(words):
    if words == ["make", "demo"]:
        words = re.search(r"^demo:.*\n\t\$\(BIN\)/(.*)", (ROOT / "Makefile").read_text(), re.MULTILINE)[1].split()
    if words not in ([], ["make", "test"], ["source", ".venv/bin/activate"]):
        with pytest.raises(SystemExit) as stop:
            main(words[1:])
        assert (words[0], stop.value.code) == ("geo-ray", 0), words


@pytest.mark.parametrize("page", [*PAGES.values(), ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE) if anchor else []
        assert target.exists() and (
            not anchor or anchor in [re.sub(r"[^\w -]", "", own.lower()).replace(" ", "-") for own in headings]
        )


def test_the_code_that_the_papers_page_names_is_there():
    paths = re.findall(r"`([\w/]+(?:\.py|\.toml|/))`", PAGES["papers.md"].read_text(encoding="utf-8"))
    assert len(paths) > 20 and [own for own in paths if not (ROOT / "geo_ray" / own).exists()] == ["geo_ray/"]
