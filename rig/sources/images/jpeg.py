"""Decoding a JPEG so that damage is noticed. OpenCV paints over it, and reports success."""

import re

import simplejpeg

from foundation.arrays import Pixels
from foundation.errors import InputError

# libjpeg also complains of sound files, such as those of webcams that pad their frames with "extraneous bytes".
_DAMAGE = re.compile(
    "premature end|bad Huffman|instead of RST|Unsupported marker|Unsupported JPEG process|file structure|Bogus",
    re.IGNORECASE,
)


def decode_plain_jpeg(content: bytes) -> Pixels | None:
    """Grey or BGR. None for other formats, and for the rare kinds of JPEG that are left to OpenCV."""
    if not content.startswith(b"\xff\xd8"):
        return None
    try:
        colours = simplejpeg.decode_jpeg_header(content)[2]
        pixels = simplejpeg.decode_jpeg(content, "GRAY" if colours == "Gray" else "BGR")
    except ValueError as error:
        if _DAMAGE.search(str(error)):
            raise InputError(f"It is cut off or damaged ({error}).") from None
        return None
    return pixels[..., 0] if colours == "Gray" else pixels
