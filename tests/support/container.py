"""A reader of fatbins that shares no code with the product."""

import ctypes
import struct
from dataclasses import dataclass

from support.tools import read

KINDS = {1: "ptx", 2: "cubin", 8: "ltoir", 64: "reloc-ptx", 128: "tileir", 256: "group"}
LZ4, ZSTD, SCRAMBLED = 0x2000, 0x8000, 0x10000
HEADER = struct.Struct("<HHIQIIHHIIIQQQ")


@dataclass
class Entry:
    kind: str
    arch: str
    version: tuple
    flags: int
    tail: bytes
    identifier: str
    options: str
    stored: bytes
    size: int

    @property
    def codec(self):
        return {0: "none", LZ4: "lz4", ZSTD: "zstd"}[self.flags & (LZ4 | ZSTD)]

    @property
    def payload(self):
        if self.codec == "none":
            return self.stored
        out = ctypes.create_string_buffer(self.size)
        if self.codec == "lz4":
            decode = ctypes.CDLL("liblz4.so.1").LZ4_decompress_safe
            written = decode(self.stored, out, len(self.stored), self.size)
        else:
            decode = ctypes.CDLL("libzstd.so.1").ZSTD_decompress
            sizes = [ctypes.c_size_t(size) for size in (self.size, len(self.stored))]
            written = decode(out, sizes[0], self.stored, sizes[1])
        assert written == self.size
        return out.raw


def entries(source):
    data = source if isinstance(source, bytes) else read(source)
    found = []
    while data.strip(b"\0"):
        assert data[:8] == bytes.fromhex("50ed55ba01001000")
        at, end = 16, 16 + int.from_bytes(data[8:16], "little")
        while at < end:
            fields = HEADER.unpack_from(data, at)
            kind, _, head_size, padded, packed, options_at, minor, major, sm = fields[:9]
            name_at, name_size, flags, _, size = fields[9:]
            head = data[at : at + head_size]
            options = b""
            if options_at and kind not in (2, 256):
                start, length = struct.unpack_from("<II", head, options_at)
                options = head[start : start + length]
            suffix = "a" if flags & 0x100000 else "f" if flags & 0x200000 else ""
            found.append(
                Entry(
                    kind=KINDS.get(kind, f"unknown-{kind}"),
                    arch=f"{sm}{suffix}",
                    version=(major, minor),
                    flags=flags,
                    tail=head[64:],
                    identifier=head[name_at : name_at + name_size].decode(),
                    options=options.decode(),
                    stored=data[at + head_size :][: packed or padded],
                    size=size or padded,
                )
            )
            at += head_size + padded
        assert at == end
        data = data[end:]
    return found


def slots(source):
    """Such as ["cubin 80", "ptx 90"]."""
    return [f"{entry.kind} {entry.arch}" for entry in entries(source)]


def only(source, slot):
    (entry,) = [entry for entry in entries(source) if f"{entry.kind} {entry.arch}" == slot]
    return entry


def sections(elf):
    """The names and contents of the sections of a 64-bit ELF file."""
    (table,) = struct.unpack_from("<Q", elf, 40)
    count, names = struct.unpack_from("<HH", elf, 60)
    headers = [struct.unpack_from("<I20xQQ", elf, table + 64 * index) for index in range(count)]
    strings = elf[headers[names][1] :]
    return [
        (strings[name:].split(b"\0")[0].decode(), elf[at:][:size]) for name, at, size in headers
    ]
