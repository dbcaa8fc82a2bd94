#include "cli/verify_page.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string_view>

namespace surefoot::cli {
namespace {

constexpr std::string_view kStyle = R"(
:root { color-scheme: light dark; --op: #2b7bba; --fused: #c98500; --wrong: #dc2f35; --faint: #8884; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1080px; margin: 2em auto; padding: 0 1em; }
h1 { font-size: 1.5em; overflow-wrap: anywhere; } h2 { font-size: 1.15em; margin: 1.6em 0 .3em; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 0 1.5em; } dt { opacity: .7; } dd { margin: 0; }
svg { width: 100%; font-size: 12px; } text { fill: currentColor; } line { stroke: var(--faint); }
.band { fill: #8881; } .limit { stroke: var(--wrong); stroke-dasharray: 5 4; }
.op { color: var(--op); } .block, .model { color: var(--fused); } .wrong, .unsupported { color: var(--wrong); }
a > * { fill: currentColor; }
.wide { overflow-x: auto; } table { border-collapse: collapse; font-size: 13px; width: 100%; }
th, td { padding: 1px 6px; text-align: left; white-space: nowrap; border-bottom: 1px solid var(--faint); }
td:last-child { white-space: normal; } tr:target { background: var(--faint); }
)";

// The chart, in its own units. Ratios go on a scale of powers of ten, and what is off the scale lies on its edge.
constexpr double kLeft = 80;
constexpr double kWidth = 970;
constexpr double kTop = 12;
constexpr double kDecade = 32;
constexpr int kLowestPower = -4;
constexpr int kHighestPower = 3;
constexpr double kBottom = kTop + ((kHighestPower - kLowestPower) * kDecade);

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char letter : text) {
    const bool special = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    safe += special ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  }
  return safe;
}

double height_of(double ratio) {
  return kBottom - ((std::clamp<double>(std::log10(ratio), kLowestPower, kHighestPower) - kLowestPower) * kDecade);
}

std::string ratio_axis() {
  std::string svg;
  for (int power = kLowestPower; power <= kHighestPower; ++power) {
    const double ratio = std::pow(10.0, power);
    const char* bound = power == kLowestPower ? "≤ " : power == kHighestPower ? "≥ " : "";
    svg += fmt::format(R"(<line class="{}" x1="{}" x2="{}" y1="{y}" y2="{y}"/>)", power == 0 ? "limit" : "grid", kLeft,
                       kLeft + kWidth, fmt::arg("y", height_of(ratio)));
    svg += fmt::format(R"(<text x="{}" y="{}" text-anchor="end">{}</text>)", kLeft - 8, height_of(ratio) + 4,
                       power == 0 ? "tolerance" : fmt::format("{}{:g}", bound, ratio));
  }
  return svg;
}

// A link to the tensor's row of the table.
std::string mark(const VerifiedTensor& tensor, size_t index, double x) {
  const double y = height_of(tensor.ratio.value_or(HUGE_VAL));
  const bool wrong = tensor.status == "wrong";
  std::string shape = fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}"/>)", x, y, wrong ? 4.5 : 2.5);
  if (tensor.scope != "op") shape = fmt::format(R"(<path d="M{:.1f} {:.1f}m0-5l5 5-5 5-5-5z"/>)", x, y);
  if (!tensor.ratio) shape = fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="middle">×</text>)", x, y + 4);
  return fmt::format(R"(<a class="{} {}" href="#t{}"><title>{}: {}</title>{}</a>)", escaped(tensor.scope),
                     escaped(tensor.status), index, escaped(tensor.name),
                     tensor.ratio ? fmt::format("{:.3g} of its tolerance", *tensor.ratio) : escaped(tensor.status),
                     shape);
}

// Each layer has a band of the same width, and so have the ops before the layers and those after them.
std::string chart(const VerifyRows& rows, std::string_view step) {
  std::vector<std::vector<size_t>> bands;
  for (size_t index = 0; index < rows.tensors.size(); ++index) {
    const VerifiedTensor& tensor = rows.tensors[index];
    if (tensor.step != step) continue;
    if (bands.empty() || rows.tensors[bands.back().back()].layer != tensor.layer) bands.emplace_back();
    bands.back().push_back(index);
  }

  std::string background;
  std::string marks;
  const size_t label_every = (bands.size() / 40) + 1;
  for (size_t band = 0; band < bands.size(); ++band) {
    const double width = kWidth / static_cast<double>(bands.size());
    const double left = kLeft + (static_cast<double>(band) * width);
    if (band % 2 == 1) {
      background += fmt::format(R"(<rect class="band" x="{:.1f}" y="{}" width="{:.1f}" height="{}"/>)", left, kTop,
                                width, kBottom - kTop);
    }
    const std::optional<uint32_t> layer = rows.tensors[bands[band].front()].layer;
    if (!layer || *layer % label_every == 0) {
      const char* outside = band == 0 ? "in" : "out";
      background += fmt::format(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{}</text>)", left + (width / 2),
                                kBottom + 20, layer ? std::to_string(*layer) : outside);
    }
    const double spacing = width / static_cast<double>(bands[band].size());
    double x = left + (spacing / 2);
    for (const size_t index : bands[band]) {
      if (rows.tensors[index].status != "skipped") marks += mark(rows.tensors[index], index, x) + '\n';
      x += spacing;
    }
  }
  return fmt::format(R"(<h2>Error by layer: {step}</h2>
<svg viewBox="0 0 {} {}" role="img" aria-label="Error as a share of tolerance, by layer">{}{}
{}</svg>
)",
                     kLeft + kWidth + 10, kBottom + 30, background, ratio_axis(), marks, fmt::arg("step", step));
}

std::string table(const VerifyRows& rows) {
  std::string html = "<div class=\"wide\"><table>\n<tr>";
  for (const std::string& heading : rows.headings) html += fmt::format("<th>{}</th>", escaped(heading));
  html += "<th>kernels</th></tr>\n";
  for (size_t index = 0; index < rows.tensors.size(); ++index) {
    const VerifiedTensor& tensor = rows.tensors[index];
    html += fmt::format(R"(<tr id="t{}" class="{}">)", index, escaped(tensor.status));
    for (const std::string& cell : tensor.cells) html += fmt::format("<td>{}</td>", escaped(cell));
    html += fmt::format("<td>{}</td></tr>\n", escaped(tensor.kernels));
  }
  return html + "</table></div>\n";
}

}  // namespace

std::string verify_page(const VerifyRows& rows) {
  std::string summary;
  for (const auto& [label, value] : rows.summary) {
    summary += fmt::format("<dt>{}</dt><dd>{}</dd>\n", escaped(label), escaped(value));
  }
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}: {verdict}</title>
<style>{style}</style>
<h1>{title}: <span class="{colour}">{verdict}</span></h1>
<dl>
{summary}</dl>
<p>Each mark is a tensor's worst error, as a share of that element's tolerance, and links to its row of the table.<br>
<span class="op">●</span> one op &emsp; <span class="block">◆</span> ops run together &emsp;
<span class="wrong">● ◆</span> wrong &emsp; <span class="wrong">×</span> unsupported</p>
{prefill}{decode}<h2>Tensors</h2>
{table}</html>
)",
                     fmt::arg("title", escaped(rows.title)), fmt::arg("verdict", rows.passed ? "passed" : "failed"),
                     fmt::arg("colour", rows.passed ? "op" : "wrong"), fmt::arg("style", kStyle),
                     fmt::arg("summary", summary), fmt::arg("prefill", chart(rows, "prefill")),
                     fmt::arg("decode", chart(rows, "decode")), fmt::arg("table", table(rows)));
}

}  // namespace surefoot::cli
