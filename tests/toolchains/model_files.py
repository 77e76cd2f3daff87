"""The .om and .nef files that the stand-in compilers write."""

import struct
import zlib


def om_bytes(model, flags, shapes, kind, gears, aipp):
    payload = repr((flags, shapes, gears)).encode()
    header = bytearray(256)
    struct.pack_into("<4sII", header, 0, b"IMOD", 256, 0x20000000)
    struct.pack_into("<Q", header, 184, len(payload))
    return bytes(header) + payload


def nef_bytes(configs):
    body = repr([config.id for config in configs]).encode()
    return body + struct.pack("<I", zlib.crc32(body))
