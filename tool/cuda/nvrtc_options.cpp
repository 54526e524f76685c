#include "cuda/nvrtc_options.hpp"

#include "support/error.hpp"

namespace fatbin {
namespace {

using Settings = NvrtcOptions::Settings;

/// Folds a further option into the switches. Returns false if it is none of them.
bool absorb(Settings& settings, const std::string& option) {
  const std::string name = option.substr(0, option.find_first_of("= "));
  const auto is = [&](std::string_view one, std::string_view other) {
    return name == one || name == other;
  };
  if (is("-arch", "--gpu-architecture")) {
    throw Error("'{}' is a second architecture beside {}", option, settings.architecture);
  }
  if (is("-dlto", "--dlink-time-opt") && !settings.lto) {
    throw Error("'{}' changes the kind of output; ask for it with --lto, or LTO in CMake", option);
  }
  if (name.starts_with("-O") && name.size() == 3) {
    throw Error("NVRTC has no '{}'; it always optimises, except with device debug", option);
  }
  if (is("-rdc", "--relocatable-device-code") && !option.ends_with("true")) {
    if (settings.relocatable || settings.lto) {
      throw Error("'{}' contradicts {}", option, settings.lto ? "LTO" : "relocatable code");
    }
    return true;
  }
  if (is("-rdc", "--relocatable-device-code") || is("-dc", "--device-c")) {
    settings.relocatable = true;
  } else if (is("-lineinfo", "--generate-line-info")) {
    settings.line_info = true;
  } else if (is("-G", "--device-debug")) {
    settings.device_debug = true;
  } else if (is("-use_fast_math", "--use_fast_math")) {
    settings.fast_math = true;
  } else {
    return is("-dlto", "--dlink-time-opt");
  }
  return true;
}

Kind result_of(const Settings& settings) {
  std::string_view rest = settings.architecture;
  const bool real = consume(rest, "sm_");
  if ((!real && !consume(rest, "compute_")) || !Arch::parse(rest)) {
    throw Error("'{}' is not an architecture; write sm_90 for a cubin or compute_90 for PTX",
                settings.architecture);
  }
  if (settings.lto) {
    return Kind::ltoir;
  }
  return real ? Kind::cubin : Kind::ptx;
}

}  // namespace

NvrtcOptions::NvrtcOptions(Settings settings) : result_(result_of(settings)) {
  Strings further;
  for (const std::string& option : settings.further) {
    if (!absorb(settings, option)) {
      further.push_back(option);
    }
  }
  words_.push_back("--gpu-architecture=" + settings.architecture);
  for (const auto& [wanted, word] :
       {std::pair(settings.line_info, "--generate-line-info"),
        {settings.device_debug, "--device-debug"},
        {settings.fast_math, "--use_fast_math"},
        {settings.relocatable || settings.lto, "--relocatable-device-code=true"},
        {settings.lto, "--dlink-time-opt"}}) {
    if (wanted) {
      words_.emplace_back(word);
    }
  }
  for (const std::string& definition : settings.definitions) {
    words_.push_back("-D" + definition);
  }
  for (const std::string& folder : settings.include_folders) {
    words_.push_back("-I" + folder);
  }
  extend(words_, further);
}

}  // namespace fatbin
