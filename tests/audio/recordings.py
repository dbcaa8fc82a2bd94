"""Audio files made to order, and what Surefoot and the ffmpeg program each read in them."""

import io
import shutil
import struct
import subprocess
from collections import namedtuple

import numpy as np
import pytest

Decoded = namedtuple("Decoded", "status message rate samples heard")
PCM, FLOAT = 1, 3


def tone(rate, seconds, pitch=1000):
    return 0.5 * np.sin(2 * np.pi * pitch * np.arange(round(rate * seconds)) / rate)


def chunk(name, body, size=None):
    return name + struct.pack("<I", len(body) if size is None else size) + body + b"\0" * (len(body) % 2)


def format_chunk(rate=16000, channels=1, bits=16, kind=PCM, extensible=False):
    frame = channels * bits // 8
    body = struct.pack("<HHIIHH", 0xFFFE if extensible else kind, channels, rate, rate * frame, frame, bits)
    if extensible:
        body += struct.pack("<HHII", 22, bits, 0, kind) + bytes.fromhex("00001000800000aa00389b71")
    return chunk(b"fmt ", body)


def riff(*chunks, size=None):
    return chunk(b"RIFF", b"WAVE" + b"".join(chunks), size)


def sample_bytes(samples, bits=16, kind=PCM):
    if kind == FLOAT:
        return samples.astype(f"<f{bits // 8}").tobytes()
    integers = np.round(samples * 2 ** (bits - 1)).astype("<i8")
    return integers.view("u1").reshape(-1, 8)[:, : bits // 8].tobytes()


def wav(samples, rate=16000, channels=1, bits=16, kind=PCM, extensible=False):
    data = sample_bytes(np.repeat(samples, channels), bits, kind)
    return riff(format_chunk(rate, channels, bits, kind, extensible), chunk(b"data", data))


def ffmpeg(folder, *arguments):
    if not shutil.which("ffmpeg"):
        pytest.skip("there is no ffmpeg program")
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-y", *map(str, arguments)], cwd=folder, check=True)


def read_by_ffmpeg(folder, paths):
    """The interleaved samples of each file."""
    inputs = [word for path in paths for word in ("-i", path)]
    outputs = [word for i in range(len(paths)) for word in ("-map", f"{i}:a", "-f", "f32le", f"{i}.raw")]
    ffmpeg(folder, *inputs, *outputs)
    return [np.fromfile(folder / f"{i}.raw", "<f4") for i in range(len(paths))]


def parse_decoded(printed, files):
    """What decode_audio wrote for so many files."""
    output = io.BytesIO(printed)
    results = []
    for _ in range(files):
        *numbers, message = output.readline().decode().removesuffix("\n").split(" ", 5)
        status, rate, channels, *counts = map(int, numbers)
        samples, heard = (np.frombuffer(output.read(4 * count), "<f4") for count in counts)
        results.append(Decoded(status, message, rate, samples.reshape(-1, channels or 1), heard))
    return results


class Decoder:
    """Runs decode_audio, with the named modules alone."""

    def __init__(self, build_dir, folder, *modules):
        self.program = build_dir / "bin/decode_audio"
        self.folder = folder
        self.modules = folder / "-".join(["modules", *modules])
        self.modules.mkdir()
        for name in (f"surefoot-{module}.so" for module in modules):
            if not (build_dir / "lib" / name).exists():
                pytest.skip(f"{name} was not built")
            (self.modules / name).symlink_to(build_dir / "lib" / name)

    def paths(self, paths, **options):
        command = [self.program, self.modules, *paths]
        run = subprocess.run(command, cwd=self.folder, capture_output=True, timeout=60, **options)
        assert run.returncode == 0, run.stderr.decode()
        self.errors = run.stderr.decode()
        return parse_decoded(run.stdout, len(paths))

    def write(self, files):
        for name, data in files.items():
            (self.folder / name).write_bytes(data)

    def files(self, files):
        """From {name: bytes} to {name: Decoded}."""
        self.write(files)
        return dict(zip(files, self.paths(list(files)), strict=True))

    def pipes(self, files):
        self.write(files)
        writers = [subprocess.Popen(["cat", name], cwd=self.folder, stdout=subprocess.PIPE) for name in files]
        ends = [writer.stdout.fileno() for writer in writers]
        try:
            return dict(zip(files, self.paths([f"/dev/fd/{end}" for end in ends], pass_fds=ends), strict=True))
        finally:
            for writer in writers:
                writer.communicate()
