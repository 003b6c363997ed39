"""Which accounts a subject is, and which it mentions, replies to, quotes or retweets.

An account is a hash: of its id where the format gives one, so that it outlasts a change of handle, else of its handle.
"""

import numpy as np
import polars as pl

from geo_ray.arrays import Ragged, offsets_of, to_frame
from geo_ray.text.hashing import hash_exactly

# `accounts`: the subject's handles, newest first, then its id. `contact_handles` is in step with `contacts`.
CONTACT_COLUMNS = "accounts", "contacts", "contact_handles"
MOST_CONTACTS, MOST_HANDLES = 1000, 20
# The tails catch a handle on Mastodon or Bluesky, and what is no mention: one that truncation cut, and `@5`.
_MENTION = r"(?-u:\B)[@＠](?:[A-Za-z0-9-]+\.bsky\.social|[A-Za-z0-9_]+(?:@[a-z0-9-]+(?:\.[a-z0-9-]+)+)?)…?"
_NO_HANDLE = r"^\d+$|…"


def account_of(names: pl.Series) -> pl.Series:
    """For ids and handles alike."""
    return pl.Series(names.name, hash_exactly(names.str.strip_chars_start("@").str.to_lowercase()))


def written_mentions(text: pl.Expr) -> pl.Expr:
    handles = text.str.extract_all(_MENTION).list.eval(pl.element().str.slice(1))
    return handles.list.filter(~pl.element().str.contains(_NO_HANDLE))


def contacts_of(posts: pl.DataFrame, users: pl.Series | None) -> pl.DataFrame:
    """CONTACT_COLUMNS for each of `users` or, with None, for each post."""
    posts = posts.select("user_id", "user_handle", "created_at", "text", "mentioned", "lists_mentions", "is_retweet")
    if users is None:
        posts, count = posts.with_row_index("row"), len(posts)
    else:
        posts, count = posts.join(users.to_frame().with_row_index("row"), on="user_id"), len(users)
    own = _own_accounts(posts)
    contacts = (
        _mentions(posts)
        .lazy()
        .join(own.lazy(), on=["row", "account"], how="anti")
        .group_by("row", "account")
        .agg(pl.min("handle"), times=pl.len())
        .sort("row", "times", "account", descending=[False, True, False])
        .collect()
    )
    contacts = _first_of_each_row(contacts, MOST_CONTACTS)
    lists = (own, "account"), (contacts, "account"), (contacts, "handle")
    columns = (Ragged(offsets_of(rows["row"].to_numpy(), count), rows[name].to_numpy()) for rows, name in lists)
    return to_frame(dict(zip(CONTACT_COLUMNS, columns, strict=True)))


def _own_accounts(posts: pl.DataFrame) -> pl.DataFrame:
    named = posts.drop_nulls("user_handle")
    handles = named.select("row", "created_at", account=account_of(named["user_handle"]))
    handles = handles.sort("row", "created_at", "account", descending=[False, True, False], nulls_last=True).drop(
        "created_at"
    )
    ids = posts.select("row", "user_id").drop_nulls().unique("row")
    handles = _first_of_each_row(handles.unique(maintain_order=True), MOST_HANDLES)
    both = pl.concat([handles, ids.select("row", account=account_of(ids["user_id"]))])
    return both.unique(maintain_order=True).sort("row", maintain_order=True)


def _mentions(posts: pl.DataFrame) -> pl.DataFrame:
    """`row`, `account` and `handle` for each time that an account is named."""
    # Whom a retweet's text mentions is its author's affair. That author comes first.
    is_listed, is_retweet, entries = pl.col("lists_mentions"), pl.col("is_retweet"), pl.col("mentioned").str.split(" ")
    stated = posts.select(
        "row", mentioned=pl.when(is_retweet & ~is_listed).then(entries.list.head(1)).otherwise(entries)
    )
    stated = stated.explode("mentioned").drop_nulls()
    pair = pl.col("mentioned").str.split_exact("=", 1).struct.rename_fields(["id", "handle"])
    stated = stated.select("row", pair).unnest("mentioned").select("row", pl.col("id", "handle").replace("", None))
    stated = stated.select("row", account=pl.coalesce("id", "handle"), handle=pl.coalesce("handle", "id")).drop_nulls()
    stated = stated.with_columns(account_of(stated["account"]), account_of(stated["handle"]))

    text = pl.when(is_retweet).then(pl.col("text").str.extract(r"^RT (@\S+)")).otherwise("text")
    found = posts.filter(~is_listed).select("row", text=text).filter(pl.col("text").str.contains("[@＠]"))
    found = found.with_columns(written_mentions(pl.col("text"))).explode("text").drop_nulls()
    written = found.select("row", account=account_of(found["text"])).with_columns(handle="account")
    return pl.concat([stated, written.join(stated, on=["row", "handle"], how="anti")])


def _first_of_each_row(rows: pl.DataFrame, most: int) -> pl.DataFrame:
    """`rows` are in order of `row`."""
    row = rows["row"].to_numpy()
    return rows.filter(np.arange(len(row)) - offsets_of(row, 0)[row] < most)
