"""Times that are spread over several columns, carry a zone, or stand in pandas' index."""

from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest

from mecsim.errors import InputError, MecsimWarning
from mecsim.inputs.datasets.harvest_file import HarvestFile, read_harvest
from mecsim.inputs.datasets.places import TrackFile, read_tracks
from mecsim.inputs.datasets.replay_log import Replay, read_log

pytestmark = pytest.mark.filterwarnings("error")

START = datetime(2023, 12, 31, 1, 30, tzinfo=UTC)
MINUTES = [0, 21 * 60 + 29, 23 * 60, 14 * 1440 + 5, 60 * 1440 + 700]  # to the leap day
MOMENTS = [START + timedelta(minutes=m) for m in MINUTES]
SECONDS = [60 * m for m in MINUTES]


def read(path, reader, header, rows, time=None, **options):
    """Give each row what the reader needs beside its time, and return the seconds by row."""
    extra, cells = {
        "log": ("user;task", "u{};x"),
        "harvest": ("power", "{}"),
        "track": ("user;x;y", "u{};0;5"),
    }[reader]
    lines = [f"{row};{cells.format(n)}" for n, row in enumerate(rows)]
    path.write_text("\n".join([f"{header};{extra}", *lines]), encoding="utf-8")
    options |= {"file": path, "columns": {"time": time}}
    if reader == "log":
        log = read_log(path, Replay(**options))
        return (log.nanoseconds[np.argsort(log.user)] / 1e9).tolist()
    if reader == "harvest":
        record = read_harvest(path, HarvestFile(**options))
        return record.seconds[np.argsort(record.watts)].tolist()
    return read_tracks(path, TrackFile(**options)).seconds.tolist()


@pytest.fixture
def seconds(tmp_path):
    return lambda *given, reader="log", **options: read(tmp_path / "f", reader, *given, **options)


def spelt(pattern):
    return [moment.strftime(pattern) for moment in MOMENTS]


@pytest.mark.parametrize("reader", ["log", "harvest", "track"])
@pytest.mark.parametrize(
    ("header", "pattern", "time"),
    [
        ("Start Date;Start Time", "%Y-%m-%d;%H:%M", "Start Time"),
        ("Date (MM/DD/YYYY);Time (HH:MM)", "%m/%d/%Y;%H:%M", None),
        ("Year;Month;Day;Hour;Minute", "%Y;%m;%d;%H;%M", None),
        ("Uhrzeit;Datum", "%H:%M;%d.%m.%Y", ["Uhrzeit", "Datum"]),
    ],
)
def test_every_reader_keeps_the_days_apart(seconds, reader, header, pattern, time):
    assert seconds(header, spelt(pattern), time, reader=reader) == SECONDS


@pytest.mark.parametrize(
    ("header", "pattern", "time_format"),
    [
        ("Minute;Hour;Day;Month;Year", "%M;%H;%d;%m;%Y", None),
        ("YEAR;MO;DY;HR;MN", "%y;%b;%d;%H;%M", None),
        ("year;DOY;clock", "%Y;%j;%H:%M", None),
        ("startDate;start_hour;Minute (UTC)", "%Y%m%d;%H;%M", None),
        ("on;at;half", "%d %b %Y;%I:%M;%p", None),
        ("on;at;zone", "%Y-%m-%d 00:00:00;%H:%M:%S;UTC", None),
        ("on;at", "%d/%m/%y;%H:%M", "day first"),
        ("on;at", "%d/%m/%y;%H:%M", "%d/%m/%y %H:%M"),
        ("date;time", "%Y-%m-%d;%Hh%M", "%Hh%M"),
        ("Jahr;Monat;Tag;Zeit", "%Y;%m;%d;%H%M", "%Y %m %d %H%M"),
    ],
)
def test_a_list_of_columns_makes_one_time(seconds, header, pattern, time_format):
    assert seconds(header, spelt(pattern), header.split(";"), time_format=time_format) == SECONDS


@pytest.mark.parametrize(
    ("header", "rows", "options", "apart"),
    [
        ("date;time", ["2024-01-31;24:00", "2024-02-01;01:00"], {}, 3600),
        ("time", ["01/31/2024 24:00", "02/01/2024 01:00"], {}, 3600),
        ("year;month;day;hour", ["2024;1;31;24", "2024;2;1;1"], {}, 3600),
        ("year;month;day;time", ["2024;1;31;23:00", "2024;2;1;1:00"], {}, 7200),
        ("month;day;hour", ["2;28;0", "3;1;0"], {"time": ["month", "day", "hour"]}, 86_400),
        ("day;time", ["1;23:00", "2;01:00"], {}, 7200),
        ("date;time", ["45413;23:00", "45414;01:00"], {}, 7200),
        ("date;time", ["2024-05-01;130", "2024-05-02;0"], {"time_format": "%H%M"}, 81_000),
        ("date;time", ["2024-05-01;23:00 GMT+2", "2024-05-02;00:00 GMT+1"], {}, 7200),
        (
            "date;t",
            ["2024-05-01;9", "2024-05-02;5"],
            {"time": ["date", "t"], "time_format": "s"},
            86_396,
        ),
        ("secs;nsecs", ["1700000000;750000000", "1700000001;0"], {"time": ["secs", "nsecs"]}, 0.25),
        (
            "date;End Date;End Time",
            ["2024-05-01;2024-05-01;23:00", "2024-05-01;2024-05-02;01:00"],
            {"time": "End Time"},
            7200,
        ),
        ("made;time", ["2024-05-01;09:00", "2024-05-01;10:00"], {}, 3600),
        ("made;time", ["2024-05-01;09:00", "2020-01-01;10:00"], {"ignore": "made"}, 3600),
        ("made;time_ms", ["2024-05-01;1714607999000", "2024-05-02;1714608001000"], {}, 2),
        ("Rain (mm);age in years;time", ["1;30;09:00", "2;41;10:00"], {}, 3600),
        ("day;time", ["20240531;10:00", "20240601;10:00"], {}, 86_400),
        ("date;time", ["310524;10:00", "010624;10:00"], {"time_format": "day first"}, 86_400),
        ("time", ["10:00 01-May-2024", "09:00 02-May-2024"], {}, 82_800),
        ("time", ["2024/05/01 10h00 GMT+2", "2024/05/01 10h00 GMT+1"], {}, 3600),
        ("version;time", ["1.2.3;09:00", "1.2.4;10:00"], {}, 3600),
    ],
)
def test_parts_add_up(seconds, header, rows, options, apart):
    assert seconds(header, rows, **options) == [0, apart]


@pytest.mark.parametrize("reader", ["log", "harvest", "track"])
@pytest.mark.parametrize(
    "days",
    [
        ("2024-05-01", "2024-05-02"), ("1/5/24", "2/5/24"), ("1 May", "2 May"), ("Mon", "Tue"),
        ("20240501", "20240502"), ("2024年5月1日", "2024年5月2日"),
        ("2024-05-01 10:00", "2024-05-02 09:00"),
    ],
)  # fmt: skip
def test_a_clock_beside_unused_dates_is_refused(seconds, reader, days):
    with pytest.raises(InputError, match=r"from 'at', not 'logged'.*fold.*time: \['logged'"):
        seconds("logged;at", [f"{days[0]};10:00", f"{days[1]};09:00"], "at", reader=reader)


@pytest.mark.parametrize(
    ("header", "rows", "options", "said"),
    [
        ("Date;Hour", ["2024-05-01;10", "2024-05-02;9"], {"time": "Hour"}, "not 'Date'"),
        (
            "on;at",
            ["2024-05-01;10h00", "2024-05-02;09h00"],
            {"time": "at", "time_format": "%Hh%M"},
            "not 'on'",
        ),
        ("on;at", ["2024-05-01;10:00+0200", "2024-05-02;09:00+0200"], {"time": "at"}, "not 'on'"),
        ("Day;Hour;Minute", ["1;10;0", "2;9;0"], {"time": ["Hour", "Minute"]}, "not 'Day'"),
        ("Month;Day;Hour", ["1;20;10", "2;1;9"], {"time": ["Day", "Hour"]}, "not 'Month'"),
        ("Year;Month;Day", ["2023;12;31", "2024;1;1"], {"time": ["Month", "Day"]}, "not 'Year'"),
        ("timestamp;time", ["1714557600;10:00", "1714640400;09:00"], {}, r"time: \['timestamp'\]"),
        ("year;month;day", ["2023;2;28", "2023;2;29"], {}, "line 3, column 'day'.*1 to 28"),
        ("year;month;day", ["2023;2;28", "2023;13;1"], {}, "line 3, column 'month'"),
        ("year;month;day;hour", ["2023;2;1;0", "2023;2;1;1030"], {}, "line 3, column 'hour'"),
        ("date;time", ["2024-05-01;10:00", ";11:00"], {}, "line 3, column 'date'.*missing"),
        ("date;time", ["01/02/2024;10:00", "02/02/2024;11:00"], {}, "day first or month first"),
        ("date;time", ["2024-05-01 10:00;10:00", "2024-05-02 11:00;11:00"], {}, "Name only one"),
        ("date;t", ["2024-05-01;1030"], {"time": ["date", "t"]}, "line 2.*time_format"),
        ("year;hour", ["2024;1"], {"time": ["year", "hour"]}, "needs a month and a day"),
        ("a;b", ["10:00;11:00"], {"time": ["a", "b"]}, "both give the clock"),
        ("a;b", ["10:00;11:00"], {"time": ["a", "A"]}, "twice"),
        ("time", ["2024-10-27 02:30 CEST", "2024-10-27 02:10 CET"], {}, "line 2.*'CEST'.*offset"),
        ("date;time", ["010524;10:00", "020524;10:00"], {}, "ambiguous.*time_format"),
        ("date;time", ["2024-05-01;10:75"], {}, "line 2.*not a time"),
        ("time", ["soon", "2024-10-27 02:10 GMT+1"], {}, "line 2.*not a time"),
        ("time", ["2024-10-27 02:30 Etc/GMT+2"], {}, "line 2.*unclear"),
        ("time", ["2024-10-27 02:30 GMT+2", "2024-10-27 02:10"], {}, "line 3.*time zone"),
    ],
)
def test_a_doubtful_time_is_refused(seconds, header, rows, options, said):
    with pytest.raises(InputError, match=said):
        seconds(header, rows, **options)


@pytest.mark.parametrize(
    ("header", "rows", "time", "said"),
    [
        ("on;t", ["2024-05-01;36000.5", "2024-05-02;32400"], "t", "not 'on'"),
        ("on;timestamp", ["2024-05-01;103000", "2024-05-02;90000"], "timestamp", "not 'on'"),
        ("Date;Time", ["2024-05-01;10:00", "2024-05-01;11:00"], "Date", "not 'Time'"),
        ("Date;HR", ["2024-05-01;10", "2024-05-01;11"], None, "not 'HR'"),
        (
            "Date;Hour;Minute",
            ["2024-05-01;1;0", "2024-05-01;1;30"],
            ["Date", "Hour"],
            "not 'Minute'",
        ),
        ("day;time", ["31;10:00", "1;10:00"], None, "one month.*line 3"),
        ("time;half", ["11:00;AM", "01:00;PM"], None, "not 'half'"),
        ("time;tz", ["2024-10-27 02:30;+02:00", "2024-10-27 02:10;+01:00"], None, "not 'tz'"),
        ("birthday;time", ["1990-05-01;10:00", "1985-01-02;11:00"], None, "not 'birthday'"),
    ],
)
def test_an_unused_part_is_warned_of(seconds, header, rows, time, said):
    with pytest.warns(MecsimWarning, match=said):
        seconds(header, rows, time)


def test_a_typical_years_mixed_years_are_told_and_can_be_ignored(seconds):
    rows = ["1988;1;31;22", "1988;1;31;23", "1988;1;31;24", "1976;2;1;1"]
    with pytest.warns(MecsimWarning, match=r"line 5.*typical year"):
        seconds("Year;Month;Day;Hour", rows, reader="harvest")
    read = seconds("Year;Month;Day;Hour", rows, reader="harvest", ignore="Year")
    assert read == [0, 3600, 7200, 10_800]


def test_the_hour_when_the_clocks_go_back(seconds):
    assert seconds("time", ["2024-10-27 02:30:00 GMT+2", "2024-10-27 02:10:00 GMT+1"]) == [0, 2400]


@pytest.mark.parametrize(
    "pattern",
    [
        "%Y-%m-%d %H:%M:%S GMT{short}", "%Y-%m-%d %H:%M:%S UTC{long}", "%Y-%m-%dT%H:%MUTC{short}",
        "%d/%m/%Y %H:%M (UTC{long})", "%Y-%m-%d %H:%M:%S {short}", "%Y-%m-%d %H:%M:%S %z ABC",
        "%a %b %d %Y %H:%M:%S GMT%z (Some Standard Time)", "%b %d, %Y, %I:%M:%S %p GMT{short}",
        "%a %b %d %H:%M:%S GMT{long} %Y", "%Y-%m-%d %H:%M:%S utc {short}",
        "%Y-%m-%dT%H:%M:%S{long}[Some/Place]", "%Y-%m-%d %H:%M:%S ABC%z", "%Y%m%dT%H%M%S%z",
    ],
)  # fmt: skip
def test_an_offset_counts_eastwards_however_it_is_written(seconds, pattern):
    offsets = {2: "+2", -5: "-5", 5.5: "+5:30", -3.5: "−3:30", 12: "+12"}
    local = [
        m.astimezone(timezone(timedelta(hours=h))) for m, h in zip(MOMENTS, offsets, strict=True)
    ]
    rows = [
        moment.strftime(pattern).format(short=short, long=moment.isoformat()[-6:])
        for moment, short in zip(local, offsets.values(), strict=True)
    ]
    assert seconds("time", rows) == SECONDS


@pytest.mark.parametrize("zone", ["CET", "Europe/Berlin", "(IST)"])
def test_one_named_zone_changes_no_difference(seconds, zone):
    assert seconds("time", spelt(f"%Y-%m-%d %H:%M {zone}")) == SECONDS


@pytest.mark.parametrize(
    "index",
    [
        pd.DatetimeIndex(MOMENTS),
        pd.DatetimeIndex(MOMENTS).tz_localize(None),
        pd.Index([1_700_000_000 + s for s in SECONDS]),
        pd.Index(SECONDS, float) + 0.5,
    ],
)
def test_pandas_unnamed_index_is_the_time(tmp_path, index):
    frame = pd.DataFrame({"power": 1, "user": "a", "x": 0, "y": 5}, index=index)
    frame.to_csv(once := tmp_path / "once.csv")
    pd.read_csv(once).to_csv(twice := tmp_path / "twice.csv")
    for source in (frame, frame.reset_index(), once, twice):
        assert read_harvest(source, HarvestFile(file="f")).seconds.tolist() == SECONDS
        assert read_tracks(source, TrackFile(file="f")).seconds.tolist() == SECONDS
        log = read_log(source, Replay(file="f"))
        assert (log.nanoseconds / 1e9).tolist() == SECONDS


def test_row_numbers_are_times_only_if_asked(seconds):
    with pytest.raises(InputError, match=r"no column 'time'.*time: index"):
        seconds("", ["0", "60"], reader="harvest")
    assert seconds("", ["0", "60"], "index", reader="harvest") == [0, 60]
