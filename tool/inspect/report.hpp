#pragma once

#include "support/text.hpp"

namespace fatbin {

/// The findings of `fatbin check`.
struct Report {
  Strings lines;
  Strings failures;
};

}  // namespace fatbin
