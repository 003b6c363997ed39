import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geo_ray.config import InputConfig
from geo_ray.posts.labels import examples_of
from geo_ray.posts.records import read_records
from geo_ray.posts.synthetic import synthetic_tweets
from tests.helpers import gps, place

TWEETS = list(synthetic_tweets(12, geotagging=1, seed=3))
geotags = st.one_of(
    st.builds(gps, st.floats(1, 60), st.floats(-170, 170)),
    st.just(place(35.5, 139.5, 35.8, 139.9, name="Tokyo")),
    st.just(place(53.7, -1.7, 53.9, -1.4, name="Leeds") | gps(53.8, -1.55)),
)


@pytest.mark.parametrize("unit", ["user", "post"])
@given(before=geotags, after=geotags)
def test_geotags_change_no_feature(trained, unit, before, after):
    def features(geotag):
        posts = read_records([{**tweet, "coordinates": None, **geotag} for tweet in TWEETS], InputConfig())
        evidence, candidates = trained.scorer.featuriser(examples_of(posts, unit, trained.scorer.extras(by_user=True)))
        return *evidence, *candidates

    for one, other in zip(features(before), features(after), strict=True):
        assert len(one)
        np.testing.assert_array_equal(one, other)
