#include "steps/nvrtc.hpp"

#include "cuda/headers.hpp"
#include "cuda/nvrtc.hpp"
#include "support/error.hpp"

namespace fatbin {
namespace {

Strings include_folders_in(const Strings& words) {
  Strings folders;
  for (std::string_view word : words) {
    if (consume(word, "-I") || consume(word, "--include-path=")) {
      folders.emplace_back(word);
    }
  }
  return folders;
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
    headers = scan_headers(source, include_folders_in(words));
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
