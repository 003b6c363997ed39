"""Find our columns under the headers of a user's table."""

import re
import shlex
from collections.abc import Mapping, Sequence

from geo_ray.config import InputConfig
from geo_ray.errors import NotPosts, UsageError
from geo_ray.posts.formats import twarc_csv
from geo_ray.posts.schema import KEPT, PROFILE, TABLE_COLUMNS
from geo_ray.posts.tally import Tally

# A title and notes may stand above the header.
HEADER_WITHIN_ROWS = 30
# In a table of users, as the services name the fields. The later of two names wins.
_OF_USERS = {
    **dict.fromkeys(["id", "id_str", "author_id"], "user_id"),
    **dict.fromkeys(["handle", "username", "screen_name"], "user_handle"),
    **dict.fromkeys(["bio", "description"], "user_description"),
    **{name: f"user_{name}" for name in ("location", "name", "utc_offset")},
    "time_zone": "user_timezone",
}
_TEXTS = {"text", "fulltext", "body", "content", "rawcontent", "tweet", "tweettext", "message", "post"}
_OF_POSTS = {*_TEXTS, "postid", "tweetid"}
# What other headers may mean. A `location` could as well be the post's own place, so these are only ever suggested.
_LIKELY = {
    "text": _TEXTS,
    "id": {"idstr", "tweetid", "statusid"},
    "user_id": {"authorid", "accountid", "uid"},
    "user_handle": {"username", "screenname", "handle", "user", "author"},
    "created_at": {"date", "datetime", "timestamp", "created", "postedat"},
    "lang": {"language"},
    "user_location": {"location", "profilelocation", "authorlocation"},
    "user_description": {"bio", "description", "userbio"},
}
_NAMES_A_USER = {"userid", "authorid", "userhandle", "handle", "username", "screenname"}


def plain_header(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def find_columns(header: Sequence[str], config: InputConfig) -> dict[str, int]:
    """Where each of our columns, and each to keep, is in the header. Empty if this is not a header."""
    if unknown := set(config.columns) - set(TABLE_COLUMNS):
        raise UsageError(f"--column cannot set `{min(unknown)}`. It sets {', '.join(TABLE_COLUMNS)}.")
    position = {plain_header(name): at for at, name in reversed(list(enumerate(header)))}
    synonyms, mapped, known = config.synonyms, _mapped(position, config), list(TABLE_COLUMNS)
    if _lists_users(position, config) and plain_header(mapped.get("user_location", "user_location")) not in position:
        synonyms, known = {**synonyms, **_OF_USERS}, [name for name in known if name not in ("id", "created_at")]
    elif _is_twarc_csv(position, config):
        synonyms = {**synonyms, **twarc_csv.COLUMNS}
    names = [
        *((ours, theirs) for theirs, ours in synonyms.items() if ours not in mapped),
        *((ours, mapped.get(ours, ours)) for ours in known),
        *((KEPT + name, name) for name in config.keep),
    ]
    found = {ours: position[plain_header(theirs)] for ours, theirs in names if plain_header(theirs) in position}
    return found if found.keys() & config.needs else {}


def require_columns(header: Sequence[str], config: InputConfig, tally: Tally) -> dict[str, int]:
    file, found, plain = tally.file, find_columns(header, config), list(map(plain_header, header))
    has = f"It has: {', '.join(name[:30] for name in header[:30])}."
    position = dict.fromkeys(plain, 0)
    for theirs in _mapped(position, config).values():
        if plain_header(theirs) not in position:
            raise NotPosts(f"{file} has no column `{theirs}`. {has}")
    likely = _likely_options(header, found, config)
    if not found:
        raise NotPosts(f"{file} {config.lack.format(has=has)}" + (f"\nPerhaps: {likely}" if likely else ""))
    tally.hint = likely or None
    # twarc-csv has both `author_id` and `author.id`.
    twins = {"authorid"} if _is_twarc_csv(position, config) else set()
    for ours, at in found.items():
        if plain.count(plain[at]) > 1 and plain[at] not in twins:
            raise UsageError(f"{file} has two columns that could be `{ours.removeprefix(KEPT)}`. Rename one.")
    return found


def _reads_posts(config: InputConfig) -> bool:
    """And not a table of users, places or links, which needs other columns."""
    return config.needs == InputConfig.needs


def _likely_options(header: Sequence[str], found: Mapping[str, int], config: InputConfig) -> str:
    if not _reads_posts(config):
        return ""
    # `username` passes for `user_name`, but is mostly a handle.
    used = {at for ours, at in found.items() if ours != "user_name" and not ours.startswith(KEPT)}
    unused = [name for at, name in enumerate(header) if at not in used]
    lacking = (ours for ours in _LIKELY if ours not in found and not (ours == "user_handle" and "user_id" in found))
    guesses = {ours: [name for name in unused if plain_header(name) in _LIKELY[ours]] for ours in lacking}
    return " ".join(f"--column {shlex.quote(f'{ours}={names[0]}')}" for ours, names in guesses.items() if names)


def _mapped(position: Mapping[str, int], config: InputConfig) -> dict[str, str]:
    """--column, less what is meant for the posts that a table of users comes with."""
    if not _lists_users(position, config):
        return config.columns
    return {ours: own for ours, own in config.columns.items() if ours in PROFILE or plain_header(own) in position}


def _lists_users(position: Mapping[str, int], config: InputConfig) -> bool:
    """A row for each user, and none for a post: no column for text, and no id but the user's."""
    texts = {*_OF_POSTS, plain_header(config.columns.get("text", "text"))}
    has_post_ids = "id" in position and bool(position.keys() & {"userid", "authorid"})
    is_of_users = position.keys() & _NAMES_A_USER and not position.keys() & texts and not has_post_ids
    return bool(is_of_users) and _reads_posts(config)


def _is_twarc_csv(position: Mapping[str, int], config: InputConfig) -> bool:
    return "authorid" in position and bool(position.keys() & twarc_csv.MARKS) and _reads_posts(config)
