"""Measures what drafting gains when a model rewrites a passage, and what it costs on free text.

Two sessions of one model, with and without drafting, write the same reply. They take turns every few tokens, so that a
change in the machine's speed falls on both alike. docs/performance.md has the results.
"""

import argparse
import ctypes
import json
import sys
from contextlib import ExitStack
from ctypes import POINTER, byref, c_void_p
from dataclasses import asdict, dataclass
from pathlib import Path

from runs import HERE, PROGRAMS, note

sys.path.append(str(HERE.parent / "bindings/python"))

from surefoot import Error, _abi
from surefoot._abi import DEFAULT, Chunk, ModelOptions, Reply, ReplyOptions, SessionOptions

CHUNKS_A_TURN = 16

REWRITES = [
    "Correct the spelling mistakes in this letter, and change nothing else.\n\n"
    "Dear Ms Okafor, thank you for your letter of the ninth of March. I am sorry to hear that the dining table arived "
    "with a cracked leg, and that nobody answered when you rang our warehouse. We beleive that the damage happened on "
    "the road, because the table was inspected on the morning that it left us. A carpenter will visit you on Thursday "
    "between nine and noon to fit a new leg, and there will be no charge for the work. If that day is not convenient, "
    "please tell me and I will arrange another. You will also recieve a refund of the delivery fee, which should reach "
    "your account within five working days. We have spoken to the haulage firm about the way in which our furniture is "
    "loaded, and we do not expect this to happen agian.",
    "Repeat this paragraph word for word, but replace the name Harwick with Millbrook everywhere.\n\n"
    "The town council of Harwick met on Tuesday evening to decide the future of the old swimming baths. The building "
    "has stood empty for six years, and its roof now lets in so much rain that the floor of the changing rooms has "
    "begun to rot. One group of residents wants it pulled down to make room for flats, which Harwick badly needs. "
    "Another has raised nearly forty thousand pounds towards turning it into a library and a hall for concerts. After "
    "three hours of argument the councillors agreed to ask a surveyor what the repairs would cost. His report is due "
    "in September, when the people of Harwick will be invited to vote on the two plans.",
    "Fix the grammar of this text, and keep its wording.\n\n"
    "Bread needs only flour, water, salt and yeast, but it also need time. When the dough is first mixed it is rough "
    "and sticky, and many beginners adds more flour, which makes the loaf heavy. It is better to cover the bowl and "
    "wait for half an hour. During that rest the flour soaks up the water, and the dough become smooth with very "
    "little kneading. It should then rise in a warm place until it has doubled in size. Shape it gently, so that the "
    "bubbles is not pressed out, and let it rise once more while the oven heats. A loaf is done when its crust is dark "
    "and it sound hollow if you knock on the bottom. Let it cool before you cut it.",
]

FREE_TEXTS = [
    "Write a short story about a lighthouse keeper who finds a message in a bottle.",
    "Explain why the seasons change.",
    "What should I think about before I adopt a dog?",
    "Describe a busy market in the early morning.",
]


@dataclass
class Tally:
    """Of the tokens after each reply's first, which comes with the prompt."""

    device: str = ""
    replies: int = 0
    same_replies: int = 0
    plain_tokens: int = 0
    plain_seconds: float = 0
    tokens: int = 0
    seconds: float = 0
    drafted: int = 0
    accepted: int = 0

    def add(self, plain: Reply, drafting: Reply) -> None:
        self.device = drafting.device.decode()
        self.replies += 1
        self.same_replies += plain.tokens[: plain.token_count] == drafting.tokens[: drafting.token_count]
        self.plain_tokens += max(plain.token_count - 1, 0)
        self.plain_seconds += plain.generation_seconds
        self.tokens += max(drafting.token_count - 1, 0)
        self.seconds += drafting.generation_seconds
        self.drafted += drafting.drafted_token_count
        self.accepted += drafting.accepted_token_count

    def figures(self) -> dict[str, float]:
        if self.tokens == 0 or self.plain_tokens == 0:
            raise ValueError("the model wrote nothing to time")
        plain, drafting = self.plain_tokens / self.plain_seconds, self.tokens / self.seconds
        return {"plain_tps": plain, "drafting_tps": drafting, "ratio": drafting / plain}


class Bench:
    def __init__(self, arguments: argparse.Namespace, cleanup: ExitStack) -> None:
        self.arguments = arguments
        self.cleanup = cleanup
        self.c = _abi.load(arguments.library)
        self.model = self.load(arguments.model, arguments.quantize)
        self.draft_model = self.load(arguments.draft, arguments.draft_quantize) if arguments.draft else None

    def load(self, path: Path, quantize: str) -> c_void_p:
        device, threads = self.arguments.device.encode(), self.arguments.threads
        options = ModelOptions(device=device, quantize=quantize.encode(), threads=threads, strict=1)
        model = c_void_p()
        self.c.sf_model_load(bytes(path), byref(options), byref(model))
        self.cleanup.callback(self.c.sf_model_free, model)
        return model

    def begin(self, prompt: str, seed: int, drafts: bool, cleanup: ExitStack) -> c_void_p:
        draft_model = self.draft_model if drafts else None
        options = SessionOptions(draft=drafts, draft_model=draft_model)
        session = c_void_p()
        self.c.sf_session_create(self.model, byref(options), byref(session))
        cleanup.callback(self.c.sf_session_free, session)
        reply = ReplyOptions(max_tokens=self.arguments.tokens, temperature=self.arguments.temperature, seed=seed)
        self.c.sf_session_send(session, prompt.encode(), byref(reply))
        return session

    def take_turn(self, session: c_void_p) -> bool:
        """Whether its reply goes on."""
        chunk = POINTER(Chunk)()
        for _ in range(CHUNKS_A_TURN):
            self.c.sf_session_next(session, byref(chunk))
        return bool(chunk)

    def reply_of(self, session: c_void_p) -> Reply:
        reply = POINTER(Reply)()
        self.c.sf_session_get_reply(session, byref(reply))
        return reply.contents

    def measure(self, prompts: list[str]) -> Tally:
        tally = Tally()
        for seed, prompt in enumerate(prompts * self.arguments.rounds):
            with ExitStack() as cleanup:
                sessions = [self.begin(prompt, seed, drafts, cleanup) for drafts in (False, True)]
                going = sessions
                while going:
                    going = [session for session in going if self.take_turn(session)]
                plain, drafting = map(self.reply_of, sessions)
                tally.add(plain, drafting)
                note(
                    f"{drafting.token_count} tokens, {drafting.accepted_token_count} of "
                    f"{drafting.drafted_token_count} accepted: {prompt[:40]}"
                )
                if self.arguments.verbose:
                    note(ctypes.string_at(drafting.text).decode() + "\n")
        return tally


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a trained chat model's file or folder")
    parser.add_argument("--quantize", default="none", help="q8_0 or q4_0, for float weights")
    parser.add_argument("--draft", type=Path, help="a draft model")
    parser.add_argument("--draft-quantize", default="none", help="likewise for that")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("-t", "--threads", type=int, default=0)
    parser.add_argument("-n", "--tokens", type=int, default=256, help="the most in a reply")
    parser.add_argument("--temperature", type=float, default=DEFAULT, help="the default is the library's")
    parser.add_argument("-r", "--rounds", type=int, default=1, help="over all the prompts, each with new seeds")
    parser.add_argument("--library", type=Path, default=PROGRAMS.parent / "lib/libsurefoot.so")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("-v", "--verbose", action="store_true", help="show the replies")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    with ExitStack() as cleanup:
        bench = Bench(arguments, cleanup)
        tallies = {"rewriting": bench.measure(REWRITES), "free text": bench.measure(FREE_TEXTS)}
    rows = {task: asdict(tally) | tally.figures() for task, tally in tallies.items()}
    if arguments.json:
        print(json.dumps(rows))
        return
    print("| Task | Device | Tokens | Drafted | Accepted | Same replies | Plain tokens/s | With drafts | Ratio |")
    print("|---|---|--:|--:|--:|--:|--:|--:|--:|")
    line = "| {} | {device} | {tokens} | {drafted} | {accepted} | {same_replies} of {replies} "
    line += "| {plain_tps:.1f} | {drafting_tps:.1f} | {ratio:.3f} |"
    for task, row in rows.items():
        print(line.format(task, **row))


if __name__ == "__main__":
    try:
        main()
    except (Error, OSError, ValueError) as error:
        sys.exit(f"error: {error}")
