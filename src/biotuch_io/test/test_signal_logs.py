"""Logs from serial monitors and loggers give the same signal as a clean table."""

import contextlib
from datetime import datetime, timedelta

import numpy as np
import pytest
import scipy.io
from biotuch_core.errors import BioTuchError
from biotuch_core.signals import sample_stamps_ns
from biotuch_io.settings import SignalLayout
from biotuch_io.signals import signal_arrays, tables
from biotuch_io.signals.signal_files import read_signal
from hypothesis import given
from hypothesis import strategies as st

TIME_S = np.arange(500) / 100
OHM = np.round(850 + 50 * np.sin(5 * TIME_S), 2)
AFTERNOON, MIDNIGHT = datetime(2026, 3, 4, 14, 2, 1), datetime(2026, 3, 4, 23, 59, 58)
NEW_YEAR = datetime(2026, 12, 31, 23, 59, 58)
FORMS = {
    "arduino": "{host} -> {z}",
    "arduino with millis": "{host} -> {millis},{z}",
    "arduino, quoted by a spreadsheet": '"{host} -> {millis}","{z}"',
    "arduino with micros": "{host} -> {z}\t{millis}000",
    "arduino with a counter": "{host} -> {n} {z}",
    "arduino with labels": "{host} -> phase:17,Z:{z}",
    "whole seconds with millis": "[{d:%Y-%m-%d %H:%M:%S}] {millis},{z}",
    "bracketed date": "[{d:%Y-%m-%d} {host}] {z}",
    "bracketed time": "[{host}] {millis};{z}",
    "python logging": "{d:%Y-%m-%d %H:%M:%S},{ms} - INFO - {z}",
    "ts": "{d:%b %d} {host} {z}",
    "angle": "{host} > {millis},{z}",
    "angle brackets": "<{host}> {z}",
    "year last": "[{d:%a %b %d} {host} {d:%Y}] {z}",
    "date, dash and time": "[{d:%m/%d/%y} - {d:%H:%M:%S}:{ms}] {z}",
    "compact date": "[{d:%Y%m%d} {host}] {z}",
    "underscore": "{d:%Y-%m-%d}_{host},{z}",
    "tabs with millis": "{host}\t{millis}\t{z}",
    "date in its own column": "{d:%Y-%m-%d},{host},{z}",
    "ohms": "{host} -> {millis},{z} Ohm",
    "kilohms": "{host} -> Z={kilo:.5f}kΩ",
    "labels alone": "time_ms:{n}0,z:{z}",
    "time of day": "{host},{z}",
    "colon before milliseconds": "{d:%H:%M:%S}:{ms},{z}",
    "us date": "{d:%m/%d/%Y} {host},{z}",
    "us date and pm": "{d.month}/{d.day}/{d:%y %I:%M:%S}.{ms} {d:%p},{z}",
    "european date": "{d:%d.%m.%Y %H:%M:%S},{ms};{z}",
    "british date": "{d:%d/%m/%Y} {host},{z}",
    "matlab date": "{d:%d-%b-%Y} {host}\t{z}",
    "iso with a zone": "{d:%Y-%m-%d}T{host}+01:00,{z}",
    "python's str": "{d},{z}",
    "unix ms": "{unix_ms},{z}",
    "unix us": "{unix_ms}000,{z}",
    "unix ns": "{unix_ms}000000,{z}",
}


def lines(form, start=AFTERNOON, burst=1):
    for n, z in enumerate(OHM):
        d = start + timedelta(milliseconds=10 * (n // burst * burst + burst - 1))
        ms = f"{d.microsecond // 1000:03}"
        clocks = {"host": f"{d:%H:%M:%S}.{ms}", "millis": 4000 + 10 * n, "unix_ms": 1772632921000 + 10 * n}
        yield form.format(d=d, ms=ms, n=n, z=z, kilo=z / 1000, **clocks)


def read(tmp_path, rows, **layout):
    (tmp_path / "log.txt").write_text("\n".join(rows) + "\n")
    blocks = read_signal(tmp_path / "log.txt", SignalLayout(**layout)).blocks
    stamps_ns = np.concatenate([sample_stamps_ns(block) for block in blocks])
    return np.c_[stamps_ns / 1e9, np.concatenate([block.magnitude_ohm for block in blocks])]


def assert_is_the_signal(found, start_s=0.0, without=()):
    np.testing.assert_allclose(found, np.delete(np.c_[TIME_S + start_s, OHM], list(without), 0), atol=1e-3)


@pytest.mark.parametrize("start", [AFTERNOON, MIDNIGHT, NEW_YEAR])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_signal_from_its_first_sample(tmp_path, caplog, form, start):
    assert_is_the_signal(read(tmp_path, lines(FORMS[form], start)))
    assert not caplog.text


def test_a_header_with_spaces_names_a_dated_column_too(tmp_path):
    assert_is_the_signal(read(tmp_path, ["time z", *lines("{d:%Y-%m-%d} {host} {z}")]))


@pytest.mark.parametrize("form", ["arduino", "british date"])
def test_midnight_may_fall_between_pieces(tmp_path, monkeypatch, form):
    monkeypatch.setattr(tables, "_PIECE_CHARACTERS", 1000)
    assert_is_the_signal(read(tmp_path, lines(FORMS[form], MIDNIGHT)))


@pytest.mark.parametrize("form", ["arduino", "arduino with millis"])
def test_lines_that_arrive_together_are_spread_out_again(tmp_path, form):
    assert_is_the_signal(read(tmp_path, lines(FORMS[form], burst=4)))


@pytest.mark.parametrize("top", [["14:02:00.500 -> Booting", "14:02:00.900 -> millis,value"], ["50.12", ""], []])
@pytest.mark.parametrize("layout", [{}, {"time_column": "1", "value_column": "3"}, {"time_column": "2"}])
def test_a_boards_own_words_and_chosen_columns_change_nothing(tmp_path, top, layout):
    assert_is_the_signal(read(tmp_path, [*top, *lines(FORMS["arduino with millis"])], **layout))


def test_two_values_with_no_names_are_not_guessed_between(tmp_path):
    with pytest.raises(BioTuchError, match="--value-column"):
        read(tmp_path, lines("{host} -> {z},{z}"))


@pytest.mark.parametrize("form", ["{host},{z}", "0 days {host},{z}", "{d:%M:%S}.{ms},{z}"])
def test_elapsed_time_keeps_its_zero(tmp_path, form):
    rows = lines(form, datetime(2026, 1, 1, 0, 0, 1, 500_000))
    assert_is_the_signal(read(tmp_path, ["time,z", *[""] * 450, *rows]), 1.5)


@pytest.mark.parametrize("row", [0, 1, 250, 499])
@pytest.mark.parametrize("damaged", ["00", "1772632", "17726329210001772632921010"])
def test_one_damaged_time_costs_one_row(tmp_path, caplog, row, damaged):
    rows = list(lines(FORMS["unix ms"]))
    rows[row] = f"{damaged},850"
    assert_is_the_signal(read(tmp_path, rows), -0.01 * (row == 0), [row])
    assert "skipped: 1" in caplog.text


def test_full_width_digits_are_digits(tmp_path):
    full_width = {ord(digit): 0xFEE0 + ord(digit) for digit in "0123456789."}
    assert_is_the_signal(read(tmp_path, [line.translate(full_width) for line in lines(FORMS["unix ms"])]))


def test_a_signal_that_begins_overloaded_still_counts_from_its_first_row(tmp_path):
    rows = list(lines(FORMS["unix ms"]))
    rows[:50] = [f"{row.partition(',')[0]},OVLD" for row in rows[:50]]
    found = read(tmp_path, ["timestamp,z", *rows])
    assert np.isnan(found[:50, 1]).all()
    assert_is_the_signal(found[50:], without=range(50))


@given(st.sampled_from(list(FORMS)), st.integers(0, 300), st.integers(0, 30), st.text('09,;."\n\t[]>-:/ ', max_size=8))
def test_a_damaged_log_is_read_or_refused_but_never_crashes(tmp_path, form, at, removed, inserted):
    text = "\n".join(list(lines(FORMS[form]))[:60])
    with contextlib.suppress(BioTuchError):
        assert np.ptp(read(tmp_path, [text[:at] + inserted + text[at + removed :]])[:, 0]) < 7 * 86_400


@pytest.mark.parametrize("name", ["z.npz", "packed.mat", "plain.mat", "version4.mat"])
def test_arrays_that_unpack_past_the_limit_are_refused_unread(tmp_path, monkeypatch, name):
    arrays = {"time_s": TIME_S, "z": np.full_like(OHM, 850)}
    np.savez_compressed(tmp_path / "z.npz", **arrays)
    scipy.io.savemat(tmp_path / "packed.mat", {"sample": arrays, "gain": 1}, do_compression=True)
    scipy.io.savemat(tmp_path / "plain.mat", arrays)
    scipy.io.savemat(tmp_path / "version4.mat", arrays, format="4")
    monkeypatch.setattr(signal_arrays, "_LARGEST_BYTES", 3 * OHM.nbytes)
    assert read_signal(tmp_path / name).blocks
    monkeypatch.setattr(signal_arrays, "_LARGEST_BYTES", 2 * OHM.nbytes)
    monkeypatch.delattr(scipy.io.matlab, "loadmat")
    with pytest.raises(BioTuchError, match="limit of 4 GiB"):
        read_signal(tmp_path / name)
