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
using JsonValue = std::variant<std::string, int64_t, uint64_t, std::optional<double>, std::vector<Token>,
                               std::vector<double>, std::vector<std::string>, std::vector<Event>, Figures>;

// On one line, with the members in this order.
void print_json(const std::vector<std::pair<const char*, JsonValue>>& members);

}  // namespace surefoot::cli
