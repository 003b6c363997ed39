"""Statuses from Mastodon's API."""

from collections.abc import Iterator

import polars as pl

from geo_ray.posts.formats.dialect import Dialect, account, any_of, at, each, has_object, spaced
from geo_ray.posts.formats.json_columns import Fields, Text

# A profile has no field for a place, so people add one of their own.
_NAMES_A_PLACE = (
    r"(?i)📍|^\W*(location|based( in)?|city|town|place|where|lives? in|country|ort|wohnort|standort|stadt|lieu|ville"
    r"|localisation|ubicación|lugar|ciudad|local|localização|cidade|luogo|città|locatie|woonplaats|город"
    r"|場所|居住地|所在地|在住|住所|位置|위치)\W*$"
)
# Cleaning undoes the escapes that Twitter has too.
_ESCAPES = {"&quot;": '"', "&#39;": "'", "&#x27;": "'", "&apos;": "'", "&nbsp;": " "}


class Labelled(Fields):
    name: str | None = None
    value: str | None = None


class Mention(Fields):
    id: Text | None = None
    acct: str | None = None


class Account(Mention):
    username: str | None = None
    display_name: str | None = None
    note: str | None = None
    fields: list[Labelled] | None = None


class Boosted(Fields):
    account: Mention | None = None


class Status(Fields):
    id: Text | None = None
    account: Account | None = None
    created_at: Text | None = None
    edited_at: Text | None = None
    spoiler_text: str | None = None
    content: str | None = None
    language: str | None = None
    application: Labelled | None = None
    mentions: list[Mention] | None = None
    in_reply_to_account_id: Text | None = None
    reblog: Boosted | None = None


def _text_of(html: pl.Expr) -> pl.Expr:
    lines = html.str.replace_all(r"</p>\s*<p>", "\n\n").str.replace_all(r"<br ?/?>|</(li|h\d|blockquote)>", "\n")
    return lines.str.replace_all(r"<[^>]*>", "").str.replace_many(_ESCAPES)


def _account(one: pl.Expr) -> pl.Expr:
    return account(at("id", one), at("acct", one))


def _drafts(records: pl.LazyFrame) -> Iterator[pl.LazyFrame]:
    places = at("account.fields").list.filter(at("name", pl.element()).str.contains(_NAMES_A_PLACE))
    mentions = each(at("mentions"), _account)
    # One who is replied to is mentioned too, unless that was taken out.
    replied_to = pl.when(mentions.is_null()).then(account(at("in_reply_to_account_id"), pl.lit(None)))
    warning = at("spoiler_text").replace("", None)
    yield records.select(
        "position",
        "id",
        "created_at",
        "edited_at",
        user_id=at("account.id"),
        user_handle=pl.coalesce(at("account.acct"), at("account.username")),
        text=pl.concat_str(warning, _text_of(at("content")), separator="\n", ignore_nulls=True),
        lang="language",
        source=at("application.name"),
        user_location=_text_of(at("value", places.list.first())),
        user_description=_text_of(at("account.note")),
        user_name=at("account.display_name"),
        is_retweet=any_of("reblog"),
        mentioned=pl.coalesce(_account(at("reblog.account")), spaced(mentions, replied_to)),
        lists_mentions=any_of("reblog") | mentions.is_not_null(),
    )


def _recognises(record: dict) -> bool:
    return has_object(record, "account") and isinstance(record.get("content"), str)


STATUSES = Dialect("Mastodon", Status, _recognises, any_of("account") & any_of("content"), _drafts)
