// One call of add_fatbin, and all that follows from it. It goes through three steps:
//
//   settle  (settings.cpp)             sources, libraries and architectures
//   divide  (modules.cpp, tools.cpp)   modules, their shapes, and the programs that make them
//   add_rules (rules.cpp)              at the end of its folder; finish (options.cpp) follows at
//                                      the end of the project, when every target is known
#pragma once

#include "plan/architectures.hpp"
#include "plan/context.hpp"
#include "plan/graph.hpp"
#include "plan/variants.hpp"
#include "toolkit/compilers.hpp"

namespace fatbin::plan {

/// `none` is for device code that is compiled already.
enum class FrontEnd : std::uint8_t { none, nvcc, nvrtc, clang, ptx, llvm, tileir };

/// The settings of a source, or of some architectures. The steps read them from the files
/// `<name>.macros` and `<name>.options`, after those of the layer `all`.
struct Layer {
  std::string name = {};
  std::string definitions = {};
  std::string includes = {};
  std::string options = {};
};

struct Source {
  std::string file;
  /// A plain name, distinct within the fatbin, for the files that are made of it.
  std::string stem;
  FrontEnd front_end;
  const Record* properties;
  /// It has no name unless the source has settings of its own.
  Layer layer;
};
using Sources = std::vector<const Source*>;

/// One call of fatbin_for_architectures.
struct Addition {
  Keywords keywords;
  std::vector<Pattern> patterns = {};
  Layer layer = {};
  Sources sources = {};
};
using Additions = std::vector<const Addition*>;

enum class Shape : std::uint8_t {
  /// One source, compiled and packed.
  single,
  /// Relocatable code, linked for each architecture.
  linked,
  /// An LTO library with a container for each source.
  joined,
  /// Finished cubins and PTX.
  packed,
  /// One finished fatbin.
  repacked,
  /// Several finished fatbins.
  merged,
};

/// What one rule packs. Architectures that differ in their additions are modules of their own,
/// which are then merged.
struct Module {
  Shape shape;
  Sources sources;
  Architectures gpus = {};
  Additions additions = {};
  Strings layers = {"all"};
  /// Sets its files apart from those of the fatbin's other modules.
  std::string part = {};
};

struct Archive {
  std::string name;
  std::string files;
  bool is_target;
};

struct Fatbin {
  Fatbin(Context& where, const Record& its_call);
  Fatbin(const Fatbin&) = delete;
  Fatbin& operator=(const Fatbin&) = delete;

  Context& context;
  const Record& call;
  const std::string& name;
  const Keywords keywords;
  /// As it was at the end of the folder.
  Record& target;
  const Toolkit* toolkit;
  FrontEnd compiler;
  Variants variants;

  std::deque<Source> sources;
  /// Those that all architectures have.
  Sources common_sources;
  std::deque<Addition> additions;
  Strings generated_headers;
  /// The fatbins among its sources.
  std::vector<const Record*> producers;
  bool has_generated_input = false;
  /// Those that can be seen at the end of the folder. A preprocessor's step reports any others.
  Strings options_files;

  std::vector<const Record*> libraries;
  std::vector<Archive> archives;
  bool has_device_runtime = false;

  /// Before and after the keywords have had their say. Finished images have none.
  Architectures asked;
  Architectures gpus;
  /// As with CMake's CUDA language, options such as -gencode add to the architectures.
  bool options_choose_gpus = false;

  std::vector<Module> modules;
  std::optional<Clang> clang;
  /// Null unless a source needs them.
  std::unique_ptr<Llvm> llvm;
  std::unique_ptr<Tileiras> tileiras;

  [[nodiscard]] bool is(std::string_view keyword) const { return keywords.has(keyword); }
  [[nodiscard]] bool uses(FrontEnd front_end) const {
    return std::ranges::count(sources, front_end, &Source::front_end) != 0;
  }
  [[nodiscard]] bool has_preprocessor() const { return uses(compiler); }
  /// CMake's name for the compiler that its options are written for.
  [[nodiscard]] std::string compiler_id() const {
    return uses(FrontEnd::clang) ? "Clang" : "NVIDIA";
  }
  [[nodiscard]] bool follows_language() const {
    return compiler_id() == context.folder.language_id;
  }
  [[nodiscard]] bool links_libraries() const {
    return !libraries.empty() || !archives.empty() || has_device_runtime;
  }
  /// Several fatbins are merged if they are finished, and else linked. Only the build can tell.
  [[nodiscard]] bool may_merge() const;
  [[nodiscard]] bool are_images_finished() const;
  /// That of the result, with its dot.
  [[nodiscard]] std::string extension() const;
  /// The folder of the files that its rules make and read.
  [[nodiscard]] std::string folder() const;
  [[nodiscard]] std::vector<const Layer*> layers() const;
  [[nodiscard]] const Toolkit& required_toolkit() const {
    return context.required_toolkit_of(call);
  }
  void warn(const std::string& text) const { context.warn(keywords.subject(), text); }
};

// The keywords: checks.cpp
void check_keywords(const Keywords& keywords, Context& context);
void check_addition(const Fatbin& fatbin, const Keywords& keywords);
void check_driver_version(const Keywords& keywords);
/// It is 0.0 if the keyword is not given.
Version min_driver_of(const Keywords& keywords);

// settings.cpp
Variants read_variants(const Keywords& keywords, Context& context);
/// The spellings for a fatbin that names none. Empty if the project's flags are to choose.
std::string default_architectures(const Record& call, const Host& host);
Architectures select_architectures(const Keywords& keywords, Architectures asked,
                                   const Toolkit& toolkit);
/// The one that a bare image is for.
Architectures image_architecture(const Keywords& keywords, const Architectures& gpus,
                                 bool has_property);
/// The files with the code from `nvcc -dc` that an archive has for the fatbin, or nothing.
std::string files_of_archive(const Fatbin& fatbin, const Graph& graph, const Link& link);
void settle(Fatbin& fatbin);

// modules.cpp. It needs all fatbins of the folder to be settled.
void divide(Fatbin& fatbin);
/// The one that the front end compiles for.
Arch pass_for(const Fatbin& fatbin, Arch arch);

// tools.cpp
void find_tools(Fatbin& fatbin);
Strings host_compiler_options(const Fatbin& fatbin);
Strings clang_options(const Fatbin& fatbin);
std::string nvrtc_library(const Fatbin& fatbin);
std::string libdevice(const Fatbin& fatbin);
std::string nvvm_folder(const Fatbin& fatbin);

void add_rules(const Fatbin& fatbin);
void show_to_editors(const Fatbin& fatbin);

// flags.cpp
/// The options that say what a preprocessor sees, which host and device code must agree on.
Strings for_preprocessor(const Strings& words, const Folder& folder);
/// The flags of a folder, for each configuration in capitals.
std::map<std::string, Strings> flags_of(const Record& flags, const Folder& folder);
/// Empty unless one of NVIDIA's variables for options is set.
std::string options_in_environment(const Host& host);
std::string environment_file(const Folder& folder);

/// A fatbin at the end of the project.
struct Finished {
  const Fatbin& fatbin;
  /// That of the last run, which has the targets as they are now.
  Context& context;
  Graph graph;
  const Record& target;
  std::vector<Link> links;
};

// finishing.cpp and options.cpp
void refuse_late_changes(const Finished& finished);
void choose_builder(const Finished& finished);
void order_builds(Context& context, const std::vector<Finished>& fatbins);
void provide_options(const Finished& finished);

}  // namespace fatbin::plan
