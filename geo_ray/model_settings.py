"""What can be changed of a model when it is used, with no training."""

from dataclasses import replace

from geo_ray.config import Config, EntitiesConfig
from geo_ray.entities.knowledge_base import load_kb
from geo_ray.entities.linker import Linker
from geo_ray.errors import UsageError
from geo_ray.features.given import read_known_users
from geo_ray.progress import log
from geo_ray.saved_model import Model
from geo_ray.storage import Location


def as_configured(model: Model, config: Config) -> Model:
    return _with_entity_settings(_with_graph_settings(model, config), config.entities)


def _with_graph_settings(model: Model, config: Config) -> Model:
    accounts = model.accounts if config.graph.enabled else None
    if not config.graph.known_users:
        return replace(model, accounts=accounts)
    if not accounts:
        raise UsageError("--known-users is evidence from the graph, which this model does not use.")
    return replace(model, accounts=accounts.with_homes(read_known_users(config)))


def _with_entity_settings(model: Model, asked: EntitiesConfig) -> Model:
    """A model can be given another knowledge base or mention finder. The rest stays as it was trained."""
    if not (asked.kb or asked.finder):
        return model
    own = model.linker or Linker(asked.model_copy(update={"representation": "none"}), None)
    kb = load_kb(Location.of(asked.kb), with_vectors=False) if asked.kb else own.kb
    if own.config.has_vectors:
        if (kb and kb.about["digest"]) != (own.kb and own.kb.about["digest"]):
            raise UsageError("This model learnt the vectors of another knowledge base, and holds it. Leave out --kb.")
        kb = own.kb
    model = replace(
        model, linker=Linker(own.config.model_copy(update={"finder": asked.finder or own.config.finder}), kb)
    )
    if not model.uses_links:
        log.warning("This model takes neither entities nor evidence, so no link changes its answers.")
    return model
