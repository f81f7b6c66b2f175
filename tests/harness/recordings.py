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
