"""Makes Markdown tables, and a chart, from results that `./dev bench --save` wrote."""

import argparse
import json
import sys
from collections.abc import Callable, Iterable
from itertools import combinations
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from chart import Bar, Panel, draw
from workload import Workload

Result = dict[str, Any]
TITLES = {
    "prefill": "Prefill, tokens/s",
    "decode": "Decode, tokens/s",
    "deep_decode": "Decode at depth, tokens/s",
    "start": "Process start to first token, s",
}


class Standing(NamedTuple):
    """A peer at one measure, in its better mode."""

    values: list[float]
    ratios: list[float]  # How many times as fast Surefoot was, in each round.


def standing(result: Result, name: str, measure: str) -> Standing | None:
    modes = [
        peer["figures"][measure] for peer in result["peers"] if peer["name"] == name and measure in peer["figures"]
    ]
    if not modes:
        return None
    is_speed = measure not in ("start", "peak_mib")
    theirs = (max if is_speed else min)(modes, key=median)
    pairs = zip(result["surefoot"]["figures"][measure], theirs, strict=True)
    return Standing(theirs, [our / their if is_speed else their / our for our, their in pairs])


def share_of_limit(result: Result, measure: str) -> float | None:
    workload, speeds = Workload(**result["workload"]), result["surefoot"]["figures"][measure]
    if measure == "prefill":
        limit = workload.prefill_limit(result["limits"])
        return float(median(speeds)) / limit if limit else None
    depth = result["depth"] if measure == "deep_decode" else 0
    limits = [workload.decode_limit(bandwidth, depth) for bandwidth in result["bandwidths"].get(measure, [])]
    return float(median(speed / limit for speed, limit in zip(speeds, limits, strict=True))) if limits else None


def distinct(values: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(values))


def peer_names(results: list[Result], measure: str) -> list[str]:
    return distinct(peer["name"] for result in results for peer in result["peers"] if measure in peer["figures"])


def measured(results: list[Result], measure: str) -> list[Result]:
    return [result for result in results if measure in result["surefoot"]["figures"]]


def table(rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]])


def speed_table(results: list[Result], measure: str, label: Callable[[Result], str]) -> str:
    def figure(values: list[float]) -> str:
        return f"{median(values):.{2 if measure == 'start' else 1}f}"

    names = peer_names(results, measure)
    limit = {"prefill": " (share of peak rate)", "start": ""}.get(measure, " (share of bandwidth)")
    rows = [[TITLES[measure], f"Surefoot{limit}", *(title for name in names for title in (name, "Ratio (range)"))]]
    for result in measured(results, measure):
        size = {"prefill": ", {prompt} tokens", "deep_decode": ", depth {depth:,}"}.get(measure, "").format(**result)
        share = share_of_limit(result, measure)
        row = [
            label(result) + size,
            figure(result["surefoot"]["figures"][measure]) + (f" ({share:.0%})" if share else ""),
        ]
        for peer in (standing(result, name, measure) for name in names):
            ratio = f"{median(peer.ratios):.2f} ({min(peer.ratios):.2f} to {max(peer.ratios):.2f})" if peer else ""
            row += [figure(peer.values) if peer else "", ratio]
        rows.append(row)
    return table(rows)


def memory_table(results: list[Result], label: Callable[[Result], str]) -> str:
    names = peer_names(results, "peak_mib")
    rows = [["Peak memory, MiB", "File + KV cache in use", "Surefoot (above that)", *names]]
    for measure in "peak_mib", "deep_peak_mib":
        for result in measured(results, measure):
            is_deep = measure == "deep_peak_mib"
            positions = result["depth"] + result["tokens"] if is_deep else max(result["prompt"], result["tokens"])
            needed = Workload(**result["workload"]).needed_mib(positions)
            peak = max(result["surefoot"]["figures"][measure])
            peers = (standing(result, name, measure) for name in names)
            row = [label(result) + (f", depth {result['depth']:,}" if is_deep else ""), f"{needed:,.0f}"]
            row += [f"{peak:,.0f} ({peak / needed - 1:+.1%})"]
            rows.append(row + [f"{max(peer.values):,.0f}" if peer else "" for peer in peers])
    return table(rows)


def labeller(results: list[Result]) -> Callable[[Result], str]:
    """A row names its device only where the results have several."""
    several = len({result["device"] for result in results}) > 1
    return lambda result: ("{model} on {device}" if several else "{model}").format(**result)


def markdown(results: list[Result]) -> str:
    label = labeller(results)
    setups = distinct("{processor}, `{device}`, {threads} threads, {rounds} rounds.".format(**each) for each in results)
    rates = [rate / 1e9 for result in results for rates in result["bandwidths"].values() for rate in rates]
    if rates:
        setups.append(f"Memory was read at {median(rates):.1f} GB/s ({min(rates):.1f} to {max(rates):.1f}).")
    tables = [speed_table(results, measure, label) for measure in TITLES if measured(results, measure)]
    if measured(results, "peak_mib") or measured(results, "deep_peak_mib"):
        tables.append(memory_table(results, label))
    return "\n\n".join([" ".join(setups), *tables])


def chart(results: list[Result]) -> str:
    labels = list(map(labeller(results), results))
    rows = distinct(labels)  # A model's measures may come from several runs.
    panels = []
    for measure, title in TITLES.items():
        bars = [
            Bar(rows.index(label), name, median(peer.ratios), min(peer.ratios), max(peer.ratios))
            for label, result in zip(labels, results, strict=True)
            for name in peer_names(results, measure)
            if (peer := standing(result, name, measure))
        ]
        if bars:
            panels.append(Panel(title.partition(",")[0], bars))
    if not panels:
        raise ValueError("the results hold no peer to draw")
    return draw("Surefoot's speed as a multiple of each peer's", rows, panels)


def drop_superseded(results: list[Result]) -> None:
    """Of a figure that was measured more than once in the same conditions, only the last stays."""

    def conditions(result: Result, measure: str) -> list[Any]:
        size = "depth" if measure.startswith("deep_") else {"prefill": "prompt", "peak_mib": "prompt"}.get(measure)
        peers = sorted({peer["name"] for peer in result["peers"]})
        return [result["model"], result["device"], result["threads"], peers, size and result[size]]

    for earlier, later in combinations(results, 2):
        for measure in later["surefoot"]["figures"]:
            if conditions(earlier, measure) == conditions(later, measure):
                for side in earlier["surefoot"], *earlier["peers"]:
                    side["figures"].pop(measure, None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, metavar="FILE", help="a later one's figures replace the same")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="where to write the chart, as SVG")
    options = parser.parse_args()
    try:
        results = [result for path in options.results for result in json.loads(path.read_bytes())]
        drop_superseded(results)
        text = markdown(results)
        if options.chart:
            options.chart.write_text(chart(results))
    except (OSError, ValueError) as error:
        sys.exit(f"report: {error}")
    except (KeyError, TypeError):
        sys.exit("report: a file is not one that `./dev bench --save` wrote")
    print(text)


if __name__ == "__main__":
    main()
