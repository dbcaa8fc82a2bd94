"""Transcribes a file with faster-whisper in int8, and prints the seconds from loading the model to the last segment.

Starting Python and importing are left out, since an app pays for them once.
"""

import sys
import time

from faster_whisper import WhisperModel  # type: ignore[import-not-found]

folder, audio, language, beam_size, threads = sys.argv[1:]
start = time.perf_counter()
model = WhisperModel(folder, device="cpu", compute_type="int8", cpu_threads=int(threads))
segments, _ = model.transcribe(audio, language=language, beam_size=int(beam_size))
for segment in segments:
    print(segment.text, file=sys.stderr)
print(time.perf_counter() - start)
