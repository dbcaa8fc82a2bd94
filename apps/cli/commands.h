// The commands, a file each. One returns the exit status, or throws.
#pragma once

#include "cli/arguments.h"

namespace surefoot::cli {

int run_bench(const Arguments& arguments);
int run_chat(const Arguments& arguments);
int run_completions(const Arguments& arguments);
int run_devices(const Arguments& arguments);
int run_doctor(const Arguments& arguments);
int run_generate(const Arguments& arguments);
int run_inspect(const Arguments& arguments);
int run_locate(const Arguments& arguments);
int run_manual(const Arguments& arguments);
int run_perplexity(const Arguments& arguments);
int run_pull(const Arguments& arguments);
int run_serve(const Arguments& arguments);
int run_tokenize(const Arguments& arguments);
int run_transcribe(const Arguments& arguments);
int run_verify(const Arguments& arguments);

}  // namespace surefoot::cli
