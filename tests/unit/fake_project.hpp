// Plans a project as CMake would have it done, on a host that exists only here.
#pragma once

#include "plan/plan.hpp"
#include "support/error.hpp"

namespace fatbin::plan {

class FakeHost final : public Host {
 public:
  std::map<std::string, std::string> files;

  [[nodiscard]] bool exists(const std::string& path) const override {
    return files.contains(path) || path.starts_with("/cuda/") || path.starts_with("/source/");
  }
  [[nodiscard]] std::optional<Blob> read(const std::string& path) const override {
    return files.contains(path) ? std::optional(Blob(files.at(path))) : std::nullopt;
  }
  [[nodiscard]] Strings names_in(const std::string& /*folder*/) const override { return {}; }
  [[nodiscard]] std::string real_path(const std::string& path) const override { return path; }
  [[nodiscard]] std::string link_target(const std::string& /*path*/) const override { return ""; }
  [[nodiscard]] std::string variable(const char* /*name*/) const override { return ""; }
  Transcript ask(const Strings& command, const std::string& /*identity*/) override {
    return {command, 0,
            "release 13.0 'sm_75' 'sm_80' 'sm_86' 'sm_90' 'sm_90a' 'sm_100' 'sm_100a' 'sm_100f' "
            "'sm_103' 'sm_103f' 'c++17' --ltoir"};
  }
  std::string first_value(const std::string& /*key*/, const std::string& value) override {
    return value;
  }
};

/// In `fields`, a blank stands for a semicolon, and a bar ends a field.
class FakeProject {
 public:
  FakeHost host;

  FakeProject& record(std::string_view head, std::string_view fields) {
    records_ += formatted("@{}\t\n", head);
    for (const std::string& field : split(fields, "|")) {
      records_ += replace_all(field, " ", ";") + "\t\n";
    }
    return *this;
  }

  FakeProject& target(const std::string& name, std::string_view fields) {
    return record("target=" + name, formatted("NAME={}|{}", name, fields));
  }

  FakeProject& call(std::string_view head, const std::string& words, std::string_view fields) {
    for (const std::string& word : split(words, " ")) {
      record("file=" + word, "PATH=/source/" + word);
    }
    return record(head, formatted("WORDS={}|{}", words, fields));
  }

  FakeProject& fatbin(const std::string& name, const std::string& words,
                      std::string_view properties = "") {
    const Strings all = split(words, " ");
    target(name, formatted("FATBIN_FILE=/build/{0}.fatbin|SOURCES=/build/"
                           "{0}.fatbin|FATBIN_RELOCATABLE={1}|FATBIN_LTO={2}|{3}",
                           name, has(all, "RELOCATABLE"), has(all, "LTO"), properties));
    return call("add_fatbin=" + name, words,
                "NVCC=/cuda/bin/nvcc|CMAKE_CUDA_ARCHITECTURES=90-real|SWITCHES=RELOCATABLE LTO "
                "NO_PTX DEBUG|"
                "VALUES=IMAGE COMPRESS MIN_DRIVER|LISTS=SOURCES ARCHITECTURES PTX_ARCHITECTURE "
                "SUPPORTED_ARCHITECTURES COMPILE_OPTIONS COMPILE_DEFINITIONS VARIANT KERNELS");
  }

  FakeProject& flags(std::string text) {
    flags_ = std::move(text);
    return *this;
  }

  /// The sorted names of the files that its rules make, or else the error.
  std::string outputs() {
    const std::string request = formatted(
        "@folder=/build\t\nCMAKE_GENERATOR=Ninja\t\nENABLED_LANGUAGES=NONE\t\nTOOL=/tool\t\n"
        "CMAKE_BINARY_DIR=/build\t\n@flags=/build\t\nCMAKE_CUDA_FLAGS={}\t\n{}",
        flags_, records_);
    Session session{host};
    Strings names;
    try {
      for (const auto& [command, arguments] : make_plan(request, session).calls) {
        extend(names, command == "add_custom_command" ? Strings{file_name_of(arguments.at(1))}
                                                      : Strings());
      }
    } catch (const Error& error) {
      return error.what();
    }
    std::ranges::sort(names);
    return join(names, " ");
  }

 private:
  std::string records_;
  std::string flags_;
};

}  // namespace fatbin::plan
