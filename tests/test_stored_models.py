"""A model of each released format, trained on synthetic tweets, still gives the answers that it gave."""

import json
from pathlib import Path

import pytest

import geo_ray

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("folder", sorted(STORED.glob("model-*/")), ids=lambda folder: folder.name)
def test_a_stored_model_answers_as_it_did(folder):
    cases = json.loads(folder.with_suffix(".json").read_text(encoding="utf-8"))
    rows = geo_ray.load(folder).locate([case["post"] for case in cases])
    assert rows.region.tolist() == [case["region"] for case in cases]
    # A later gazetteer has slightly different populations.
    assert rows.confidence.tolist() == pytest.approx([case["confidence"] for case in cases], abs=0.05)


@pytest.mark.parametrize("folder", sorted(STORED.glob("kb-*/")), ids=lambda folder: folder.name)
def test_a_stored_knowledge_base_opens(folder):
    assert geo_ray.load(kb=folder, regions="prefectures").locate([{"text": "架空の丘に着いた"}]).region[0] == "長野県"
