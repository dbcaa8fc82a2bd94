"""evaluate.py BUILD MODEL DEVICE ONE_BY_ONE OUTPUT.npy < TOKENS.json

Saves a model's logits. It is a program of its own because GPU drivers read their settings from the environment.
"""

import json
import sys
from pathlib import Path

import numpy as np
from c_abi import Library

build, model, device, one_by_one, output = sys.argv[1:]
np.save(output, Library(Path(build)).logits(Path(model), device, json.load(sys.stdin), int(one_by_one)))
