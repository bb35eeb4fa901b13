"""One picture file -> upright, opaque pixels of 8 bits."""

import hashlib
import io
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps
from PIL.JpegImagePlugin import JpegImageFile

from talweg.data import limits
from talweg.data.readers.foreign import CONVERT_HEIC, HEIC

SIGNATURE = re.compile(rb"(?s)\x89PNG|\xff\xd8\xff|II[*+]\0|MM\0[*+]|RIFF....WEBP|BM....\0{4}")
DAMAGED = "damaged."
_FORMATS = "PNG", "WEBP", "BMP", "TIFF"
_NO_PICTURE = "no PNG, JPEG, WebP, BMP or TIFF picture."
_TOO_LARGE = (
    f"larger than the limit of {limits.PIXELS:,} pixels, or {limits.JPEG_PIXELS:,} as JPEG."
)
_USUAL_COLOR = 124, 116, 104  # the mean color of photos, which a pretrained network takes as 0
_ORIENTATION = 0x0112  # the EXIF tag


class Skipped(Exception):
    """Raised for a file that is no usable picture. Its one argument says what the file is."""


def opened(path: Path) -> tuple[Image.Image, bytes]:
    """A picture of which only the header has been decoded, and the checksum of its file."""
    try:
        if not path.is_file():
            raise Skipped(_NO_PICTURE)
        with path.open("rb") as file:
            if re.match(HEIC, head := file.read(16), re.DOTALL):
                raise Skipped(f"HEIC or AVIF, which Talweg does not read. {CONVERT_HEIC}")
            if not SIGNATURE.match(head):
                raise Skipped(_NO_PICTURE)
            if path.stat().st_size > 8 * limits.PIXELS:
                raise Skipped(_TOO_LARGE)
            content = head + file.read()
        is_jpeg, stream = head.startswith(b"\xff"), io.BytesIO(content)
        picture = _jpeg(stream) if is_jpeg else Image.open(stream, formats=_FORMATS)
    except Skipped:
        raise
    except Image.DecompressionBombError:
        raise Skipped(_TOO_LARGE) from None
    except Exception:  # decoders raise all sorts of errors on damaged bytes
        raise Skipped(DAMAGED) from None
    if picture.width * picture.height > (limits.JPEG_PIXELS if is_jpeg else limits.PIXELS):
        raise Skipped(_TOO_LARGE)
    return picture, hashlib.sha256(content).digest()


def _jpeg(stream: io.BytesIO) -> Image.Image:
    """Reads a JPEG's header. It is decoded at a small scale, so it may exceed Pillow's limit.

    That limit belongs to the whole process. It is raised only when a picture needs it.
    """
    try:
        return JpegImageFile(stream)
    except Image.DecompressionBombError:
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS or 0, limits.JPEG_PIXELS // 2)
        stream.seek(0)
        return JpegImageFile(stream)


def upright_size(picture: Image.Image) -> tuple[int, int]:
    """A picture's (width, height) once turned as its EXIF data says. Pillow turns a TIFF itself."""
    with suppress(Exception):  # bad EXIF data says nothing
        if picture.format != "TIFF" and picture.getexif().get(_ORIENTATION) in (5, 6, 7, 8):
            return picture.height, picture.width
    return picture.size


def depth_of(picture: Image.Image) -> str:
    """The field of `Levels` that applies to it. Empty for a picture of 8 bits."""
    return {"I": "integers", "F": "floats"}.get(picture.mode[0], "")


def in_color(
    picture: Image.Image,
    size: tuple[int, int],
    levels: Mapping[str, Any],
    way: Image.Resampling = Image.Resampling.BILINEAR,
) -> Image.Image:
    """The picture upright, opaque, in RGB, and stretched to a size. `levels` are `Levels`."""
    picture.draft(None, (2 * max(size),) * 2)  # a large JPEG is then decoded at a small scale
    picture.load()
    with suppress(Exception):  # bad EXIF data leaves a good picture
        ImageOps.exif_transpose(picture, in_place=True)
    if depth := depth_of(picture):
        picture = _in_8_bits(picture, levels.get(depth))
    if not picture.has_transparency_data:
        return picture.convert("RGB").resize(size, way, reducing_gap=3)
    # Shrunk, a thin stroke is nearly transparent, so the ink is whatever is the least so.
    picture = picture.convert("RGBA").resize(size, way, reducing_gap=3)
    colors, opacity = (values := np.asarray(picture))[..., :3], values[..., 3]
    ink = colors[opacity > opacity.max() // 2]
    would_vanish_on_white = ink.size and ink.min() > 230
    ground = Image.new("RGBA", size, "black" if would_vanish_on_white else "white")
    return Image.alpha_composite(ground, picture).convert("RGB")


def framed(picture: Image.Image, frame: tuple[int, int], levels: Mapping[str, Any]) -> Image.Image:
    """The picture in its own proportions, as large as fits a frame, on a gray ground."""
    width, height = upright_size(picture)
    scale = min(frame[0] / width, frame[1] / height)
    size = max(1, round(width * scale)), max(1, round(height * scale))
    ground = Image.new("RGB", frame, _USUAL_COLOR)
    corner = (frame[0] - size[0]) // 2, (frame[1] - size[1]) // 2
    ground.paste(in_color(picture, size, levels, Image.Resampling.BICUBIC), corner)
    return ground


def image_from(values: Any, span: tuple[float, float]) -> Image.Image:
    """A picture from an array of (height, width[, colors]). `span` has black and white."""
    (black, white), values = span, np.atleast_3d(np.asarray(values, float))
    shades = np.nan_to_num((values - black) * (255 / (white - black or 1))).clip(0, 255)
    colors = np.broadcast_to(np.rint(shades).astype(np.uint8), (*values.shape[:2], 3))
    return Image.fromarray(colors.copy())


def _in_8_bits(picture: Image.Image, levels: tuple[float, float] | None) -> Image.Image:
    """Rescales a picture to 8 bits. Without `levels`, white is the least usual one that fits."""
    values = np.asarray(picture, np.float64)
    brightest = values.max(initial=0, where=np.isfinite(values))
    usual = (white for white in (1, 255, 4095, 65535) if white >= brightest)
    black, white = levels or (0, next(usual, brightest))
    shades = (np.nan_to_num(values, nan=black).clip(black, white) - black) * (255 / (white - black))
    return Image.fromarray(np.rint(shades).astype(np.uint8))
