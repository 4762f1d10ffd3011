"""Turns longitude and latitude into metres, as robot_localization's navsat_transform does.

At its default settings, that node projects to the datum's UTM zone, moves the origin to the datum,
and turns the axes so that y points to true north there. It keeps UTM's scale, which differs from
the ground's by up to 20 cm in 200 m, so a plain tangent plane would not agree with it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import InvalidMap

# The WGS 84 ellipsoid, and Krüger's series for the transverse Mercator projection on it.
EQUATOR_RADIUS = 6_378_137.0
FLATTENING = 1 / 298.257223563
ECCENTRICITY = math.sqrt(FLATTENING * (2 - FLATTENING))
N = FLATTENING / (2 - FLATTENING)
MERIDIAN_RADIUS = EQUATOR_RADIUS / (1 + N) * (1 + N**2 / 4 + N**4 / 64)
SERIES = (N / 2 - 2 * N**2 / 3 + 5 * N**3 / 16, 13 * N**2 / 48 - 3 * N**3 / 5, 61 * N**3 / 240)
UTM_SCALE = 0.9996  # on a zone's central meridian


@dataclass(frozen=True)
class Datum:
    """The origin of the map's frame, in degrees."""

    latitude: float
    longitude: float

    @staticmethod
    def of(given: Sequence[float]) -> "Datum":
        """From a latitude and a longitude, and perhaps navsat_transform's heading, if that is 0."""
        try:
            latitude, longitude, *heading = map(float, given)
        except (TypeError, ValueError):
            raise InvalidMap(f"the datum must be a latitude and a longitude, not {given}") from None
        if any(heading):
            raise InvalidMap("the datum's heading must be 0, as the map's x axis points east")
        if not (-80 <= latitude < 84 and -180 <= longitude <= 180):
            raise InvalidMap(
                f"the datum is {latitude:g}, {longitude:g}; give the latitude first, from -80 to "
                "84, and then the longitude, from -180 to 180"
            )
        return Datum(latitude, longitude)

    def to_metres(self, positions: np.ndarray) -> np.ndarray:
        """Rows of x east and y north, from rows of longitude and latitude."""
        step = 1e-4  # degrees
        origin = self._utm(self.longitude, self.latitude)
        north = self._utm(self.longitude, self.latitude + step) - origin
        turned = (self._utm(*positions.T) - origin) * np.exp(-1j * np.angle(north))
        return np.column_stack([turned.imag, turned.real])

    def distance_to(self, latitude: float, longitude: float) -> float:
        """In metres, on a sphere."""
        own, other, apart = np.radians([self.latitude, latitude, longitude - self.longitude])
        cosine = np.sin(own) * np.sin(other) + np.cos(own) * np.cos(other) * np.cos(apart)
        return EQUATOR_RADIUS * math.acos(np.clip(cosine, -1, 1))

    @property
    def zone(self) -> int:
        """The UTM zone, with the standard's exceptions for Norway and Svalbard."""
        if 56 <= self.latitude < 64 and 3 <= self.longitude < 6:
            return 32
        if self.latitude >= 72 and 0 <= self.longitude < 42:
            return 31 + 2 * int((self.longitude + 3) // 12)
        return int((self.longitude + 180) // 6) % 60 + 1

    def _utm(self, longitude: np.ndarray | float, latitude: np.ndarray | float) -> np.ndarray:
        """Northing + i easting, from the point where the zone's meridian meets the equator."""
        from_meridian = np.radians(longitude - (6 * self.zone - 183))
        sine = np.sin(np.radians(latitude))
        conformal = np.sinh(np.arctanh(sine) - ECCENTRICITY * np.arctanh(ECCENTRICITY * sine))
        up = np.arctan2(conformal, np.cos(from_meridian))
        across = np.arctanh(np.sin(from_meridian) / np.hypot(1, conformal))
        on_sphere = up + 1j * across
        terms = (size * np.sin(2 * order * on_sphere) for order, size in enumerate(SERIES, start=1))
        return UTM_SCALE * MERIDIAN_RADIUS * (on_sphere + sum(terms))
