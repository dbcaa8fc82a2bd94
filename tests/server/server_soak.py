"""Loads a server from many clients, some of which leave or send nonsense, while its GPU is lost. It is too long for CI.

Each reply is checked against a forward pass in numpy, so one that met another's KV cache fails. It needs the build of
./dev test: /usr/bin/python3 tests/server/server_soak.py 600
"""

import argparse
import json
import os
import random
import string
import sys
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/support"))
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # The cores are the server's.

import tiny_models  # noqa: E402
from processes import children_of, eventually  # noqa: E402
from program import Program  # noqa: E402
from server_models import TRANSCRIPT, write_models  # noqa: E402
from server_rig import CHAT, COMPLETIONS, TRANSCRIPTIONS, Server, answer_on, form  # noqa: E402
from tiny_models import BOS, FIRST_BYTE, ids_of  # noqa: E402
from toy_whisper import recording  # noqa: E402
from vulkan_rig import Lavapipe  # noqa: E402

WEIGHTS = tiny_models.random_weights()
WAV = recording(2.6)
LETTERS = ids_of(string.ascii_lowercase)[1:]
# The likeliest letter each time, so that a reply's tokens can be read from its text.
GREEDY_LETTERS = {"model": "random", "temperature": 0, "logit_bias": dict.fromkeys(LETTERS, 100)}
TOLERANCE = 0.05  # Of logits with a spread of 1, whose keys and values were rounded to F16.
SYSTEM_PROMPTS = [word * 20 for word in ("brief ", "polite ", "exact ")]
SCHEMA = {"type": "object", "properties": {"n": {"enum": [1, 2, 3]}}, "required": ["n"], "additionalProperties": False}
IDLE_SECONDS = 2
CALIBRATION_SECONDS = 4
MOST_GROWTH = 0.1


class Busy(Exception):
    """The queue was full, and the server said so as it should."""


def admitted(answer):
    if answer.status == 429 and answer.error(429)["code"] == "rate_limit_exceeded":
        raise Busy
    return answer


def check_reply(prompt, text, length):
    assert len(text) == length, text
    tokens = [FIRST_BYTE + byte for byte in text.encode()]
    start = [BOS, *ids_of(prompt)]
    logits = tiny_models.logits_of(WEIGHTS, start + tokens)[len(start) - 1 : -1]
    shortfall = logits[:, LETTERS].max(1) - logits[range(length), tokens]
    assert shortfall.max() < TOLERANCE, f"token {shortfall.argmax()} of {text} is not the model's after {prompt}"


class Client:
    def __init__(self, server, seed):
        self.server = server
        self.chance = random.Random(seed)
        self.counts = Counter()

    def words(self):
        return "".join(self.chance.choices(string.ascii_lowercase + " ", k=self.chance.randint(1, 60))) + "?"

    def conversation(self):
        system, user = self.chance.choice(SYSTEM_PROMPTS) + "!", "Q" + self.words()
        messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        return messages, f"system={system};user={user};assistant="

    def chat(self):
        (messages, prompt), length, choices = self.conversation(), self.chance.randint(1, 40), self.chance.randint(1, 2)
        answer = admitted(self.server.chat(messages=messages, max_tokens=length, n=choices, **GREEDY_LETTERS)).json()
        assert answer["usage"]["completion_tokens"] == length * choices
        for choice in answer["choices"]:
            check_reply(prompt, choice["message"]["content"], length)

    def streamed_chat(self):
        (messages, prompt), length = self.conversation(), self.chance.randint(1, 40)
        events = admitted(
            self.server.chat(messages=messages, max_tokens=length, stream=True, **GREEDY_LETTERS)
        ).events()
        assert events[-1]["choices"][0]["finish_reason"] == "length"
        check_reply(prompt, "".join(event["choices"][0]["delta"].get("content", "") for event in events), length)

    def completion(self):
        prompt = self.words()
        answer = admitted(self.server.post(COMPLETIONS, prompt=prompt, logprobs=2, **GREEDY_LETTERS)).json()
        check_reply(prompt, answer["choices"][0]["text"], 16)

    def schema(self):
        shape = {"type": "json_schema", "json_schema": {"name": "number", "schema": SCHEMA}}
        answer = admitted(self.server.chat("random", self.conversation()[0], response_format=shape)).json()
        assert json.loads(answer["choices"][0]["message"]["content"]) in [{"n": 1}, {"n": 2}, {"n": 3}]

    def transcription(self):
        assert admitted(self.server.transcribe(WAV)).json()["text"] == TRANSCRIPT

    def departure(self):
        fields = {"messages": self.conversation()[0], "stream": self.chance.random() < 0.5, **GREEDY_LETTERS}
        with self.server.begin(CHAT, **fields):
            time.sleep(self.chance.uniform(0, 0.3))

    def departure_from_upload(self):
        body, headers = form(("file", WAV))
        head = self.server.head(TRANSCRIPTIONS, f"Content-Length: {len(body)}", *map(": ".join, headers.items()))
        with self.server.send(head + body[: self.chance.choice([100, len(body) // 2, len(body)])]):
            time.sleep(self.chance.uniform(0, 0.05))

    def malformed_request(self):
        def posting(body):
            return self.server.head(CHAT, f"Content-Length: {len(body)}") + body

        data, status = self.chance.choice(
            [
                (b"\0" + self.chance.randbytes(200), 400),
                (posting(b'{"messages": [' + self.chance.randbytes(50)), 400),
                (posting(b"[" * 5000), 400),
                (posting(b'{"model": "random", "messages": [{"role": 7}]}'), 400),
                (posting(b'{"model": "absent"}'), 404),
                (self.server.head(CHAT, f"Content-Length: {1 << 30}"), 413),
                (self.server.head(CHAT, "Origin: https://other.example"), 403),
                (self.server.head(CHAT, "A: " + "b" * 40_000), 431),
            ]
        )
        with self.server.send(data) as connection:
            answer_on(connection).error(status)

    def overlong_prompt(self):
        answer = admitted(self.server.chat("random", [{"role": "user", "content": "x" * 2000}]))
        assert answer.error(400)["code"] == "context_length_exceeded"

    def stall(self):
        with self.server.send(self.server.head(CHAT, "Content-Length: 9")[: self.chance.choice([10, None])]) as late:
            answer_on(late).error(408)

    def run(self, deadline):
        weights = {self.chat: 25, self.streamed_chat: 25, self.completion: 10, self.schema: 5, self.transcription: 2}
        weights |= {self.departure: 15, self.departure_from_upload: 1, self.malformed_request: 14}
        weights |= {self.overlong_prompt: 2, self.stall: 1}
        while time.monotonic() < deadline and self.server.process.poll() is None:
            (action,) = self.chance.choices(list(weights), list(weights.values()))
            try:
                action()
                self.counts[action.__name__.replace("_", " ")] += 1
            except Busy:
                self.counts["told 429"] += 1
                time.sleep(0.2)
            except Exception:
                self.counts["WRONG"] += 1
                traceback.print_exc()
        return self.counts


def resident_mib(pid):
    try:
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20
    except OSError:
        return 0


def holdings(pid):
    """Its sockets and its threads."""
    sockets = sum(file.is_socket() for file in Path(f"/proc/{pid}/fd").iterdir())
    return sockets, len(list(Path(f"/proc/{pid}/task").iterdir()))


def load(server, clients, seconds):
    """What the clients did, and five times a second: the server's memory, its workers' and how long health took."""
    start, samples, lost_at = time.monotonic(), [], None
    with ThreadPoolExecutor(clients) as pool:
        runs = [pool.submit(Client(server, seed).run, start + seconds) for seed in range(clients)]
        while (asked := time.monotonic()) < start + seconds:
            assert server.get("/health").status == 200
            took = time.monotonic() - asked
            pid = server.process.pid
            samples.append((resident_mib(pid), sum(map(resident_mib, children_of(pid))), took))
            if lost_at is None and "failover" in server.log():
                lost_at = asked - start
            time.sleep(0.2)
    return sum((run.result() for run in runs), Counter()), samples, lost_at


def soak(build, folder, clients, seconds):
    """Prints what happened, and gives what was wrong with it."""
    models = write_models(folder)
    lavapipe = Lavapipe(Path("/usr"), build / "tests/mesa-cache")

    def serve(**settings):
        settings |= {"real": lavapipe.library(), "profile": "integrated"}
        variables = lavapipe.environment(build / "tests/gpu/mocks/faulty_icd.json")
        variables |= {f"FAULTY_ICD_{name.upper()}": value for name, value in settings.items()}
        limits = ("--parallel", 16, "--queue", 12, "--idle-timeout", IDLE_SECONDS)
        program = Program(build / "bin/surefoot", folder)
        return Server(program, models["random"], models["whisper"], "--device", "vulkan", *limits, env=variables)

    def submissions():
        return (folder / "trace").read_text().count("submit")

    # The mock counts submissions and not seconds, so a first run finds how many make a tenth of the time.
    # Each model has a driver of its own, and both are then lost in the first half, before memory is judged.
    with serve(trace=folder / "trace") as server:
        before, start = submissions(), time.monotonic()
        load(server, clients, CALIBRATION_SECONDS)
        fatal = round((submissions() - before) / (time.monotonic() - start) * seconds / 10)

    with serve(mode=f"lost:{fatal}") as server:
        assert server.placement("random")["device"] == "vulkan:0", server.log()
        most_sockets = holdings(server.process.pid)[0]
        counts, samples, lost_at = load(server, clients, seconds)
        eventually(lambda: server.load("random") == server.load("whisper") == (0, 0))
        eventually(lambda: holdings(server.process.pid)[0] <= most_sockets)
        sockets, threads = holdings(server.process.pid)
        placement = server.placement("random")

    eighths = [samples[part * len(samples) // 8 : (part + 1) * len(samples) // 8] for part in range(8)]
    own, workers = ([median(sample[column] for sample in part) for part in eighths] for column in (0, 1))
    waits = sorted(1000 * sample[2] for sample in samples)
    print(f"{clients} clients for {seconds} s: {counts.total()} requests, {counts['WRONG']} wrong")
    print(*(f"  {count:7} {name}" for name, count in counts.most_common()), sep="\n")
    losses = [event for event in placement["events"] if (event["kind"], event["code"]) == ("failover", "lost")]
    print(f"The GPU was first lost after {lost_at or float('nan'):.0f} s, and the model ended on {placement['device']}")
    print(*(f"  {event['reason']}" for event in losses), sep="\n")
    print("Resident MiB in each eighth of the time, server: ", *(f"{size:.1f}" for size in own))
    print("                                        workers:", *(f"{size:.1f}" for size in workers))
    print(f"/health took {median(waits):.1f} ms, and at most {waits[-1]:.0f} ms")
    print(f"At the end it had {sockets} sockets and {threads} threads, and SIGTERM gave status 0")
    problems = {
        "some requests ended wrongly": counts["WRONG"] > 0,
        "the GPU was never lost": not losses,
        "memory grew in the second half": own[-1] > own[4] * (1 + MOST_GROWTH),
    }
    return [problem for problem, happened in problems.items() if happened]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=int, help="how long the load lasts: 10 at least")
    parser.add_argument("--clients", type=int, default=32, metavar="N", help="default 32")
    options = parser.parse_args()
    if options.seconds < 10 or options.clients < 1:
        parser.error("it takes at least 10 seconds and one client")
    build = Path(os.environ.get("SUREFOOT_BUILD_DIR", ROOT / "build/release")).resolve()
    with tempfile.TemporaryDirectory(prefix="surefoot-soak-") as folder:
        problems = soak(build, Path(folder), options.clients, options.seconds)
    sys.exit(f"FAILED: {'; '.join(problems)}" if problems else 0)


if __name__ == "__main__":
    main()
