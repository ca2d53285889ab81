import gzip
import json
import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from steadyhand import InputError
from steadyhand.plugins.series.prices import Prices
from steadyhand.plugins.series.quantities import CO2, LOAD, PRICE, SOLAR
from steadyhand.plugins.series.reader import read_series
from steadyhand.plugins.series.source import Source
from steadyhand.plugins.series.tariff import Schedule, Tariff

PARIS = ZoneInfo("Europe/Paris")
SPRING, AUTUMN = datetime(2024, 3, 30, tzinfo=UTC), datetime(2024, 10, 26, tzinfo=UTC)
VALUES = [round(0.1 + 0.003 * hour, 3) for hour in range(48)]


def unix(text):
    return datetime.fromisoformat(text).timestamp()


def rows(start, spelling="%Y-%m-%d %H:%M", zone=PARIS):
    hours = (start + timedelta(hours=hour) for hour in range(48))
    return [(f"{t.astimezone(zone):{spelling}}", v) for t, v in zip(hours, VALUES, strict=True)]


def csv(lines, header="time,price", form="{},{}"):
    return "\n".join([header, *(form.format(*line) for line in lines)]) + "\n"


def spans(start, first="%Y-%m-%d %H:%M", last=None, short_s=0, between=",", zone=PARIS):
    ends = rows(start + timedelta(seconds=3600 - short_s), last or first, zone)
    return [
        (f"{a}{between}{b}", v) for (a, v), (b, _) in zip(rows(start, first), ends, strict=True)
    ]


@pytest.fixture
def read(tmp_path):
    def run(text, quantity=PRICE, **settings):
        (tmp_path / "series.csv").write_text(text, encoding="utf-8")
        return read_series(Source(file=tmp_path / "series.csv", **settings), quantity, PARIS)

    return run


SPELLINGS = {
    "plain": lambda t: csv(rows(t)),
    "no header": lambda t: csv(rows(t), ""),
    "newest first": lambda t: csv(rows(t)[::-1]),
    "shuffled": lambda t: csv(random.Random(0).sample(rows(t, "%Y-%m-%dT%H:%M%z"), 48)),
    "repeated rows": lambda t: csv(2 * rows(t, "%Y-%m-%dT%H:%MZ", UTC)),
    "zone in title": lambda t: csv(rows(t, zone=UTC), "start_utc,price"),
    "named offsets": lambda t: csv(rows(t, "%d/%m/%Y %H:%M:%S (%Z)")),
    "decimal comma": lambda t: csv(rows(t), "Zeit;Preis", "{};{}").replace(".", ","),
    "tabs": lambda t: csv(rows(t, "%m/%d/%Y %I:%M %p"), "time\tprice", "{}\t{}"),
    "mark and title": lambda t: "\ufeffPrices, by hour\nSaved,2025-01-01\n\n" + csv(rows(t)),
    "empty rows": lambda t: csv(rows(t)).replace("\n", "\r\n,\r\n"),
    "date and clock": lambda t: csv(rows(t, "%d.%m.%Y,%H:%M"), "Date,Time,Price"),
    "value first": lambda t: csv(rows(t), "price,time", "{1},{0}"),
    "with an index": lambda t: csv(rows(t), ",time,value", "7,{},{}"),
    "unix time": lambda t: csv((int(t.timestamp()) + 3600 * h, v) for h, v in enumerate(VALUES)),
    "per MWh": lambda t: csv(((a, v * 1000) for a, v in rows(t)), "time,Price [€/MWh]"),
    "cents": lambda t: csv(((a, v * 100) for a, v in rows(t)), "time,ct/kWh"),
    "French cents": lambda t: csv(((a, v * 100) for a, v in rows(t)), "time,c€/kWh"),
    "Greece": lambda t: csv(((a, v * 1000) for a, v in rows(t)), "time,GR (EUR/MWh)"),
    "Connecticut": lambda t: csv(rows(t), "time,CT ($/kWh)"),
    "p for price": lambda t: csv(rows(t), "t,p"),
    "offset in title": lambda t: csv(rows(t, zone=ZoneInfo("Asia/Kolkata")), "Time (GMT+5:30),v"),
    "row of units": lambda t: csv(((a, v * 1000) for a, v in rows(t)), "time,price\n,EUR/MWh"),
    "column of units": lambda t: csv(((a, v * 100) for a, v in rows(t)), "t,v,unit", "{},{},p/kWh"),
    "ends": lambda t: csv(spans(t), "start,end,price"),
    "ends with offsets": lambda t: csv(spans(t, "%FT%T%z"), "validFrom,validTo,v"),
    "ends in UTC": lambda t: csv(spans(t, zone=UTC), "start,end_utc,price"),
    "ends in Unix time": lambda t: csv(
        (
            (f"{t.timestamp() + 3600 * h},{t.timestamp() + 3600 * h + 3600}", v)
            for h, v in enumerate(VALUES)
        ),
        "from,to,v",
    ),
    "last seconds": lambda t: csv(spans(t, "%F %T", short_s=1), "start,end,price"),
    "last minutes": lambda t: csv(spans(t, short_s=60), "start,end,price"),
    "dates and clocks": lambda t: csv(
        spans(t, "%F,%R"), "Start Date,Start Time,End Date,End Time,v"
    ),
    "24:00": lambda t: csv(spans(t, "%F,%R", "%R"), "Date,From,To,v").replace(
        "00:00,0.", "24:00,0."
    ),
    "spans": lambda t: csv(spans(t, "%d.%m.%Y %R", between=" - ")),
    "spans of clocks": lambda t: csv(spans(t, "%F,%R", "%R", between=" - "), "Date,Hour,price"),
    "open end": lambda t: csv([*spans(t)[:-1], (rows(t)[-1][0] + ",", VALUES[-1])], "from,to,v"),
    "empty future": lambda t: csv([*rows(t), ("2024-12-01 00:00", "-")]),
}


@pytest.mark.parametrize("start", [SPRING, AUTUMN], ids=["spring", "autumn"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_series_through_a_clock_change(read, spelling, start):
    series = read(SPELLINGS[spelling](start))
    assert series.edges.tolist() == [start.timestamp() + 3600 * hour for hour in range(49)]
    assert series.values == pytest.approx(VALUES)


CLEAN = rows(SPRING)
MISTAKES = {
    "line 2, time: 01/02/2024 00:00 could have day or month first": csv([("01/02/2024 00:00", 1)]),
    "line 7, time: follows a gap of 2 h from 2024-03-30 06:00": csv(CLEAN[:5] + CLEAN[7:]),
    "line 3, price: has no value": csv([CLEAN[0], (CLEAN[1][0], ""), CLEAN[2]]),
    "line 2, price: 100 would be 100 per kWh": csv((t, 1000 * v) for t, v in CLEAN),
    "line 3, price: 12 would be 12 per kWh": csv([CLEAN[0], (CLEAN[1][0], 12), (CLEAN[2][0], 9)]),
    "line 50: has the time of line 2": csv([*CLEAN, (CLEAN[0][0], 0.5)]),
    "line 2, time: 2024-03-31 02:30:00 does not exist": csv([("2024-03-31 02:30", 0.1)]),
    "02:00:00 comes twice": csv(random.Random(0).sample(rows(AUTUMN), 48)),
    "line 2, time: found 'noon'": csv([("noon", 0.1), *CLEAN]),
    "line 2: has more cells than the header": csv(CLEAN).replace(".", ","),
    "several columns of values": csv(CLEAN, "time,north,south", "{},{},1"),
    "only the times at which values end": csv(CLEAN, "Hour Ending,price"),
    "line 50, v: is in 'ct/kWh'": csv(CLEAN, "t,v,unit", "{},{},EUR/kWh")
    + "2024-04-01 02:00,9,ct/kWh",
    "the point in 1.234 is ambiguous": "t;EUR/MWh\n2024-04-01 02:00;99,5\n2024-04-01 03:00;1.234",
    "no rows of a time and a value": "time,price\n",
    "line 3, start: follows a gap of 1 h from 2024-03-30 02:00": csv(
        spans(SPRING)[::2], "start,end,v"
    ),
    "line 3, time: follows a gap of 30 min": csv(spans(SPRING, short_s=1800, between=" - ")),
    "line 3, start: starts 1 h before the row before it ends": csv(
        spans(SPRING, short_s=-3600), "start,end,v"
    ),
    "line 2, end: ends no later than it starts": csv(spans(SPRING, short_s=7200), "start,end,v"),
    "at which values end, in 'Hour Ending'": csv(rows(SPRING, "%F,%R"), "Date,Hour Ending,price"),
    "no column of values": csv(spans(SPRING), "start,end", "{}"),
    "not Nord Pool's prices": "{}",
}


@pytest.mark.parametrize("message", MISTAKES)
def test_what_could_be_meant_two_ways_is_refused_by_its_row(read, message):
    with pytest.raises(InputError) as error:
        read(MISTAKES[message])
    assert message in str(error.value)
    assert "series.csv" in str(error.value)


def test_power_needs_a_unit_and_energy_per_row_becomes_power(read):
    quarters = [(f"2024-05-01 10:{minute:02}", 250) for minute in (0, 15, 30)]
    with pytest.raises(InputError, match="line 2, load: 250 has no unit"):
        read(csv(quarters, "time,load"), LOAD)
    assert read(csv(quarters, "time,load"), LOAD, unit="W").values == pytest.approx([0.25] * 3)
    assert read(csv(quarters, "time,load (Wh)"), LOAD).values == pytest.approx([1] * 3)
    with pytest.raises(InputError, match="a meter's count"):
        read(csv(CLEAN, "time,kWh"), LOAD)


def test_a_change_from_hours_to_quarters_is_no_gap(read):
    minutes = [*range(0, 1440, 60), *range(1440, 2880, 15)]
    series = read(csv(((SPRING + timedelta(minutes=m)).isoformat(), 0.1) for m in minutes))
    assert series.end - series.start == 2 * 86400


def test_rows_that_give_their_ends_may_differ_in_length(read):
    days = (
        "from,to,kWh\n2024-05-01,2024-05-01,24\n2024-05-02,2024-05-11,480\n2024-05-12,2024-05-13,48"
    )
    series = read(days, LOAD)
    assert (np.diff(series.edges) / 86400).tolist() == [1, 10, 2]
    assert series.values.tolist() == [1, 2, 1]


def test_energy_that_is_held_through_a_gap_keeps_its_power(read):
    assert read(csv(CLEAN[:3] + CLEAN[9:10], "t,kWh"), LOAD, gaps="hold").values[2] == VALUES[2]


def test_a_table_picks_holds_scales_and_moves(read):
    text = csv(CLEAN[:2] + CLEAN[3:4], "time,zone,a,b", "{0},N,9,{1}\n{0},S,9,9")
    settings = {"column": "b", "filter": {"zone": "n"}, "gaps": "hold", "scale": 2}
    series = read(text, **settings, move_to="2030-01-01T00:00Z")
    hours = unix("2030-01-01T00:00Z") + 3600 * np.arange(-1, 6)
    assert series.means(hours) == pytest.approx(
        [np.nan, 0.2, 0.206, 0.206, 0.218, np.nan], nan_ok=True
    )


def test_a_gzipped_co2_rate_keeps_its_forecasts(tmp_path):
    text = csv(CLEAN, "time,moer (g/kWh),f1,f2", "{},400,300,")
    (tmp_path / "co2.csv.gz").write_bytes(gzip.compress(text.encode()))
    series = read_series(Source(file=tmp_path / "co2.csv.gz"), CO2, PARIS)
    assert series.forecasts[0] == pytest.approx([0.3, 0.4])


def test_prices_are_known_only_once_published(tmp_path):
    (path := tmp_path / "prices.csv").write_text(csv(CLEAN))
    daily, live = (
        Prices(Source(file=path), PARIS),
        Prices(Source(file=path, published="live"), PARIS),
    )
    assert daily.known_until(unix("2024-03-30T12:59+01:00")) == unix("2024-03-31T00:00+01:00")
    assert daily.known_until(unix("2024-03-30T13:00+01:00")) == unix("2024-04-01T00:00+02:00")
    assert live.known_until(unix("2024-03-30T12:10+01:00")) == unix("2024-03-30T13:00+01:00")
    assert daily.known_until(unix("2024-05-01T00:00Z")) == unix("2024-05-01T00:00Z")


def test_a_tariff_is_averaged_over_a_span_in_local_time():
    prices = Prices(Tariff([Schedule(starting={"07:30": 0.3, "23:00": 0.1})]), PARIS)
    hours = unix("2024-03-31T06:00+02:00") + 3600 * np.arange(4)
    assert prices.means(hours) == pytest.approx([0.1, 0.2, 0.3])


@pytest.mark.parametrize(
    ("pattern", "settings", "count", "step_s", "moment", "per_mwh"),
    [
        ("entsoe_old*", {}, 8760, 3600, "2022-10-30T02:30+01:00", 100.15),
        ("entsoe_old*", {}, 8760, 3600, "2022-03-27T03:00+02:00", 214.02),
        ("entsoe_new*", {}, 10172, 900, "2025-03-30T03:00+02:00", 112.52),
        (
            "caiso*",
            {"filter": {"NODE": "NP15SLAK_5_N001"}},
            721,
            3600,
            "2019-11-02T06:00Z",
            39.69493,
        ),
        ("nordpool*", {}, 96, 900, "2025-05-07T21:50Z", 94.16),
    ],
)
def test_market_exports_are_read_as_downloaded(
    data, pattern, settings, count, step_s, moment, per_mwh
):
    (file,) = (data / "battery/as-downloaded").glob(pattern)
    series = read_series(Source(file=file, **settings), PRICE, ZoneInfo("Asia/Tokyo"))
    assert np.diff(series.edges).tolist() == [step_s] * count
    assert series.at(unix(moment)) == pytest.approx(per_mwh / 1000)


def test_caiso_with_several_nodes_asks_for_one(data):
    (file,) = (data / "battery/as-downloaded").glob("caiso*")
    with pytest.raises(InputError, match='"NODE" = "NP15SLAK_5_N001"'):
        read_series(Source(file=file), PRICE, PARIS)


def test_home_assistant_samples_hold_until_the_next(data):
    file = data / "battery/as-downloaded/homeassistant_history.csv"
    series = read_series(Source(file=file, unit="W"), LOAD, PARIS)
    assert series.at(unix("2025-09-17T16:08Z")) == pytest.approx(0.0003)


def test_stamps_without_a_year_take_the_one_given(data):
    (file,) = (data / "ev/solar").glob("results_jpl*")
    with pytest.raises(InputError, match=r"line 2, Time stamp: .* has no year"):
        read_series(Source(file=file), SOLAR, PARIS)
    series = read_series(Source(file=file, year=2019, timezone="-08:00"), SOLAR, PARIS)
    assert (series.start, series.end) == (unix("2019-01-01T08:00Z"), unix("2020-01-01T08:00Z"))


def test_a_nord_pool_reply_has_a_column_for_each_area(read):
    entry = {"deliveryStart": "2025-05-06T22:00:00Z", "entryPerArea": {"SE3": 900, "SE4": 3100}}
    series = read(json.dumps({"currency": "SEK", "multiAreaEntries": [entry]}), column="SE4")
    assert (series.values.tolist(), series.currency) == ([3.1], "SEK")
