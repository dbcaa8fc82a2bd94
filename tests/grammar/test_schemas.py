"""Schemas mean what Python's jsonschema, and its readers of dates and addresses, take them to mean."""

import ipaddress
import itertools
import json
import re
import sys
import uuid
from datetime import date, datetime, time, timedelta
from email.headerregistry import Address
from urllib.parse import urlsplit

import pytest
from random_schemas import Validator, assert_fits
from schema_oracle import compare_on_random_schemas, match


def assert_same_verdicts(build_dir, schema, values):
    [verdict] = match(build_dir, [(schema, [json.dumps(value) for value in values])], walks=30)
    assert verdict.error == ""
    expected = [Validator(schema).is_valid(value) for value in values]
    assert any(expected) and not all(expected)
    assert dict(zip(map(repr, values), verdict.accepted, strict=True)) == dict(
        zip(map(repr, values), expected, strict=True)
    )
    for text in verdict.values:
        assert_fits(schema, text)


def test_random_schemas_take_just_the_valid_values(build_dir):
    seen = compare_on_random_schemas(build_dir, seed=1, count=400)
    assert min(seen[True], seen[False], seen["made up"]) > 1000
    assert seen["missed"] == 0, seen


def test_numbers_keep_their_bounds_once_they_are_rounded(build_dir):
    texts = ["0.99999999999999999999", "1e-400", "0.1000000000000000000001", "-0", "0.9999999999999999", "0.2"]
    cases = [({"exclusiveMinimum": low, "exclusiveMaximum": 1}, texts) for low in (0, 0.1)]
    assert [verdict.accepted for verdict in match(build_dir, cases)] == [
        [False, False, True, False, True, True],
        [False, False, False, False, True, True],
    ]
    edge = 2**63 - 1
    assert_same_verdicts(build_dir, {"minimum": -edge - 1, "maximum": edge}, [edge, edge + 1, -edge - 1, -edge - 2])
    assert_same_verdicts(build_dir, {"type": "number", "minimum": 0}, [6.02e23, 1e-7, -1e-7])
    assert_same_verdicts(build_dir, {"minimum": 5e-324, "maximum": sys.float_info.max}, [0.001, 12345.678, 0, -1])
    assert_same_verdicts(build_dir, {"type": "integer", "minimum": 1e30}, [10**31, 10**30, int(1e30)])


@pytest.mark.parametrize(
    "pattern",
    [
        *["ab", "^a", "b$", "^$", "^a|b$", "(^a|b)1", "^(a|ab)(1|b1)?$", "^a{2}$", "^(?:a?b){1,2}?-*$", "^[^a-b]{2,}$"],
        *[r"^[\d-]+$", r"^\w\W", r"\D\S$", r"^[a\-1]\x61\u0062", "^.a.$", "^(a*)*b$", "^(?=.*1)(?!a|.*--).{3}$"],
        r"^(?!^[-+.]*$)[+-]?0*\d*\.?\d*$",
    ],
)
def test_a_pattern_finds_what_pythons_does(build_dir, pattern):
    texts = ["".join(letters) for length in range(5) for letters in itertools.product("ab1-\n", repeat=length)]
    [verdict] = match(build_dir, [({"pattern": pattern}, [json.dumps(text) for text in texts])])
    assert verdict.accepted == [bool(re.search(pattern.replace("$", r"\Z"), text)) for text in texts]


def check_hostname(text):
    assert len(text) <= 253 and text.encode("idna").decode() == text
    assert all(label.replace("-", "").isalnum() and label.strip("-") == label for label in text.split("."))


def check_uri(text):
    parts = urlsplit(text)
    assert parts.scheme and (parts.port or 0) < 65536 and not re.search(r"[^!-~]|%(?![0-9a-fA-F]{2})", text)


def check_uuid4(text):
    assert uuid.UUID(text).version == 4


def check_duration(text):
    assert re.fullmatch(r"P(?=.)(\d+Y)?(\d+M)?(\d+D)?(T(?=.)(\d+H)?(\d+M)?(\d+S)?)?|P\d+W", text)


DAYS = [str(date(1999, 1, 1) + timedelta(days)) for days in range(800)]
FORMATS = {
    "date": (date.fromisoformat, DAYS, ["1900-02-29", "2023-02-29", "2024-04-31", "0000-01-01"]),
    "time": (time.fromisoformat, ["23:59:59Z", "08:30:00.25-05:00"], ["24:00:00Z", "08:30:00"]),
    "date-time": (datetime.fromisoformat, ["2024-02-29T12:00:00+01:00"], ["2024-02-29 12:00:00Z"]),
    "duration": (check_duration, ["P1Y2M3DT4H5M6S", "PT90M", "P2W"], ["P", "PT", "P1W2D"]),
    "email": (lambda text: Address(addr_spec=text), ["ada.l+x@mail.example.org"], ["a..b@c.org", "a@b", "@b.org"]),
    "hostname": (check_hostname, ["localhost", "a-1.example.org"], ["-a.org", "a..org", "a" * 64]),
    "ipv4": (ipaddress.IPv4Address, ["0.0.0.0", "192.0.2.255"], ["1.2.3.256", "01.2.3.4", "1.2.3"]),
    "ipv6": (ipaddress.IPv6Address, ["::", "1::", "2001:db8::8:1", "::ffff:192.0.2.1", "1:2:3:4:5:6:7:8"], ["1::2::3"]),
    "uuid": (uuid.UUID, [str(uuid.UUID(int=7**45))], ["0" * 32]),
    "uuid4": (check_uuid4, [str(uuid.UUID(int=7**45, version=4))], [str(uuid.UUID(int=7**45, version=1)), "Hello"]),
    "uri": (check_uri, ["https://example.org:8080/a%20b/?c=d#e", "urn:isbn:1"], ["example.org", "http://a b"]),
}


@pytest.mark.parametrize("name", FORMATS)
def test_a_format_is_what_python_reads_as_one(build_dir, name):
    read, good, bad = FORMATS[name]
    [verdict] = match(build_dir, [({"type": "string", "format": name}, [*map(json.dumps, good + bad)])], walks=200)
    assert verdict.accepted == [True] * len(good) + [False] * len(bad)
    assert len(verdict.values) > 150
    for text in verdict.values:
        read(json.loads(text))


def test_what_pydantic_writes_is_understood(build_dir):
    def pet(kind):
        return {
            "type": "object",
            "title": kind,
            "properties": {"kind": {"const": kind, "default": kind, "type": "string"}},
        }

    properties = {
        "pet": {"oneOf": [{"$ref": "#/$defs/Cat"}, {"$ref": "#/$defs/Dog"}], "discriminator": {"propertyName": "kind"}},
        "colour": {"$ref": "#/$defs/Colour", "default": "red", "description": "Of the collar"},
        "counts": {
            "type": "object",
            "propertyNames": {"$ref": "#/$defs/Colour"},
            "additionalProperties": {"minimum": 0},
        },
        "point": {"type": "array", "prefixItems": [{"type": "integer"}, {}], "minItems": 2, "maxItems": 2},
        "secret": {"type": "string", "format": "password", "writeOnly": True},
        "parent": {"anyOf": [{"$ref": "#"}, {"type": "null"}], "default": None},
    }
    definitions = {"Cat": pet("cat"), "Dog": pet("dog"), "Colour": {"enum": ["red", "blue"], "type": "string"}}
    values = [{"pet": {"kind": "dog"}, "colour": "blue", "counts": {"red": 1}, "point": [1, 2], "secret": "x"}]
    values += [{"pet": {}}, {"colour": "green"}, {"counts": {"green": 1}}, {"parent": {"parent": {"point": [1]}}}]
    assert_same_verdicts(build_dir, {"$defs": definitions, "type": "object", "properties": properties}, values)


def test_earlier_drafts_keep_their_meaning(build_dir):
    schema = {"items": [{"$ref": "#/definitions/a%20b~1c"}], "additionalItems": {"type": "null"}}
    schema["definitions"] = {"a b/c": {"minimum": 1, "exclusiveMinimum": True}}
    [verdict] = match(build_dir, [(schema, ["[2,null]", "[1]", "[2,2]"])])
    assert verdict.accepted == [True, False, False]
