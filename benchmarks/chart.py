"""Draws ratios as SVG: panels side by side, each with a bar for each row and series, and a line at 1."""

from typing import NamedTuple
from xml.etree import ElementTree

COLOURS = ("#3b76af", "#e69f00", "#009e73", "#cc79a7")  # Told apart with any common colour blindness.
# In pixels.
LETTER, MARGIN, TOP, BAR, ROW_GAP, PANEL, LONGEST = 7, 12, 72, 13, 9, 190, 135


class Bar(NamedTuple):
    row: int
    series: str
    value: float
    low: float
    high: float


class Panel(NamedTuple):
    title: str
    bars: list[Bar]


def draw(title: str, rows: list[str], panels: list[Panel]) -> str:
    series = list(dict.fromkeys(bar.series for panel in panels for bar in panel.bars))
    row_height = len(series) * BAR + ROW_GAP
    left, bottom = 2 * MARGIN + LETTER * max(map(len, rows)), TOP + len(rows) * row_height
    size = {"width": str(max(left + len(panels) * PANEL, 480)), "height": str(bottom + 2 * MARGIN)}
    svg = ElementTree.Element("svg", size, xmlns="http://www.w3.org/2000/svg", style="font: 12px sans-serif")

    def add(tag: str, text: str | None = None, **attributes: float | str) -> None:
        shown = {name: value if isinstance(value, str) else f"{value:.1f}" for name, value in attributes.items()}
        ElementTree.SubElement(svg, tag, {name.replace("_", "-"): value for name, value in shown.items()}).text = text

    def colour(name: str) -> str:
        return COLOURS[series.index(name) % len(COLOURS)]

    add("title", title)
    add("rect", width="100%", height="100%", fill="white")
    add("text", title, x=MARGIN, y=20, font_weight="bold")
    x = MARGIN
    for name in series:
        add("rect", x=x, y=30, width=10, height=10, fill=colour(name))
        add("text", name, x=x + 14, y=39)
        x += 28 + LETTER * len(name)
    add("text", "Median of the rounds, and their range", x=x, y=39, fill="#555")
    for row, label in enumerate(rows):
        add("text", label, x=MARGIN, y=TOP + row * row_height + len(series) * BAR / 2 + 4)

    for index, panel in enumerate(panels):
        x, unit = left + index * PANEL, LONGEST / max(1, *(bar.high for bar in panel.bars))
        add("text", panel.title, x=x, y=TOP - 10)
        for bar in panel.bars:
            y = TOP + bar.row * row_height + series.index(bar.series) * BAR
            add("rect", x=x, y=y, width=bar.value * unit, height=BAR - 1, fill=colour(bar.series))
            add("line", x1=x + bar.low * unit, x2=x + bar.high * unit, y1=y + 6, y2=y + 6, stroke="black")
            add("text", f"{bar.value:.2f}", x=x + max(bar.high, 1) * unit + 4, y=y + 10, font_size=11)
        add("line", x1=x + unit, x2=x + unit, y1=TOP - 4, y2=bottom, stroke="#555", stroke_dasharray="3 3")
        add("text", "1x", x=x + unit, y=bottom + 13, text_anchor="middle", fill="#555")
    ElementTree.indent(svg)
    return ElementTree.tostring(svg, encoding="unicode") + "\n"
