"""The graph as evidence: where a subject's contacts are, and where the users who share their accounts are."""

from typing import NamedTuple

import numpy as np
import polars as pl

from geo_ray.arrays import Ragged, kernel, rows_of
from geo_ray.features.evidence import CONTACTS, SHARED, Pieces
from geo_ray.graph.accounts import Accounts
from geo_ray.graph.votes import CERTAIN, FANS, HOME, OWN_FANS, REST, TOLD
from geo_ray.places.distance import NEAR_KM, chord_km, falloff
from geo_ray.places.tables import TOWN, Places

# The chance that two users who mention an account live near each other, if no one else mentions it.
# It halves with a few more fans, and gives way as pairs of them are seen to agree or not.
NEIGHBOURS, HALVING_FANS, PRIOR_PAIRS = 0.5, 4, 4
# With this many fans, an account's own home says half as much about each of them.
FAMOUS_FANS = 20
# The weight of ties that leaves as much doubt as belief.
CONTACTS_DOUBT, SHARED_DOUBT = 1, 3
NO_ACCOUNT = np.uint64(0)


class Ties(NamedTuple):
    row: np.ndarray
    account: np.ndarray
    tie: np.ndarray
    place: np.ndarray
    weight: np.ndarray
    voters: np.ndarray


def graph_evidence(subjects: pl.DataFrame, accounts: Accounts, places: Places) -> list[tuple[int, Pieces]]:
    parts = [*_from_model(subjects, accounts), *([_from_corpus(subjects[TOLD])] if TOLD in subjects else [])]
    types = np.int64, np.uint64, np.int8, np.int32, np.int32, np.int32
    ties = Ties(*(np.concatenate(c).astype(t) for c, t in zip(zip(*parts, strict=True), types, strict=True)))
    ties = Ties(*(own.to_numpy(writable=True) for own in pl.DataFrame(ties._asdict()).sort(Ties._fields)))
    strength = _weigh(ties, places.xyz)
    is_shared = ties.tie == FANS
    return [
        (CONTACTS, _by_place(ties, strength * ~is_shared, CONTACTS_DOUBT)),
        (SHARED, _by_place(ties, strength * is_shared, SHARED_DOUBT)),
    ]


def _from_model(subjects: pl.DataFrame, accounts: Accounts) -> list[Ties]:
    """A subject's own home is never looked up."""
    own, contacts, handles = (Ragged.of_lists(subjects[name]) for name in ("accounts", "contacts", "contact_handles"))

    def look_up(names: Ragged, filed_under: np.ndarray, asked: np.ndarray | bool = True) -> Ties:
        which, row = accounts.rows_about(np.where(asked, names.values, NO_ACCOUNT))
        found = (accounts.columns[name][row] for name in Ties._fields[2:])
        return Ties(rows_of(names.offsets)[which], filed_under[which], *found)

    of_self = look_up(own, own.values)
    of_self = Ties(*(column[of_self.tie == FANS] for column in of_self))
    return [
        of_self._replace(tie=np.full(len(of_self.row), OWN_FANS)),
        look_up(contacts, contacts.values),
        look_up(handles, contacts.values, handles.values != contacts.values),
    ]


def _from_corpus(told: pl.Series) -> Ties:
    lengths = told.list.len().fill_null(0)
    rows = told.filter(lengths > 0).explode(empty_as_null=False).struct.unnest()
    return Ties(np.repeat(np.arange(len(told)), lengths), *(rows[name].to_numpy() for name in Ties._fields[1:]))


@kernel
def _weigh(ties: Ties, xyz: np.ndarray) -> np.ndarray:
    """How much each tie says. `ties` are in order of subject and account.

    An account is as local as the share of the pairs of its fans that live near each other.
    """
    row, account, tie, place, weight, voters = ties
    strength = np.zeros(len(row))
    end = 0
    while end < len(row):
        start, home = end, -1
        fans = total = self_pairs = agreeing = 0.0
        while end < len(row) and row[end] == row[start] and account[end] == account[start]:
            if tie[end] == HOME:
                home = end if home < 0 or weight[end] > weight[home] else home
            else:
                fans += voters[end]
                total += weight[end] / CERTAIN
            end += 1
        for one in range(start, end):
            if tie[one] == HOME:
                continue
            own = weight[one] / CERTAIN
            self_pairs += own * own / voters[one]
            if place[one] != REST:
                agreeing -= own * own / voters[one]
                for other in range(start, end):
                    if tie[other] != HOME and place[other] != REST:
                        near = falloff(chord_km(xyz, place[one], place[other]), NEAR_KM)
                        agreeing += own * weight[other] / CERTAIN * near
        expected = NEIGHBOURS / (1 + max(fans - 1, 0) / HALVING_FANS)
        local = (agreeing + PRIOR_PAIRS * expected) / (total * total - self_pairs + PRIOR_PAIRS)
        for one in range(start, end):
            if tie[one] == FANS and place[one] != REST:
                strength[one] = local * weight[one] / CERTAIN / max(total, 1)
            elif tie[one] == OWN_FANS and place[one] != REST:
                strength[one] = weight[one] / CERTAIN / (1 + fans / FAMOUS_FANS)
        if home >= 0:
            strength[home] = weight[home] / CERTAIN / (1 + fans / FAMOUS_FANS)
    return strength


def _by_place(ties: Ties, strength: np.ndarray, doubt: float) -> Pieces:
    """Each place's share of a subject's ties, with some left over for their all being elsewhere."""
    kept = strength > 0
    keys, which = np.unique(ties.row[kept] << 32 | ties.place[kept], return_inverse=True)
    row, place, strength = keys >> 32, keys & 0xFFFFFFFF, np.bincount(which, strength[kept])
    # Someone who mentions the subject may also be mentioned by them, and must count once.
    voters = (np.bincount(which, (ties.voters * (ties.tie == way))[kept]) for way in (HOME, OWN_FANS))
    share = strength / (np.bincount(row, strength)[row] + doubt)
    return Pieces(row, place, share, np.full(len(row), TOWN), np.maximum(*voters))
