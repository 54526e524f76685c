// What shows only when the images of a module, or the modules of a file, are compared.
#pragma once

#include "inspect/device_code.hpp"
#include "inspect/report.hpp"

namespace fatbin {

/// A program picks among its bare images by itself. Those with the same kernels become one module.
std::vector<Container> with_bare_images_joined(std::vector<Container> containers);

/// Finds the kernels that are a stub in the image that one of `gpus` runs, and real in another
/// image. With no `gpus`, every image counts.
void find_hollow_kernels(const DeviceCode& code, std::span<const Arch> gpus, bool fails,
                         Report& report);

/// Warns of template kernels that several modules define for different sets of `gpus`, or of all.
void warn_of_uneven_templates(const DeviceCode& code, std::span<const Arch> gpus, Report& report);

}  // namespace fatbin
