// `surefoot tokenize`: the exact bytes of standard input, as token ids.

#include "cli/commands.h"
#include "cli/input.h"
#include "cli/json_object.h"
#include "cli/loading.h"
#include "cli/output.h"

namespace surefoot::cli {

int run_tokenize(const Arguments& arguments) {
  const Tokenizer tokenizer(locate_model(arguments));
  const std::vector<Token> tokens = tokenizer.encode(read_exactly("-"), arguments.tokenize);
  if (arguments.json) {
    print_json({{"tokens", tokens}});
  } else {
    std::string line;
    for (const Token token : tokens) line += (line.empty() ? "" : " ") + std::to_string(token);
    print(line + '\n');
  }
  if (arguments.verbose) tell(count_text(tokens.size(), "token"));
  return 0;
}

}  // namespace surefoot::cli
