// Runs one command, and turns its outcome into an exit status: 0 done, 1 failed, 2 wrong usage.

#include <exception>
#include <new>

#include "cli/arguments.h"
#include "cli/output.h"
#include "cli/terminal.h"

namespace {

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;

int report(const char* message, int status) {
  surefoot::cli::tell_error(message);
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  using namespace surefoot::cli;
  try {
    prepare_standard_streams();
    const std::optional<Arguments> arguments = parse_arguments(argc, argv);
    return arguments ? arguments->command(*arguments) : 0;
  } catch (const OutputClosed&) {
    return kFailed;
  } catch (const UsageError& error) {
    return report(error.what(), kWrongUsage);
  } catch (const surefoot::Error& error) {
    return report(error.what(), error.status() == SF_ERROR_ARGUMENT ? kWrongUsage : kFailed);
  } catch (const std::bad_alloc&) {
    return report("out of memory", kFailed);
  } catch (const std::exception& error) {
    return report(error.what(), kFailed);
  }
}
