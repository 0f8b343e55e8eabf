"""The MFIA's driver: finding the instrument, and its samples. test_mfia_output.py has the output's safeguards."""

import numpy as np
import pytest
from biotuch_core.errors import BioTuchError
from biotuch_sensor.mfia.mfia_driver import Mfia
from biotuch_sensor.settings import MfiaSettings
from fake_labone import TICKS_PER_SAMPLE, FakeLabOne, driver_of

pytestmark = pytest.mark.usefixtures("no_waiting")


def test_there_is_no_default_amplitude(server):
    driver = Mfia("", MfiaSettings(), connect=server.connect)
    with pytest.raises(BioTuchError, match="no default amplitude"):
        driver.read()
    assert server.writes == []


def test_looking_needs_no_amplitude(server):
    assert Mfia("", MfiaSettings(), connect=server.connect).look() == ("dev1234", True)


@pytest.mark.parametrize(
    ("in_use", "offered", "chosen"),
    [
        ("USB", "USB,1GbE", "USB"),
        ("none", "USB,1GbE", "1GbE"),
        ("Unknown", "USB,1gbe", "1GbE"),
        ("NONE", "PCIe,USB", "PCIe"),
        ("", "USB", "USB"),
    ],
)
def test_the_interface_is_the_one_in_use_or_else_ethernet(server, in_use, offered, chosen):
    server.listing["DEV1234"] |= {"INTERFACE": in_use, "INTERFACES": offered}
    driver_of(server).look()
    assert server.interface == chosen


@pytest.mark.parametrize("use", [Mfia.read, Mfia.look])
@pytest.mark.parametrize("is_listed", [True, False])
@pytest.mark.parametrize("kind", ["HDAWG8", "UHFLI", "MFLI"])
def test_an_instrument_of_the_wrong_type_is_refused_and_never_written_to(kind, is_listed, use):
    server = FakeLabOne(kind)
    if not is_listed:
        del server.listing["DEV1234"]["DEVTYPE"]
    driver = driver_of(server)
    with pytest.raises(BioTuchError, match=f"dev1234 is of type {kind}"):
        use(driver)
    driver.close()
    assert server.writes == []


def test_an_mfli_with_the_impedance_option_is_taken():
    assert driver_of(FakeLabOne("MFLI", ("IA", "F5M"))).read()


def test_among_several_instruments_one_must_be_named(server):
    server.listing["DEV5678"] = server.listing["DEV1234"]
    with pytest.raises(BioTuchError, match="dev1234, dev5678: choose one"):
        driver_of(server).read()
    assert server.writes == []
    assert driver_of(server, mfia_device="DEV1234").read()


def test_looking_touches_nothing_and_tells_whether_the_output_is_on(server):
    driver = driver_of(server)
    assert driver.look() == ("dev1234", True)
    assert "output is ON" in str(driver.look())
    server.tamper("sigouts/0/on", 0)
    assert str(driver.look()) == "dev1234"
    assert server.writes == []


def test_an_instrument_without_options_works_and_the_diagnostics_name_what_it_lacks():
    server = FakeLabOne(options=("F5M",))
    driver = driver_of(server)
    assert driver.read()
    assert server.hazards == []
    assert {"pids/*/enable", "mods/*/enable", "imps/1/enable"} <= set(driver.figures()["not_fitted"].split(", "))


@pytest.mark.parametrize("lost", ["pids/.*", "sigouts/0/add"])
def test_a_node_that_ought_to_be_there_is_never_skipped(server, lost):
    for node in server.matching(lost):
        del server.tree[node]
    with pytest.raises(BioTuchError, match=r"has no (pids|sigouts)/\S+ to check"):
        driver_of(server).read()
    assert (server.is_live, server.when_switched_on) == (False, [])


def test_samples_are_magnitudes_and_missing_ticks_count_as_lost(server):
    driver = driver_of(server)
    (first,) = driver.read()
    server.tick += 50 * TICKS_PER_SAMPLE
    (second,) = driver.read()
    assert (first.magnitude_ohm == 1000).all()
    assert first.period_ns == pytest.approx(74_666.667)
    assert (first.lost_before, second.lost_before) == (0, 50)
    assert second.stamp_ns - first.stamp_ns == pytest.approx(184 * first.period_ns, abs=5000)


@pytest.mark.parametrize("terminals", [2, 4])
def test_the_instrument_is_told_to_raise_the_flags(server, terminals):
    flags = [f"imps/0/confidence/{name}/enable" for name in ("overflow", "freqlimit", "opendetect")]
    server.values |= dict.fromkeys(flags, 0)
    driver_of(server, mfia_terminals=terminals).read()
    assert [server[node] for node in flags] == [1, 1, terminals == 4]


@pytest.mark.parametrize(
    ("terminals", "flags", "impedance_ohm", "cause"),
    [
        (2, 0x10, 1e3, "overloaded"),
        (2, 0x20, 1e3, "overloaded"),
        (2, 0x400_0000, 1e3, "overloaded"),
        (2, 0x8000, 1e3, "too high for the current range"),
        (4, 0x100_0000, 1e3, "open"),
        (2, 0, -50e3j, "mfia_open_ohm"),
        (2, 0x100_0000, 1e3, ""),
        (4, 0, 50e3, ""),
        (2, 0x1 | 0x80 | 0x400 | 0x800, 1e3, ""),
    ],
)
def test_invalid_samples_become_nan_with_their_cause(server, terminals, flags, impedance_ohm, cause):
    server.flags, server.impedance_ohm = flags, impedance_ohm
    driver = driver_of(server, mfia_terminals=terminals)
    (block,) = driver.read()
    assert set(np.isnan(block.magnitude_ohm)) == {bool(cause)}
    assert cause in driver.invalid_because
