"""The one scorer: a model's featuriser, ranker and decoder, set up once and run on subjects."""

import functools
from typing import Any

import numpy as np
import polars as pl

from geo_ray.arrays import Ragged
from geo_ray.config import Config
from geo_ray.decoding.answers import Answers, Decoder
from geo_ray.decoding.belief import rank
from geo_ray.decoding.elsewhere import Elsewhere
from geo_ray.decoding.outcomes import outcomes_of
from geo_ray.encoders import EncoderWitness
from geo_ray.features.featuriser import Featuriser
from geo_ray.features.reading import in_batches
from geo_ray.features.targets import likelihoods, place_labels
from geo_ray.places.regions.atlas import Atlas, with_sites
from geo_ray.places.regions.schemes import scheme_areas
from geo_ray.places.tables import Places
from geo_ray.saved_model import Model


class Scorer:
    def __init__(self, model: Model, config: Config | None = None) -> None:
        config = config or Config()
        self.model, self._output = model, config.output
        self.areas = scheme_areas(config.regions) if config.regions.scheme else model.areas
        if self.areas and model.areas and model.areas.stands_for(self.areas):
            self.areas = model.areas

    def answer(self, subjects: pl.DataFrame) -> Answers:
        return Answers(*map(np.concatenate, zip(*map(self._answer, in_batches(subjects)), strict=True)))

    def judge(self, examples: pl.DataFrame) -> pl.DataFrame:
        """The outcome for each labelled subject. The model sees none of the labels."""
        truth = place_labels(examples, self.areas)
        usable = truth.is_usable(self.areas)
        return outcomes_of(self.answer(examples.filter(usable)), truth.where(usable), self.places, self.areas)

    def ranking_examples(self, examples: pl.DataFrame) -> dict[str, Ragged]:
        """What a ranker learns from: each candidate's features, and how well it accounts for the label."""
        _, candidates = self.featuriser(examples)
        fits = likelihoods(candidates, place_labels(examples, self.areas), self.places, self._atlas)
        features = candidates.features.astype(np.float16)
        return {
            "features": Ragged(candidates.rows * features.shape[1], features.ravel()),
            "likelihood": Ragged(candidates.rows, fits.astype(np.float32)),
        }

    def prepare(self) -> None:
        """Build now what is otherwise built on first use, so that a bad setting fails before any work."""
        _ = self.featuriser, self.decoder

    @functools.cached_property
    def places(self) -> Places:
        return with_sites(self.model.areas, None if self.areas is self.model.areas else self.areas)

    @functools.cached_property
    def featuriser(self) -> Featuriser:
        witness = EncoderWitness(self.model.encoder, self.places) if self.model.encoder else None
        return Featuriser(self.model.priors, self.places, witness, self._output.within)

    @functools.cached_property
    def decoder(self) -> Decoder:
        is_own, calibration = self.areas is self.model.areas, dict(self.model.calibration)
        any_named = any(areas and areas.are_named for areas in (self.areas, self.model.areas))
        # The chance that a named area is right is calibrated only for the areas that a model was trained on.
        if any_named and not is_own:
            calibration.pop("confidence", None)
        return Decoder(self.places, calibration, self._atlas, any_named and is_own, self._output.within)

    def _answer(self, subjects: pl.DataFrame) -> Answers:
        evidence, candidates = self.featuriser(subjects)
        belief = rank(candidates, self.model.ranker)
        return self.decoder(self._elsewhere(belief, candidates) if self._elsewhere else belief, evidence)

    @functools.cached_property
    def _atlas(self) -> Atlas | None:
        return Atlas(self.areas, self.places) if self.areas else None

    @functools.cached_property
    def _elsewhere(self) -> Elsewhere | None:
        encoder = self.model.encoder
        return Elsewhere(encoder.classes, self.places, self._output.elsewhere) if encoder else None

    def __getstate__(self) -> dict[str, Any]:
        """Without the gazetteer, which each process maps for itself."""
        return {"model": self.model, "_output": self._output, "areas": self.areas}
