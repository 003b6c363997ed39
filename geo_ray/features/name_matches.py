"""Place names in a profile or a post, each described so that a small network can say how far to trust it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from geo_ray.arrays import kernel
from geo_ray.features import senses as tied
from geo_ray.features.context import Contexts
from geo_ray.features.evidence import DESCRIPTION, LOCATION, TEXT, Pieces
from geo_ray.features.senses import Senses, weigh_senses
from geo_ray.perceptron import perceptron
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.mentions import Mentions, find_mentions
from geo_ray.places.tables import CODE, COUNTRY, MAIN, STATE, TOWN, VICINITY, Names, Places
from geo_ray.text import tokens as text
from geo_ray.text.hashing import SEED, build_index, extend_all, find, hash_names
from geo_ray.text.tokens import Tokens
from geo_ray.text.words import join_words

# The fields that are searched, and the kind of evidence that each gives.
FIELDS = {"user_location": LOCATION, "user_description": DESCRIPTION, "user_name": DESCRIPTION, "text": TEXT}
TRAITS = len(FIELDS) + 29
SENSES_KEPT, LEAST_SHARE = 3, 0.03
_HERE = "in", "at", "em", "en", "no", "na", "di", "à", "based", "living", "live", "now", "near", "📍"
_ELSEWHERE = "born", "from", "raised", "ex", "native", "roots", "made", "nascido", "nascida", "nacido", "nacida"


class Matches(NamedTuple):
    row: np.ndarray
    place: np.ndarray
    reach: np.ndarray
    traits: np.ndarray  # [matches, TRAITS]

    def weighed(self, trust: Mapping[str, np.ndarray]) -> Pieces:
        logits = perceptron(np.ascontiguousarray(self.traits.T), trust)
        return Pieces(self.row, self.place, 1 / (1 + np.exp(-logits)), self.reach)


class NameMatcher:
    def __init__(self) -> None:
        self._earth = gazetteer()
        self._cues = build_index(hash_names(pl.Series([*_HERE, *_ELSEWHERE])))

    def __call__(self, field: str, tokens: Tokens, contexts: Contexts) -> Matches:
        names, places = self._earth.names, self._earth.places
        in_prose = field != "user_location"
        tokens = join_words(tokens) if in_prose else tokens
        mentions = find_mentions(tokens, names, in_prose)
        senses = weigh_senses(mentions, tokens.flags, names, places, contexts, in_prose)
        number = list(FIELDS).index(field)
        return Matches(*_describe(number, tokens, mentions, senses, names, places, contexts, self._cues))


@kernel
def _describe(
    field: int,
    tokens: Tokens,
    mentions: Mentions,
    senses: Senses,
    names: Names,
    places: Places,
    contexts: Contexts,
    cues: np.ndarray,
) -> tuple:
    token_rows, starts, flags, letters = tokens
    rows, name, first, end = mentions
    sense_starts, weight, ties = senses
    of_row, lift = contexts
    level, size = places.level, len(name) * SENSES_KEPT
    row_of, place_of, reach = np.empty(size, np.int64), np.empty(size, np.int32), np.empty(size, np.int8)
    traits = np.zeros((size, TRAITS), np.float32)
    count = 0
    for row in range(len(rows) - 1):
        named_letters = 0
        for mention in range(rows[row], rows[row + 1]):
            named_letters += starts[end[mention]] - starts[first[mention]]
        for mention in range(rows[row], rows[row + 1]):
            begin, stop = first[mention], end[mention]
            shift = names.senses[name[mention]] - sense_starts[mention]
            own = range(sense_starts[mention], sense_starts[mention + 1])
            total, any_ties, named_state = 0.0, 0, -1
            for at in own:
                total += weight[at]
                any_ties |= ties[at]
                if named_state < 0 and level[names.place[at + shift]] == STATE:
                    named_state = names.place[at + shift]
            cue = -1
            for token in range(max(token_rows[row], begin - 2), begin):
                cue = max(cue, find(cues, extend_all(SEED, letters, starts[token], starts[token + 1])))
            is_last = stop == token_rows[row + 1]
            before_name = mention + 1 < rows[row + 1] and first[mention + 1] == stop

            kept = 0
            for at in own:
                if weight[at] <= LEAST_SHARE * total or kept == SENSES_KEPT:
                    continue
                sense = at + shift
                place, use, zone = names.place[sense], names.use[sense], places.zone[names.place[sense]]
                values = (
                    1.0,
                    1.0 * (level[place] == STATE),
                    1.0 * (level[place] == COUNTRY),
                    (np.log10(1.0 * names.people[sense]) - 5) / 2,
                    (np.log10(1.0 * places.people_around[place]) - 6) / 2,
                    np.log(weight[at] / total) / 2,
                    (names.commonness[name[mention]] - 4.0) / 2,
                    (np.log10(1.0 * names.people[sense]) - names.commonness[name[mention]]) / 2,
                    np.log(1.0 * lift[of_row[row], zone] / lift[0, zone]) / 4,
                    max(np.log(lift[0, zone] * places.people[-1]), -1.0) / 4,
                    1.0 * (use == MAIN),
                    1.0 * (use == CODE),
                    1.0 * (use == VICINITY),
                    1.0 * (level[place] == TOWN and places.state[place] == named_state),
                    1.0 * bool(flags[begin] & text.CAPITALISED),
                    1.0 * bool(flags[begin] & text.ALL_CAPS),
                    1.0 * bool(flags[begin] & text.HASHTAG),
                    1.0 * bool(flags[begin] & text.UNSPACED),
                    np.log(min(starts[stop] - starts[begin], 16) / 5),
                    1.0 * bool(flags[begin] & text.AFTER_PAUSE and (is_last or flags[stop] & text.AFTER_PAUSE)),
                    named_letters / (starts[token_rows[row + 1]] - starts[token_rows[row]]) if field == 0 else 0.0,
                    min(rows[row + 1] - rows[row] - 1, 4) / 2 if field == 0 else 0.0,
                    1.0 * bool(ties[at] & (tied.IN_STATE | tied.BY_CITY)),
                    1.0 * bool(ties[at] & tied.IN_COUNTRY),
                    1.0 * bool(ties[at] & tied.QUALIFIES),
                    1.0 * bool(any_ties and not ties[at]),
                    1.0 * bool(before_name and not ties[at] and flags[stop] & text.AFTER_COMMA),
                    1.0 * (0 <= cue < len(_HERE)),
                    1.0 * (cue >= len(_HERE)),
                )
                for trait, value in enumerate(values):
                    traits[count, trait] = value
                traits[count, len(values) + field] = 1
                row_of[count], place_of[count] = row, places.city[place]
                # A county, or the city in "Santos, São Paulo", does not say which town.
                is_vague = use == VICINITY or ties[at] & tied.QUALIFIES
                reach[count] = max(level[place], STATE if is_vague else TOWN)
                count += 1
                kept += 1
    return row_of[:count], place_of[:count], reach[:count], traits[:count]
