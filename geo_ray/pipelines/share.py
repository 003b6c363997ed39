"""`share`: a copy of a model that holds no account."""

from dataclasses import replace

import numpy as np

from geo_ray.encoders import ENCODERS, Encoder
from geo_ray.errors import UsageError
from geo_ray.features.fusion import FIELD_BITS
from geo_ray.graph.accounts import Accounts
from geo_ray.pipelines.out_folder import model_folder
from geo_ray.posts.tally import Tallies
from geo_ray.saved_model import Model, load_model, model_files
from geo_ray.storage import Location

_SPREAD = np.uint64(0x9E3779B97F4A7C15)


def share_model(path: str, out: str, overwrite: bool = False) -> Model:
    model, folder = load_model(path), model_folder(out)
    if folder.location.holds(Location.of(path)) or Location.of(path).holds(folder.location):
        raise UsageError("The copy needs a folder of its own. Choose another --out.")
    # An empty table keeps the round of the graph, which needs nothing stored.
    accounts, encoder = model.accounts and Accounts.of(), model.encoder and _without_accounts(model.encoder, path)
    copy = replace(model, accounts=accounts, encoder=encoder, training=model.training | {"is_shared": True})
    with folder.drafting():
        if not overwrite:
            folder.refuse_any()
        folder.publish(model_files(copy), Tallies([]))
    return copy


def _without_accounts(encoder: Encoder, path: str) -> Encoder:
    """A token's number means something to the network, so each account's is given to a hash of nothing."""
    forgetting = ENCODERS[encoder.config.kind].accounts_in(encoder)
    if not forgetting:
        raise UsageError(f"{path} is from before 0.6, and does not say which of its words are handles. Train it again.")
    is_account, weights = forgetting
    unused = np.arange(len(is_account), dtype=np.uint64) * _SPREAD & ~FIELD_BITS | encoder.vocabulary & FIELD_BITS
    return replace(
        encoder, vocabulary=np.where(is_account, unused, encoder.vocabulary), weights=encoder.weights | weights
    )
