"""Measured uplinks, as people save them."""

import gzip

import pandas as pd
import pytest

import mecsim
from mecsim.errors import InputError
from mecsim.experiment.plugins.resolver import Resolver
from mecsim.experiment.resolving.worlds import Worlds
from mecsim.inputs.loading import load


def stepped(tmp_path, text, slot="100 ms", **options):
    (file := tmp_path / "trace.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
    scenario = load({"slot": slot, "channel": {"trace": {"file": file, **options}}})
    return Worlds(Resolver()).of(scenario)[0].rates


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("time,rate (kbit/s)\n0,800\n0.1,0\n0.2,2400\n", {}),
        ("time,rate\n0,800 kbit/s\n0.1,0\n0.2,2.4Mbps\n", {}),
        ("Time (ms);Throughput [MB/s]\r\n500;0,1\r\n600;0\r\n700;0,3\r\n", {}),
        ("time_ms\trate_kbps\n0\t800\n100\t0\n200\t2400\n", {}),
        ("t,rate_bytes_per_s\n0,1e5\n0.1,0\n0.2,3e5\n", {}),
        ("t,rate（Mbit/s）\n0,0.8\n0.1,0\n0.2,2.4\n", {}),
        ("t,Mbit/s\n0,0.8\n0.1,0\n0.2,2.4\n", {}),
        ("t,rate in Mb/s\n0,0.8\n0.1,0\n0.2,2.4\n", {}),
        ("Drive 4\n\ntime,rate\n0,800\n0.1,0\n0.2,2400\n", {"unit": "kbps"}),
        ("t,DL_bitrate,UL_bitrate\n0,1,800\n0.1,1,0\n0.2,1,2400\n", {"unit": "kbit/s"}),
        ("0 100\n0.1 0\n0.2 300\n", {"names": ["time", "rate"], "unit": "kB/s"}),
        (
            "when,up (Mbps),down (Mbps)\n12:00:00.0,0.8,9\n12:00:00.1,0,9\n12:00:00.2,2.4,9\n",
            {"columns": {"time": "when", "rate": "up (Mbps)"}},
        ),
        ("time,rate (Mbps)\n0,1.6\n0.05,0\n0.2,2.4\n0.25,2.4\n", {}),
        ("7\n200\n250\n300\n", {"packet": "10 kB"}),
        ("\ufeff7\r\n\r\n200\r\n250\r\n300", {"packet": "10 kB"}),
        ("time (ms)\n7\n200\n250\n300\n", {"packet": "10 kB"}),
        (gzip.compress(b"7\n200\n250\n300\n", mtime=0), {"packet": "10 kB"}),
    ],
)
def test_one_trace_in_many_forms(tmp_path, text, options):
    rates = stepped(tmp_path, text, **options).rates
    assert rates == pytest.approx([8e5, 0, 24e5])
    assert rates[1] == 0


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "the file is empty"),
        ("\n", {"packet": 1}, "the file is empty"),
        ("time,rate\n", {}, "no rows"),
        ("time,rate\n0,0\n1,5\n", {}, "line 3.*'5' has no unit.*option unit"),
        ("time,rate\n0,1 Mbps\n1,5\n", {}, "line 3.*'5' has no unit"),
        ("time,rate (Mbit)\n0,5\n", {}, "line 2.*'Mbit' is not a unit of a rate"),
        ("time,rate\n0,5 Mbps\n1,5 dBm\n", {}, "line 3.*'dBm' is not a unit of a rate"),
        ("time,rate (KB/s)\n0,5\n", {}, "line 2.*ambiguous"),
        ("TIME,RATE (MBPS)\n0,5\n", {}, "line 2.*ambiguous"),
        ("time,rate\n0,5\n", {"unit": "MHz"}, "channel.trace.unit: 'MHz' is not a unit"),
        ("time,rate (bps)\n0,5\n2,5\n1,5\n", {}, "line 4.*runs backwards.*columns.user"),
        ("user,time,rate (bps)\na,3,5\nb,0,5\na,2,5\n", {}, "line 4.*runs backwards"),
        ("time,rate (bps)\n0,5\n1,-5\n", {}, "line 3.*0 or more"),
        ("time,rate (bps)\n0,0\n1,0\n", {}, "line 2.*nothing could be sent"),
        ("time,speed\n0,5\n", {}, "no column 'rate'"),
        ("time,rate (bps)\n0,5\n1e7,5\n", {}, "limits are 5,000,000 steps"),
        ("7\n8\n8\n", {}, "packet: 1500 B"),
        ("0\n1\n2\n", {}, "packet: 1500 B"),
        ("7\n9\n8\n", {"packet": 1}, "line 3.*runs backwards"),
        ("-7\n9\n", {"packet": 1}, "line 1.*negative"),
        ("0\n0\n", {"packet": 1}, "line 2.*no rate"),
        ("7\nlost\n9\n", {"packet": 1}, "line 2.*'lost'"),
        ("7\n", {"packet": 1, "unit": "bps"}, "channel.trace.unit: a file of packets"),
    ],
)
def test_a_bad_trace_is_refused_with_its_line(tmp_path, text, options, message):
    with pytest.raises(InputError, match=message):
        stepped(tmp_path, text, **options)


@pytest.mark.parametrize(
    ("text", "options", "message", "rates"),
    [
        ("time,rate (bps)\n0,5\n0.1,NA\n0.2,7\n", {}, "line 3.*write 0", [5, 5, 7, 7]),
        ("time,rate (bps)\n0,5\n0,7\n0.1,9\n", {}, "averaged.*line 3", [6, 9]),
        ("id,time,rate (bps)\n1,0,5\n2,0.1,9\n", {}, "not read as the users", [5, 9]),
        ("time,rate (bps)\n0,5\n0.1,9\n", {"unit": "kbps"}, "read in kbps", [5e3, 9e3]),
        ("1700000000000\n1700000000100\n1700000000200\n", {"packet": 1}, "so late", [10, 20]),
    ],
)
def test_what_is_assumed_is_said(tmp_path, text, options, message, rates):
    with pytest.warns(mecsim.MecsimWarning, match=message):
        assert stepped(tmp_path, text, **options).rates == pytest.approx(rates)


def test_a_step_is_whole_slots_and_the_last_takes_what_is_left(tmp_path):
    text = "time,rate (bps)\n0,10\n0.1,20\n0.2,30\n"
    assert stepped(tmp_path, text, step="200 ms").rates == pytest.approx([20])
    assert stepped(tmp_path, text, slot="150 ms").rates == pytest.approx([40 / 3, 80 / 3])
    assert stepped(tmp_path, text, slot="1 ms", step="50 ms").step == 50
    assert stepped(tmp_path, "1\n", packet="1500 B").rates == pytest.approx([12e6])


def test_each_user_has_its_own_trace_and_a_frame_will_do():
    frame = pd.DataFrame({"user": [10, 2, 10, 2], "time": [5, 0, 6, 2], "rate_bps": [1, 2, 3, 4]})
    world = Worlds(Resolver()).of(load({"slot": 1, "channel": {"trace": frame}}))[0]
    assert world.rates.users == ("2", "10")
    assert world.rates.rates.tolist() == [2, 2, 4, 4, 1, 3]
    assert world.device_count == 2
