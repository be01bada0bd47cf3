"""Units as people and files spell them."""

import pytest

from dcopula._labels.units import conversion, number_and_units

CELSIUS = ["degrees C", "degrees Celsius", "° C", "℃", "degc", "C", "deg_C", "Deg C"]


@pytest.mark.parametrize(
    ("text", "target", "expected"),
    [
        *((f"30 {units}", "K", 303.15) for units in CELSIUS),
        *(("303.15 K", units, 30) for units in CELSIUS),
        *((f"86 {units}", "degC", 30) for units in ("F", "deg F", "℉")),
        ("303.15 deg K", "degC", 30),
        ("-1 delta_degC", "K", -1),
        ("2 degrees C/day", "K/day", 2),
        ("1000 mb", "Pa", 1e5),
        ("36 km/h", "ms-1", 10),
        ("5 mm", "m of water equivalent", 0.005),
        ("86.4 mm/24h", "kgm-2s-1", 0.001),
    ],
)
def test_spellings(text, target, expected):
    value, units = number_and_units(text)
    assert conversion(units, target)(value) == pytest.approx(expected)


@pytest.mark.parametrize("units", ["K degrees", "degree*K", "radian K", "degrees"])
def test_an_angle_is_no_part_of_a_temperature(units):
    assert conversion(units, "K") is None
