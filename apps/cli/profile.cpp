#include "cli/profile.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "cli/output.h"
#include "cli/system.h"

namespace surefoot::cli {
namespace {

using nlohmann::json;

void write_trace_file(const std::string& path, std::string_view text, std::ios::openmode mode) {
  std::ofstream file(path, mode | std::ios::binary);
  file << text;
  file.close();
  if (!file) throw std::runtime_error(fmt::format("cannot write the trace to {}: {}", path, std::strerror(errno)));
}

void tell_phase(const char* name, const json& phase) {
  if (phase.at("steps") == 0) return;
  const json& ops = phase.at("ops");
  double kernels = 0;
  size_t op_width = 2;
  size_t kernel_width = 6;
  for (const json& op : ops) {
    kernels += op.at("seconds").get<double>();
    op_width = std::max(op_width, op.at("op").get<std::string>().size());
    kernel_width = std::max(kernel_width, op.at("kernel").get<std::string>().size());
  }
  tell(fmt::format("\n{}: {} in {}, {:.3f} ms, of which {:.3f} ms in kernels", name,
                   count_text(phase.at("tokens"), "token"), count_text(phase.at("steps"), "step"),
                   phase.at("seconds").get<double>() * 1e3, kernels * 1e3));
  tell(fmt::format("  {:<{}}  {:<{}}  {:<12} {:>8} {:>11} {:>9} {:>6}", "op", op_width, "kernel", kernel_width,
                   "device", "calls", "total ms", "each us", "share"));
  for (const json& op : ops) {
    const double seconds = op.at("seconds");
    const uint64_t calls = op.at("calls");
    tell(fmt::format("  {:<{}}  {:<{}}  {:<12} {:>8} {:>11.3f} {:>9.1f} {:>5.1f}%", op.at("op").get<std::string>(),
                     op_width, op.at("kernel").get<std::string>(), kernel_width, op.at("device").get<std::string>(),
                     calls, seconds * 1e3, seconds * 1e6 / static_cast<double>(calls),
                     kernels > 0 ? 100 * seconds / kernels : 0));
  }
}

}  // namespace

void check_trace_file(const Arguments& arguments) {
  if (arguments.profile.empty()) return;
  const std::filesystem::path trace = as_path(arguments.profile);
  std::error_code ignored;
  for (const std::string& input : {arguments.model, arguments.file}) {
    if (std::filesystem::equivalent(trace, as_path(input), ignored)) {
      throw UsageError(fmt::format("--profile would write its trace over {}", input));
    }
  }
  const bool existed = exists(std::filesystem::symlink_status(trace, ignored));
  write_trace_file(arguments.profile, "", std::ios::app);
  if (!existed) std::filesystem::remove(trace, ignored);
}

void report_profile(const Arguments& arguments, const Model& model) {
  if (arguments.profile.empty()) return;
  const json report = json::parse(model.profile());
  for (const char* phase : {"prefill", "decode"}) tell_phase(phase, report.at(phase));
  write_trace_file(arguments.profile, model.timeline() + '\n', std::ios::trunc);
  const uint64_t untraced = report.at("untraced");
  tell(fmt::format("\nthe trace is in {}{}", arguments.profile,
                   untraced > 0 ? fmt::format(", without its last {}", count_text(untraced, "event")) : ""));
}

std::optional<GpuCounters> gpu_counters(const Model& model) {
  const json counters = json::parse(model.profile()).at("counters");
  if (counters.is_null()) return std::nullopt;
  return GpuCounters{counters.at("submissions"), counters.at("dispatches"), counters.at("allocations"),
                     counters.at("recordings"), counters.at("weight_bytes_read")};
}

}  // namespace surefoot::cli
