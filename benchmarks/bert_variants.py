"""Train the plain transformer and each entity variant on the monuments, and compare them on its dev texts.

python benchmarks/bert_variants.py DATA --models FOLDER
"""

from pathlib import Path

import polars as pl
from default_accuracy import parse_arguments
from transformer_speed import SMALL_CORPUS

import geo_ray
from geo_ray.config import Config
from geo_ray.evaluation.tables import sign_test
from geo_ray.features.reading import Reading
from geo_ray.pipelines.engine import THREADS
from geo_ray.pipelines.kb import build_kb
from geo_ray.posts.archive import open_archive
from geo_ray.posts.labels import examples_of

REPRESENTATIONS = "MentionVec", "EntityVec", "ConvertedEntityVec", "ConvertedBERTVec"
VARIANTS = {
    "plain": {"representation": "none"},
    **{
        f"{representation}, {position}": {"representation": representation, "position": position}
        for representation in REPRESENTATIONS
        for position in ("concat", "infuse")
    },
}


def labelled_posts(file: Path) -> pl.DataFrame:
    config = Config()
    posts, _ = THREADS.read(open_archive([str(file)], config.input, config.runtime.split_bytes), config.input)
    return examples_of(posts.collect(), "post")


def main() -> None:
    arguments = parse_arguments(__doc__)
    japan, kb, is_right = arguments.data / "japan", arguments.models / "kb", {}
    build_kb([str(japan / "places.csv")], str(kb), Config(), replace=True)
    train, dev = (japan / "monuments" / f"{split}.jsonl" for split in ("train", "dev"))
    posts = labelled_posts(dev)
    columns = "model", "accuracy", "with a link", "linked", "p against plain", "p against MentionVec"
    print(f"| {' | '.join(columns)} |\n|{' --- |' * len(columns)}")
    for name, entities in VARIANTS.items():
        settings = {**SMALL_CORPUS, "entities": {"finder": "dictionary", **entities}}
        options = {"preset": "bert", "regions": "prefectures", "kb": kb, "settings": settings}
        locator = geo_ray.train(train, arguments.models / "bert", dev=dev, replace=True, **options)
        right = locator.scorer.judge(posts)["in_region"]
        is_right[name], is_linked = right, Reading(posts, locator.model.linker).links.counts(len(posts)) > 0
        rivals = "plain", f"MentionVec, {entities.get('position', 'concat')}"
        tests = (
            f"{sign_test(right, is_right[rival])['p_value']:.2g}" if rival in is_right and rival != name else ""
            for rival in rivals
        )
        shares = (f"{100 * own.mean():.1f}" for own in (right, right.filter(is_linked), is_linked))
        print(f"| {' | '.join([name, *shares, *tests])} |", flush=True)


if __name__ == "__main__":
    main()
