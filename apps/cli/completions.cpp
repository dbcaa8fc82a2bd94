// `surefoot completions`: a script that completes commands, options and their values in bash, zsh or fish.

#include <fmt/format.h>

#include <map>
#include <string_view>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/usage.h"

namespace surefoot::cli {
namespace {

std::string spaced(const std::vector<std::string>& words) { return fmt::format("{}", fmt::join(words, " ")); }

std::string with_backslashes(std::string_view text, std::string_view before) {
  std::string escaped;
  for (const char character : text) {
    if (before.find(character) != std::string_view::npos) escaped += '\\';
    escaped += character;
  }
  return escaped;
}

std::vector<std::string> names_of_options(const CommandUsage& command) {
  std::vector<std::string> names;
  for (const OptionUsage& option : command.options) names.insert(names.end(), option.names.begin(), option.names.end());
  return names;
}

std::string bash_for_value(const OptionUsage& option) {
  return option.takes_path() ? "return" : fmt::format("words='{}'", spaced(option.suggestions));
}

std::string bash_for_command(const CommandUsage& command) {
  std::map<std::string, std::vector<std::string>> names_by_action;
  for (const OptionUsage& option : command.options) {
    if (option.value.empty()) continue;
    std::vector<std::string>& names = names_by_action[bash_for_value(option)];
    names.insert(names.end(), option.names.begin(), option.names.end());
  }
  std::string script = fmt::format("      {}) case $previous in\n", command.name);
  for (const auto& [action, names] : names_by_action) {
    script += fmt::format("        {}) {} ;;\n", fmt::join(names, " | "), action);
  }
  return script + fmt::format("        *) if [[ $word == -* ]]; then words='{}'; else {}; fi ;;\n      esac ;;\n",
                              spaced(names_of_options(command)),
                              command.positionals.empty() ? "words=" : bash_for_value(command.positionals.front()));
}

std::string bash_script(const Usage& all) {
  std::vector<std::string> first_words = names_of_options(all.program);
  std::string commands;
  for (const CommandUsage& command : all.commands) {
    first_words.push_back(command.name);
    commands += bash_for_command(command);
  }
  return fmt::format(R"(# Completes surefoot's arguments in bash. Where the function returns early, bash offers files.
_surefoot() {{
  local word=$2 previous=$3 words=
  [[ $previous != = ]] || previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  if ((COMP_CWORD == 1)); then
    words='{}'
  else
    case ${{COMP_WORDS[1]}} in
{}    esac
  fi
  compopt +o default
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}}
complete -o default -F _surefoot surefoot
)",
                     spaced(first_words), commands);
}

std::string zsh_for_value(const OptionUsage& option) {
  if (option.value.empty()) return "";
  if (option.takes_path()) return fmt::format(":{}:_files{}", option.value, option.value == "FOLDER" ? " -/" : "");
  return fmt::format(":{}:{}", option.value,
                     option.suggestions.empty() ? " " : fmt::format("({})", spaced(option.suggestions)));
}

// The arguments of _arguments, a line each.
std::string zsh_for_command(const CommandUsage& command) {
  std::string script;
  const auto add = [&](const std::string& specification) {
    script += fmt::format(" \\\n      \"{}\"", with_backslashes(specification, "\\\"$`"));
  };
  for (const OptionUsage& option : command.options) {
    for (const std::string& name : option.names) {
      const char* joiner = name.starts_with("--") ? "=" : "+";
      add(fmt::format("{}{}{}[{}]{}", option.repeats ? "*" : "", name, option.value.empty() ? "" : joiner,
                      with_backslashes(option.description, "\\[]:"), zsh_for_value(option)));
    }
  }
  for (const OptionUsage& positional : command.positionals) {
    add((positional.repeats ? "*" : "") + zsh_for_value(positional));
  }
  return script;
}

std::string zsh_script(const Usage& all) {
  std::string described;
  std::string commands;
  for (const CommandUsage& command : all.commands) {
    described += fmt::format("    \"{}:{}\"\n", command.name, with_backslashes(command.description, "\\\"$`"));
    commands += fmt::format("    {}) _arguments -s{} ;;\n", command.name, zsh_for_command(command));
  }
  return fmt::format(R"(#compdef surefoot

_surefoot() {{
  local context state state_descr line
  local -A opt_args
  local -a described=(
{}  )
  _arguments{} \
      ':command:{{_describe command described}}' '*::argument:->argument' && return
  [[ $state == argument ]] || return
  case $words[1] in
{}  esac
}}

# From a folder of fpath this file is the function's body; otherwise it is being sourced.
if [[ $funcstack[1] == _surefoot ]]; then _surefoot "$@"; else compdef _surefoot surefoot; fi
)",
                     described, zsh_for_command(all.program), commands);
}

std::string fish_for_command(const CommandUsage& command, const std::string& condition) {
  const std::string start = fmt::format("complete -c surefoot -n '{}'", condition);
  const auto values = [](const OptionUsage& option) -> std::string {
    if (option.takes_path()) return " -F";
    return option.suggestions.empty() ? " -f" : fmt::format(" -f -a '{}'", spaced(option.suggestions));
  };
  std::string script = start + (command.positionals.empty() ? " -f" : values(command.positionals.front())) + '\n';
  for (const OptionUsage& option : command.options) {
    script += start;
    for (const std::string& name : option.names) {
      script += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
    }
    if (!option.value.empty()) script += " -r" + values(option);
    script += fmt::format(" -d '{}'\n", with_backslashes(option.description, "\\'"));
  }
  return script;
}

std::string fish_script(const Usage& all) {
  std::string script = R"(# Completes surefoot's arguments in fish.
function __surefoot_command_is
    set -l words (commandline -opc)
    test "$words[2]" = "$argv[1]"
end
)";
  script += fish_for_command(all.program, "__surefoot_command_is");
  for (const CommandUsage& command : all.commands) {
    script += fmt::format("complete -c surefoot -n __surefoot_command_is -a {} -d '{}'\n", command.name,
                          with_backslashes(command.description, "\\'"));
    script += fish_for_command(command, "__surefoot_command_is " + command.name);
  }
  return script;
}

}  // namespace

int run_completions(const Arguments& arguments) {
  const Usage all = usage();
  if (arguments.shell == "bash") print(bash_script(all));
  if (arguments.shell == "zsh") print(zsh_script(all));
  if (arguments.shell == "fish") print(fish_script(all));
  return 0;
}

}  // namespace surefoot::cli
