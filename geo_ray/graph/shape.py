"""The mention graph as a whole: its size and components, and its export."""

import numpy as np
import polars as pl

from geo_ray.shards import Block
from geo_ray.storage import Location


def describe_graph(blocks: list[Block], export: Location | None = None) -> dict[str, int]:
    """The rows: `user_id` with `is_located` for each user, and `user_id` with `other` for each mention."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    nothing = pl.DataFrame(schema={"user_id": pl.String, "is_located": pl.Boolean, "other": pl.String})
    rows = pl.concat([nothing, *(block() for block in blocks)], how="diagonal")
    users, mentions = rows.filter(pl.col("other").is_null()), rows.drop_nulls("other")
    external = mentions.select(user_id="other").unique().join(users, on="user_id", how="anti")
    nodes = pl.concat([users.select("user_id", "is_located").sort("user_id"), external.sort("user_id")], how="diagonal")
    numbers = pl.int_range(len(nodes), eager=True)
    ends = mentions.select(pl.col("user_id", "other").replace_strict(nodes["user_id"], numbers, return_dtype=pl.Int64))
    edges = ends.select(one=pl.min_horizontal(pl.all()), other=pl.max_horizontal(pl.all())).unique().sort(pl.all())
    matrix = coo_array((np.ones(len(edges), bool), tuple(edges.to_numpy().T)), shape=(len(nodes),) * 2)
    count, component = connected_components(matrix, directed=False)

    is_located = nodes["is_located"].fill_null(False).to_numpy()
    sizes, located = np.bincount(component, minlength=1), np.bincount(component, is_located, count)
    own = slice(len(users))
    if export:
        _write_graphml(nodes, edges, export)
    figures = {
        "external": len(external),
        "edges": len(edges),
        "components": (sizes > 1).sum(),
        "largest": sizes.max(),
        "isolated": (sizes == 1).sum(),
        "reach_located": ((located[component[own]] > 0) & ~is_located[own]).sum(),
    }
    return {name: int(value) for name, value in figures.items()}


def _write_graphml(nodes: pl.DataFrame, edges: pl.DataFrame, file: Location) -> None:
    import networkx

    # XML cannot hold control characters.
    names = nodes["user_id"].str.replace_all(r"[\x00-\x1f\u{fffe}\u{ffff}]", "\ufffd")
    graph = networkx.Graph()
    for name, is_located in zip(names, nodes["is_located"], strict=True):
        graph.add_node(name, external=is_located is None, geotagged=bool(is_located))
    graph.add_edges_from(zip(names.gather(edges["one"]), names.gather(edges["other"]), strict=True))
    with file.open("wb") as stream:
        networkx.write_graphml(graph, stream)
