"""The page's data as one compressed text, which `assets/data.js` unpacks.

Nothing of the caller's is written into the page in any other way, so no label can be
read as markup.
"""

import base64
import json
import zlib
from typing import Any

import numpy as np

from lowdim._core.threads import each

# The arrays are compressed in parts of this many bytes, which threads share.
PART_BYTES = 2**22


def pack(content: Any) -> str:
    """Lists, dicts, plain values and arrays, as lines of base64.

    The bytes are the length of a JSON text, that text, and then the arrays it names.
    An array is split into planes of bytes, which compress better than whole numbers.
    """
    arrays: list[bytes] = []

    def entry(array: Any) -> dict[str, Any]:
        planes = _planes(array)
        arrays.extend(planes.values())
        return {"arrayOf": array.dtype.name, "size": array.size, "planes": list(planes)}

    text = json.dumps(content, default=entry, allow_nan=False).encode()
    body = b"".join(arrays)
    parts = [body[at : at + PART_BYTES] for at in range(0, len(body), PART_BYTES)]
    head = zlib.compress(len(text).to_bytes(4, "little") + text)
    return b"\n".join(map(base64.b64encode, [head, *each(_deflated, parts)])).decode()


def packed_size(content: Any) -> int:
    """About the bytes that an array or a list of texts takes, before base64."""
    if isinstance(content, np.ndarray):
        return sum(len(_deflated(plane)) for plane in _planes(content).values())
    return len(zlib.compress(json.dumps(content).encode()))


def narrowed(codes: Any) -> Any:
    """Whole numbers from 0, in the smallest type that holds them."""
    return codes.astype(np.min_scalar_type(int(codes.max(initial=0))))


def rgba_bytes(colors: Any) -> Any:
    return (colors * 255).round().astype(np.uint8)


def _deflated(numbers: bytes) -> bytes:
    """By run lengths alone, since a search for repeated strings does worse here."""
    compressor = zlib.compressobj(strategy=zlib.Z_RLE)
    return compressor.compress(numbers) + compressor.flush()


def _planes(array: Any) -> dict[int, bytes]:
    """A byte shuffle, as in Blosc, which leaves out the planes that are all 0."""
    flat = np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1)
    planes = flat.view(np.uint8).reshape(-1, array.itemsize).T
    return {at: plane.tobytes() for at, plane in enumerate(planes) if plane.any()}
