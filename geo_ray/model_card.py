"""The card that a trained model carries: its data, settings, figures and limits."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from geo_ray.config import Config, flatten
from geo_ray.evaluation.metrics import in_words


def model_card(manifest: Mapping[str, Any]) -> str:
    """Of a model, by its manifest. One from before the cards lacks some of it."""
    training, kind = manifest["training"], manifest["encoder"]["kind"]
    what = "users' homes" if manifest["unit"] == "user" else "single posts"
    answers = "the areas that it holds" if manifest["has_regions"] else "cities"
    sections = {
        "Data": _data(training, manifest["unit"]),
        "Settings": _settings(training["settings"]),
        "Figures": _figures(training),
        "Limits": _limits(manifest),
    }
    opening = f"# A geo-ray model\n\nIt places {what} among {answers}, with the `{kind}` encoder."
    return "\n\n".join([opening, *(f"## {title}\n\n" + "\n".join(lines) for title, lines in sections.items())]) + "\n"


def _data(training: Mapping[str, Any], unit: str) -> Iterator[str]:
    yield f"- It was trained on {training['examples']:,} labelled {unit}s."
    if data := training.get("data"):
        dates = f", from {' to '.join(dict.fromkeys(data['months']))}" if data["months"] else ""
        yield f"- The input had {data['posts']:,} posts ({', '.join(data['formats'])}){dates}."
        yield (
            "- Its fields were filled: "
            + ", ".join(f"`{name}` {own:.0%}" for name, own in data["filled"].items())
            + "."
        )
        yield (
            "- The labels are mostly in: "
            + ", ".join(f"{code} {own:.0%}" for code, own in data["countries"].items())
            + "."
        )


def _settings(settings: Mapping[str, Any]) -> Iterator[str]:
    defaults = dict(flatten(Config().model_dump(mode="json")))
    changed = [f"{key} = {json.dumps(value)}" for key, value in flatten(settings) if value != defaults.get(key)]
    yield "`model.json` has them all. " + ("These are not the defaults:" if changed else "They are the defaults.")
    yield from ["", *(f"    {line}" for line in changed)] if changed else ()


def _figures(training: Mapping[str, Any]) -> Iterator[str]:
    if not (dev := training["dev"]):
        yield "There were too few labels to hold any out, so none were measured."
        return
    yield f"On {dev['n']:,} {dev['by']}s that it was not trained on. If a sweep chose it by these, they flatter it."
    yield from ["", "| | figure | 95% interval |", "| --- | --- | --- |"]
    for label, (figure, interval) in in_words(dev).items():
        yield f"| {label} | {figure} | {interval} |"


def _limits(manifest: Mapping[str, Any]) -> Iterator[str]:
    training = manifest["training"]
    yield "- People who geotag are not typical users. The figures and the confidences hold for people like them, in"
    yield "  the same places and months. Measure it on your own data with `geo-ray evaluate --report`."
    if fields := training.get("leans_on"):
        yield f"- It does worse on input that lacks {', '.join(f'`{name}`' for name in fields)}."
    yield "- Its answers are guesses about people, and so personal data. Count them; do not act on any one."
    if training.get("is_shared"):
        yield "- Every account was taken out of this copy. The figures and the confidences are from before that, so it"
        yield "  may do worse. It still holds hashes of words and names that three or more users had."
    else:
        yield "- It holds hashes of accounts, where anyone can look a handle up. `geo-ray share` takes them out."
