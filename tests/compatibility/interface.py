"""The public interface of a build, in the forms that a release's folder keeps. `scripts/baseline.sh` records them."""

import inspect
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import surefoot
from program import Program
from server_models import write_models
from server_rig import COMPLETIONS, Server
from tiny_models import gguf_bytes, reciting_weights
from toy_whisper import Whisper, recording

HERE = Path(__file__).resolve().parent
INCLUDE = HERE.parents[1] / "include"
HEADERS = ["status.h", "surefoot.h", "speech.h", "compute.h", "verify.h"]
KINDS = {str: "string", bool: "boolean", int: "number", float: "number"}
CALLING = ("--tools", '[{"name": "ring"}]', "--required-tool", "ring", "--device", "cpu:baseline")
JSON_COMMANDS = [
    ("generate", "model.gguf", "-p", "Hello", "--device", "cuda,cpu:baseline"),  # The first gives it an event.
    ("generate", "model.gguf", "--each-line", "--alternatives", 1, "--temperature", 0, *CALLING),
    ("transcribe", "whisper.bin", "speech.wav", "--device", "cpu:baseline"),
    ("bench", "model.gguf", "-p", 4, "-n", 2, "-r", 1, "--device", "cpu:baseline"),
    ("perplexity", "model.gguf", "-", "--device", "cpu:baseline"),
    ("tokenize", "model.gguf"),
]


def declarations(include):
    text = "".join((include / "surefoot" / name).read_text() for name in HEADERS)
    return re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)


def run_client(program, folder):
    """Its lines, as (name, text)."""
    (folder / "model.gguf").write_bytes(gguf_bytes(reciting_weights("Hi 🎄!")))
    (folder / "whisper.bin").write_bytes(Whisper().reciting(0, " Hello", " there", 4).ggml())
    (folder / "speech.wav").write_bytes(recording(5))
    printed = Program(program, folder)("model.gguf", "whisper.bin", "speech.wav").stdout
    return [tuple(line.split(": ", 1)) for line in printed.splitlines()]


def c_facts(folder):
    """Constants and defaults, which are in no binary for abidiff to see, and where each field lies."""
    headers = declarations(INCLUDE)
    source = "".join(f'#include "surefoot/{name}"\n' for name in HEADERS) + "#include <stdio.h>\nint main(void) {"
    for name in ["SF_DEFAULT", *re.findall(r"(SF_\w+) = ", headers)]:
        source += f'printf("{name} is %d\\n", {name});'
    for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", headers, re.DOTALL):
        initial = f"{name.upper()}_INIT"
        source += f"{{ {name} it = {initial if initial in headers else '{0}'};"
        for field in re.findall(r"(\w+);", body):
            source += f'printf("{name}.{field} has %zu bytes at %zu", sizeof it.{field}, offsetof({name}, {field}));'
            if initial in headers and field != "size":
                number = f"_Generic(it.{field}, float: it.{field}, default: (intptr_t)it.{field})"
                source += f'printf(", and starts as %g", (double){number});'
            source += 'puts("");'
        source += "}"
    subprocess.run(["cc", "-xc", "-", f"-I{INCLUDE}", "-o", folder / "facts"], input=f"{source}}}".encode(), check=True)
    return subprocess.check_output([folder / "facts"], text=True).splitlines()


def fields_of(value, path):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}"
            if isinstance(inner, str | int | float):
                yield f"{path}.{key} is a {KINDS[type(inner)]}"
            is_by_token = key == "top_logprobs" and "tokens" in value
            if key not in ("metadata", "formats") and not is_by_token:  # Their keys come from the model.
                yield from fields_of(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from fields_of(inner, f"{path}[]")


def python_facts(owner, names, path):
    for name in names:
        value = getattr(owner, name, None)
        yield f"{path}.{name}"
        if inspect.isfunction(value):
            yield from (f"{path}.{name}({parameter})" for parameter in inspect.signature(value).parameters)
        elif inspect.isclass(value) and value.__module__.startswith("surefoot"):
            members = {*vars(value), *getattr(value, "__annotations__", ())}
            public = [each for each in members if each == "__init__" or not each.startswith("_")]
            yield from python_facts(value, public, f"{path}.{name}")


def documented_words():
    """The codes of events and of the server's errors, and the variables, that the docs give and the sources spell."""
    root = HERE.parents[1]
    table = (root / "docs/api.md").read_text().partition("## Events")[2]
    errors = re.findall(r"^\| \d{3}\b.*|\| \d{3} `\w+`", (root / "docs/server.md").read_text(), re.MULTILINE)
    pages = "".join((root / "docs" / page).read_text() for page in ("cli.md", "devices.md", "downloads.md"))
    sources = "".join(
        file.read_text()
        for name in ("src", "apps", "backends")
        for file in (root / name).rglob("*")
        if file.suffix in (".cpp", ".h")
    )
    words = {
        "event": re.findall(r"\w+", " ".join(re.findall(r"^\| `\w+` \| (.*?) \|", table, re.MULTILINE))),
        "server error": re.findall(r"`(\w+)`", "".join(errors)),
        "variable": re.findall(r"\bSUREFOOT_\w+", pages),
    }
    return [f"{kind} {word}" for kind, listed in words.items() for word in listed if f'"{word}"' in sources]


def server_facts(program, folder):
    """The fields of each route's answers, to requests that must still be taken."""
    models = write_models(folder)
    calling = {"tools": [{"type": "function", "function": {"name": "ring"}}], "tool_choice": "required"}
    calling |= {"parallel_tool_calls": False, "logprobs": True, "top_logprobs": 1}
    completing = {"model": "greeter", "prompt": "Hello", "logprobs": 1}
    streaming = {"stream": True, "stream_options": {"include_usage": True}}
    timings = [("timestamp_granularities[]", each) for each in ("segment", "word")]
    speech = recording(5)
    with Server(program, *models.values(), "--device", "cuda,cpu:baseline") as server:
        answers = {
            "chat": [server.chat("thinker").json(), server.chat("greeter", **calling).json()],
            "chat events": [
                *server.chat("thinker", **streaming).events(),
                *server.chat("greeter", **calling, **streaming).events(),
            ],
            "completions": server.post(COMPLETIONS, **completing).json(),
            "completions events": server.post(COMPLETIONS, **completing, **streaming).events(),
            "transcriptions": [
                server.transcribe(speech).json(),
                server.transcribe(speech, *timings, response_format="verbose_json").json(),
            ],
            "transcriptions events": server.transcribe(speech, stream="true").events(),
            "translations": [
                server.transcribe(speech, path="/v1/audio/translations", response_format=each).json()
                for each in ("json", "verbose_json")
            ],
            "error": server.chat("greeter", n=0).error(400),
        }
        answers |= {path: server.get(path).json() for path in ("/v1/models", "/v1/models/greeter", "/health")}
        answers["/devices"] = server.get("/devices").json()
        answers["/devices"]["devices"].clear()  # They are the machine's, with the fields of sf_devices.
        answers["ready"] = server.ready
    return [field for name, answer in answers.items() for field in fields_of(answer, f"server {name}")]


def facts(build_dir, folder):
    """Lines that every later release must still give."""
    found = {*c_facts(folder), *documented_words(), *python_facts(surefoot, surefoot.__all__, "python surefoot")}
    for name, text in run_client(build_dir / "bin/release_client", folder):
        if name in ("inspect", "devices", "plan", "verify", "profile"):
            found |= set(fields_of(json.loads(text), f"json sf_{name}"))
    program = Program(build_dir / "bin/surefoot", folder)
    for command in JSON_COMMANDS:
        found |= set(fields_of(program.json(*command, stdin="Some text"), f"json {command[0]}"))
    for command in re.findall(r"^  (\w+) ", program("--help").stdout, re.MULTILINE):
        listed = " ".join(re.findall(r"^  (-\S+)", program(command, "--help").stdout, re.MULTILINE))
        found |= {f"surefoot {command} {option}" for option in re.findall(r"--?\w[\w-]*", listed)}
    return found | set(server_facts(program, folder))


def this_release():
    return HERE / ("release-" + ".".join(re.findall(r"#define SF_VERSION_M\w+ (\d+)", declarations(INCLUDE))))


def record(build_dir, release):
    if release.exists():
        sys.exit(f"{release} is recorded already. Raise the version or, if that one is not out yet, delete the folder.")
    (release / "surefoot").mkdir(parents=True)
    for name in HEADERS:
        shutil.copy(INCLUDE / "surefoot" / name, release / "surefoot")
    with tempfile.TemporaryDirectory() as folder:
        (release / "facts.txt").write_text("".join(f"{line}\n" for line in sorted(facts(build_dir, Path(folder)))))
    write_abi(build_dir, release / "libsurefoot.abi")


def write_abi(build_dir, path):
    """The same on x86-64 and Arm64, and in any folder."""
    left_out = ["architecture", "corpus-path", "comp-dir-path", "elf-needed", "show-locs"]
    options = ["--headers-dir", INCLUDE / "surefoot", "--drop-private-types", "--exported-interfaces-only"]
    options += ["--drop-undefined-syms", "--short-locs", *(f"--no-{each}" for each in left_out)]
    subprocess.run(["abidw", *options, "--out-file", path, build_dir / "lib/libsurefoot.so"], check=True)


if __name__ == "__main__":
    record(Path(sys.argv[1]), this_release())
    print(this_release())
