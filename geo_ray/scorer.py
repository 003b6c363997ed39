"""The one scorer: a model's featuriser, ranker and decoder, set up once and run on subjects."""

import functools
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from geo_ray.arrays import Ragged, to_frame
from geo_ray.config import Config
from geo_ray.decoding.adapter import Adapter
from geo_ray.decoding.answers import ANSWER_COLUMNS, GEOTAG, Answers, Decoder
from geo_ray.decoding.belief import Belief, encoders_belief, rank
from geo_ray.decoding.elsewhere import Elsewhere
from geo_ray.decoding.outcomes import outcomes_of
from geo_ray.decoding.shift import SHIFT, Expectation, Shift
from geo_ray.encoder_witness import EncoderWitness
from geo_ray.encoders import ENCODERS
from geo_ray.entities.ginza import require_ginza
from geo_ray.features.candidates import Candidates
from geo_ray.features.evidence import Evidence
from geo_ray.features.featuriser import Featuriser, Heard, remember
from geo_ray.features.reading import in_batches
from geo_ray.features.targets import likelihoods, place_labels
from geo_ray.graph.votes import TOLD
from geo_ray.places.regions.atlas import Atlas, with_sites
from geo_ray.places.regions.schemes import scheme_areas
from geo_ray.places.tables import Places
from geo_ray.posts.contacts import CONTACT_COLUMNS
from geo_ray.saved_model import Model, builtin_model

if TYPE_CHECKING:
    from geo_ray.places.regions.areas import Areas

# Past this share of strangers or of crowds, an archive is unlike the one that a model was calibrated on.
MOSTLY = 0.5


class Scorer:
    def __init__(self, model: Model, config: Config | None = None, areas: "Areas | None" = None) -> None:
        """`areas` take the place of those that the config names."""
        config = config or Config()
        self.model, self._output = model, config.output
        self.areas = areas or (scheme_areas(config.regions) if config.regions.scheme else model.areas)
        if self.areas and model.areas and model.areas.stands_for(self.areas):
            self.areas = model.areas

    def extras(self, by_user: bool) -> list[str]:
        """The further columns that subjects need."""
        encoder, accounts = self.model.encoder, self.model.accounts
        asked = ENCODERS[encoder.config.kind].asks if encoder else ()
        return [*asked, *(CONTACT_COLUMNS if accounts and (by_user or len(accounts.table)) else ())]

    @property
    def is_heavy(self) -> bool:
        return bool(self.model.encoder and ENCODERS[self.model.encoder.config.kind].is_heavy)

    @property
    def needs_mentioners(self) -> bool:
        return "mentioners" in self.extras(by_user=True)

    def answer(self, subjects: pl.DataFrame) -> Answers:
        parts = (self._answer(batch, self.featuriser.hear(batch)) for batch in in_batches(subjects))
        return Answers(*map(np.concatenate, zip(*parts, strict=True)))

    def summarise(self, subjects: pl.DataFrame) -> pl.DataFrame:
        """Each subject's answer, and its evidence in place of its words: all that `revise` needs."""

        def summary(batch: pl.DataFrame) -> pl.DataFrame:
            heard = self.featuriser.hear(batch)
            return remember(batch, heard).hstack(self._answer(batch, heard).to_frame())

        return pl.concat(map(summary, in_batches(subjects)))

    def revise(self, summaries: pl.DataFrame) -> Answers:
        """The summaries' answers, worked out again for those who were TOLD something, or for all after a SHIFT.

        What the input states stands.
        """
        answers = Answers(*(own.copy() for own in Answers.of_frame(summaries)))
        news = [summaries[name].is_not_null().to_numpy() for name in (TOLD, SHIFT) if name in summaries]
        told = np.flatnonzero(np.any(news, axis=0) & (answers.reason_kinds[:, 0] != GEOTAG))
        if len(told):
            parts = (self._answer(batch, self.featuriser.recall(batch)) for batch in in_batches(summaries[told]))
            for column, revised in zip(answers, zip(*parts, strict=True), strict=True):
                column[told] = np.concatenate(revised)
        return answers

    def judge(self, examples: pl.DataFrame) -> pl.DataFrame:
        """The outcome for each labelled subject or summary. The model sees none of the labels."""
        examples = self.usable(examples)
        answer = self.revise if ANSWER_COLUMNS.keys() <= set(examples.columns) else self.answer
        return outcomes_of(answer(examples), place_labels(examples, self.areas), self.places, self.areas)

    def usable(self, examples: pl.DataFrame) -> pl.DataFrame:
        return examples.filter(place_labels(examples, self.areas).is_usable(self.areas))

    def ranking_examples(self, examples: pl.DataFrame) -> pl.DataFrame:
        """What a ranker learns from: each candidate's features, and how well it accounts for the label."""

        def listed(batch: pl.DataFrame) -> pl.DataFrame:
            _, candidates = self.featuriser(batch, every_kind=True)
            fits = likelihoods(candidates, place_labels(batch, self.areas), self.places, self._atlas)
            features = Ragged(candidates.rows * len(candidates.features), candidates.features.T.astype("f2").ravel())
            return to_frame({"features": features, "likelihood": Ragged(candidates.rows, fits.astype(np.float32))})

        return pl.concat(map(listed, in_batches(examples)))

    def prepare(self) -> None:
        """Build now what is otherwise built on first use, so that a bad setting fails before any work."""
        _ = self.featuriser, self.decoder
        if (linker := self.model.linker) and linker.config.needs_ginza(bool(self.model.ranker)):
            require_ginza()

    @functools.cached_property
    def places(self) -> Places:
        return with_sites(self.model.areas, None if self.areas is self.model.areas else self.areas)

    @functools.cached_property
    def witness(self) -> EncoderWitness | None:
        model = self.model
        return EncoderWitness(model.encoder, self.places, not model.ranker) if model.encoder else None

    @functools.cached_property
    def featuriser(self) -> Featuriser:
        model, witness = self.model, self.witness
        is_alone = bool(witness and not model.ranker)
        return Featuriser(
            model.priors, self.places, witness, model.accounts, self._output.within, is_alone, model.linker
        )

    @functools.cached_property
    def decoder(self) -> Decoder:
        is_exact = self.areas is self.model.areas and (self._has_named_areas or not self.model.ranker)
        return Decoder(self.places, self._atlas, is_exact, self._output.within, bool(self.model.ranker))

    @functools.cached_property
    def adapter(self) -> Adapter:
        encoder, posters = self.model.encoder, self.featuriser.context.posters
        elsewhere = Elsewhere(encoder.classes, self.places, posters, builtin_model().ranker) if encoder else None
        return Adapter(
            Expectation(posters, self.model.census, elsewhere, self._output.elsewhere), elsewhere, self.places
        )

    def believe(self, subjects: pl.DataFrame, heard: Heard) -> tuple[Belief, Evidence, Candidates]:
        evidence, candidates = self.featuriser.complete(subjects, heard)
        if not self.model.ranker:
            return encoders_belief(candidates, self.places), evidence, candidates
        return self.adapter(rank(candidates, self.model.ranker), candidates, Shift.of(subjects)), evidence, candidates

    def _answer(self, subjects: pl.DataFrame, heard: Heard) -> Answers:
        return self.decoder(*self.believe(subjects, heard)[:2], self._calibration(Shift.of(subjects) or Shift(0)))

    def _calibration(self, shift: Shift) -> dict[str, list[float]]:
        """One holds only for archives like those that it was fitted on."""
        if sum(shift.crowds) > MOSTLY:
            return {}
        model = builtin_model() if shift.strangers > MOSTLY else self.model
        # The chance that a named area is right is calibrated only for the areas that a model was trained on.
        is_foreign = self._has_named_areas and self.areas is not model.areas
        return {name: own for name, own in model.calibration.items() if not (is_foreign and name == "confidence")}

    @property
    def _has_named_areas(self) -> bool:
        return any(areas and areas.are_named for areas in (self.areas, self.model.areas))

    @functools.cached_property
    def _atlas(self) -> Atlas | None:
        return Atlas(self.areas, self.places) if self.areas else None

    def __getstate__(self) -> dict[str, Any]:
        """Without the gazetteer, which each process maps for itself."""
        return {"model": self.model, "_output": self._output, "areas": self.areas}
