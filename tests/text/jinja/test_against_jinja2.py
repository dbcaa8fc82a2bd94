"""Our Jinja engine gives the text that Python's jinja2 gives, and fails where it fails."""

import random
from pathlib import Path

from jinja_oracle import assert_same_as_jinja2
from sample_conversations import CONVERSATIONS

VARIABLES = {
    "word": "héllo wörld🙂",
    "padded": "\u3000\x1c a\xa0b  c\u200b\x85\n",
    "numbers": [3, 1, 2],
    "table": {"b": [1.5, None], "a": "x", "C": {}},
    "people": [{"name": "b", "age": 40, "pet": {"kind": "cat"}}, {"name": "A", "age": 9, "pet": {}}],
}

# Operands are variables, since jinja2 folds constants by slightly different rules than it runs them.
OPERANDS = {
    "string": {"empty": "", "letters": "ab Ab", "accents": " é,ö\n🙂 ", "digits": "12", "comma": ","},
    "number": {"zero": 0, "one": 1, "three": 3, "minus": -2, "half": 0.5, "negative": -2.25, "yes": True},
    "list": {"nothing": [], "counts": [2, 0, 1, 2], "words": ["b", "A", "é"], "mixed": [None, [1], {"k": "v"}]},
    "other": {"null": None, "mapping": {"k": 1, "ab Ab": [2]}},
}

# By the kind of their result. A field is an operand of that kind.
FORMS = {
    "string": """
        {string} + {string}; {any} ~ {any}; {string} * {number}; {string}[{number}]; {string}[{number}:{number}];
        {string}[::{number}]; {any} | string; {any} | tojson; {any} | trim; {any} | upper; {any} | title;
        {any} | capitalize; {list} | join({string}); {any} | replace({string}, {any}); {string}.strip({string});
        {string}.replace({string}, {string}, {number}); ({any} ~ empty) | indent({number});
        {string}.title(); ({any} ~ empty) | reverse; {any} | center({number}); {any} | default({any}, {any})""",
    "number": """
        {number} + {number}; {number} - {number}; {number} * {number}; {number} / {number}; {number} // {number};
        {number} % {number}; -{number}; {number} | abs; {number} | round(one); {any} | length; {any} | int;
        {any} | float; {list} | sum; {string}.find({string}); {string}.count({string})""",
    "list": """
        [{any}, {any}]; {list} + {list}; {list}[{number}:]; {list}[{number}:{number}:{number}]; {any} | list;
        {list} | sort; {list} | unique | list; {list} | select | list; {list} | map('string') | list;
        {any} | reverse | list; {string}.split(); {string}.split({string}, {number}); {string}.rsplit({string}, one);
        {string}.splitlines()""",
    "other": """
        {any} == {any}; {any} < {any}; {number} <= {number} < {number}; {any} in {any}; not {any}; {any} and {any};
        {any} or {any}; {any} if {any} else {any}; {any} if {any}; {list}[{number}]; {any}.k; {any} | first;
        {any} | last; {list} | max; ({any}, {any}); {{{string}: {any}}}; {any} is sequence; {number} is odd;
        {string}.startswith({string}); missing""",
}


class RandomOperand:
    """Formats as a new random expression each time, mostly of the kind that was asked for."""

    def __init__(self, generator, kind, depth):
        self.generator, self.kind, self.depth = generator, kind, depth

    def __format__(self, _):
        chance = self.generator
        kind = chance.choice(list(FORMS)) if self.kind == "any" or chance.random() < 0.03 else self.kind
        if self.depth == 0 or chance.random() < 0.2:
            return chance.choice(list(OPERANDS[kind]))
        operands = {name: RandomOperand(chance, name, self.depth - 1) for name in [*FORMS, "any"]}
        expression = chance.choice(FORMS[kind].split(";")).strip().format(**operands)
        # Leaving out some brackets tries the precedence.
        return expression if chance.random() < 0.15 else f"({expression})"


def random_expressions(seed, count):
    operand = RandomOperand(random.Random(seed), "any", 3)
    variables = {name: value for group in OPERANDS.values() for name, value in group.items()}
    return [(f"{{{{ [{operand}] }}}}", variables) for _ in range(count)]


def random_layouts(seed, count):
    chance = random.Random(seed)

    def space():
        return "".join(chance.choices(["", " ", "\t", "\n", "\r\n", "\r", "\xa0", "a"], k=3))

    def tag(opening, body, closing):
        return space() + opening + chance.choice(["", "", "-", "+"]) + body + chance.choice(["", "", "-"]) + closing

    def piece():
        return chance.choice(
            [
                tag("{{", " 1 ", "}}"),
                tag("{#", " note ", "#}"),
                tag("{%", " if 1 ", "%}") + tag("{%", " endif ", "%}"),
                tag("{%", " raw ", "%}") + tag("{%", " endraw ", "%}"),
            ]
        )

    return [(piece() + piece() + space(), {}) for _ in range(count)]


def test_published_templates_render_alike(build_dir, data_dir):
    paths = sorted((data_dir / "chat-templates").glob("*.jinja"))
    assert paths
    for path in paths:
        source = path.read_text(encoding="utf-8")
        rendered = assert_same_as_jinja2(build_dir, [(source, variables) for variables in CONVERSATIONS])
        assert rendered >= 30, path.name


def test_language_snippets_render_alike(build_dir):
    lines = Path(__file__).with_name("snippets.txt").read_text(encoding="utf-8").replace("\r", "").split("\n")
    sources = [line.replace("⏎", "\n") for line in lines if line and not line.startswith("#")]
    good = [(source, VARIABLES) for source in sources if not source.startswith("!")]
    bad = [(source, VARIABLES) for source in sources if source.startswith("!")]
    assert assert_same_as_jinja2(build_dir, good) == len(good)
    assert assert_same_as_jinja2(build_dir, bad) == 0


def test_random_expressions_render_alike(build_dir):
    assert assert_same_as_jinja2(build_dir, random_expressions(seed=1, count=2000)) > 800


def test_random_white_space_renders_alike(build_dir):
    assert assert_same_as_jinja2(build_dir, random_layouts(seed=1, count=1000)) == 1000
