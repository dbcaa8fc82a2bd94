// Reads the JSON that a reply is asked for with: a schema, tools and messages, the last two in the shapes of OpenAI's
// API. Each argument is a path, or the JSON itself if it starts with a brace or a bracket and names no file. Every
// failure is an exception that names the file and the place.
#pragma once

#include <string>
#include <surefoot/surefoot.hpp>
#include <vector>

namespace surefoot::cli {

// Its JSON, taken out of any wrapper. The library judges the rest.
std::string read_schema(const std::string& argument);

std::vector<Tool> read_tools(const std::string& argument);

std::vector<Message> read_messages(const std::string& argument);

}  // namespace surefoot::cli
