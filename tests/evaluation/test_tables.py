import polars as pl
import pytest

from geo_ray.evaluation.tables import sign_test


def test_the_sign_test_is_two_sided_and_leaves_out_ties():
    own = pl.Series([True] * 8 + [False] + [True] * 50 + [False] * 50)
    other = pl.Series([False] * 8 + [True] + [True] * 50 + [False] * 50)
    assert sign_test(own, other) == {"wins": 8, "losses": 1, "p_value": pytest.approx(2 * (1 + 9) / 2**9)}
    assert sign_test(other, own)["p_value"] == sign_test(own, other)["p_value"]
