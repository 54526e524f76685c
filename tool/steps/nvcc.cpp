#include "steps/nvcc.hpp"

#include <algorithm>

#include "container/input.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

/// nvcc splits the value at commas, removes one level of backslashes, and hands the rest to a shell
/// between double quotes.
std::string protect_definition(const std::string& definition) {
  if (contains(definition, "\n")) {
    throw Error("the definition '{}' has a line break, which no macro can hold",
                printable(definition));
  }
  std::string text;
  for (const char c : definition) {
    if (!on_windows && (c == '\\' || c == '$' || c == '`')) {
      text += "\\\\";
    }
    if (c == '\\' || c == ',' || c == '"') {
      text += '\\';
    }
    text += c;
  }
  return text;
}

/// For text that nvcc hands to a shell with no way to protect it.
std::string refuse_any_of(const std::string& text,
                          std::initializer_list<std::string_view> dangers) {
  for (const std::string_view danger : dangers) {
    if (contains(text, danger)) {
      throw Error("nvcc would let a shell interpret {} in '{}'; {}", printable(danger),
                  printable(text),
                  text.starts_with("-D") ? "use COMPILE_DEFINITIONS" : "leave it out");
    }
  }
  return text;
}

bool uses_ccache(const Strings& launcher) {
  return std::ranges::any_of(
      launcher, [](const std::string& word) { return to_path(word).stem() == "ccache"; });
}

Strings phase_options(NvccStep::Result result, const std::string& arch) {
  switch (result) {
    case NvccStep::Result::ptx:
      return {"-ptx", "-arch=compute_" + arch};
    case NvccStep::Result::ltoir:
      return {"-ltoir", "-dlto", "-arch=sm_" + arch};
    default:
      return {"-fatbin", formatted("-gencode=arch=compute_{0},code=lto_{0}", arch),
              "-Xfatbin=-compress=false"};
  }
}

}  // namespace

void NvccStep::run() const {
  const TemporaryPath compiled = output.scratch();
  const TemporaryPath dependencies = output.scratch(".new.d");

  Strings command = launcher;
  command.push_back(program);
  extend(command, phase_options(result, arch.name()));
  extend(command, {"-include", depfile.arch_list});
  for (const std::string& definition : definitions) {
    command.push_back("-D" + protect_definition(definition));
  }
  for (const std::string& folder : include_folders) {
    refuse_any_of(folder, {"`", "\"", "\n"});
    command.push_back(contains(folder, ",") ? "-I\"" + folder + '"' : "-I" + folder);
  }
  for (const std::string& option : options.for_nvcc()) {
    command.push_back(refuse_any_of(option, {"`", "$(", "\n"}));
  }
  if (launcher.empty() && !on_windows) {
    // nvcc's own -MD costs a second pass of the preprocessor.
    command.push_back("-Xcompiler=-MD,-MF," + dependencies.path());
  } else {
    extend(command, {"-MD", "-MF", dependencies.path()});
  }
  if (uses_ccache(launcher)) {
    // ccache takes anything without -c or -S for a link, and nvcc refuses both beside -ptx. As a
    // linker option, -S is seen by ccache and ignored by nvcc.
    extend(command, {"--linker-options", "-S"});
  }
  extend(command, {"-x", "cu", refuse_any_of(source, {"`", "$", "\""}), "-o", compiled.path()});
  run_program(command);

  depfile.write(output.path, parse_depfile(read_file(dependencies.path()).bytes()), command);
  output.commit(result == Result::ltoir_from_fatbin
                    ? read_any_file(compiled.path()).at(0).entries.at(0).image()
                    : read_file(compiled.path()));
}

}  // namespace fatbin
