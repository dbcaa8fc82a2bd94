// `surefoot verify`: a device's tensors against the reference's, another device's or a trace's.

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <surefoot/verify.hpp>

#include "cli/commands.h"
#include "cli/loading.h"
#include "cli/output.h"
#include "cli/system.h"
#include "cli/terminal.h"
#include "cli/verify_page.h"

namespace surefoot::cli {
namespace {

// No device has a dot or a slash in its name.
bool names_a_trace(const std::string& against) {
  std::error_code absent;
  return against.find_first_of("./\\") != std::string::npos ||
         std::filesystem::is_regular_file(as_path(against), absent);
}

void check_verify_usage(const Arguments& arguments) {
  const Arguments::Verify& options = arguments.verify;
  if (arguments.model.empty() == !options.trace) {
    throw UsageError("give either a MODEL, or --trace and --against. See 'surefoot verify --help'.");
  }
  if (!options.html) return;
  // Both are found out before the work, which may take minutes.
  const std::filesystem::path page = as_path(*options.html);
  std::error_code absent;
  for (const auto& other : {std::optional(arguments.model), options.trace, options.against, options.save}) {
    if (other && (page == as_path(*other) || equivalent(page, as_path(*other), absent))) {
      throw UsageError(fmt::format("--html needs a file of its own, not '{}'", *options.html));
    }
  }
  if (page.has_parent_path() && !is_directory(page.parent_path(), absent)) {
    throw std::runtime_error(fmt::format("cannot write {}: there is no such folder", *options.html));
  }
}

Verification verify_device(const Arguments& arguments) {
  VerifyOptions options{.prompt = arguments.prompt, .save_trace = arguments.verify.save};
  if (const std::optional<std::string>& against = arguments.verify.against) {
    (names_a_trace(*against) ? options.against_trace : options.against) = against;
  }
  const std::string path = locate_model(arguments, Purpose::kRun);

  EventLog log(arguments.verbose);
  ProgressBar bar(ProgressBar::Unit::kBytes);
  Cancel cancel;
  const InterruptHandler interrupts(cancel);  // So that Ctrl-C leaves no part of a trace behind.
  ModelOptions running = model_options(arguments);
  running.cancel = &cancel;
  running.on_event = log.callback();
  running.on_progress = [&](uint64_t done, uint64_t total) { bar.update("verifying", done, total); };
  return verify(path, running, options);
}

void print_tensors(const VerifyRows& rows) {
  std::vector<std::vector<std::string>> lines = {rows.headings};
  for (const VerifiedTensor& tensor : rows.tensors) lines.push_back(tensor.cells);
  std::vector<size_t> widths(rows.headings.size());
  for (const std::vector<std::string>& cells : lines) {
    for (size_t i = 0; i < cells.size(); ++i) widths[i] = std::max(widths[i], cells[i].size());
  }
  std::string text;
  for (const std::vector<std::string>& cells : lines) {
    for (size_t i = 0; i + 1 < cells.size(); ++i) text += fmt::format("{:<{}}  ", cells[i], widths[i]);
    text += cells.back() + '\n';
  }
  print(text + '\n');
  for (const auto& [label, value] : rows.summary) print_row(label, value);
  print_row("result", rows.passed ? "passed" : "FAILED");
}

void write_page(const std::string& path, const VerifyRows& rows) {
  std::ofstream file(path, std::ios::binary);
  file << verify_page(rows);
  file.close();
  if (!file) throw std::runtime_error(fmt::format("cannot write {}: {}", path, std::strerror(errno)));
}

}  // namespace

int run_verify(const Arguments& arguments) {
  check_verify_usage(arguments);
  const Arguments::Verify& options = arguments.verify;
  const Verification result =
      options.trace ? compare_traces(*options.trace, options.against.value()) : verify_device(arguments);
  const VerifyRows rows = rows_of_report(result.json);

  // Each output is tried even if the other fails, as standard output does when it is piped to `head`.
  std::exception_ptr failure;
  try {
    if (options.html) write_page(*options.html, rows);
  } catch (const std::runtime_error&) {
    failure = std::current_exception();
  }
  if (arguments.json) {
    print(result.json + '\n');
  } else {
    print_tensors(rows);
  }
  if (failure) std::rethrow_exception(failure);
  return result.passed ? 0 : 1;
}

}  // namespace surefoot::cli
