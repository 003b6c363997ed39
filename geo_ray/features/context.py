"""Where people with a given language and clock tend to be, before any name is read."""

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from geo_ray.features.evidence import Pieces
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.tables import WORLD

# Twitter's codes, and languages that its detector takes for one another.
_LANGUAGES = {"in": ["id", "ms"], "id": ["id", "ms"], "msa": ["ms"], "tl": ["fil"], "iw": ["he"], "no": ["nb"]}
_SCRIPTS = {
    "ja": r"[\p{Hiragana}\p{Katakana}]{3}",
    "ko": r"\p{Hangul}{3}",
    "th": r"\p{Thai}{3}",
    "ar": r"\p{Arabic}{3}",
}
_WRITTEN = pl.concat_str("text", "user_description", "user_location", ignore_nulls=True)
_BY_SCRIPT = pl.coalesce(pl.when(pl.nth(0).str.contains(own)).then(pl.lit(code)) for code, own in _SCRIPTS.items())
_AMERICAN_ZONES = {
    "eastern time (us & canada)": "America/New_York",
    "central time (us & canada)": "America/Chicago",
    "mountain time (us & canada)": "America/Denver",
    "pacific time (us & canada)": "America/Los_Angeles",
    "arizona": "America/Phoenix",
    "alaska": "America/Anchorage",
    "hawaii": "Pacific/Honolulu",
}
# How likely a post is to be in a language that its country does not speak.
ENGLISH_ABROAD, OTHERS_ABROAD = 0.1, 0.003
# Set by judgement: the data that the built-in model is fitted on has no time zones.
WRONG_CLOCK, NAMED_ZONE = 0.1, 4.0
PROPOSED_COUNTRIES, PROPOSED_CITIES = 2, 2


class Contexts(NamedTuple):
    """A place's prior for a subject is its people times `lift[of_row[subject], its zone]`."""

    of_row: np.ndarray
    lift: np.ndarray  # [contexts, zones]; row 0 is for knowing nothing


class ContextPrior:
    def __init__(self, adoption: Mapping[str, float], within: Sequence[str] = ()) -> None:
        """`adoption` is how much each country posts for its size. Countries not `within` get no prior."""
        earth = gazetteer()
        self._places, self._zones = earth.places, earth.zones
        self._people = earth.zones["people"].to_numpy()
        self._country = earth.zones["country_row"].to_numpy()
        self._wide = np.array([*earth.countries.values(), earth.world])
        self._posting = self._people * [adoption.get(code, 1.0) for code in earth.zones["country"]]
        if within:
            self._posting *= np.isin(self._country, earth.country_rows(list(within)))
        self._describe = functools.lru_cache(4096)(self._describe_anew)

    def __call__(self, subjects: pl.DataFrame, languages: pl.Series) -> tuple[Contexts, Pieces]:
        named = pl.DataFrame([languages, subjects["user_utc_offset"], subjects["user_timezone"]])
        _, first, of_row = np.unique(named.hash_rows().to_numpy(), return_index=True, return_inverse=True)
        keys, of_row = [(None, None, None), *named[first].rows()], of_row + 1
        lift, place, weight = map(np.stack, zip(*(self._describe(*key) for key in keys), strict=True))
        row = np.repeat(np.arange(len(subjects)), place.shape[1])
        pieces = Pieces(row, place[of_row].ravel(), weight[of_row].ravel(), np.full(len(row), WORLD))
        return Contexts(of_row, lift), pieces

    @functools.cached_property
    def posters(self) -> np.ndarray:
        """Each place's share of all who post."""
        earth = gazetteer()
        rates = self._posting / self._people / self._posting.sum()
        return earth.summed(earth.places.people[earth.towns] * rates[earth.places.zone[earth.towns]])

    def _describe_anew(self, lang: str | None, offset: int | None, timezone: str | None) -> tuple:
        share = self._posting * self._language_fit(lang) * self._clock_fit(offset, timezone)
        share /= share.sum()
        by_country = np.bincount(self._country - self._wide[0], share, len(self._wide) - 1)
        lift = np.concatenate([share / self._people, np.append(by_country, 1) / self._places.people[self._wide]])
        hubs = self._zones["hub"].to_numpy()
        by_hub = np.minimum(share, lift[: len(hubs)] * self._places.people_around[hubs])
        countries, cities = np.argsort(-by_country)[:PROPOSED_COUNTRIES], np.argsort(-by_hub)[:PROPOSED_CITIES]
        places = np.concatenate([self._wide[countries], hubs[cities]])
        return lift.astype(np.float32), places, np.concatenate([by_country[countries], by_hub[cities]])

    def _language_fit(self, lang: str | None) -> np.ndarray | float:
        if lang is None:
            return 1.0
        code = lang.replace("_", "-").partition("-")[0]
        zone, language, share = self._speakers
        spoken = np.bincount(zone, share * np.isin(language, _LANGUAGES.get(code, [code])), len(self._people))
        return spoken + (ENGLISH_ABROAD if code == "en" else OTHERS_ABROAD)

    def _clock_fit(self, offset: int | None, timezone: str | None) -> np.ndarray | float:
        if offset is None and timezone is None:
            return 1.0
        # Twitter names most zones after the city in their IANA name.
        name = _AMERICAN_ZONES.get((timezone or "").lower(), timezone or "").lower().replace(" ", "_")
        named = (("/" + self._zones["timezone"].str.to_lowercase()).str.ends_with(f"/{name}")).to_numpy()
        winter, summer = (self._zones["offsets"].list.get(season, null_on_oob=True).to_numpy() for season in (0, 1))
        on_time = winter == winter[named][0] if named.any() else (winter == offset) | (summer == offset)
        return np.where(on_time, 1, WRONG_CLOCK) * np.where(named, NAMED_ZONE, 1)

    @functools.cached_property
    def _speakers(self) -> tuple[np.ndarray, ...]:
        spoken = self._zones.select("zone", "languages").explode("languages").unnest("languages").drop_nulls()
        return spoken["zone"].to_numpy(), np.array(spoken["language"].to_list()), spoken["share"].to_numpy()


def languages_of(subjects: pl.DataFrame) -> pl.Series:
    """The stated language or, without one, the one that the script gives away."""
    lang = subjects["lang"].clone()
    if lang.has_nulls():
        rows = lang.is_null().arg_true()
        lang.scatter(rows, subjects[rows].select(_WRITTEN).select(_BY_SCRIPT).to_series())
    return lang
