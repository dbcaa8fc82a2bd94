"""Our reading of schemas, through tests/grammar/match_schemas.cpp, and a comparison of it with Python's jsonschema."""

import json
import subprocess
from collections import Counter
from dataclasses import dataclass, field

from random_schemas import Schemas, Validator, assert_fits

LAYOUTS = [{}, {"separators": (",", ":"), "ensure_ascii": False}, {"indent": 2}, {"indent": 4, "ensure_ascii": False}]


@dataclass
class Verdict:
    error: str = ""
    accepted: list[bool] = field(default_factory=list)
    values: list[str] = field(default_factory=list)


def match(build_dir, cases, walks=0):
    """A verdict for each (schema, texts), with up to `walks` random values."""
    lines = [json.dumps({"schema": json.dumps(schema), "texts": texts, "walks": walks}) for schema, texts in cases]
    program = build_dir / "bin/match_schemas"
    result = subprocess.run(
        [program], input="\n".join(lines), stdout=subprocess.PIPE, text=True, check=True, timeout=600
    )
    verdicts = []
    for (_, texts), line in zip(cases, result.stdout.splitlines(), strict=True):
        status, *words = line.split()
        if status == "0":
            values = [bytes.fromhex(word).decode() for word in words[len(texts) :]]
            verdicts.append(Verdict("", [word == "1" for word in words[: len(texts)]], values))
        else:
            verdicts.append(Verdict(bytes.fromhex(words[0]).decode()))
    return verdicts


def compare_on_random_schemas(build_dir, seed, count):
    """Each value that is made for a schema is accepted just if it is valid, and each that we make up is valid."""
    schemas = Schemas(seed)
    samples = [schemas.root() for _ in range(count)]
    cases = [(each.schema, [json.dumps(each.make(), **layout) for layout in LAYOUTS * 2]) for each in samples]
    seen = Counter()
    for (schema, texts), verdict in zip(cases, match(build_dir, cases, walks=6), strict=True):
        assert verdict.error == "" or verdict.error.startswith("no value fits"), (verdict.error, schema)
        for text, accepted in zip(texts, verdict.accepted or [False] * len(texts), strict=True):
            seen[accepted] += 1
            if accepted != Validator(schema).is_valid(json.loads(text)):
                assert not accepted, f"{text} was accepted for {json.dumps(schema)}"
                seen["missed"] += 1
                seen[f"{text} for {json.dumps(schema)}"] += 1
        for text in verdict.values:
            assert_fits(schema, text)
            seen["made up"] += 1
    return seen
