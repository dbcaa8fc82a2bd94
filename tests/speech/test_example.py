"""The C example of transcription."""

import re
import wave

import numpy as np
from program import Program


def test_the_example_prints_timed_segments(build_dir, tmp_path, synthesise):
    time = np.arange(3 * 16000)
    with wave.open(str(tmp_path / "beeps.wav"), "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes((9000 * np.sin(time / 10) * (time % 6400 >= 3200)).astype("<i2").tobytes())
    model = synthesise("whisper-toy", "F16")
    example = Program(build_dir / "bin/example_transcribe", tmp_path)
    assert re.match(r"\[\d\.\d\d - \d\.\d\d\].", example(model, "beeps.wav").stdout, re.DOTALL)
    assert "absent.wav" in example(model, "absent.wav", status=1).stderr
