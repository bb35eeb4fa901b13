"""A surface as a solid block of land, seen from any side. It needs no graphics hardware.

Each column of pixels is a slice through the land. Walking it from front to back, a point shows if
it rises above everything before it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from talweg.analysis.images import shades
from talweg.analysis.surface.survey import LEVELS, Surface
from talweg.values import Array

_TALL = 0.9  # the land spans -1 to 1 both ways, and rises from _BASE to this
_BASE = 0.06
_SAMPLES = 160  # along each slice
_LIGHT = np.array([-0.45, -0.35, 0.82])  # to the right, away and up, from the viewer


@dataclass(frozen=True)
class Camera:
    """The direction from which a surface is seen, in radians."""

    turn: float  # radians about the vertical
    tilt: float = 0.7  # radians above the horizon

    @classmethod
    def facing(cls, surface: Surface) -> "Camera":
        """A camera that looks from the surface's lowest corner, so that the valley is in sight."""
        corners = surface.heights[[0, -1, -1, 0], [-1, -1, 0, 0]]
        return cls(0.5 + float(corners.argmin()) * np.pi / 2)

    def moved(self, turn: float, tilt: float) -> "Camera":
        """The camera turned and tilted by these radians, never under the surface."""
        return Camera(self.turn + turn, min(max(self.tilt + tilt, 0.05), 1.5))


@dataclass(frozen=True, eq=False)
class Rendering:
    """A surface in three dimensions as an image, with where its paths and labels fall."""

    image: Array  # (height, width, RGBA) bytes
    tracks: tuple[Array, ...]  # (points, 2) as shares of the image's size; NaN beyond the window
    hidden: tuple[Array, ...]  # (points,), true behind a ridge
    label_places: Array  # (2, 2): beside the nearer edge along each axis


def render(
    surface: Surface,
    camera: Camera,
    size: tuple[int, int],
    palette: Array,
    line_color: Sequence[int],
) -> Rendering:
    """Draws the surface in 3D. `line_color` is the RGB of a second part's contours, if any."""
    width, height = size
    land = _BASE + (_TALL - _BASE) * shades(surface.heights)
    cos, sin = np.cos(camera.turn + 1e-6), np.sin(camera.turn + 1e-6)  # never quite along an edge
    lean, rise = np.sin(camera.tilt), np.cos(camera.tilt)
    extent = 2.9, 2.9 * lean + _TALL * rise
    wide = min(width / extent[0], 1.6 * height / extent[1])  # pixels a unit, across and up
    tall = min(height / extent[1], wide)

    def on_screen(a: Array, b: Array, z: Array) -> Array:
        up = (b * cos - a * sin) * lean + (z - _TALL / 2) * rise
        return np.stack([0.5 + (a * cos + b * sin) * wide / width, 0.5 - up * tall / height], -1)

    across = (np.arange(width)[:, None] + 0.5 - width / 2) / wide
    walls = np.sort([[(across * cos + e) / sin, (e - across * sin) / cos] for e in (-1, 1)], axis=0)
    near, far = walls[0].max(0), walls[1].min(0)
    away = near + np.maximum(far - near, 0) * np.linspace(0, 1, _SAMPLES)  # (width, samples)
    slope_b, slope_a = np.gradient(land, 2 / (len(land) - 1))
    normals = np.stack([-(slope_a * cos + slope_b * sin), slope_a * sin - slope_b * cos, land**0])
    light = np.tensordot(_LIGHT, normals, 1) / np.linalg.norm(normals, axis=0)
    ground = across * cos - away * sin, across * sin + away * cos
    z, lit = _sampled(np.stack([land, light]), *ground)

    def pixels_up(away: Array, z: Array | float) -> Array:
        return np.asarray((away * lean + (z - _TALL / 2) * rise) * tall + height / 2)

    horizon = np.maximum.accumulate(pixels_up(away, z), axis=1)
    rows = np.arange(height)[::-1] + 0.5
    apart = 4.0 * height * np.arange(width)[:, None]  # so that one search serves all the columns
    wanted = (rows[::-1].clip(horizon[:, :1], horizon[:, -1:]) + apart).ravel()

    def at_pixels(values: Array) -> Array:
        found: Array = np.interp(wanted, (horizon + apart).ravel(), values.ravel())
        return found.reshape(width, height)[:, ::-1]

    seen = at_pixels(z + 1j * lit).astype(np.complex64)
    in_wall, above_ground = rows < horizon[:, :1], rows - pixels_up(near, 0)
    level = np.where(in_wall, (above_ground / (rise * tall)).astype(np.float32), seen.real)
    shares = ((level - _BASE) / (_TALL - _BASE)).clip(0, 1)
    brightness = np.where(
        in_wall, np.where(walls[0, 0] > walls[0, 1], 0.62, 0.8), 0.6 + seen.imag / 2
    )
    colors = palette.take((shares * (len(palette) - 1)).astype(np.intp), axis=0).astype(np.float32)
    colors *= brightness.astype(np.float32)[..., None]
    if surface.overlay is None:
        line_color, lines = (255, 255, 255), 0.3 * _contours(shares)
    else:
        lines = _contours(at_pixels(_sampled(shades(surface.overlay)[None], *ground)[0]))
    colors += (np.array(line_color, np.float32) - colors) * (lines * ~in_wall)[..., None]
    inside = np.minimum(horizon[:, -1:] - rows, above_ground) + 0.5
    alpha = 255 * inside.clip(0, 1) * (far > near)
    image = np.dstack([colors.clip(0, 255).astype(np.uint8), alpha.astype(np.uint8)])

    tracks, hidden = [], []
    low, high = np.array(surface.window).T
    for track in surface.tracks:
        a, b = (2 * (track.places - low) / (high - low) - 1).T
        places = on_screen(a, b, _sampled(land[None], a, b)[0])
        column = (places[:, 0] * width).clip(0, width - 1).astype(np.intp)
        step = (away[column] < (b * cos - a * sin)[:, None]).sum(1).clip(1) - 1
        hidden.append(horizon[column, step] > (1 - places[:, 1]) * height + 3)
        tracks.append(np.where((np.maximum(abs(a), abs(b)) > 1)[:, None], np.nan, places))
    edges = np.array([0, 1.3 * np.sign(sin)]), np.array([-1.3 * np.sign(cos), 0])
    labels = on_screen(*edges, np.zeros(2))
    return Rendering(image.transpose(1, 0, 2).copy(), tuple(tracks), tuple(hidden), labels)


def _sampled(grids: Array, a: Array, b: Array) -> Array:
    """Bilinear values of (count, side, side) grids that span -1 to 1."""
    last = grids.shape[-1] - 1
    x, y = (((values + 1) / 2 * last).clip(0, last - 1e-6) for values in (a, b))
    corner = y.astype(np.intp) * (last + 1) + x.astype(np.intp)
    x, y = x % 1, y % 1
    at = [grids.reshape(len(grids), -1).take(corner + k, 1) for k in (0, 1, last + 1, last + 2)]
    values: Array = (at[0] + x * (at[1] - at[0])) * (1 - y) + (at[2] + x * (at[3] - at[2])) * y
    return values


def _contours(shares: Array) -> Array:
    """How much of each pixel a contour line covers, from 0 to 1."""
    levels = shares * (LEVELS + 1)
    per_pixel = np.hypot(*np.gradient(levels)) + np.float32(1e-6)
    cover: Array = (1 - np.abs(levels - levels.round().clip(1, LEVELS)) / per_pixel).clip(0, 1)
    return cover
