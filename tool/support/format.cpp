#include "support/format.hpp"

namespace fatbin {

std::string format_erased(fmt::string_view format, fmt::format_args arguments) {
  return fmt::vformat(format, arguments);
}

}  // namespace fatbin
