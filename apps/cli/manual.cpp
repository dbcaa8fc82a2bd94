// `surefoot manual`: the manual page, in man(7)'s macros.

#include <fmt/format.h>

#include <algorithm>
#include <string_view>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/usage.h"

namespace surefoot::cli {
namespace {

constexpr std::string_view kManualDescription = R"(.SH DESCRIPTION
Surefoot picks the fastest processor tier or GPU that gives right answers,
says why it passed over the others, and carries on when a driver fails.
.PP
Results go to standard output, and messages and progress to standard error.
An option's default is in brackets.
)";

constexpr std::string_view kManualEnd = R"(.SH EXIT STATUS
.TP
.B 0
Done.
.TP
.B 1
Failed, or a device did not pass
.BR verify .
.TP
.B 2
Wrong usage.
.SH ENVIRONMENT
.TP
.B SUREFOOT_DEVICE
The default of
.BR \-\-device .
.TP
.B SUREFOOT_CACHE_DIR
The folder for what is learnt about devices.
.TP
.B SUREFOOT_API_KEY
The key that clients of
.B serve
must send.
.TP
.BR HF_HOME ", " HF_TOKEN ", " HF_HUB_OFFLINE
Where downloads are kept, the token for them, and whether to use the cache alone,
as for Hugging Face's own tools.
.SH EXAMPLES
.nf
surefoot chat HuggingFaceTB/SmolLM2\-135M\-Instruct
surefoot transcribe openai/whisper\-base meeting.m4a \-\-format srt
surefoot serve HuggingFaceTB/SmolLM2\-135M\-Instruct openai/whisper\-base
.fi
.SH SEE ALSO
The pages in
.IR share/doc/surefoot/docs :
.I cli.md
for each command's output,
.I server.md
for the HTTP API, and
.I devices.md
and
.I downloads.md
for the other variables.
)";

std::string roff(std::string_view text) {
  std::string escaped = text.starts_with('.') ? "\\&" : "";
  for (const char character : text) {
    if (character == '\\') {
      escaped += "\\e";
    } else if (character == '\'') {
      escaped += "\\(aq";
    } else {
      if (character == '-') escaped += '\\';
      escaped += character;
    }
  }
  return escaped;
}

std::string manual_entries(const std::vector<OptionUsage>& options) {
  std::string entries;
  for (const OptionUsage& option : options) {
    std::string heading;
    for (const std::string& name : option.names) {
      heading += fmt::format("{}\\fB{}\\fR", heading.empty() ? "" : ", ", roff(name));
    }
    if (!option.value.empty()) heading += fmt::format("{}\\fI{}\\fR", heading.empty() ? "" : " ", option.value);
    entries += fmt::format(".TP\n{}\n{}\n", heading, roff(option.description));
  }
  return entries;
}

std::vector<OptionUsage> options_in(const CommandUsage& command, const std::string& group) {
  std::vector<OptionUsage> options = command.options;
  std::erase_if(options, [&](const OptionUsage& option) { return option.group != group; });
  return options;
}

std::string manual_section(const Usage& all, const CommandUsage& command) {
  std::string section = ".SS surefoot " + command.name;
  for (const OptionUsage& positional : command.positionals) {
    const std::string word = positional.value + (positional.repeats ? "..." : "");
    section += positional.required ? " " + word : " [" + word + "]";
  }
  section += fmt::format("\n{}.\n{}", roff(command.description), manual_entries(command.positionals));

  std::vector<std::string> groups;
  for (const OptionUsage& option : command.options) {
    if (std::ranges::find(groups, option.group) != groups.end()) continue;
    groups.push_back(option.group);
    const std::vector<OptionUsage> options = options_in(command, option.group);
    const CommandUsage& first = *std::ranges::find_if(
        all.commands, [&](const CommandUsage& other) { return options_in(other, option.group) == options; });
    if (groups.size() == 1) {
      section += manual_entries(options);
    } else if (&first == &command) {
      section += fmt::format(".PP\n{}:\n{}", roff(option.group), manual_entries(options));
    } else {
      section += fmt::format(".PP\n{}: as for\n.BR {} .\n", roff(option.group), first.name);
    }
  }
  return section;
}

}  // namespace

int run_manual(const Arguments& /*arguments*/) {
  const Usage all = usage();
  std::string page =
      fmt::format(R"(.TH SUREFOOT 1 "" "Surefoot {}"
.nh
.ad l
.SH NAME
surefoot \- {}
.SH SYNOPSIS
.B surefoot
.I COMMAND
.RI [ ARGUMENT ]...\&
.RI [ OPTION ]...
{}.SH OPTIONS
{}.SH COMMANDS
)",
                  version(), roff(all.program.description), kManualDescription, manual_entries(all.program.options));
  for (const CommandUsage& command : all.commands) page += manual_section(all, command);
  print(page.append(kManualEnd));
  return 0;
}

}  // namespace surefoot::cli
