"""Compressed pixels, decoded in a process of their own: a codec can abort or hang on damaged data.

That process runs this file as a script. It is sent one DICOM file at a time, and answers with each frame in
NumPy's format and then an empty message. On any fault it ends.
"""

import faulthandler
import io
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, cast

import numpy as np
import pydicom
from pydicom.pixels import iter_pixels
from pydicom.uid import JPEG2000TransferSyntaxes, JPEGLSTransferSyntaxes

SECONDS_A_FRAME = 60.0
# GDCM, pydicom's first choice, is the least hardy of the codecs. It is left with JPEG Lossless, which has no other.
_PLUGINS = dict.fromkeys(JPEGLSTransferSyntaxes, "pyjpegls") | dict.fromkeys(JPEG2000TransferSyntaxes, "pillow")


class DecoderError(OSError):
    """The process did not start, which is no fault of the file."""


class Decoder:
    """Starts its process at the first file."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def frames(self, content: bytes) -> Iterator[np.ndarray]:
        """Raises EOFError if the process ends before the last frame."""
        process = self._process or self._start()
        _send(cast(IO[bytes], process.stdin), content)
        while answer := _receive(cast(IO[bytes], process.stdout)):
            yield np.load(io.BytesIO(answer))

    def close(self) -> None:
        if self._process:
            with suppress(OSError), self._process:  # a pipe to a process that has ended cannot be flushed
                self._process.kill()

    def _start(self) -> subprocess.Popen[bytes]:
        command, pipe = [sys.executable, "-P", __file__, str(SECONDS_A_FRAME)], subprocess.PIPE
        try:
            # Its warnings are discarded, since they may quote the header.
            self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
            _receive(cast(IO[bytes], self._process.stdout))
        except (OSError, EOFError):
            raise DecoderError(f"{sys.executable} could not start the process that decodes DICOM.") from None
        return self._process


def _send(stream: IO[bytes], message: bytes) -> None:
    stream.write(len(message).to_bytes(8))
    stream.write(message)
    stream.flush()


def _receive(stream: IO[bytes]) -> bytes:
    if len(prefix := stream.read(8)) < 8 or len(message := stream.read(int.from_bytes(prefix))) < int.from_bytes(
        prefix
    ):
        raise EOFError
    return message


def _serve(seconds: float) -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a codec prints must not get among the answers
    _send(answers, b"")
    while True:
        dataset = pydicom.dcmread(io.BytesIO(_receive(sys.stdin.buffer)), force=True)
        faulthandler.dump_traceback_later(seconds, exit=True)
        for frame in iter_pixels(dataset, decoding_plugin=_PLUGINS.get(dataset.file_meta.TransferSyntaxUID, "")):
            np.save(stored := io.BytesIO(), frame)
            _send(answers, stored.getvalue())
            faulthandler.dump_traceback_later(seconds, exit=True)
        faulthandler.cancel_dump_traceback_later()
        _send(answers, b"")


if __name__ == "__main__":
    _serve(float(sys.argv[1]))
