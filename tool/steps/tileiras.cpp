#include "steps/tileiras.hpp"

#include <algorithm>
#include <map>

#include "image/kind.hpp"
#include "image/tileir.hpp"
#include "object/elf_reader.hpp"
#include "support/error.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

/// By long name. A later value replaces an earlier one, where tileiras would refuse the repeat.
using TileOptions = std::map<std::string, std::string>;

TileOptions read_options(const Strings& words) {
  TileOptions options;
  std::string name;
  for (std::string word : words) {
    if (!word.starts_with('-')) {
      options[name] = word;
      continue;
    }
    if (word.starts_with("-O")) {
      word = "--opt-level=" + word.substr(word.starts_with("-O=") ? 3 : 2);
    }
    const std::size_t equals = word.find('=');
    name = word == "-g" ? "--device-debug" : word.substr(0, equals);
    if (name == "--gpu-name" || name == "--arch" || name == "-o" || name == "--output-file") {
      throw Error("{} cannot be among TILEIRAS_OPTIONS; use ARCHITECTURES and OUTPUT", name);
    }
    options[name] = equals == std::string::npos ? "" : word.substr(equals + 1);
  }
  if (options.contains("--device-debug") &&
      options.emplace("--opt-level", "0").first->second != "0") {
    throw Error("tileiras makes debug code only at -O0; drop the level, or use LINEINFO");
  }
  return options;
}

void require_known(const TileOptions& options, const TileirasStep& step) {
  for (const auto& [given, value] : options) {
    if (std::ranges::count(step.known_options, given) == 0) {
      throw Error("{} has no option '{}', only {}", step.program, given.empty() ? value : given,
                  join(step.known_options, ", "));
    }
  }
}

std::string spell(const std::string& name, const std::string& value) {
  if (name == "--opt-level") {
    return "-O" + value;
  }
  return value.empty() ? name : formatted("{}={}", name, value);
}

void name_remarks_file(TileOptions& options, const TileirasStep& step) {
  const std::string option = "--remarks-output-file";
  const auto format = options.find("--remark-format");
  if (options.contains(option) || (format != options.end() && format->second == "yaml")) {
    std::filesystem::path file = to_path(step.remarks_file);
    if (options.contains(option)) {
      file = file.parent_path() / to_path(options[option]);
    }
    options[option] = from_path(
        file.replace_extension(formatted("sm_{}{}", step.sm, from_path(file.extension()))));
  }
}

void check_bytecode(Bytes file, const TileirasStep& step) {
  require_content(file);
  verify_tileir(file);
  const Version version = tileir_version(file).value_or(Version());
  std::string_view newest = step.newest_bytecode;
  if (version > Version::consume(newest)) {
    throw Error("it is bytecode {0}, but {1} reads only up to {2}; install tileiras {0} or newer",
                version.name(), step.program, step.newest_bytecode);
  }
}

/// Without records, tileiras writes no DWARF line table, or one whose only file is "<unknown>".
bool has_line_records(Bytes cubin) {
  const Bytes table = ElfFile(cubin).section(".debug_line");
  if (table.empty()) {
    return false;
  }
  const Bytes header = slice(table, 10, load<std::uint32_t>(table, 6));
  const Bytes names =
      header.substr(std::min<std::size_t>(4U + load<std::uint8_t>(header, 4), header.size()));
  return std::ranges::any_of(split(names, Bytes("\0", 1)), [](const std::string& name) {
    return name.size() > 1 && name != "<unknown>";
  });
}

}  // namespace

Strings tile_options_for_jit(const Strings& words) {
  Strings stored;
  for (const auto& [name, value] : read_options(words)) {
    if (name == "--device-debug" || name == "--lineinfo" || name == "--opt-level" ||
        name == "--sanitize") {
      stored.push_back(spell(name, value));
    }
  }
  return stored;
}

void TileirasStep::run() const {
  TileOptions chosen = read_options(options);
  require_known(chosen, *this);
  name_remarks_file(chosen, *this);
  const TemporaryPath cubin = output.scratch();
  Strings command = {program, formatted("--gpu-name=sm_{}", sm), source, "-o", cubin.path()};
  for (const auto& [name, value] : chosen) {
    command.push_back(spell(name, value));
  }
  // tileiras takes ptxas and libnvvm from these before its own, and fails with older ones.
  for (const char* variable : {"CUDA_ROOT", "CUDA_HOME", "CUDA_PATH"}) {
    set_environment(variable, "");
  }

  const Blob file = read_file(source);
  about(source, [&] {
    check_bytecode(file.bytes(), *this);
    if (const int status = status_of(command); status != 0) {
      throw Error(
          "'{}' failed with status {}. If it gave no reason: the file may be damaged, an option "
          "may have a wrong value, or the ptxas and libnvvm of its release are not beside it",
          join(command, " "), status);
    }
    const Blob result = read_file(cubin.path());
    if ((chosen.contains("--device-debug") || chosen.contains("--lineinfo")) &&
        !has_line_records(result.bytes())) {
      throw Error("DEBUG and LINEINFO need line records in the bytecode, and it has none");
    }
    output.commit(result);
  });
}

}  // namespace fatbin
