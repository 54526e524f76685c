#include "support/error.hpp"

#include <cstdio>

#include "support/text.hpp"

namespace fatbin {
namespace {

/// Messages quote names from anywhere, and each is one line.
void print_message(const char* severity, std::string_view message) {
  std::fprintf(stderr, "fatbin: %s: %s\n", severity, printable(message).c_str());
}

}  // namespace

void report_error(std::string_view message) { print_message("error", message); }

void warn(std::string_view message) { print_message("warning", message); }

}  // namespace fatbin
