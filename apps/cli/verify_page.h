// The page of `surefoot verify --html`. It has no script, and loads nothing.
#pragma once

#include <string>

#include "cli/verify_rows.h"

namespace surefoot::cli {

std::string verify_page(const VerifyRows& rows);

}  // namespace surefoot::cli
