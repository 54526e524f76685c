// What a fatbin takes from CMAKE_<LANG>_FLAGS, and from the environment.
#include "plan/fatbin.hpp"
#include "support/format.hpp"
#include "support/words.hpp"

namespace fatbin::plan {

Strings for_preprocessor(const Strings& words, const Folder& folder) {
  Strings kept;
  for (auto word = words.begin(); word != words.end(); ++word) {
    std::string option = *word;
    if (folder.is_on("MSVC") && option.starts_with('/')) {
      option.front() = '-';
    }
    std::string_view value = option;
    if (value.starts_with("-ffile-prefix-map=") || value.starts_with("-fmacro-prefix-map=")) {
      kept.push_back(option);
    }
    for (const std::string_view name : {"-D", "-U", "-I", "-isystem", "-include"}) {
      if (option != "-include-pch" && consume(value, name)) {
        value = value.empty() && word + 1 != words.end() ? *++word : value;
        const std::string text(value);
        // The host's compiler runs in another folder than ours.
        const std::string path =
            absolute_in(folder.is_ninja ? folder["CMAKE_BINARY_DIR"] : folder.name, text);
        // The C library warns of this one unless the host code is optimised, and here is none.
        extend(kept, text.starts_with("_FORTIFY_SOURCE") ? Strings()
                     : is_one_of(name, "-D -U")          ? Strings{std::string(name) + text}
                     : name == "-I"                      ? Strings{"-I" + path}
                     : name == "-isystem"                ? Strings{"-isystem", path}
                                                         : Strings{"-include", text});
        break;
      }
    }
  }
  return kept;
}

std::map<std::string, Strings> flags_of(const Record& flags, const Folder& folder) {
  Strings configs = flags.list("CONFIGURATIONS");
  configs.resize(std::max<std::size_t>(configs.size(), 1));
  std::map<std::string, Strings> result;
  for (const std::string& name : configs) {
    const std::string config = upper_case(name);
    const auto words_of = [&](const std::string& language) {
      const std::string variable = formatted("CMAKE_{}_FLAGS", language);
      return split_command_line(flags[variable] + ' ' +
                                flags[formatted("{}_{}", variable, config)]);
    };
    // Without the CUDA language there are no flags for the build type, so the host's count.
    Strings& words = result[config];
    if (folder.language_id.empty() && !folder.host_language.empty()) {
      words = for_preprocessor(words_of(folder.host_language), folder);
    } else if (folder.language_id.empty() &&
               is_one_of(config, "RELEASE RELWITHDEBINFO MINSIZEREL")) {
      words = {"-DNDEBUG"};
    }
    extend(words, words_of("CUDA"));
  }
  return result;
}

std::string options_in_environment(const Host& host) {
  std::string text;
  for (const char* name :
       {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "PTXAS_FLAGS", "NVLINK_FLAGS"}) {
    const std::string value = host.variable(name);
    text += value.empty() ? "" : formatted("{}={}\n", name, value);
  }
  return text;
}

std::string environment_file(const Folder& folder) {
  return folder["CMAKE_BINARY_DIR"] + "/CMakeFiles/fatbin/environment.txt";
}

}  // namespace fatbin::plan
