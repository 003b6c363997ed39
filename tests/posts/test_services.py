"""What is particular to each service's JSON, and to the files that hold it."""

import bz2
import gzip
import json
from dataclasses import replace

import polars as pl
import pytest

from benchmarks import writers
from benchmarks.fuzz import POSTS
from benchmarks.writers import indented, lines, script, tar, zipped
from geo_ray import UsageError
from geo_ray.posts.contacts import account_of, contacts_of
from geo_ray.posts.limits import DEEPEST_NESTING, LONGEST_LINE, LONGEST_TEXT
from tests.helpers import as_lines, gps, read, tweet, write_lines

ANN, BOB, CY, _ = POSTS


def read_content(tmp_path, *content, **options):
    return read(write_lines(tmp_path / "posts", content), **options)


def rejected(tallies):
    return [(own["file"], own["line"]) for own in tallies.rejected]


def names(posts, *expected):
    return set(contacts_of(posts, None)["contacts"].explode().drop_nulls()) == set(account_of(pl.Series(expected)))


def test_a_v2_page_is_joined_with_what_it_includes(tmp_path):
    page = writers.v2_page([ANN, BOB, CY])
    page["includes"]["users"] = [own for own in page["includes"]["users"] if own["id"] != "7"]
    page["data"][0]["note_tweet"] = {"text": "the whole note", "entities": {"mentions": [{"username": "CY"}]}}
    page["data"][2]["geo"] = {"place_id": "not included"}
    nothing_found, error = {"meta": {"result_count": 0}}, {"errors": [{"title": "operational-disconnect"}]}
    posts, tallies = read_content(tmp_path, nothing_found, page, error, writers.v2_streamed(POSTS[3]))
    assert posts["user_id", "user_location", "lat"].rows() == [
        ("7", None, 53.8), ("8", "Leeds", 53.75), ("9", None, None), ("7", None, None),
    ]  # fmt: skip
    assert posts["text"][0] == "the whole note" and names(posts[0], "9") and not tallies.warnings()


def test_a_v2_box_across_longitude_180(tmp_path):
    post = replace(BOB, place=("Taveuni", 179.75, -17, -179.25, -16.5))
    assert read_content(tmp_path, writers.v2_page([post]))[0]["lat", "lon"].row(0) == (-16.75, -179.75)


def test_a_page_of_over_a_megabyte(tmp_path):
    page = writers.v2_page([replace(ANN, post_id=str(number)) for number in range(5000)])
    assert len(json.dumps(page)) > 1 << 20
    for content in page, indented(page), indented([page]):
        assert len(read_content(tmp_path, content)[0]) == 5000


@pytest.mark.parametrize("write", [writers.v1, writers.v2_flattened, writers.gnip, writers.mastodon])
def test_a_retweet_is_an_edge_to_its_author_and_no_more(tmp_path, write):
    record = write(replace(CY, text="with @ann in Leeds", mentions=(("7", "ann"),)))
    inner = record.get("retweeted_status") or record.get("object") or record.get("reblog")
    (inner or record["referenced_tweets"][0]).update(
        {key: value for key, value in write(BOB).items() if key in ("geo", "place", "location", "user", "author")}
    )
    posts, _ = read_content(tmp_path, record)
    assert posts["is_retweet", "lat", "user_location"].row(0) == (True, None, None) and names(posts, "8")


def test_one_file_may_mix_services(tmp_path):
    records = [
        writers.v2_flattened(ANN),
        writers.v1(BOB),
        {"what": "else"},
        writers.gnip(CY),
        writers.mastodon(POSTS[3]),
    ]
    posts, tallies = read_content(tmp_path, *records)
    assert posts["user_id"].to_list() == ["7", "8", "9", "7"] and rejected(tallies) == [("posts", 3)]
    assert len(tallies.counted("formats")) == 4


def test_a_field_may_be_null_in_one_file_and_an_object_in_the_next(tmp_path):
    write_lines(tmp_path / "a", [tweet(1, place=None, withheld=None)])
    write_lines(tmp_path / "b", [tweet(2, place={"name": "Leeds"}, withheld={"new": [1, {"a": None}]}), tweet(3)])
    posts, tallies = read(tmp_path)
    assert posts.drop("post_id").n_unique() == 1 and len(posts) == 3 and not tallies.warnings()


def test_a_bad_neighbour_changes_no_record(tmp_path):
    """It sends them to another parser."""
    for name, writer in writers.WRITERS.items():
        if (content := writer.write(POSTS)).count(b"\n{") >= 2 and "indented" not in name:
            assert read_content(tmp_path, content, b"{oops\n")[0].equals(read_content(tmp_path, content)[0]), name


@pytest.mark.parametrize(("write", "path"), [(writers.v1, "user.name"), (writers.v2_flattened, "author.name")])
def test_a_field_is_kept_by_its_path(tmp_path, write, path):
    assert read_content(tmp_path, write(ANN), write(CY), keep=[path])[0][f"kept:{path}"].to_list() == ["Ann", None]
    page = writers.v2_page([ANN, BOB])
    assert read_content(tmp_path, page, keep=["author_id"])[0]["kept:author_id"].to_list() == ["7", "8"]


def test_mastodons_markup_becomes_text(tmp_path):
    status = writers.mastodon(ANN) | {
        "spoiler_text": "Food",
        "content": '<p><span class="h-card"><a href="https://b.example/@bob">@<span>bob</span></a></span> it&#39;s '
        '&lt;3<br>at <a href="x"><span class="invisible">https://</span><span>a.example</span></a></p><p>Bye</p>',
        "mentions": [{"id": "8", "acct": "bob@b.example"}],
    }
    posts, _ = read_content(tmp_path, indented([status]))
    assert posts["text"].item() == "Food\n@bob it's <3\nat https://a.example\n\nBye" and names(posts, "8")


def test_a_bluesky_thread_gives_each_post_that_is_there(tmp_path):
    first, second, third = ({"post": writers.bluesky(own), "replies": []} for own in (ANN, BOB, POSTS[3]))
    third["post"]["record"]["reply"] = {"parent": {"uri": second["post"]["uri"]}}
    gone = {"uri": "at://did:plc:1/app.bsky.feed.post/1", "notFound": True}
    posts, tallies = read_content(tmp_path, indented({"thread": second | {"parent": first, "replies": [third, gone]}}))
    assert len(posts) == 3 and names(posts, "did:plc:8") and not tallies.warnings()


def test_a_date_that_its_author_made_up_costs_only_its_post(tmp_path):
    posts = [writers.bluesky(own) for own in POSTS]
    posts[1]["record"]["createdAt"] = "+27576-09-13T00:00:00.000Z"
    found, tallies = read_content(tmp_path, *posts)
    assert len(found) == 3 and rejected(tallies) == [("posts", 2)]


def test_jetstream_has_reposts_deletions_and_profiles(tmp_path):
    def event(collection, operation="create", rkey="1", **record):
        commit = {
            "operation": operation,
            "collection": f"app.bsky.{collection}",
            "rkey": rkey,
            "record": record or None,
        }
        return {"did": "did:plc:7", "time_us": 1725911162329308, "kind": "commit", "commit": commit}

    posts, tallies = read_content(
        tmp_path,
        {"did": "did:plc:7", "kind": "identity", "identity": {"handle": "ann.bsky.social"}},
        event("graph.follow", subject="did:plc:3"),
        event("feed.like", subject={"uri": "at://did:plc:4/app.bsky.feed.post/1"}),
        event("feed.repost", subject={"uri": "at://did:plc:5/app.bsky.feed.post/1"}),
        event("actor.profile", description="Leeds lass"),
        *(event("feed.post", rkey=rkey, text="hi") for rkey in "12"),
        event("feed.post", "delete", "2"),
    )
    assert posts["text", "is_retweet", "user_description"].rows() == [
        ("hi", False, "Leeds lass"),
        (None, True, "Leeds lass"),
    ]
    assert names(posts, "did:plc:5") and not tallies.warnings()


PERSONAL = {
    "Your archive.html": b"<html>",
    "assets/js/main.js": b"(function(){})",
    "data/README.txt": b"Your archive",
    "data/account.js": script("account", [{"account": {"accountId": "7", "username": "ann", "email": "a@a.example"}}]),
    "data/direct-messages.js": script("direct_messages", [{"dmConversation": {"text": "private"}}]),
    "data/deleted-tweets.js": script("deleted_tweets", [writers.personal_tweet(CY)]),
    "data/profile.js": script("profile", [{"profile": {"description": {"bio": "Tea", "location": "Leeds"}}}]),
    "data/tweets.js": script("tweets", [writers.personal_tweet(ANN)]),
    "data/tweets-part1.js": script("tweets", [writers.personal_tweet(BOB)]),
    "data/tweets_media/1.jpg": b"\xff\xd8\0\0\0\0",
}


@pytest.mark.parametrize("given", ["me", "me/data", "me/data/tweets*.js", "me.zip"])
def test_a_personal_archive_gives_its_tweets_with_their_author(tmp_path, given):
    for name, content in {**{f"me/{name}": own for name, own in PERSONAL.items()}, "me.zip": zipped(PERSONAL)}.items():
        write_lines(tmp_path / name, [content])
    posts, tallies = read(tmp_path / given, split_bytes=800)
    assert posts["user_id", "user_location", "lat"].rows() == [("7", "Leeds", 53.8), ("7", "Leeds", 53.75)]
    assert not tallies.warnings()


def test_a_personal_archive_in_a_tar(tmp_path):
    members = {
        name: PERSONAL[f"data/{name}"] for name in ("tweets.js", "deleted-tweets.js", "profile.js", "account.js")
    }
    assert read_content(tmp_path, tar(members), split_bytes=8)[0]["user_id", "user_location"].rows() == [("7", "Leeds")]


@pytest.mark.parametrize("split_bytes", [1, 1 << 20])
@pytest.mark.parametrize("bundle", [tar, zipped, lambda members: gzip.compress(tar(members))])
def test_a_bundle_names_the_member_that_a_bad_line_is_in(tmp_path, bundle, split_bytes):
    members = {
        "notes": b"Grabbed in 2017",
        "00/a.json.bz2": bz2.compress(as_lines([tweet(1), tweet(2)])),
        "00/._a.json.bz2": b"\0\5\0\0\0\0",
        "01/b.json": as_lines([tweet(3), b"oops\n"]),
        "../../c.csv": b"id,text\n4,hi\n",
        "empty": b"",
    }
    members["d.tar"] = tar({"e": as_lines([tweet(5)])})
    posts, tallies = read_content(tmp_path, bundle(members), split_bytes=split_bytes)
    assert posts["post_id"].to_list() == ["1", "2", "3", "4", "5"]
    assert sorted(rejected(tallies)) == [("posts/01/b.json", 2), ("posts/notes", 1)]
    assert [own.name for own in tmp_path.parent.glob("c.csv")] == []


@pytest.mark.parametrize("split_bytes", [1, 1 << 20])
@pytest.mark.parametrize("harm", ["cut in a header", "cut in a member", "a bad header", "a bad member"])
def test_a_damaged_tar_gives_what_it_has(tmp_path, harm, split_bytes):
    second = bz2.compress(as_lines([tweet(2)]))
    whole = tar({"a": as_lines([tweet(1)]), "b": second[:-30] if harm == "a bad member" else second})
    content = {
        "cut in a header": whole[:1100],
        "cut in a member": whole[:1600],
        "a bad header": whole[:1024] + b"x" + whole[1025:],
    }
    posts, tallies = read_content(tmp_path, content.get(harm, whole), split_bytes=split_bytes)
    assert posts["post_id"].to_list() == ["1"] and tallies.damage[0].startswith("posts ")


def test_an_array_lists_a_broken_record_by_its_line_and_says_if_it_is_cut(tmp_path):
    content = b"[\n" + b",\n".join(lines([tweet(1), tweet(2)]).splitlines()) + b',\n{"text": oops},\nnull,\n'
    posts, tallies = read_content(tmp_path, content, as_lines([tweet(3, text="] } [")]), b', {"id_str": "4", "te')
    assert posts["post_id"].to_list() == ["1", "2", "3"] and rejected(tallies) == [("posts", 4), ("posts", 5)]
    assert "line 7" in tallies.damage[0]


def test_objects_may_follow_each_other_with_nothing_between(tmp_path):
    assert len(read_content(tmp_path, as_lines([tweet(1), tweet(2), tweet(3)]).replace(b"\n", b""))[0]) == 3


def test_rows_of_an_array_that_have_no_id_are_numbered(tmp_path):
    assert read_content(tmp_path, b'[{"text": "a"}, {"text": "b"}]')[0]["post_id"].to_list() == ["posts:1", "posts:2"]


def nested(depth):
    return as_lines([tweet(2, deep=None)]).replace(b'"deep": null', b'"deep": ' + b"[" * depth + b"]" * depth)


@pytest.mark.parametrize("in_array", [False, True])
@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (lambda: tweet(2, padding="x" * 2 * LONGEST_LINE), "32 MB"),
        (lambda: nested(DEEPEST_NESTING), "200 levels"),
        (lambda: nested(1_000_000), "200 levels"),
        (lambda: tweet(2, text="x" * (LONGEST_TEXT + 1)), "1,000,000 characters"),
    ],
)
def test_a_record_past_a_limit_costs_only_itself(tmp_path, record, cause, in_array):
    records = [tweet(1), record(), tweet(3, text="[{" * 500)]
    posts, tallies = read_content(tmp_path, *([b"[", *records, b"]"] if in_array else records))
    assert posts["post_id"].to_list() == ["1", "3"] and rejected(tallies) == [("posts", 2)]
    assert cause in tallies.rejected[0]["cause"]


def test_what_is_just_within_the_limits_is_read(tmp_path):
    assert len(read_content(tmp_path, nested(DEEPEST_NESTING - 1), tweet(text="é" * LONGEST_TEXT, **gps(1, 1)))[0]) == 2
    assert len(read_content(tmp_path, b"id,text\n1,", b"x" * LONGEST_TEXT)[0]) == 1


def test_json_of_an_unknown_service_is_refused(tmp_path):
    with pytest.raises(UsageError, match="posts is not in a format"):
        read_content(tmp_path, {"id": 1, "text": "hi", "author": {"nick": "ann"}})
