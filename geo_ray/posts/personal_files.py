"""The files of a personal Twitter archive. Of its hundreds, the tweets are read, and two that say whose they are."""

import posixpath
import re
from collections.abc import Collection, Iterable

TWEETS = re.compile(r"tweets?(-part\d+)?\.js(\.\w{2,3})?")
COMPANION = re.compile(r"(account|profile)\.js(\.\w{2,3})?")
DELETED = re.compile(r"deleted-tweets?(-part\d+)?\.js(\.\w{2,3})?")
_BESIDE = r"[^/]+\.js(\.\w{2,3})?|README\.txt|\w+_media/[^/]+\.(jpe?g|png|gif|webp|mp4|m4a|ts|zip)"
_ABOVE = r"assets/.*|Your archive\.html"


def without_extras(paths: Collection[str]) -> list[str]:
    """Less the rest of each archive: its messages, likes, pictures and viewer, and the companions."""
    tweets = {path for path in paths if TWEETS.fullmatch(posixpath.basename(path))}
    folders = {posixpath.dirname(path) for path in tweets}
    patterns = [re.escape(posixpath.join(own, "")) + f"({_BESIDE})" for own in folders]
    patterns += [
        re.escape(own.removesuffix("data")) + f"({_ABOVE})" for own in folders if posixpath.basename(own) == "data"
    ]
    extras = re.compile("|".join(patterns), re.DOTALL)
    return [path for path in paths if path in tweets or not extras.fullmatch(path)]


def companions(path: str, others: Iterable[str]) -> list[str]:
    """None, unless `path` is a file of tweets. `others` is not looked at then."""
    folder, name = posixpath.split(path)
    parts = map(posixpath.split, others) if TWEETS.fullmatch(name) else ()
    return [posixpath.join(*own) for own in parts if own[0] == folder and COMPANION.fullmatch(own[1])]
