#pragma once

#include <vector>

#include "inspect/device_code.hpp"
#include "inspect/report.hpp"

namespace fatbin {

/// Decodes every image, and checks that it is whole and is what its entry says.
void verify_payloads(const DeviceCode& code, Report& report);

/// The bytes that the containers take in their file.
std::uint64_t stored_size_of(const std::vector<Container>& containers);
void verify_size(std::uint64_t size, std::uint64_t budget, Report& report);

/// Warns of a module without any kernel, unless it is a device library. A host file counts as one.
void warn_of_missing_kernels(const std::vector<Container>& containers, Report& report);

/// Each kernel must be in some container, and there in every image that we can look into.
void verify_kernels(const std::vector<Container>& containers, const Strings& names, Report& report);

}  // namespace fatbin
