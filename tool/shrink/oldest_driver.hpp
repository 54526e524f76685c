#pragma once

#include "inspect/device_code.hpp"

namespace fatbin {

/// The CUDA version of the oldest driver that runs the file on any of its GPUs. With
/// `counts_codecs`, the way that its images are stored counts too, and so does a later nvlink.
Version oldest_reader_of(const std::vector<Container>& containers, bool counts_codecs);

}  // namespace fatbin
