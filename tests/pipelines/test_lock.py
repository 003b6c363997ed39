import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import geo_ray
from geo_ray.errors import Outage
from geo_ray.pipelines import lock as locking
from geo_ray.pipelines.lock import Lock
from geo_ray.storage import Location


@pytest.fixture(params=["disk", "s3"])
def folder(request, tmp_path, monkeypatch):
    monkeypatch.setattr(locking, "RENEW_SECONDS", 0.05)
    monkeypatch.setattr(locking, "LEASE_SECONDS", 1.5)
    return Location.of(tmp_path) if request.param == "disk" else request.getfixturevalue("bucket") / "out"


@pytest.fixture(params=["one machine", "two machines"])
def machines(request, monkeypatch):
    if request.param == "two machines":
        monkeypatch.setattr(locking, "is_alive", lambda sign: None)


@pytest.mark.usefixtures("machines")
def test_a_second_run_is_refused_until_the_first_ends(folder):
    first = Lock(folder)
    with first.held():
        with pytest.raises(geo_ray.UsageError, match="Another run is writing"), Lock(folder).held():
            pass
        first.check()
    with Lock(folder).held():
        assert len([name for name in folder.names() if name[0] != "."]) == 1
    assert folder.names() == []


@pytest.mark.usefixtures("machines")
def test_of_runs_that_start_together_one_goes_on(folder):
    start, refused = threading.Barrier(3), threading.Semaphore(0)

    def run(_):
        start.wait()
        try:
            with Lock(folder).held():
                return refused.acquire(timeout=10) and refused.acquire(timeout=10)
        except geo_ray.UsageError:
            refused.release()
            return None

    with ThreadPoolExecutor(3) as pool:
        assert sorted(pool.map(run, range(3)), key=bool) == [None, None, True]


@pytest.mark.parametrize("age", [0, 86_400])
def test_the_claim_of_a_run_that_died_on_another_machine_is_cleared(folder, age):
    dead = folder / f"_lock-{'0' * 32}"
    dead.write_bytes(json.dumps({"at": time.time() - age, "is_held": True}).encode())
    with Lock(folder).held():
        assert not dead.exists()


def test_a_run_that_was_taken_for_dead_goes_no_further(folder, monkeypatch):
    monkeypatch.setattr(locking, "RENEW_SECONDS", 100)
    stalled = Lock(folder)
    with stalled.held():
        (folder / folder.names()[0]).remove_file()
        with pytest.raises(Outage, match="took over"):
            stalled.check()
