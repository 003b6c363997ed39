import logging
import signal

import pytest

from geo_ray.cli import main
from geo_ray.posts.synthetic import synthetic_tweets
from tests.helpers import write_lines


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(logging.getLogger("geo_ray"), "handlers", [])
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    write_lines(tmp_path / "a.jsonl", synthetic_tweets(100))

    def run(command):
        with pytest.raises(SystemExit) as stop:
            main(command.split())
        return stop.value.code, *capsys.readouterr()

    return run
