import contextlib

import numpy as np
import pandas as pd
import pytest
import scipy.io
from biotuch_core.errors import BioTuchError
from biotuch_core.signals import sample_stamps_ns
from biotuch_io.calibration import read_calibration
from biotuch_io.settings import SignalLayout
from biotuch_io.signals import tables
from biotuch_io.signals.signal_files import read_signal
from hypothesis import given
from hypothesis import strategies as st

TIME_S = np.arange(600) / 500
OHM = np.round(1000 + 300 * np.sin(5 * TIME_S), 2)
TICKS = (11_257_490_332_120 + TIME_S * 60e6).round().astype(np.uint64)
Z = OHM * np.exp(-0.3j)


def table(header="time_s,magnitude_ohm\n", row="{t:.3f},{z:.2f}\n", footer=""):
    rows = (
        row.format(i=i, t=t, ms=t * 1e3, us=t * 1e6, ticks=ticks, z=z, k=z / 1e3, re=c.real, im=c.imag, epoch=t + 1.8e9)
        for i, (t, ticks, z, c) in enumerate(zip(TIME_S, TICKS, OHM, Z, strict=True))
    )
    return header + "".join(rows) + footer


def european(text):
    return text.translate(str.maketrans(".,", ",."))


def read(tmp_path, content, name="signal.csv", **layout):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_signal(path, SignalLayout(**layout))


def assert_is_the_signal(signal, rows=slice(None)):
    np.testing.assert_allclose(np.concatenate([block.magnitude_ohm for block in signal.blocks]), OHM[rows], rtol=1e-5)
    stamps_ns = np.concatenate([sample_stamps_ns(block) for block in signal.blocks])
    np.testing.assert_allclose(stamps_ns, TIME_S[rows] * 1e9, atol=1000)


FORMS = {
    "plain": table(),
    "no header": table(""),
    "no last newline": table().rstrip(),
    "excel": ("\ufeff" + table(row="{t:.3f},{z:.2f},,\n", header="Time (s),|Z| (Ω),,\n", footer=",,,\n")).replace(
        "\n", "\r\n"
    ),
    "old mac": table().replace("\n", "\r"),
    "utf-16": table("Time [µs]\tImpedance\n", "{us:.0f}\t{z}\n").encode("utf-16"),
    "cp1252": table("Time (µs);Magnitude\n", "{us:.0f};{z}\n").encode("cp1252"),
    "decimal commas": european(table("Zeit (s);Betrag\n", "{t:.3f};{z:,.2f}\n")),
    "quoted decimal commas": table("time_s,ohm\n", '"{t:.3f}","{z:.2f}"\n').replace(".", ","),
    "thousands": table(row='{t:.3f},"{z:,.2f}"\n'),
    "title and units": table("Participant,12\n\nTime,Z\nms,Ohm\n", "{ms:.0f},{z}\n\n"),
    "savetxt": table("# time_s magnitude\n", "{t:.18e} {z:.18e}\n"),
    "pandas index": table(",TIME_MS,MAGNITUDE\n", "{i},{ms:.1f},{z}\n"),
    "columns swapped": table("phase_deg, Z (kΩ), t_s\n", "-17, {k:.5f}, {t:.3f}\n"),
    "real and imaginary": table("time_s,Z real,Z imag\n", "{t:.3f},{re},{im}\n"),
    "complex": table("time_s,z\n", "{t:.3f},({re}{im}j)\n"),
    "epoch": table("timestamp,value\n", "{epoch:.3f},{z}\n"),
    "dates": pd.DataFrame({"time": pd.Timestamp("2026-05-01") + pd.to_timedelta(TIME_S, "s"), "z": OHM}).to_csv(),
    "labone stream": table("chunk;timestamp;realz;imagz;frequency\n", "0;{ticks};{re};{im};2290000\n"),
    "labone acquisition": table("chunk;timestamp;value\n", "0;{ticks};{z}\n"),
    "labone plotter": table("% Module: Plotter\n% Time (s), Impedance 1 Sample Abs(Z) (Ohm)\n", "{t:.3f}; {z}\n"),
    "footer": table(footer="\nEnd of recording\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_same_signal_however_it_was_saved(tmp_path, form):
    assert_is_the_signal(read(tmp_path, FORMS[form]))


@given(st.integers(200, 5000))
def test_the_size_of_the_pieces_does_not_matter(tmp_path, monkeypatch, size):
    monkeypatch.setattr(tables, "_PIECE_CHARACTERS", size)
    assert_is_the_signal(read(tmp_path, FORMS["footer"]))


@pytest.mark.parametrize("cut", [3, 7, 10])
def test_a_half_written_last_row_is_dropped_with_a_warning(tmp_path, caplog, cut):
    assert_is_the_signal(read(tmp_path, table()[:-cut]), slice(-1))
    assert "half written" in caplog.text


@pytest.mark.parametrize(("last", "is_kept"), [("1.2,1000.25", True), ("1.20000,1000.2", False), ("1.20000,10", False)])
def test_a_last_row_without_a_line_end_is_judged_by_its_last_cell(tmp_path, caplog, last, is_kept):
    signal = read(tmp_path, table(row="{t:.3f},1000.25\n") + last)
    assert sum(len(block.magnitude_ohm) for block in signal.blocks) == len(TIME_S) + is_kept
    assert ("half written" in caplog.text) != is_kept


@pytest.mark.parametrize("with_commas", ["time", "magnitude"])
def test_each_column_may_have_its_own_decimal_mark(tmp_path, with_commas):
    columns = {"time": [f"{t:.3f}" for t in TIME_S], "magnitude": [f"{z:.2f}" for z in OHM]}
    columns[with_commas] = map(european, columns[with_commas])
    assert_is_the_signal(read(tmp_path, pd.DataFrame(columns).to_csv(sep=";", index=False)))


def test_a_table_of_times_alone_is_refused_for_that(tmp_path):
    with pytest.raises(BioTuchError, match="only the time"):
        read(tmp_path, table("time_s\n", "{t:.3f}\n"))


def test_a_column_that_starts_empty_is_still_a_column(tmp_path):
    rows = "".join(f"{number / 500:.3f},{'850.5' if number >= 600 else ''}\n" for number in range(900))
    signal = read(tmp_path, "time_s,magnitude_ohm\n" + rows)
    assert np.isnan(signal.blocks[0].magnitude_ohm).tolist() == [True] * 600 + [False] * 300


@pytest.mark.parametrize("text", ["", "#DIV/0!", "OVLD"])
def test_an_unreadable_value_is_nan(tmp_path, text):
    signal = read(tmp_path, table().replace(f"0.200,{OHM[100]:.2f}", f"0.200,{text}"))
    assert np.flatnonzero(np.isnan(signal.blocks[0].magnitude_ohm)).tolist() == [100]


@pytest.mark.parametrize(
    ("content", "remedy", "layout"),
    [
        (table("time,z\n", "{ms:.0f},{z}\n"), "--time-unit", {"time_unit": "ms"}),
        (table("ticks,z\n", "{ticks},{z}\n"), "--clock-hz", {"clock_hz": 60e6}),
        (table("z\n", "{z}\n"), "--sample-rate-hz", {"sample_rate_hz": 500.0}),
        (table("time_s,left,right\n", "{t},1,{z}\n"), "--value-column", {"value_column": "Right"}),
        (table("host_s,board_s,z\n", "7,{t},{z}\n"), "--time-column", {"time_column": "2"}),
    ],
)
def test_what_is_ambiguous_is_refused_with_the_option_that_settles_it(tmp_path, content, remedy, layout):
    with pytest.raises(BioTuchError, match=remedy):
        read(tmp_path, content)
    assert_is_the_signal(read(tmp_path, content, **layout))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("chunk;timestamp;size;fieldname;;\n0;11257;2;absz;4985.94;6016\n0;11257;2;grid;1;2\n", "frequency sweep"),
        (table("Freq(Hz),Z',Z''\n", "{ms},{re},{im}\n"), "frequency sweep"),
        (table() + table(""), "goes back"),
        (table("time_s,z\n", "{i},{z}\n"), "20 Hz"),
        (table("time_s,z\n", "{t:.1f},{z}\n"), "rounded"),
        (table("time_s,z\n", "{t},-{z}\n"), "not positive"),
        (table("time_ms;z\n", "{ms:.0f};{z:,.0f}\n"), "decimals or thousands"),
        ("time_s,z\n", "no rows"),
        (table().replace(".", ","), "decimal commas"),
        (table("time_min,z\n"), "longer than seconds"),
        ("", "no rows"),
    ],
)
def test_what_cannot_be_used_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(BioTuchError, match=cause):
        read(tmp_path, content)


def test_arrays_from_numpy_matlab_and_labone(tmp_path):
    np.savez(tmp_path / "named.npz", time_s=TIME_S, magnitude_ohm=OHM)
    np.savez(tmp_path / "rate.npz", z=Z, fs=500)
    scipy.io.savemat(tmp_path / "matrix.mat", {"data": np.c_[TIME_S, OHM]})
    sample = {"timestamp": TICKS, "z": Z, "frequency": np.full(len(Z), 2.29e6), "time": {"dataloss": 0}}
    scipy.io.savemat(tmp_path / "labone.mat", {"dev1234": {"imps": {"sample": sample}}})
    for path in tmp_path.iterdir():
        assert_is_the_signal(read_signal(path))


def test_pickled_arrays_are_not_loaded(tmp_path):
    np.savez(tmp_path / "pickled.npz", z=np.array([{}, {}]))
    with pytest.raises(BioTuchError, match="pickled"):
        read_signal(tmp_path / "pickled.npz")


@given(
    st.sampled_from(list(FORMS)),
    st.integers(0, 200),
    st.integers(0, 30),
    st.binary(max_size=8) | st.text('0,;."\n\te-:').map(str.encode),
)
def test_a_damaged_table_is_read_or_refused_but_never_crashes(tmp_path, form, at, removed, inserted):
    content = FORMS[form] if isinstance(FORMS[form], bytes) else FORMS[form].encode()
    with contextlib.suppress(BioTuchError):
        signal = read(tmp_path, content[:at] + inserted + content[at + removed :])
        assert signal.start_ns <= signal.end_ns


def test_a_ros_calibration_file(tmp_path):
    path = tmp_path / "camera.yaml"
    path.write_text("image_width: 640\nimage_height: 480\ncamera_matrix: {data: [500, 0, 320, 0, 510, 240, 0, 0, 1]}\n")
    assert read_calibration(path).matrix.tolist() == [[500, 0, 320], [0, 510, 240], [0, 0, 1]]
    path.write_text("fx: 500\n")
    with pytest.raises(BioTuchError, match="camera_matrix"):
        read_calibration(path)
