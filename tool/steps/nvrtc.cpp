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

/// Libraries pass such options on to any user, and CMake would hand them to the host compiler.
bool is_for_host_compiler(std::string_view word) {
  const bool of_nvrtc = word == "-minimal" || word.starts_with("-modify-stack-limit");
  return !of_nvrtc &&
         (word.starts_with("-W") || word.starts_with("-f") || word.starts_with("-m") ||
          word.starts_with("-O") || word.starts_with("-g") || word == "-pthread" ||
          word.starts_with("-pedantic") || word == "-pipe") &&
         word != "-gen-opt-lto";
}

Strings spell_for_nvrtc(const NvccOption& option) {
  using enum NvccOption::Use;
  if (option.name == "-Xcompiler") {
    // nvcc's host compiler is also the preprocessor of its device code.
    Strings words;
    for (const NvccOption& inner : parse_nvcc_options(split(option.value, ", "))) {
      if (inner.name == "-D" || inner.name == "-U" || inner.name == "-I") {
        words.push_back(inner.name + inner.value);
      }
    }
    return words;
  }
  if (option.name == "-isystem") {
    return {"-I" + option.value};
  }
  if (option.name == "-funsigned-char") {
    return {"-Xcudafe=--unsigned_chars"};
  }
  if (option.use == any_stage_of_nvcc || option.use == front_end_of_nvcc ||
      (option.value.empty() && is_for_host_compiler(option.name))) {
    return {};
  }
  return {join(option.words, "=")};
}

/// NVRTC takes a NUL for the end of a file and does not end a line at a CR, so code would be lost.
void require_plain_text(std::string_view text) {
  if (contains(text, std::string_view("\0", 1))) {
    throw Error("it holds a NUL byte, where NVRTC would stop reading; remove it");
  }
  for (auto at = text.find('\r'); at != std::string_view::npos; at = text.find('\r', at + 1)) {
    if (at + 1 < text.size() && text[at + 1] != '\n' && text[at + 1] != '\r') {
      throw Error("a line ends in CR alone, which NVRTC misreads; save it with LF or CRLF");
    }
  }
}

}  // namespace

NvrtcStep NvrtcStep::of(const FrontEndJob& job) {
  NvrtcOptions::Settings settings{.architecture = "compute_" + job.arch.name(),
                                  .relocatable = job.options.relocatable(),
                                  .lto = job.options.lto(),
                                  .definitions = job.definitions,
                                  .include_folders = job.include_folders};
  extend(settings.include_folders, job.system_folders);
  for (const std::string& type : job.unsigned_types) {
    settings.further.emplace_back(type == "char" ? "-Xcudafe=--unsigned_chars"
                                                 : "-Xcudafe=--unsigned_wchar_t");
  }
  for (const NvccOption& option : job.options.all()) {
    extend(settings.further, spell_for_nvrtc(option));
  }
  if (job.output.path().ends_with(".optixir")) {
    settings.further.emplace_back("--optix-ir");
  }
  return {.library = job.program,
          .source = job.source,
          .options = NvrtcOptions(std::move(settings)),
          .output = job.output,
          .depfile = job.depfile,
          .options_files = job.options.files()};
}

void NvrtcStep::run() const {
  const Blob file = read_file(source);
  const std::string text = about(source, [&] {
    std::string clean = replace_all(clean_text(file.bytes()), "\r", "\n");
    require_plain_text(clean);
    return clean;
  });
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
    words.push_back("--fdevice-time-trace=" + output.path() + ".trace.json");
  }

  // The real path as the name lets `#include "x.h"` look beside the source.
  const Blob image =
      about(source, [&] { return nvrtc.compile(source, text, words, options.result(), kernels); });
  if (!depfile.path.empty()) {
    extend(headers.files, traced ? headers_in_trace(read_file(trace.path()).bytes()) : Strings());
    for (const std::string& header : headers.files) {
      about(header, [&] { require_plain_text(read_file(header).bytes()); });
    }
    headers.files.push_back(source);
    if (!recent && !headers.complete) {
      // Nothing tells which header a macro has named, so any in reach may be the one.
      extend(headers.files,
             files_in_reach(headers.files, values_in(options.words(), "-I", "--include-path")));
    }
    extend(headers.files, options_files);
    depfile.write(output.path(), headers.files, words);
  }
  output.commit(image);
}

}  // namespace fatbin
