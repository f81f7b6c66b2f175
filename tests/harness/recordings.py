"""Long recordings, made by repeating a real one's blocks. docs/recording.md has the offsets."""
import struct
import subprocess
import zlib

from .paths import BUILD

PREAMBLE, HEADER = 16, 40
FRAMES_PER_KEY = 16


def blocks_of(path):
    """The last is the end mark."""
    data, blocks, at = path.read_bytes(), [], PREAMBLE
    while at < len(data):
        blocks.append(data[at:at + HEADER + struct.unpack_from("<I", data, at + 28)[0]])
        at += len(blocks[-1])
    return blocks


def splice(source, path, frames, interval_ns):
    """Writes the source's frames of these numbers, one interval apart. Each must follow the one that it did there."""
    blocks, frames = blocks_of(source), list(frames)
    with path.open("wb") as out:
        out.write(source.read_bytes()[:PREAMBLE])
        for number, block in enumerate(blocks[at] for at in [*frames, -1]):
            header = block[:4] + struct.pack("<IQ", number, min(number + 1, len(frames)) * interval_ns) + block[16:36]
            out.write(header + struct.pack("<I", zlib.crc32(header)) + block[HEADER:])
    return path


def lengthen(folder, start, *parts):
    """Makes a folder that begins at `start`, from the epoch. Each part is a recording, and for how many seconds."""
    subprocess.run([BUILD / "lengthen", folder, str(start), *(str(word) for part in parts for word in part)],
                   check=True)
    return folder


def _varints(data):
    numbers, shift = [], 0
    for byte in data:
        numbers += [0] * (shift == 0)
        numbers[-1] |= (byte & 127) << shift
        shift = shift + 7 if byte > 127 else 0
    return numbers


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _with_later_label(packed, files, ns):
    """A key frame's bytes after its header."""
    size = struct.unpack("<H", packed[-2:])[0]
    payload, trailer = packed[:-6 - size], packed[-6 - size:-6]
    folder, number, timeline, wall, boot, boot_ns, origin, _ = _varints(trailer[1:1 + trailer[0]])
    label = b"".join(map(_varint, (folder, number + files, timeline + ns, wall + ns, boot, boot_ns + ns, origin, 0)))
    trailer = bytes([len(label)]) + label + trailer[1 + trailer[0]:]
    return payload + trailer + struct.pack("<IH", zlib.crc32(trailer), len(trailer))


def repeat_file(path, copies):
    """Follows a folder's only file with copies of it. Their intervals keep the times of day of the first."""
    blocks = blocks_of(path)
    duration = struct.unpack_from("<Q", blocks[-1], 8)[0]
    for copy in range(1, copies + 1):
        out, key_at, checksum = bytearray(path.read_bytes()[:PREAMBLE]), 0, 0
        for block in blocks:
            kind, packed = block[3:4], block[HEADER:]
            if kind == b"K":
                key_at, packed = len(out), _with_later_label(packed, copy, copy * duration)
            leaning = (len(out) - key_at, checksum) if kind == b"D" else (0, 0)
            checksum = zlib.crc32(packed)
            header = block[:16] + struct.pack("<II4sII", *leaning, block[24:28], len(packed), checksum)
            out += header + struct.pack("<I", zlib.crc32(header)) + packed
        path.with_name(path.name.replace(".000001.", f".{copy + 1:06}.")).write_bytes(out)
