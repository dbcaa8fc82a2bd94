"""genai_run.py FOLDER THREADS PROMPT TOKENS

Does what `surefoot bench -r 1` does with onnxruntime-genai on the CPU, and prints its tokens a second as JSON.
"""

import json
import random
import sys
import time
from pathlib import Path

import onnxruntime_genai as genai  # type: ignore[import-not-found]

folder = sys.argv[1]
threads, prompt, tokens = map(int, sys.argv[2:])
vocabulary = json.loads(Path(folder, "genai_config.json").read_bytes())["model"]["vocab_size"]
config = genai.Config(folder)
config.clear_providers()
config.overlay(json.dumps({"model": {"decoder": {"session_options": {"intra_op_num_threads": threads}}}}))
model = genai.Model(config)


def speed(count: int, step: int) -> float:
    """Over `count` random tokens, given `step` at a time. Making the KV cache is not timed, and nothing is sampled."""
    parameters = genai.GeneratorParams(model)
    parameters.set_search_options(max_length=count + 1)
    generator = genai.Generator(model, parameters)
    ids = random.choices(range(vocabulary), k=count)
    start = time.perf_counter()
    for first in range(0, count, step):
        generator.append_tokens(ids[first : first + step])
    return count / (time.perf_counter() - start)


speed(prompt, prompt)
prefill = speed(prompt, prompt)
speed(2, 1)
print(json.dumps({"prefill_tps": prefill, "decode_tps": speed(tokens, 1)}))
