"""Tariffs and records of charges, as people save them."""

import gzip
import json
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from steadyhand import InputError
from steadyhand.plugins.plants.garage.records import Charge, Records
from tests.garages import garage

ZONE = ZoneInfo("America/Los_Angeles")
CLEAN = """\
arrival,departure,requested_kwh,delivered_energy (kWh),station_id,estimated_departure,claimed
2024-05-02 08:00:00-07:00,2024-05-02 16:30:00-07:00,20.0,12.5,bay-1,2024-05-02 15:00:00-07:00,True
2024-05-13 09:00:00-07:00,2024-05-13 13:00:00-07:00,7.25,7.25,bay-2,2024-05-13 13:00:00-07:00,False
"""


def at(*fields):
    return datetime(*fields, tzinfo=ZONE).timestamp()


CHARGES = [
    Charge("bay-1", at(2024, 5, 2, 8), at(2024, 5, 2, 16, 30), 12.5, at(2024, 5, 2, 15), 20),
    Charge("bay-2", at(2024, 5, 13, 9), at(2024, 5, 13, 13), 7.25, None, None),
]


def dated(pattern):
    text = CLEAN.replace("-07:00", "")
    return text.replace("2024-05-02", pattern.format("02")).replace(
        "2024-05-13", pattern.format(13)
    )


def read(tmp_path, text, name="sessions.csv"):
    (path := tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return Records(path).charges(ZONE)


SPELLINGS = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "titled": "Sessions, May\n\n" + CLEAN.replace("\n", "\n,,,\n"),
    "capitals": CLEAN.upper().replace("BAY", "bay"),
    "local": dated("2024-05-{}"),
    "american": dated("5/{}/2024"),
    "european": dated("{}.05.2024"),
    "named": dated("{}-May-24"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_charges_and_hides_unclaimed_futures(tmp_path, spelling):
    assert read(tmp_path, SPELLINGS[spelling]) == CHARGES


def test_gzip(tmp_path):
    assert read(tmp_path, gzip.compress(CLEAN.encode()), "sessions.csv.gz") == CHARGES


def test_acn_json_gives_only_what_the_driver_said_on_arrival(tmp_path):
    first = {"kWhRequested": 20, "requestedDeparture": "Thu, 02 May 2024 22:00:00 GMT"}
    items = [
        {
            "connectionTime": "Thu, 02 May 2024 15:00:00 GMT",
            "disconnectTime": "Thu, 02 May 2024 23:30:00 GMT",
            "kWhDelivered": 12.5,
            "spaceID": "bay-1",
            "stationID": "2-39-78-362",
            "userInputs": [first, first | {"kWhRequested": 12.5}],
        },
        {
            "connectionTime": "Mon, 13 May 2024 16:00:00 GMT",
            "disconnectTime": "Mon, 13 May 2024 20:00:00 GMT",
            "kWhDelivered": 7.25,
            "spaceID": "bay-2",
            "stationID": "2-39-78-363",
            "userInputs": None,
        },
    ]
    assert read(tmp_path, json.dumps({"_meta": {}, "_items": items}), "acn.json") == CHARGES


def test_every_mistake_in_a_file_is_named_with_its_line_and_column(tmp_path):
    text = CLEAN.replace("12.5", "lots").replace("13 09:00", "13 19:00").replace("False", "maybe")
    with pytest.raises(InputError) as error:
        read(tmp_path, text)
    assert [problem.place for problem in error.value.problems] == [
        "line 2, delivered_energy (kWh)",
        "line 3, claimed",
        "line 3, departure",
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (dated("5/{}/2024").replace("/13/", "/11/"), "line 2, arrival: .* day or month first"),
        (CLEAN.replace("station_id", "place"), "line 1: has no column 'station_id'"),
        (CLEAN.splitlines()[0], "has no rows"),
        ('{"_items": [', "line 1: is not valid JSON"),
        (b"\xff\xfea\x00", "not UTF-8"),
    ],
    ids=["ambiguous", "column", "empty", "json", "encoding"],
)
def test_what_cannot_be_read_says_why(tmp_path, text, expected):
    with pytest.raises(InputError, match=expected):
        read(tmp_path, text)


def test_rows_of_a_charger_that_the_site_lacks_are_counted_aloud(tmp_path, caplog):
    (path := tmp_path / "sessions.csv").write_text(CLEAN)
    site = garage(1, site__period="1h", simulator={"sessions": str(path)})
    assert site.simulate("14d")["plant"]["cars"] == 1
    assert "bay-2 (1 rows)" in caplog.text


def prices(price):
    return garage(plant__price=price, site__timezone=ZONE.key).plant.price_at


def test_a_tariff_follows_season_weekday_and_the_local_clock():
    price_at = prices(
        [
            {"season": ["11-01", "03-31"], "starting": {"07:00": 0.3, "22:30": 0.1}},
            {"season": ["04-01", "10-31"], "days": "weekdays", "starting": {"00:00": 0.2}},
            {"season": ["04-01", "10-31"], "days": "weekends", "starting": {"00:00": -0.05}},
        ]
    )
    spring_forward = [(2024, 3, 10, 6, 59), (2024, 3, 10, 7), (2024, 3, 10, 22, 30)]
    assert [price_at(at(*when)) for when in spring_forward] == [0.1, 0.3, 0.1]
    assert [price_at(at(2024, 5, day, 23, 59)) for day in (3, 4)] == [0.2, -0.05]


def test_a_tariff_with_a_hole_is_refused():
    with pytest.raises(InputError, match="0 schedules cover weekends"):
        prices([{"days": "weekdays", "starting": {"00:00": 0.2}}])


@pytest.mark.parametrize(
    ("file", "when", "expected"),
    [
        ("sce_tou_ev_4_march_2019", (2019, 8, 5, 12), 0.26668),
        ("sce_tou_ev_4_march_2019", (2020, 2, 29, 12), 0.06087),
        ("sce_tou_ev_8_june_2019", (2019, 9, 30, 20, 59), 0.49619),
        ("pge_a10_tou_aug_2019", (2019, 12, 2, 8, 30), 0.1477),
        ("pge_a10_tou_aug_2019", (2019, 12, 1, 8, 30), 0.13064),
    ],
)
def test_published_tariffs(data, file, when, expected):
    assert prices(str(data / f"ev/tariffs/{file}.json"))(at(*when)) == expected
