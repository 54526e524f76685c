#include "support/error.hpp"

#include <cstdio>

#include "support/text.hpp"

namespace fatbin {
namespace {

/// Messages quote names from anywhere. They keep their lines and tabs, which a compiler's log has.
void print_message(const char* severity, std::string_view message) {
  std::fprintf(stderr, "fatbin: %s: %s\n", severity, printable(message, "\n\t").c_str());
}

}  // namespace

void report_error(std::string_view message) { print_message("error", message); }

void warn(std::string_view message) { print_message("warning", message); }

}  // namespace fatbin
