#include "steps/nvrtc.hpp"

#include <algorithm>

#include "cuda/headers.hpp"
#include "cuda/nvrtc.hpp"
#include "support/error.hpp"

namespace fatbin {
namespace {

/// NVRTC takes a value after the name, after `=` or a blank, or as the next word.
Strings values_in(const Strings& words, std::string_view short_name, std::string_view long_name) {
  Strings values;
  for (auto word = words.begin(); word != words.end(); ++word) {
    std::string_view value = *word;
    if (!consume(value, long_name) && !consume(value, short_name)) {
      continue;
    }
    if (value.empty() && word + 1 != words.end()) {
      value = *++word;
    }
    values.emplace_back(value.substr(std::min(value.find_first_not_of("= "), value.size())));
  }
  return values;
}

}  // namespace

void NvrtcStep::run() const {
  const Blob file = read_file(source);
  const std::string text = about(source, [&] { return clean_text(file.bytes()); });
  const Nvrtc nvrtc(library);

  Strings words = options.words();
  for (const std::string& folder : nvrtc.include_folders()) {
    words.push_back("-I" + folder);
  }
  if (!depfile.arch_list.empty()) {
    extend(words, {"-I.", "--pre-include=" + depfile.arch_list});
  }
  const bool recent = nvrtc.version() >= Version{12, 9};
  ScannedHeaders headers;
  if (!depfile.path.empty()) {
    headers = scan_headers(source, values_in(words, "-include", "--pre-include"),
                           values_in(words, "-I", "--include-path"));
  }
  // The trace takes over a third of the time of a small kernel.
  const bool traced = recent && !headers.complete;
  // NVRTC fails if an older trace is still there. From CUDA 13 on it adds ".json" to any name.
  const TemporaryPath trace =
      output.scratch(nvrtc.version().major >= 13 ? ".trace.json.json" : ".trace.json");
  if (recent) {
    // With the driver's cache, NVRTC would start the driver, and a hit would leave no trace.
    words.emplace_back("--no-cache");
  }
  if (traced) {
    words.push_back("--fdevice-time-trace=" + output.path + ".trace.json");
  }

  // The real path as the name lets `#include "x.h"` look beside the source.
  const Blob image =
      about(source, [&] { return nvrtc.compile(source, text, words, options.result()); });
  if (!depfile.path.empty()) {
    extend(headers.files, traced ? headers_in_trace(read_file(trace.path()).bytes()) : Strings());
    headers.files.push_back(source);
    depfile.write(output.path, headers.files, words);
  }
  output.commit(image);
}

}  // namespace fatbin
