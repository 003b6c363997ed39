"""Why a user got their answer: the candidates, the evidence and, for the fusion network, what attention chose."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from geo_ray.decoding.columns import RESOLUTIONS
from geo_ray.features.candidates import AROUND, AT, CLOSE, has_kind, weight_at
from geo_ray.features.evidence import KINDS
from geo_ray.features.fusion import FusionVocabulary, words_of
from geo_ray.features.reading import Reading
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.regions.atlas import towns_of
from geo_ray.places.tables import TOWN, WORLD
from geo_ray.posts.contacts import written_mentions
from geo_ray.scorer import Scorer

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Explanation:
    answer: dict[str, Any]  # the row that `locate` gives when it has no geotag to go by
    candidates: "pd.DataFrame"  # place, level, belief, and the weight of each kind of evidence for it
    evidence: "pd.DataFrame"  # kind, place, weight, and the contacts that it stands for
    words: "pd.DataFrame"  # field, word, attention
    contacts: "pd.DataFrame"  # account, attention

    def __repr__(self) -> str:
        tables = {name: own for name, own in vars(self).items() if name != "answer" and len(own)}
        shown = (f"\n\n{name}:\n{own.to_string(index=False)}" for name, own in tables.items())
        return "{region} (resolution {resolution}, confidence {confidence})".format(**self.answer) + "".join(shown)


def explain(
    scorer: Scorer, user: pl.DataFrame, summary: pl.DataFrame, answer: dict[str, Any], posts: pl.DataFrame, top: int
) -> Explanation:
    """`user` is the subject, and `summary` what became of it. `posts` have the names of the accounts."""
    belief, evidence, candidates = scorer.believe(summary, scorer.featuriser.recall(summary))
    belief = belief._replace(place=belief.place[: len(candidates.place)], share=belief.share[: len(candidates.place)])
    level = scorer.places.level[belief.place]
    support = {
        name: np.where(
            level == TOWN,
            weight_at(candidates, kind, CLOSE),
            weight_at(candidates, kind, AT) + weight_at(candidates, kind, AROUND),
        )
        for kind, name in enumerate(KINDS)
        if has_kind(candidates, kind)
    }
    named = {"place": _titles(belief.place, scorer), "level": RESOLUTIONS.replace("none", "world")[level.astype(int)]}
    listed = pl.DataFrame({**named, "belief": belief.share, **support}).sort("belief", descending=True).head(top)
    pieces = {"kind": np.array(KINDS)[evidence.kind], "place": _titles(evidence.place, scorer)}
    heard = pl.DataFrame({**pieces, "weight": evidence.weight, "contacts": evidence.people}).filter(
        pl.col("weight") > 0
    )
    tables = listed, heard, *_attended(scorer, user, posts, top)
    rounded = (own.with_columns(pl.selectors.float().cast(pl.Float64).round(4)).to_pandas() for own in tables)
    return Explanation(answer, *rounded)


def _titles(places: np.ndarray, scorer: Scorer) -> pl.Series:
    titles = gazetteer().descriptions["title"].gather(towns_of(places, scorer.places))
    return titles.scatter(np.flatnonzero(scorer.places.level[places] == WORLD), "anywhere else")


def _attended(scorer: Scorer, user: pl.DataFrame, posts: pl.DataFrame, top: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A word that comes several times has the sum of its weights."""
    found = [pl.DataFrame(schema={"field": pl.String, "word": pl.String, "attention": pl.Float64})]
    if (encoder := scorer.model.encoder) and encoder.config.kind == "fusion" and scorer.witness:
        reading, names = Reading(user), _account_names(posts)
        words = words_of(reading, FusionVocabulary(encoder.vocabulary), names)
        for field, weights in scorer.witness.attention(reading).items():
            found.append(
                pl.DataFrame(
                    {"field": [field] * len(weights), "word": words[field], "attention": weights}, found[0].schema
                )
            )
    summed = pl.concat(found).group_by("field", "word", maintain_order=True).sum()
    best = summed.sort(pl.col("field").rle_id(), -pl.col("attention")).group_by("field", maintain_order=True).head(top)
    is_account = pl.col("field") == "network"
    return best.filter(~is_account), best.filter(is_account).select(account="word", attention="attention")


def _account_names(posts: pl.DataFrame) -> pl.Series:
    stated = pl.col("mentioned").str.extract_all(r"[^ =]+")
    names = (
        posts.select(pl.concat_list("user_id", "user_handle")),
        posts.select(stated),
        posts.select(written_mentions(pl.col("text"))),
    )
    return pl.concat(own.to_series().explode() for own in names).drop_nulls().unique(maintain_order=True)
