"""Prints what llvm-mca predicts for the multiplies of each Arm64 tier, as a table for docs/performance.md.

It reads the modules in the folder that it is given, such as build/arm64/lib, and runs none of their code.
"""

import argparse
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

MODELS = {
    "baseline": ["cortex-a53", "cortex-a72"],
    "dotprod": ["cortex-a55", "neoverse-n1"],
    "i8mm": ["neoverse-n2", "neoverse-v1"],
}
# A format's runs of 32 columns in a block. Prefill knows it only by its group's size, its centre and whether it shifts.
FORMATS = {
    "Q4_0": (1, r"32, 8> ?>?, false"),
    "Q4_K": (8, r"32, 0> ?>?, true"),
    "Q6_K": (8, r"16, 32> ?>?, false"),
    "Q8_0": (1, r"32, 0> ?>?, false"),
}
PANELS = 4
MULTIPLY = re.compile(r"(sdot|smmla|smull|smlal)")
# The products in one of them.
PRODUCTS = {"sdot": 16, "smmla": 32, "smull": 8, "smlal": 8}


@dataclass(frozen=True)
class Instruction:
    address: int
    text: str
    target: int | None


Code = list[Instruction]


def output_of(*command: str, stdin: str = "") -> str:
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout


def functions_in(module: Path) -> dict[str, Code]:
    listing = output_of("llvm-objdump-19", "-dC", "--no-show-raw-insn", "--mattr=+dotprod,+i8mm", str(module))
    functions = {}
    for name, body in re.findall(r"^[0-9a-f]+ <(.*)>:\n((?:.+\n)+)", listing, re.MULTILINE):
        code = []
        for address, text in re.findall(r"^ *([0-9a-f]+):\s+(.*)", body, re.MULTILINE):
            jump = re.fullmatch(r"((?:b\.|cb|tb).*)0x([0-9a-f]+) <.*", text)
            code.append(
                Instruction(int(address, 16), jump[1] + "." if jump else text, int(jump[2], 16) if jump else None)
            )
        functions[name] = code
    return functions


def products_in(code: Code) -> int:
    return sum(PRODUCTS[found[1]] for each in code if (found := MULTIPLY.match(each.text)))


def loops_in(code: Code) -> list[Code]:
    ends = [(each.target, each.address) for each in code if each.target and each.target <= each.address]
    loops = [[each for each in code if first <= each.address <= last] for first, last in ends]
    return [loop for loop in loops if not any(each.text == "ret" for each in loop)]


def decode_trace(code: Code, runs: int) -> Code:
    """A block of a tile. Within it one loop works out each panel's scales, and another multiplies each run."""
    trace, *inner = sorted(loops_in(code), key=len, reverse=True)
    for loop in inner:
        at = trace.index(loop[0])
        trace = trace[:at] + loop * (runs if products_in(loop) else PANELS) + trace[at + len(loop) :]
    return trace


def prefill_trace(code: Code) -> Code:
    return min((loop for loop in loops_in(code) if products_in(loop)), key=len)


def predicted(code: Code, model: str, figure: str, iterations: int = 1) -> float:
    options = ("-mtriple=aarch64", f"-mcpu={model}", f"-iterations={iterations}", "-all-views=false", "-summary-view")
    report = output_of("llvm-mca-19", *options, stdin="\n".join(each.text for each in code))
    return float(re.findall(rf"{figure}: +([\d.]+)", report)[0])


def cell(trace: Code, model: str) -> str:
    """The cycles for 1,024 products, and those that the multiplies alone would take."""
    share = 1024 / products_in(trace)
    iterations = 10000 // len(trace)
    cycles = predicted(trace, model, "Total Cycles", iterations) / iterations
    bound = predicted([each for each in trace if MULTIPLY.match(each.text)], model, "Block RThroughput")
    return f"{cycles * share:.0f} ({bound * share:.0f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    print(f"| Tier | Model | Step | {' | '.join(FORMATS)} |\n|---|---|---|{'--:|' * len(FORMATS)}")
    for tier, models in MODELS.items():
        functions = functions_in(folder / f"surefoot-cpu-{tier}.so")
        traces: dict[str, list[Code]] = {"decode": [], "prefill": []}
        for name, (runs, recipe) in FORMATS.items():
            decode = rf"DecodeMultiply<.*::{name}> ?>::one\("
            prefill = rf"{recipe}>::multiply_set<3>\(" if tier != "baseline" else rf"token_tile<.*{recipe}, 2>\("
            traces["decode"].append(decode_trace(next(c for n, c in functions.items() if re.search(decode, n)), runs))
            traces["prefill"].append(prefill_trace(next(c for n, c in functions.items() if re.search(prefill, n))))
        for model in models:
            for step, each in traces.items():
                print(f"| `{tier}` | {model} | {step} | {' | '.join(cell(trace, model) for trace in each)} |")


if __name__ == "__main__":
    main()
