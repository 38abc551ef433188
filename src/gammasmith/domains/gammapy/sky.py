"""Positions on the sky, in degrees. Importing `astropy.coordinates` would cost every run half a second."""

from __future__ import annotations

from collections.abc import Sequence
from math import asin, atan2, cos, degrees, radians, sin, sqrt

Position = Sequence[float]
"""Right ascension and declination (ICRS)."""

# The north Galactic pole, and the Galactic longitude of the celestial pole (Hipparcos).
_POLE_RA, _POLE_DEC, _NODE = 192.85948, 27.12825, 122.93192


def separation(first: Position, second: Position) -> float:
    (ra1, dec1), (ra2, dec2) = map(radians, first), map(radians, second)
    haversine = sin((dec2 - dec1) / 2) ** 2 + cos(dec1) * cos(dec2) * sin((ra2 - ra1) / 2) ** 2
    return degrees(2 * asin(min(1, sqrt(abs(haversine)))))


def _turn(lon: float, lat: float, start: float, end: float) -> tuple[float, float]:
    angle, lat, pole = radians(lon - start), radians(lat), radians(_POLE_DEC)
    height = sin(pole) * sin(lat) + cos(pole) * cos(lat) * cos(angle)
    bearing = atan2(cos(lat) * sin(angle), cos(pole) * sin(lat) - sin(pole) * cos(lat) * cos(angle))
    return (end - degrees(bearing)) % 360, degrees(asin(max(-1, min(1, height))))


def to_galactic(ra: float, dec: float) -> tuple[float, float]:
    return _turn(ra, dec, _POLE_RA, _NODE)


def from_galactic(lon: float, lat: float) -> tuple[float, float]:
    return _turn(lon, lat, _NODE, _POLE_RA)
