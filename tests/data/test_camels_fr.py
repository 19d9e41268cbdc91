"""The download, against a loopback server with a synthetic file in the published form."""

import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import pytest
import rdata

from harness import InputError
from harness.data import camels_fr

STATION = "J421191001"


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves one basin, whose checksum stands in for the real one; gives the paths asked for."""
    days = np.arange(5.0)
    series = {"Date": 915148800 + 86400 * days, "Ptot": days, "Temp": days + 1, "Evap": days / 10}
    series |= {"Qls": 1000 * days, "Qmmd": [1.5, np.nan, 2.5, 3.0, 3.5]}
    (tmp_path / "site").mkdir()
    file = tmp_path / "site" / f"{STATION}.rda"
    rdata.write_rda(file, {STATION: {"TS": pd.DataFrame(series)}})
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=file.parent)) as site:
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(camels_fr, "ADDRESS", f"http://127.0.0.1:{site.server_port}/")
        checksum = hashlib.sha256(file.read_bytes()).hexdigest()
        monkeypatch.setitem(camels_fr.CHECKSUMS, file.name, checksum)
        monkeypatch.setenv("HARNESS_DATA", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield asked
        site.shutdown()


def test_a_basin_is_fetched_once_and_never_holds_its_flow_twice(server):
    camels_fr.basin(STATION)
    table = camels_fr.basin(STATION.lower())
    (frame,) = table.parts
    assert server == [f"/{STATION}.rda"]
    assert list(frame) == ["flow", "rain", "temperature", "pet"] and "CC BY 4.0" in table.credit
    assert frame.index[0] == pd.Timestamp("1999-01-01")
    np.testing.assert_array_equal(frame.flow, [1.5, np.nan, 2.5, 3.0, 3.5])


def test_a_damaged_copy_is_fetched_again(server, tmp_path):
    camels_fr.basin(STATION)
    (tmp_path / "cache" / f"{STATION}.rda").write_bytes(b"cut")
    assert len(camels_fr.basin(STATION).parts[0]) == 5 and len(server) == 2


def test_a_wrong_download_is_not_kept(server, tmp_path):
    (tmp_path / "site" / f"{STATION}.rda").write_bytes(b"another file")
    with pytest.raises(InputError, match="expected checksum"):
        camels_fr.basin(STATION)
    assert not list((tmp_path / "cache").iterdir())


def test_without_the_file_one_message_says_what_to_put_where(server, tmp_path):
    with pytest.raises(InputError) as error:
        camels_fr.basin("A273011002")
    message = str(error.value)
    assert str(tmp_path / "cache" / "A273011002.rda") in message and "HARNESS_DATA" in message
    assert f"{camels_fr.ADDRESS}A273011002.rda" in message and "\n" not in message


@pytest.mark.parametrize(("station", "message"), [(None, STATION), ("J421191", "did you mean")])
def test_a_station_must_be_one_of_the_nineteen(server, station, message):
    with pytest.raises(InputError, match=message):
        camels_fr.basin(station)
    assert len(camels_fr.CHECKSUMS) == 19 and not server
