// The one object that a command prints for --json. It spares each command from compiling the JSON library.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <surefoot/surefoot.hpp>
#include <utility>
#include <variant>
#include <vector>

namespace surefoot::cli {

// An object of numbers.
using Figures = std::vector<std::pair<const char*, double>>;

// An absent number is null, and so are no figures.
using JsonValue =
    std::variant<std::string, int64_t, uint64_t, std::optional<double>, std::vector<Token>, std::vector<double>,
                 std::vector<std::string>, std::vector<Event>, Figures, std::vector<ToolCall>, std::vector<Score>>;
using JsonMembers = std::vector<std::pair<const char*, JsonValue>>;

// On one line, with the members in this order.
void print_json(const JsonMembers& members);

// An object on one line, with no line end: `id`, `name` and `arguments`.
std::string json_text(const ToolCall& call);

}  // namespace surefoot::cli
