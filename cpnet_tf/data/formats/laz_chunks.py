"""Checks a LAZ file's point count against its chunks, since its size says nothing."""

from typing import Any, BinaryIO

import lazrs

from cpnet_tf.data.formats import checks
from cpnet_tf.errors import InputError

_FIRST_LAYERED_FORMAT = 6
_DECODER_SLACK = 8  # More bytes than an encoder writes after its last point.


def check_count(file: BinaryIO, header: Any, size: int) -> None:
    """Refuses a file that is cut short, or whose chunks hold another number of points."""
    file.seek(header.offset_to_point_data)
    table_start = int.from_bytes(file.read(8), "little", signed=True)
    if table_start == -1:  # A writer that could not seek puts the position last.
        file.seek(size - 8)
        table_start = int.from_bytes(file.read(8), "little", signed=True)
    if not header.offset_to_point_data < table_start <= size - 8:
        raise InputError("the compressed points are cut short, or have no table of their chunks")
    file.seek(table_start + 4)
    # lazrs aborts the process when it cannot allocate what a damaged table asks for.
    if int.from_bytes(file.read(4), "little") > size // header.point_format.size:
        raise InputError("the table of its compressed chunks is damaged")
    record = header.vlrs.get("LasZipVlr")[0].record_data
    codec = lazrs.LazVlr(record)
    file.seek(header.offset_to_point_data)
    chunks = lazrs.read_chunk_table(file, codec)
    if sum(length for _, length in chunks) > size:
        raise InputError("the table of its compressed chunks is damaged")
    declared = header.point_count
    if codec.uses_variable_size_chunks() or not chunks:
        found = sum(points for points, _ in chunks)
    else:
        # Only the last chunk may hold fewer points than the table says.
        file.seek(header.offset_to_point_data + 8 + sum(length for _, length in chunks[:-1]))
        last = file.read(chunks[-1][1])
        found = codec.chunk_size() * (len(chunks) - 1)
        if header.point_format.id >= _FIRST_LAYERED_FORMAT:
            found += int.from_bytes(last[codec.item_size() :][:4], "little")
        elif _holds_exactly(last, declared - found, record):
            return
        else:
            raise InputError(
                f"the header declares {declared:,} points, the compressed data holds another "
                "number: the count is wrong, or the file is damaged"
            )
    if found != declared:
        raise checks.count_error(declared, found)


def _holds_exactly(chunk: bytes, count: int, record: bytes) -> bool:
    """An older chunk states no count, but the right count needs all of its bytes."""
    codec = lazrs.LazVlr(record)

    def decodes(data: bytes) -> bool:
        output = bytearray(count * codec.item_size())
        try:
            lazrs.decompress_points_with_chunk_table(data, record, output, [(count, len(data))])
        except lazrs.LazrsError:
            return False
        return True

    return (
        0 < count <= codec.chunk_size() and decodes(chunk) and not decodes(chunk[:-_DECODER_SLACK])
    )
