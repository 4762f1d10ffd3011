"""The image of a map, as 8-bit greys."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image

from ..errors import InvalidMap
from ..model.gridmap import check_size
from ..support.limits import MAX_CELLS

FORMATS = ("PPM", "PNG", "BMP", "JPEG", "TIFF", "GIF")
LUMA = np.array([299, 587, 114, 0], dtype=np.uint32)  # thousandths


def read_image(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """The greys, top row first, and which pixels are opaque if the image can say."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            image = Image.open(path, formats=FORMATS)
        with image:
            check_size(*image.size)
            return _greys(image)
    except InvalidMap:
        raise
    except FileNotFoundError:
        raise InvalidMap(f"its image {path} does not exist; correct the `image` key") from None
    except Image.DecompressionBombError:
        raise InvalidMap(f"its image {path} is past the limit of {MAX_CELLS:,} cells") from None
    except (OSError, ValueError, SyntaxError) as error:
        raise InvalidMap(
            f"its image {path} is cut off, damaged or unreadable ({error}); "
            "save it again, as a PNG or a binary PGM"
        ) from None


def _greys(image: Image.Image) -> tuple[np.ndarray, np.ndarray | None]:
    clear = image.info.get("transparency")
    if image.mode.startswith("I"):  # 16 bits, which Pillow's own conversion clips and doesn't scale
        deep = np.asarray(image)
        return (deep // 257).astype(np.uint8), None if clear is None else deep != clear
    if clear is None and image.mode in ("1", "L"):
        return np.asarray(image.convert("L")), None
    pixels = np.asarray(image.convert("RGBA"))
    grey = (np.einsum("rck,k->rc", pixels, LUMA) + 1) // 1000  # rounded as map_server rounds it
    return grey.astype(np.uint8), pixels[..., 3] == 255
