"""Seeded random JSON schemas, each with a maker of values that mostly fit it and have their keys in its order."""

import json
import random
import re
from collections.abc import Callable
from dataclasses import dataclass

import jsonschema

NAMES = ["a", "ab", "b", "name", "é", "🎄", 'q"\\', "", "x/y", "new\nline"]
LETTERS = 'ab1 "\\/\n\x00é中🎄'
BOUNDS = [-100, -7, -2.5, -0.001, 0, 0.1, 1, 3, 9.99, 10, 255, 1e6, 2**53 + 1]
CONSTANTS = [None, True, False, 0, 1, -2.5, 12, "", "a", "ab", 'é"\n🎄', [], [1, "a"], {}, {"b": [None], "a": 1}]
PATTERNS = {"^[a-c]+$": "abc", "^(ab|é)*$": ["ab", "é"], "b1": ["a", "b1"], r'^[^"\n]{2,5}$': "a\\🎄", "^a|🎄$": "ab🎄"}


@dataclass
class Sample:
    schema: dict | bool
    make: Callable[[], object]


class Schemas:
    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.definitions = {}

    def root(self):
        self.definitions = {}
        sample = self.any(3)
        if self.definitions:
            return Sample({"$defs": self.definitions, "allOf": [sample.schema]}, sample.make)
        return sample

    def any(self, depth):
        kinds = [self.string, self.number, self.number, self.listed, self.simple]
        if depth > 0:
            kinds += [self.array, self.array, self.object, self.object, self.object]
            kinds += [self.union, self.tagged, self.both, self.reference, self.tree]
        sample = self.chance.choice(kinds)(depth - 1)
        if isinstance(sample.schema, dict) and self.chance.random() < 0.2:
            sample.schema |= {"title": "T", "description": "D", "default": {"not": 1}, "examples": [1], "x-note": []}
        return sample

    def some(self, **keywords):
        return {name: value for name, value in keywords.items() if self.chance.random() < 0.4}

    def simple(self, _):
        schema = self.chance.choice([{}, True, {"type": "null"}, {"type": "boolean"}, {"type": ["string", "null"]}])
        return Sample(schema, lambda: self.chance.choice(CONSTANTS))

    def listed(self, _):
        values = self.chance.sample(CONSTANTS, self.chance.randint(1, 5))
        schema = {"const": values[0]} if len(values) == 1 else {"enum": values} | self.some(minimum=0, maxLength=1)
        return Sample(schema, lambda: self.chance.choice(values))

    def string(self, _):
        pattern = self.chance.choice(list(PATTERNS))
        least = self.chance.randint(0, 4)
        limits = self.some(minLength=least, maxLength=least + self.chance.randint(0, 4), pattern=pattern)
        pieces = PATTERNS[pattern] if "pattern" in limits else LETTERS
        return Sample(
            {"type": "string"} | limits, lambda: "".join(self.chance.choices(pieces, k=self.chance.randint(0, 6)))
        )

    def number(self, _):
        chance = self.chance
        low, high = sorted(chance.choices(BOUNDS, k=2))
        schema = {"type": chance.choice(["integer", "number"])}
        schema |= self.some(minimum=low, maximum=high, exclusiveMinimum=low, exclusiveMaximum=high)
        if chance.random() < 0.15:
            schema["multipleOf"] = chance.choice([1, 2, 3, 10])
        is_whole = schema["type"] == "integer" or "multipleOf" in schema

        def make():
            value = chance.choice([low, high]) + chance.choice([0, 0, 1, -1, 0.25, -0.001, chance.randint(-99, 99)])
            return int(value) if is_whole or abs(value) > 1e15 or value == 0 else round(value, 4)

        return Sample(schema, make)

    def array(self, depth):
        prefix = [self.any(depth) for _ in range(self.chance.choice([0, 0, 1, 2]))]
        rest = self.any(depth) if self.chance.random() < 0.9 else Sample(False, lambda: 0)
        least = self.chance.randint(0, 2)
        schema = {"type": "array", "items": rest.schema}
        schema |= self.some(minItems=least, maxItems=least + self.chance.randint(0, 2))
        if prefix:
            schema["prefixItems"] = [each.schema for each in prefix]
        return Sample(
            schema, lambda: [each.make() for each in [*prefix, rest, rest, rest][: self.chance.randint(0, 3)]]
        )

    def object(self, depth):
        chance = self.chance
        properties = {name: self.any(depth) for name in chance.sample(NAMES, chance.randint(0, 4))}
        required = [name for name in properties if chance.random() < 0.5]
        other = chance.choice([None, Sample(False, lambda: 0), self.any(0)])
        schema = {"type": "object", "properties": {name: each.schema for name, each in properties.items()}}
        schema["required"] = chance.sample(required, len(required))
        if other:
            schema["additionalProperties"] = other.schema
            schema |= self.some(minProperties=chance.randint(0, 3), maxProperties=chance.randint(2, 4))

        def make():
            kept = [name for name in properties if chance.random() < (0.95 if name in required else 0.5)]
            others = chance.sample(["ac", "nam", "names"], chance.randint(0, 2)) if other else []
            return {name: properties[name].make() for name in kept} | {name: other.make() for name in others}

        return Sample(schema, make)

    def union(self, depth):
        branches = [self.any(depth) for _ in range(self.chance.randint(1, 3))]
        return Sample({"anyOf": [each.schema for each in branches]}, lambda: self.chance.choice(branches).make())

    def tagged(self, depth):
        """The tag comes last, so that all the branches are in the running until then."""
        branches = [self.any(depth) for _ in range(2)]
        schemas = [{"properties": {"a": each.schema, "tag": {"const": tag}}} for tag, each in enumerate(branches)]

        def make():
            tag = self.chance.randrange(2)
            return {"a": branches[tag].make(), "tag": tag}

        return Sample({"type": "object", "oneOf": [each | {"required": ["a", "tag"]} for each in schemas]}, make)

    def both(self, _):
        kind = self.chance.choice([self.string, self.number])
        first, second = kind(0), kind(0)
        is_whole = "integer" in second.schema.values() or "multipleOf" in second.schema
        return Sample({"allOf": [first.schema]} | second.schema, second.make if is_whole else first.make)

    def reference(self, depth):
        sample = self.any(depth)
        name = f"part{len(self.definitions)}"
        self.definitions[name] = sample.schema
        return Sample({"$ref": f"#/$defs/{name}"}, sample.make)

    def tree(self, _):
        leaf, name = self.any(0), f"tree{len(self.definitions)}"
        more = {"anyOf": [{"$ref": f"#/$defs/{name}"}, {"type": "null"}]}
        self.definitions[name] = {"type": "object", "properties": {"leaf": leaf.schema, "next": more}}
        self.definitions[name]["required"] = ["leaf", "next"]

        def make():
            return {"leaf": leaf.make(), "next": make() if self.chance.random() < 0.5 else None}

        return Sample({"$ref": f"#/$defs/{name}"}, make)


def strict_json(text):
    """What Python's reader makes of a text, unless it has a repeated key, half a surrogate pair or no finite value."""

    def unique(pairs):
        assert len(dict(pairs)) == len(pairs), text
        return dict(pairs)

    value = json.loads(text, object_pairs_hook=unique)
    json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    return value


def ecma_pattern(validator, pattern, instance, _):
    """Python's $ also matches before a last line break, and ECMA-262's does not."""
    if validator.is_type(instance, "string") and not re.search(pattern.replace("$", r"\Z"), instance):
        yield jsonschema.ValidationError(f"{instance!r} does not match {pattern!r}")


Validator = jsonschema.validators.extend(jsonschema.Draft202012Validator, {"pattern": ecma_pattern})


def assert_fits(schema, text):
    value = strict_json(text)
    for validator in jsonschema.Draft202012Validator, Validator:
        assert validator(schema).is_valid(value), f"{text!r} does not fit {json.dumps(schema)}"
