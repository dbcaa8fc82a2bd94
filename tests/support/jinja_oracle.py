"""Python's jinja2, set up as transformers sets it up, and a comparison of our engine with it."""

import functools
import json
import subprocess
import warnings
from datetime import datetime

import jinja2.ext
import jinja2.sandbox
from jinja2 import nodes


class Refusal(Exception):
    pass


class Generation(jinja2.ext.Extension):
    tags = frozenset(["generation"])

    def parse(self, parser):
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return nodes.CallBlock(self.call_method("show"), [], [], body, lineno=line)

    def show(self, caller):
        return caller()


def refuse(message):
    raise Refusal(message)


def dump_json(value, ensure_ascii=False, indent=None, separators=None, sort_keys=False):
    return json.dumps(value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys)


ENVIRONMENT = jinja2.sandbox.ImmutableSandboxedEnvironment(
    trim_blocks=True, lstrip_blocks=True, extensions=[Generation, jinja2.ext.loopcontrols]
)
ENVIRONMENT.filters["tojson"] = dump_json
ENVIRONMENT.globals.update(raise_exception=refuse, strftime_now=lambda pattern: datetime.now().strftime(pattern))


@functools.cache
def compiled(source):
    with warnings.catch_warnings(action="ignore"):
        return ENVIRONMENT.from_string(source)


def render_with_jinja2(source, variables):
    """The text, or the exception that it raised."""
    try:
        return compiled(source).render(variables)
    except Exception as error:
        return error


def render_with_surefoot(build_dir, cases):
    """A reply for each (source, variables): see render_templates.cpp."""
    requests = "".join(json.dumps({"template": source, "variables": variables}) + "\n" for source, variables in cases)
    result = subprocess.run(
        [build_dir / "bin/render_templates"], input=requests, stdout=subprocess.PIPE, text=True, check=True, timeout=300
    )
    return [json.loads(line) for line in result.stdout.splitlines()]


def agrees(reply, expected):
    if isinstance(expected, Refusal):
        return reply.get("error") == f"the chat template refused the conversation: {expected}"
    if isinstance(expected, Exception):
        return "error" in reply
    return reply.get("text") == expected


def assert_same_as_jinja2(build_dir, cases):
    """Returns how many of the cases gave a text and not an error."""
    replies = render_with_surefoot(build_dir, cases)
    differences = []
    for (source, variables), reply in zip(cases, replies, strict=True):
        expected = render_with_jinja2(source, variables)
        if not agrees(reply, expected):
            differences.append(f"{source[:300]!r}\n    jinja2:   {expected!r}\n    surefoot: {reply!r}")
    assert not differences, f"{len(differences)} of {len(cases)} differ:\n" + "\n".join(differences[:40])
    return sum("text" in reply for reply in replies)
