import gzip

import pytest

import geo_ray
from geo_ray.config import load_config
from geo_ray.features.given import read_given
from tests.helpers import deletion, read, tweet, write_lines

POSTS = [tweet(1000, "77"), tweet(2000, "1000"), tweet(3000, "88"), tweet(4000, "99")]


@pytest.fixture
def left(tmp_path):
    def run(content, **options):
        (tmp_path / "list").write_bytes(content.encode() if isinstance(content, str) else content)
        posts, _ = read(write_lines(tmp_path / "a.jsonl", POSTS), exclude=tmp_path / "list", **options)
        return posts["post_id"].to_list()

    return run


@pytest.mark.parametrize(
    "content",
    [
        "3000\n99\n",
        "\ufeff 3000 \r\n\r\n99",
        "3000\r99\r",
        "3000, 99",
        "3000 99",
        '"3000"\n="99"',
        "# asked in May\n3000  # by mail\n99.0",
        "https://x.com/handle_88/status/3000?s=20\n@Handle_99",
        "ID\n3000\n99",
        'Requests for removal\n\nPost ID;User IDs;Reason\n3000;;4000\n;99;"2000; and more"',
        "reason\ttweet\tscreen_name\n1000\t3000\t\n\t\thandle_99",
        gzip.compress(b"3000\n99"),
    ],
)
def test_a_list_as_people_write_it(left, content):
    assert left(content) == ["1000", "2000"]


def test_a_header_says_whether_an_id_is_a_posts_or_a_users(left):
    assert left("1000") == ["3000", "4000"]
    assert left("post_id\n1000") == ["2000", "3000", "4000"]
    assert left("user_id\n1000") == ["1000", "3000", "4000"]
    assert len(left("")) == len(left("@\n,")) == 4


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1\n1.23E+18", "line 2.*rounded"),
        ("1\n1,23E+18", "line 2.*rounded"),
        ("3000".encode("utf-16"), "--encoding"),
        ('{"id": 3000}', "one id on each line"),
        (b"PK\x03\x04", "one id on each line"),
        (gzip.compress(b"3000\n" * 99)[:-12], "damaged"),
    ],
)
def test_a_list_that_would_miss_someone_is_refused(left, content, message):
    with pytest.raises(geo_ray.UsageError, match=message):
        left(content)


def test_python_and_known_users_forget_too(tmp_path):
    (tmp_path / "list").write_text("88")
    (tmp_path / "known.csv").write_text("user,lat,lon\n88,53.8,-1.55\n66,53.8,-1.55")
    assert geo_ray.load(exclude=tmp_path / "list").locate(POSTS).user_id.tolist() == ["77", "1000", "99"]
    assert len(read_given(load_config(exclude=tmp_path / "list", known_users=tmp_path / "known.csv")).known) == 1


def test_a_notice_that_names_no_user_reaches_its_post(tmp_path):
    posts, _ = read(write_lines(tmp_path / "a.jsonl", POSTS), write_lines(tmp_path / "b.jsonl", [deletion(POSTS[0])]))
    assert posts["post_id"].to_list() == ["2000", "3000", "4000"]
