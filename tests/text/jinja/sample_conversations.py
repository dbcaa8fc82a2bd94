"""The variables of many conversations, in the form in which transformers hands them to a chat template."""

import itertools

ODD_TEXT = "\u3000\xa0 Ünï 日本語 🙂 \"q\" 'a' \\ <b>&amp; {{ x }} {% y %}\t\r\n\x1f\x00 <|im_end|></s>\u2028\n"

TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "weather",
            "description": 'The weather, in "°C" & <more>.',
            "parameters": {
                "type": "object",
                "properties": {
                    "place": {"type": "string", "description": "Such as Zürich."},
                    "days": {"type": "integer", "description": "How far ahead.", "default": 1},
                    "units": {
                        "type": "array",
                        "description": "Which.",
                        "items": {"type": "string", "enum": ["C", "F"]},
                    },
                },
                "required": ["place"],
            },
        },
    },
    {
        "type": "function",
        "function": {"name": "now", "description": "The time.", "parameters": {"type": "object", "properties": {}}},
    },
]


def turn(role, content, **more):
    return {"role": role, "content": content, **more}


def call(arguments, identifier="abcdef123"):
    return {"id": identifier, "type": "function", "function": {"name": "weather", "arguments": arguments}}


QUESTION = turn("user", "How warm is it?")
ANSWER = turn("assistant", "Quite warm.")
ARGUMENTS = {"place": "Zürich\n", "days": 2, "margin": 1.5e-7, "exact": True, "units": ["C"], "other": None}
RESULT = turn("tool", '{"degrees": 21.0}', tool_call_id="abcdef123", name="weather")

DIALOGUES = [
    [],
    [QUESTION],
    [turn("user", "")],
    [QUESTION, ANSWER],
    [QUESTION, ANSWER, turn("user", "  And tomorrow?\n"), turn("assistant", "\n Cooler. "), QUESTION],
    [turn("user", ODD_TEXT), turn("assistant", ODD_TEXT), turn("user", ODD_TEXT)],
    [QUESTION, turn("assistant", "<think>\nHm.\n</think>\n\nWarm."), turn("user", "Why?")],
    [QUESTION, turn("assistant", "<think>\nHm.\n</think>\n\nWarm.")],
    [QUESTION, turn("assistant", "Warm.", reasoning_content="\nHm.\n", thinking="Hm.")],
    [QUESTION, turn("assistant", "", tool_calls=[call(ARGUMENTS)]), RESULT],
    [QUESTION, turn("assistant", None, tool_calls=[call({"place": "Oslo"})]), RESULT, ANSWER, QUESTION],
    [QUESTION, turn("assistant", "Wait.", tool_calls=[call(ARGUMENTS), call({})]), RESULT, RESULT],
    [QUESTION, turn("assistant", "", tool_calls=[call('{"place": "Oslo"}', "short")]), turn("tool", {"degrees": 3})],
    [turn("user", [{"type": "text", "text": " Look. "}, {"type": "image"}])],
    [QUESTION, QUESTION],
    [ANSWER, QUESTION],
    [QUESTION, turn("system", "Be rude."), ANSWER],
    [turn("narrator", "Meanwhile.")],
]

OPENINGS = [[], [turn("system", "Be brief. /no_think ")], [turn("system", ODD_TEXT)]]

SETTINGS = [
    {},
    {"add_generation_prompt": False, "enable_thinking": True},
    {"tools": TOOLS, "enable_thinking": False},
    {
        "tools": TOOLS,
        "tools_in_user_message": False,
        "builtin_tools": ["weather", "code_interpreter"],
        "documents": [{"title": "Almanac", "text": "It rains."}],
    },
]

DEFAULTS = {"bos_token": "<s>", "eos_token": "</s>", "add_generation_prompt": True, "tools": None, "documents": None}

CONVERSATIONS = [
    DEFAULTS | settings | {"messages": opening + dialogue}
    for opening, dialogue, settings in itertools.product(OPENINGS, DIALOGUES, SETTINGS)
]
