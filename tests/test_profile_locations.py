"""Each kind of profile location, with the built-in model: alone, and beside a post that says nothing."""

import pandas as pd
import pytest


@pytest.fixture(params=[{}, {"text": "good morning", "lang": "en"}], ids=["alone", "with a post"])
def locate(builtin, request):
    return lambda location: builtin.locate([{"user_location": location, **request.param}]).iloc[0]


@pytest.mark.parametrize(
    ("location", "city", "state"),
    [
        ("Paris, TX", "Paris", "US-TX"),
        ("London, ON", "London", "CA-ON"),
        ("Portland, ME", "Portland", "US-ME"),
        ("Cambridge MA", "Cambridge", "US-MA"),
        ("Valencia, Venezuela", "Valencia", "VE-G"),
        ("Athens, Ohio", "Athens", "US-OH"),
        ("Perth, WA", "Perth", "AU-WA"),
        ("Hyderabad, Pakistan", "Hyderabad", "PK-SD"),
        ("NYC", "New York City", "US-NY"),
        ("LA", "Los Angeles", "US-CA"),
        ("philly", "Philadelphia", "US-PA"),
        ("ATL", "Atlanta", "US-GA"),
        ("CDMX", "Mexico City", "MX-CMX"),
        ("BH - MG", "Belo Horizonte", "BR-MG"),
        ("sao paulo", "São Paulo", "BR-SP"),
        ("İSTANBUL", "Istanbul", "TR-34"),
        ("Washington, D.C.", "Washington", "US-DC"),
        ("Seattle area", "Seattle", "US-WA"),
        ("Greater Boston", "Boston", "US-MA"),
        ("near Leeds", "Leeds", "GB-ENG"),
        ("Москва", "Moscow", "RU-MOW"),
        ("東京都渋谷区", "Tokyo", "JP-13"),
        ("北海道北見市", "Kitami", "JP-01"),
        ("서울", "Seoul", "KR-11"),
        ("الرياض", "Riyadh", "SA-01"),
        ("กรุงเทพ", "Bangkok", "TH-10"),
        ("ÜT: 40.71,-74.00", "New York City", "US-NY"),
        ("iPhone: 51.5,-0.12", "London", "GB-ENG"),
        ("Tempe", "Tempe", "US-AZ"),
        ("Ames, IA", "Ames", "US-IA"),
        ("Koreatown, Los Angeles", "Los Angeles", "US-CA"),
    ],
)
def test_a_city(locate, location, city, state):
    row = locate(location)
    assert (row.resolution, row.city, row.admin1_code, row.country) == ("city", city, state, state[:2])


@pytest.mark.parametrize(
    ("location", "resolution", "state", "country"),
    [
        ("Texas", "admin1", "Texas", "US"),
        ("Rhode Island", "admin1", "Rhode Island", "US"),
        ("Queensland", "admin1", "Queensland", "AU"),
        ("Deutschland", "country", None, "DE"),
        ("🇧🇷", "country", None, "BR"),
        ("日本", "country", None, "JP"),
    ],
)
def test_a_state_or_country_gives_no_city(locate, location, resolution, state, country):
    row = locate(location)
    assert (row.resolution, None if pd.isna(row.admin1) else row.admin1, row.country) == (resolution, state, country)
    assert pd.isna(row.city) and pd.isna(row.geonames_id)


def test_a_birthplace_is_not_a_home(locate):
    row = locate("Born in Lagos, living in Toronto")
    assert row.city == "Toronto" or row.confidence < 0.5


@pytest.mark.parametrize(
    ("location", "parts"), [("Berlin → London", ("Berlin", "London")), ("NYC / LA", ("NYC", "LA"))]
)
def test_two_cities_give_one_of_them_with_doubt(locate, location, parts):
    row = locate(location)
    (alone,) = (alone for alone in map(locate, parts) if (alone.lat, alone.lon) == (row.lat, row.lon))
    assert row.confidence < alone.confidence - 0.05


@pytest.mark.parametrize("location", ["in your heart", "earth", "she/her", "home", "Hogwarts", "worldwide", "Mars"])
def test_no_place(locate, location):
    row = locate(location)
    assert (row.resolution, row.evidence) == ("none", "")
    assert pd.isna(row.country) and row.confidence < 0.2


@pytest.mark.parametrize(
    ("location", "region"),
    [
        ("515", "Des Moines"),
        ("90047", "Los Angeles"),
        ("10115 Berlin", "Berlin"),
        ("75001 Paris", "Paris"),
        ("iPhone: 40.712,-74.006", "New York City"),
        ("212 Main Street, Omaha", "Omaha"),
    ],
)
def test_area_codes_and_zip_codes_give_way_to_anything_plainer(locate, location, region):
    assert locate(location).region == region
