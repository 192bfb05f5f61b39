"""Logs to replay and records of power, with times and units as people save them."""

import csv
from collections import Counter
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest

from mecsim.errors import InputError, MecsimWarning
from mecsim.inputs.datasets.harvest_file import HarvestFile, read_harvest
from mecsim.inputs.datasets.replay_log import Replay, read_log

pytestmark = pytest.mark.filterwarnings("error")

START = datetime(2024, 1, 12, 23, 59, 30, tzinfo=UTC)
SECONDS = [45, 0, 45, 2 * 86_400 + 13 * 3600, 25 * 86_400]  # unsorted, repeated, into February
MOMENTS = [START + timedelta(seconds=s) for s in SECONDS]
PATTERNS = [
    "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%dT%H:%M:%S.%f%z", "%Y/%m/%d %H:%M:%S",
    "%Y-%m-%d %H:%M:%S UTC", "%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%d.%m.%Y %H:%M:%S",
    "%d.%m.%y %H:%M:%S", "%m/%d/%y, %H:%M:%S", "%d-%m-%Y %H:%M:%S", "%d %b %Y %H:%M:%S",
    "%B %d, %Y %I:%M:%S %p", "%d-%b-%y %H:%M:%S", "%a, %d %b %Y %H:%M:%S GMT", "%Y%m%d%H%M%S",
    "%Y%m%dT%H%M%S", "%Y-%m-%d %H:%M:%S,000", "%Y年%m月%d日 %H:%M:%S", "%Y.%m.%d %H:%M:%S",
    "%a %b %d %H:%M:%S %z %Y", "%d/%b/%Y:%H:%M:%S %z",
]  # fmt: skip
SPELLINGS = {
    **{pattern: [m.strftime(pattern) for m in MOMENTS] for pattern in PATTERNS},
    **{f"epoch 1e{n}": [int(m.timestamp()) * 10**n for m in MOMENTS] for n in (0, 3, 6, 9)},
    "seconds": [s + 0.1 for s in SECONDS],
    "negative": [s - 20.5 for s in SECONDS],
    "units": ["0.75 min", "0", "45000 ms", "61 h", "25 days"],
    "durations": [pd.Timedelta(seconds=s) for s in SECONDS],
    "zones": [m.astimezone(timezone(timedelta(hours=n))) for n, m in enumerate(MOMENTS)],
}


@pytest.fixture
def file(tmp_path):
    def write(text):
        (path := tmp_path / "file.csv").write_text(text, encoding="utf-8")
        return path

    return write


@pytest.fixture
def read(file):
    return lambda text, **settings: read_log(file(text), Replay(file="log", **settings))


@pytest.fixture
def times(read):
    def in_file_order(cells, header="time", **settings):
        rows = "".join(f"u{row};x;{cell}\n" for row, cell in enumerate(cells))
        log = read(f"user;task;{header}\n{rows}", **settings)
        return log.nanoseconds[np.argsort(log.user)].tolist()

    return in_file_order


@pytest.mark.parametrize("cells", SPELLINGS.values(), ids=SPELLINGS)
def test_times_read_the_same_however_they_are_spelt(times, cells):
    assert times(cells) == [s * 10**9 for s in SECONDS]


@pytest.mark.parametrize(
    "column",
    [MOMENTS, pd.to_datetime(MOMENTS).tz_convert("Asia/Tokyo"), pd.to_timedelta(SECONDS, "s")],
)
def test_a_frames_own_times_are_read(column):
    settings = Replay(file=pd.DataFrame({"user": 1, "task": "x", "time": column}))
    assert read_log(settings.file, settings).nanoseconds.tolist() == sorted(
        s * 10**9 for s in SECONDS
    )


@pytest.mark.parametrize(
    ("cells", "options", "nanoseconds"),
    [
        (["1700000000.123456789", "1700000000.123456790"], {}, 1),
        ([1700000000123456789, 1700000000123456790], {}, 1),
        (["1700000000123.5", "1700000000124"], {}, 500_000),
        (["2024-01-01 00:00:00.000000001", "2024-01-01 00:00:00.000000003"], {}, 2),
        (["0,1", "0,3"], {}, 200_000_000),
        ([0, 0.1 + 0.7], {}, 800_000_000),
        ([5, 7], {"header": "time (ms)"}, 2_000_000),
        ([5, 7], {"header": "Timestamp_us"}, 2000),
        ([5, 7], {"time_format": "ms"}, 2_000_000),
        ([45000.25, 45000.5], {"time_format": "days"}, 6 * 3600 * 10**9),
        ([45000, 45001], {"header": "Date"}, 86_400 * 10**9),
        (["9:05", "10:05"], {}, 3600 * 10**9),
        (["11:59:59 AM", "12:00:01 PM"], {}, 2 * 10**9),
        (["31/01/2024;23:59:59", "01/02/2024;00:00:01"], {"header": "Date;Time"}, 2 * 10**9),
        (["01/02/2024 10:00", "01/02/2024 10:01"], {}, 60 * 10**9),
        (["01/02/2024", "02/02/2024"], {"time_format": "day first"}, 86_400 * 10**9),
        (["01/02/2024", "02/02/2024"], {"time_format": "Month-first"}, 31 * 86_400 * 10**9),
        (["01h02", "01h03"], {"time_format": "%Hh%M"}, 60 * 10**9),
    ],
)
def test_differences_are_exact(times, cells, options, nanoseconds):
    assert times(cells, **options) == [0, nanoseconds]


@pytest.mark.parametrize(
    ("cells", "options", "said"),
    [
        (["01/02/2024", "02/02/2024"], {}, "line 3.*day first or month first.*time_format"),
        (["14-11-13 10:00", "14-11-14 10:00"], {}, "day first or year first"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], {}, "line 4.*not a time"),
        (["2024-01-01 10:00Z", "2024-01-01 11:00"], {}, "line 3.*time zone"),
        (["2024-01-01", "2024-02-30"], {}, "line 3.*not a time"),
        (["2024-01-01", "now"], {}, "line 3.*not a time"),
        (["2024-01-01", "12"], {}, "line 3.*not a time"),
        (["2024-01-01", "0001-01-01"], {}, "line 3.*not a time"),
        (["2024-01-01", "9999-12-31"], {}, "line 3.*not a time"),
        (["2024-01-01T00:00Z", "1601-01-01T00:00Z"], {}, "line 3.*not a time"),
        (["1", "NA"], {}, "line 3.*missing"),
        (["1", "2", "soon"], {}, "line 4.*not a number"),
        (["1 ms", "2"], {}, "line 3.*no unit"),
        ([1700000000, 1700000001, 1700000002000], {}, "line 4.*another unit"),
        ([1700000000, 0, 1700000002], {}, "line 3.*missing"),
        ([45000.25, 45000.5], {}, "line 2.*spreadsheet's date.*time_format"),
        ([1, 2, 1e300], {}, "line 4.*centuries"),
        ([1, 2], {"time_format": "dd/mm/yyyy"}, "not a unit of time.*pattern"),
        ([1, 2], {"time_format": "%Q"}, "time_format '%Q' is wrong"),
        ([1, 2], {"header": "when"}, "no column 'time'.*columns"),
    ],
)
def test_a_doubtful_time_is_refused_with_its_cause(times, cells, options, said):
    with pytest.raises(InputError, match=said):
        times(cells, **options)


@pytest.mark.parametrize(
    ("cells", "header", "said"),
    [
        (["23:59:59", "00:00:01"], "time", "midnight"),
        (["3;2024-01-01", "4;2024-01-02"], "time;timestamp", "not 'timestamp'"),
    ],
)
def test_an_assumption_about_times_is_told(times, cells, header, said):
    with pytest.warns(MecsimWarning, match=said):
        times(cells, header)


def test_rows_are_sorted_by_time_and_keep_their_order_within_it(read):
    log = read(
        "who,t,app,size,deadline (ms)\nu10,2,b,2 kB,9\nu2,1,t10,500 bit,1.5\nu2,1,t9,1 Mbit,2 s\n",
        columns={"user": "who"},
    )
    assert (log.users, log.types) == (("u2", "u10"), ("b", "t9", "t10"))
    assert (log.user.tolist(), log.type.tolist()) == ([0, 0, 1], [2, 1, 0])
    assert (log.size.tolist(), log.deadline.tolist()) == ([500, 1e6, 16_000], [1.5e-3, 2, 9e-3])
    assert log.usage.profiles.tolist() == [[0, 0.5, 0.5], [1, 0, 0]]


@pytest.mark.parametrize(
    ("header", "cells", "said"),
    [
        ("size_kb", ["1", "2"], "'kb' is ambiguous"),
        ("size", ["1 kB", "2"], "line 3.*no unit"),
        ("size", ["1", "0"], "line 3.*above 0"),
        ("size", ["1", ""], "line 3.*missing"),
        ("deadline", ["1 s", "2 kB"], "line 3.*not a unit of a time"),
    ],
)
def test_a_doubtful_quantity_is_refused(times, header, cells, said):
    with pytest.raises(InputError, match=said):
        times([f"0;{cell}" for cell in cells], f"time;{header}")


def test_a_row_with_no_task_is_still_an_arrival(read):
    with pytest.warns(MecsimWarning, match="2 row.*'unknown'.*line 3"):
        log = read("user,task,time\na,x,0\na,NULL,1\na,,2\n")
    assert [log.types[m] for m in log.type] == ["x", "unknown", "unknown"]


def test_every_row_of_the_real_log_is_a_task(real_data):
    with (real_data / "lab.csv").open() as file:
        rows = [(u, t, datetime.fromisoformat(when)) for u, t, when in list(csv.reader(file))[1:]]
    start = min(when for *_, when in rows)
    log = read_log(real_data / "lab.csv", Replay(file="lab"))
    read = zip(log.user, log.type, log.nanoseconds.tolist(), strict=True)
    assert Counter(
        (log.users[u], log.types[t], start + timedelta(microseconds=n / 1000)) for u, t, n in read
    ) == Counter(rows)


@pytest.mark.parametrize(
    "text",
    [
        "time,power\n0,0.001\n60,0.1\n90,0.01\n",
        "Time (min),Power (mW)\n1,100\n0,1\n1.5,10\n1,100\n",
        "timestamp,power_uW,volts\n1700000000,1000,3\n1700000060,1e5,3\n1700000090,1e4,3\n",
        "Roof panel\ntime;power\n12:00:00;1 mW\n12:01:00;0,1 W\n12:01:30;10 dBm\n",
        "date,solar [dBm]\n2024-06-01 12:00,0\n2024-06-01 12:01,20\n2024-06-01 12:01:30,10\n",
    ],
)
def test_power_reads_the_same_in_any_unit(file, text):
    record = read_harvest(file(text), HarvestFile(file="solar"))
    assert record.seconds.tolist() == [0, 60, 90]
    np.testing.assert_allclose(record.watts, [0.001, 0.1, 0.01], rtol=1e-15)


@pytest.mark.parametrize(
    ("rows", "watts", "said"),
    [
        ("0,1\n1,NaN\n2,3\n", [1, 3], "left out"),
        ("0,1\n1,-0.01\n", [1, 0], "line 3.*read as 0 W"),
        ("0,1\n0,2\n1,3\n", [1.5, 3], "averaged"),
    ],
)
def test_flawed_power_readings_are_told(file, rows, watts, said):
    with pytest.warns(MecsimWarning, match=said):
        record = read_harvest(file(f"time,power\n{rows}"), HarvestFile(file="solar"))
    assert record.watts.tolist() == watts


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("time,power (W/m2)\n0,1\n", "'W/m2' is not a unit of a power"),
        ("time,voltage\n0,1\n", "no column 'power'"),
        ("time,power\n0,-30\n1,-25\n", "dBm"),
    ],
)
def test_what_is_not_power_is_refused(file, text, said):
    with pytest.raises(InputError, match=said):
        read_harvest(file(text), HarvestFile(file="solar"))
