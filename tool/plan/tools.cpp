// The programs that a fatbin needs, and the keywords that each cannot honour.
#include <utility>

#include "plan/fatbin.hpp"
#include "support/error.hpp"
#include "support/platform.hpp"

namespace fatbin::plan {
namespace {

void check_for_nvcc(const Source& source) {
  const std::string path = replace_all(source.file, "$<CONFIG>", "");
  if (const std::size_t at = path.find_first_of("$`\""); at != std::string::npos) {
    throw Error(
        "nvcc lets a shell interpret the {} in '{}'. Move the file to a path without it, or use "
        "COMPILER nvrtc.",
        path[at], source.file);
  }
}

void find_llvm(Fatbin& fatbin) {
  const Keywords& keywords = fatbin.keywords;
  keywords.refuse("LTO", "llc cannot write the LTO IR that nvlink reads.");
  for (const std::string& option : keywords.list("OPT_OPTIONS")) {
    if (contains(option, "passes=") && contains(option, "nvvm-reflect")) {
      throw Error(
          "LLVM's releases disagree on how nvvm-reflect is named in -passes. Leave it out; "
          "default<O3> and llc both run it.");
    }
  }
  if (contains(keywords["OPT_OPTIONS"] + keywords["LLC_OPTIONS"], "-mcpu")) {
    throw Error("-mcpu cannot be among the options. Choose GPUs with ARCHITECTURES.");
  }
  fatbin.llvm = std::make_unique<Llvm>(fatbin.context.host, fatbin.call.has("LLC")
                                                                ? fatbin.call["LLC"]
                                                                : fatbin.context.folder["LLC"]);
}

void find_tileiras(Fatbin& fatbin) {
  if (fatbin.sources.size() > 1 || fatbin.is("RELOCATABLE") || fatbin.is("LTO") ||
      fatbin.links_libraries()) {
    throw Error(
        "tileiras makes only finished modules, so Tile IR cannot be linked or be RELOCATABLE. Give "
        "each .tilebc an add_fatbin of its own.");
  }
  if (!fatbin.additions.empty()) {
    throw Error("fatbin_for_architectures cannot be used with tileir.");
  }
  fatbin.keywords.refuse("FAST_MATH", "the bytecode fixes its arithmetic.");
  fatbin.keywords.refuse("PTXAS_OPTIONS PTX_ARCHITECTURE",
                         "Tile IR has no PTX. Use TILEIRAS_OPTIONS.");
  Strings choices = {fatbin.call["FATBIN_TILEIRAS"],
                     fatbin.required_toolkit().file({"bin/tileiras", "bin/tileiras.exe"}),
                     fatbin.context.folder["TILEIRAS"]};
  std::erase(choices, "");
  fatbin.tileiras =
      std::make_unique<Tileiras>(fatbin.context.host, choices.empty() ? "" : choices.front());
  const Tileiras& tileiras = *fatbin.tileiras;

  // It takes no suffix, and decides by itself whether its code is for one GPU only.
  for (const Arch arch : std::exchange(fatbin.gpus.real, {})) {
    if (tileiras.gpus.contains({arch.sm}) && arch.suffix != Arch::Suffix::family) {
      fatbin.gpus.real.insert({arch.sm});
    } else if (!fatbin.gpus.is_all) {
      throw Error("{} cannot build for {}. Install a newer one, or choose from {}.",
                  tileiras.program, arch.name(), join(names_of(tileiras.gpus), ", "));
    }
  }
}

bool has_other_sizes(const Folder& folder) {
  return folder.is_on("WIN32") || folder["CMAKE_SIZEOF_VOID_P"] == "4";
}

/// The options with which nvcc takes `compiler`, or nothing if it does not.
Strings try_host_compiler(const Fatbin& fatbin, const std::string& compiler) {
  const Folder& folder = fatbin.context.folder;
  const Toolkit& toolkit = fatbin.required_toolkit();
  Strings options = {"-ccbin=" + compiler};
  if (folder.is_on("CMAKE_SYSROOT")) {
    options.push_back(formatted("-Xcompiler=--sysroot=\"{}\"", folder["CMAKE_SYSROOT"]));
  }
  if (toolkit.accepts(options)) {
    return options;
  }
  // nvcc looks for headers below targets/<processor>. They are the same for every processor.
  for (const std::string& name : fatbin.context.host.names_in(toolkit.root + "/targets")) {
    if (name.ends_with("-linux") && folder.is_on("CMAKE_CROSSCOMPILING")) {
      options.push_back("-target-dir=" + name);
      return toolkit.accepts(options) ? options : Strings();
    }
  }
  return {};
}

/// Device code must lay its data out as the target's host code does, and nvcc learns how from its
/// host compiler. So the project's own serves in a cross build, and where nvcc refuses its default.
Strings choose_host_compiler(const Fatbin& fatbin, const std::string& named) {
  const Context& context = fatbin.context;
  const Folder& folder = context.folder;
  const bool is_cross = folder.is_on("CMAKE_CROSSCOMPILING");
  if (!named.empty()) {
    const Strings options = is_cross ? try_host_compiler(fatbin, named) : Strings();
    return options.empty() ? Strings{"-ccbin=" + named} : options;
  }
  std::string flags = options_in_environment(context.host);
  for (const auto& [config, words] : flags_of(context.request.get("flags", folder.name), folder)) {
    flags += join(words, " ");
  }
  const std::string variable = formatted("CMAKE_{}_COMPILER", folder.host_language);
  const bool is_chosen = folder.language_id == "NVIDIA" || contains(flags, "NVCC_CCBIN=") ||
                         contains(flags, "-ccbin") || contains(flags, "-bindir");
  // nvcc asks a compiler for its platform without passing --target.
  if (is_chosen || folder.host_language.empty() || folder.has(variable + "_TARGET") || on_windows) {
    return {};
  }
  const auto is_same_as = [&](const std::string& usual) {
    return context.host.real_path(folder[variable]) ==
           context.host.real_path(context.host.program_on_path(usual));
  };
  const bool default_serves = !is_cross && (is_same_as("gcc") || is_same_as("g++") ||
                                            fatbin.required_toolkit().accepts({}));
  return default_serves ? Strings() : try_host_compiler(fatbin, folder[variable]);
}

}  // namespace

void find_tools(Fatbin& fatbin) {
  for (const Source& source : fatbin.sources) {
    if (source.front_end == FrontEnd::nvcc) {
      check_for_nvcc(source);
    }
  }
  if (fatbin.uses(FrontEnd::ptx)) {
    fatbin.keywords.refuse("LTO",
                           "PTX cannot take part in link-time optimisation. Give its source.");
    fatbin.keywords.refuse("FAST_MATH",
                           "PTX already says which instructions to use. Give its source.");
  }
  if (fatbin.uses(FrontEnd::clang)) {
    fatbin.keywords.refuse("LTO",
                           "clang cannot write the LTO IR that nvlink reads. Use COMPILER nvcc.");
    fatbin.clang.emplace(fatbin.context.host, fatbin.call["CLANG"], fatbin.call["FATBIN_CLANG"]);
  }
  if (fatbin.uses(FrontEnd::llvm)) {
    find_llvm(fatbin);
  }
  if (fatbin.uses(FrontEnd::tileir)) {
    find_tileiras(fatbin);
  }
  const Folder& folder = fatbin.context.folder;
  if (fatbin.has_preprocessor() && has_other_sizes(folder) &&
      !(on_windows && folder.is_on("WIN32")) && fatbin.context.memory.count("other sizes") == 1) {
    fatbin.warn(
        "CUDA's compilers cannot take on the sizes of this target's long, wchar_t and pointers. "
        "Use "
        "types of a fixed width in the data that kernels share with the host.");
  }
}

Strings host_compiler_options(const Fatbin& fatbin) {
  Context& context = fatbin.context;
  const std::string named = context.host_compiler_of(fatbin.call);
  if (!fatbin.uses(FrontEnd::nvcc)) {
    return named.empty() ? Strings() : Strings{"-ccbin=" + named};
  }
  const std::string key =
      formatted("host {} {} {}", context.folder.name, fatbin.call["NVCC"], named);
  if (context.memory.count(key) == 1) {
    context.memory[key] = join(choose_host_compiler(fatbin, named), ";");
  }
  return context.memory.list(key);
}

Strings clang_options(const Fatbin& fatbin) {
  Context& context = fatbin.context;
  const Folder& folder = context.folder;
  Strings options = Clang::options_for(context.host, fatbin.required_toolkit());
  // clang always includes these. The first comes only with cuRAND, and CUDA 13 lacks the second.
  const std::string stand_ins = folder["CMAKE_BINARY_DIR"] + "/CMakeFiles/fatbin-clang";
  context.write(stand_ins + "/curand_mtgp32_kernel.h", "");
  context.write(stand_ins + "/texture_fetch_functions.h", "");
  options.push_back("-idirafter" + stand_ins);
  if (has_other_sizes(folder)) {
    return options;  // CUDA's headers serve no such target.
  }
  const std::string compiler =
      formatted("CMAKE_{}_COMPILER", fatbin.follows_language() ? "CUDA" : folder.host_language);
  std::string target = folder[compiler + "_TARGET"];
  if (target.empty() && folder.is_on("CMAKE_CROSSCOMPILING") && folder.has(compiler)) {
    target =
        join(split(context.host.answer_to({folder[compiler], "-dumpmachine"}), white_space), "");
  }
  const char* sysroot =
      folder.has("CMAKE_SYSROOT_COMPILE") ? "CMAKE_SYSROOT_COMPILE" : "CMAKE_SYSROOT";
  for (const std::string& option :
       {"--target=" + target, "--gcc-toolchain=" + folder[compiler + "_EXTERNAL_TOOLCHAIN"],
        "--sysroot=" + folder[sysroot]}) {
    extend(options, option.ends_with('=') ? Strings() : Strings{option});
  }
  return options;
}

std::string nvrtc_library(const Fatbin& fatbin) {
  const Toolkit& toolkit = fatbin.required_toolkit();
  const std::uint32_t major = toolkit.version.major;
  std::string library = fatbin.call.has("FATBIN_NVRTC_LIBRARY")
                            ? fatbin.call["FATBIN_NVRTC_LIBRARY"]
                            : toolkit.file({formatted("libnvrtc.so.{}", major), "libnvrtc.so",
                                            formatted("nvrtc64_{}0_0.dll", major)});
  if (!fatbin.context.host.exists(library)) {
    throw Error(
        "COMPILER nvrtc needs libnvrtc, which was not found. Install the package cuda-nvrtc or the "
        "wheel nvidia-cuda-nvrtc beside {}, or set FATBIN_NVRTC_LIBRARY.",
        toolkit.nvcc);
  }
  return library;
}

std::string libdevice(const Fatbin& fatbin) {
  if (fatbin.is("LIBDEVICE")) {
    return fatbin.context.file(fatbin.keywords["LIBDEVICE"])["PATH"];
  }
  const std::string name = "nvvm/libdevice/libdevice.10.bc";
  const Host& host = fatbin.context.host;
  for (const std::string& path :
       {fatbin.required_toolkit().file({name}), host.variable("CUDA_HOME") + "/" + name}) {
    if (host.exists(path)) {
      return path;
    }
  }
  throw Error("{} is neither in {} nor in CUDA_HOME. Set LIBDEVICE.", name,
              fatbin.required_toolkit().root);
}

/// nvlink loads <folder>/lib64/libnvvm.so, but conda and the wheels keep that file elsewhere.
std::string nvvm_folder(const Fatbin& fatbin) {
  Context& context = fatbin.context;
  const Toolkit& toolkit = fatbin.required_toolkit();
  if (on_windows || context.host.exists(toolkit.root + "/nvvm/lib64/libnvvm.so")) {
    return toolkit.root + "/nvvm";
  }
  const std::string library = toolkit.file({"libnvvm.so", "libnvvm.so.4"});
  if (library.empty()) {
    throw Error("LTO needs libnvvm, which is not in {}. Install CUDA's nvvm package.",
                toolkit.root);
  }
  std::string folder = formatted("{}/CMakeFiles/fatbin-nvvm/{}", context.folder["CMAKE_BINARY_DIR"],
                                 fingerprint(library));
  context.make_folder(folder + "/lib64");
  context.script.call("file", {"CREATE_LINK", library, folder + "/lib64/libnvvm.so", "SYMBOLIC"});
  return folder;
}

}  // namespace fatbin::plan
