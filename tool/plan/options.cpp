// Definitions and options reach the steps through files, one word to a line, so that they fit no
// command line and no shell sees them. CMake evaluates their text from properties that are set
// here.
#include "plan/expressions.hpp"
#include "plan/fatbin.hpp"
#include "support/error.hpp"
#include "support/words.hpp"
#include "toolkit/regex.hpp"

namespace fatbin::plan {
namespace {

class Options {
 public:
  explicit Options(const Finished& finished)
      : finished_(finished),
        fatbin_(finished.fatbin),
        target_(finished.target),
        folder_(fatbin_.context.folder),
        id_(fatbin_.compiler_id()),
        is_language_(fatbin_.follows_language()),
        // clang takes nvcc's flags too. Otherwise only their macros count.
        takes_flags_(id_ == "Clang" ||
                     (fatbin_.compiler == FrontEnd::nvcc && folder_.language_id != "Clang")),
        shown_to_editors_(folder_.has("EDITOR_LANGUAGE")) {}

  void provide_all() {
    const std::string options = compile_options();
    const std::string seen =
        join(split(options_in_environment(finished_.context.host), white_space), " ");
    const std::string choices =
        fatbin_.options_choose_gpus ? formatted("--choices-seen={}\n", seen) : "";
    provide("OPTIONS_all", lines_for_every_stage() + choices + "--compile-options=" + options);
    provide("OPTIONS", shown_to_editors_ ? options : "");
    provide("MACROS_all", fatbin_.has_preprocessor() ? lines_for_preprocessor() : "");
    for (const auto& [keyword, words] : fatbin_.keywords.uses()) {
      provide(keyword, keyword.ends_with("_OPTIONS") ? fatbin_.keywords[keyword] : "");
    }
    for (const Addition& addition : fatbin_.additions) {
      provide("PTXAS_OPTIONS_" + addition.layer.name, addition.keywords["PTXAS_OPTIONS"]);
    }
    for (const Layer* layer : fatbin_.layers()) {
      const std::string key = identifier_for(layer->name);
      provide("MACROS_" + key, formatted("--includes={}\n--own-definitions={}", layer->includes,
                                         layer->definitions));
      provide("OPTIONS_" + key, "--compile-options=" + layer->options);
    }
  }

 private:
  /// Gives an expression for the text.
  std::string provide(const std::string& key, const std::string& text) {
    if (text.find_first_not_of(';') == std::string::npos) {
      return "";
    }
    finished_.context.script.set(fatbin_.name, "_FATBIN_" + key, decide_for_cuda(text, id_));
    return refer(fatbin_.name, key);
  }

  /// A property of all that it links, under the conditions of the links.
  template <typename Filter>
  [[nodiscard]] std::string gathered(std::string_view property, const Filter& counts) const {
    Strings values;
    for (const Link& link : finished_.links) {
      if (link.brings_usage() && link.target->has(property) && counts(*link.target)) {
        const std::string& value = (*link.target)[property];
        values.push_back(link.condition.empty() ? value
                                                : formatted("$<{}:{}>", link.condition, value));
      }
    }
    return join(values, ";");
  }

  [[nodiscard]] std::string gathered(std::string_view property) const {
    return gathered(property, [](const Record&) { return true; });
  }

  /// A usage requirement of the fatbin and all that it links, as CMake evaluates it.
  [[nodiscard]] std::string requirement(std::string_view property) const {
    std::string text = formatted("$<TARGET_PROPERTY:{},INTERFACE_{}>", fatbin_.name, property);
    if (const std::string& more = fatbin_.call["FOLDER_LIBRARIES"]; !more.empty()) {
      text += formatted(";$<TARGET_PROPERTY:{},INTERFACE_{}>", more, property);
    }
    return text;
  }

  /// CMake takes this from a variable only for a target that it compiles itself.
  [[nodiscard]] bool is_on(const std::string& property) const {
    return target_.has(property) ? target_.is_on(property)
                                 : is_language_ && fatbin_.call.is_on("CMAKE_" + property);
  }

  /// CMake gives clang the extensions of GNU, unless CUDA_EXTENSIONS is off. nvcc has none.
  [[nodiscard]] bool has_extensions() const {
    return id_ == "Clang" && (!target_.has("CUDA_EXTENSIONS") || target_.is_on("CUDA_EXTENSIONS"));
  }

  /// It takes nvcc's newest in place of one that nvcc lacks.
  [[nodiscard]] std::string standard_option(std::string standard) const {
    const Toolkit* toolkit = fatbin_.toolkit;
    if (id_ == "NVIDIA" && toolkit != nullptr && !toolkit->standards.empty() &&
        !has(toolkit->standards, standard)) {
      if (target_.is_on("CUDA_STANDARD_REQUIRED") && standard == target_["CUDA_STANDARD"]) {
        throw Error("CUDA {} has no C++{}, which CUDA_STANDARD requires.", toolkit->version.name(),
                    standard);
      }
      standard = toolkit->standards.back();
    }
    return formatted("-std={}++{}", has_extensions() ? "gnu" : "c", standard);
  }

  /// An expression for the option that CMake would pick, or nothing for the compiler's own.
  std::string standard() {
    const bool is_named = target_.has("CUDA_STANDARD");
    std::string level = target_[is_named ? "CUDA_STANDARD" : "CXX_STANDARD"];
    // Without the CUDA language, an old standard for the host code is no wish for the kernels.
    level = !is_named && !is_language_ && is_one_of(level, "98 11 14")
                ? ""
                : replace_all(level, "98", "03");
    level = level.empty() && id_ == "Clang" && !has_extensions() ? "17" : level;
    std::string option = level.empty() ? "" : standard_option(level);

    // A feature may stand under a condition.
    const std::string features =
        target_["COMPILE_FEATURES"] + ';' + gathered("INTERFACE_COMPILE_FEATURES");
    const std::string evaluated = provide("FEATURES", features);
    const std::string languages = is_named ? "cuda" : "(cuda|cxx)";
    const Strings found =
        find_all(features, is_named ? "cuda_std_([0-8][0-9])" : "(?:cuda|cxx)_std_([0-8][0-9])");
    for (const std::string& higher : std::set(found.begin(), found.end())) {
      if (higher > (level.empty() ? "16" : level)) {
        option = formatted("$<IF:$<BOOL:$<FILTER:{},INCLUDE,{}_std_{}>>,{},{}>", evaluated,
                           languages, higher, standard_option(higher), option);
      }
    }
    return option;
  }

  /// As they are at the end of the project, which is when CMake reads them. A later subproject may
  /// have put a build type into the cache.
  [[nodiscard]] const Record& last_flags() const {
    return finished_.context.request.get("flags", folder_.name);
  }

  std::string flags() {
    bool has_any = false;
    for (auto [config, words] : flags_of(last_flags(), folder_)) {
      words = takes_flags_ ? words : for_preprocessor(words, folder_);
      std::string text = list_of(words);
      if (fatbin_.compiler == FrontEnd::clang && folder_.language_id == "NVIDIA") {
        // They are nvcc's, for which these concern only the host.
        words = split_cmake_list(
            substitute(text, "(^|;)(-X[a-z]+|--[a-z]+-options);-([gO])", "$1$2=-$3"));
        std::erase_if(
            words, [](const std::string& word) { return is_one_of(word, "-g -O0 -O1 -O2 -O3"); });
        text = list_of(words);
      }
      has_any |= !provide(identifier_for("FLAGS_" + config), text).empty();
    }
    return has_any ? formatted(
                         "$<TARGET_PROPERTY:{},$<MAKE_C_IDENTIFIER:_FATBIN_FLAGS_$<UPPER_CASE:$<"
                         "CONFIG>>>>",
                         fatbin_.name)
                   : "";
  }

  /// Without the CUDA language, a folder's options are the host's, apart from those that say
  /// otherwise and those for the preprocessor.
  [[nodiscard]] std::string folder_options() const {
    const std::string& all = fatbin_.call["FOLDER_OPTIONS"];
    if (is_language_ && takes_flags_) {
      return all;
    }
    constexpr const char* shared = "^(SHELL:)?-([DU].|f(file|macro)-prefix-map=)";
    Strings options;
    for (const std::string& item : whole_items(substitute(all, "(^|[;:])-([DU]);", "$1-$2"))) {
      if (!find_all(item, shared).empty() ||
          (takes_flags_ &&
           !find_all(item, "\\$<COMPILE_LANG(UAGE|_AND_ID):[A-Za-z_,]*CUDA").empty())) {
        options.push_back(item);
      } else if (item.starts_with("$<") && !find_all(item, "-[DU]|-prefix-map=").empty()) {
        options.push_back(formatted("$<FILTER:$<1:{}>,INCLUDE,{}>", item, shared));
      }
    }
    return join(options, ";");
  }

  /// In nvcc's spelling, and in CMake's order. The keyword comes last, and so has the last word.
  std::string compile_options() {
    Strings options;
    for (const auto& [is_asked, option] :
         {std::pair(fatbin_.is("DEBUG"), "-G"),
          {fatbin_.is("LINEINFO"), "-lineinfo"},
          {fatbin_.is("FAST_MATH"), "--use_fast_math"},
          {is_on("CUDA_SEPARABLE_COMPILATION"), "-rdc=true"},
          {is_on("COMPILE_WARNING_AS_ERROR"), "-Werror=all-warnings"}}) {
      options.emplace_back(is_asked ? option : "");
    }
    // CMake passes no option for nvcc's usual standard, so the flags overrule only that one.
    const std::string level = standard();
    options.push_back(
        level.empty()
            ? flags()
            : formatted("$<FILTER:{0},INCLUDE,17>;{1};$<FILTER:{0},EXCLUDE,17>", level, flags()));
    options.push_back(target_.has("COMPILE_FLAGS") ? "SHELL:" + target_["COMPILE_FLAGS"] : "");
    const std::string of_targets = provide(
        "TARGET_OPTIONS", formatted("{};{};{}", folder_options(), target_["COMPILE_OPTIONS"],
                                    is_language_ ? requirement("COMPILE_OPTIONS")
                                                 : gathered("INTERFACE_COMPILE_OPTIONS")));
    options.push_back(is_language_ ? formatted("$<REMOVE_DUPLICATES:{}>", of_targets) : of_targets);
    options.push_back(fatbin_.keywords["COMPILE_OPTIONS"]);
    std::erase(options, "");
    return join(options, ";");
  }

  /// The options that say which plain types are unsigned on the target. The last counts.
  [[nodiscard]] std::string signedness() const {
    const std::string& processor = folder_["CMAKE_SYSTEM_PROCESSOR"];
    Strings options;
    if (folder_.is_on("CMAKE_CROSSCOMPILING") &&
        is_one_of(folder_["CMAKE_SYSTEM_NAME"], "Linux Android QNX")) {
      if (processor.starts_with("aarch64") || processor.starts_with("arm64")) {
        options = {"-funsigned-char", "wchar_t"};
      } else if (processor.starts_with("ppc64") || processor.starts_with("riscv64")) {
        options = {"-funsigned-char"};
      }
    }
    const std::string variable = formatted("CMAKE_{}_FLAGS", folder_.host_language);
    const auto add = [&](const std::string& condition, const std::string& flags) {
      for (const std::string& flag : find_all(flags, "-f(?:no-)?(?:un)?signed-char")) {
        options.push_back(formatted("$<{}:{}>", condition, flag));
      }
    };
    add("1", last_flags()[variable]);
    for (const std::string& config : last_flags().list("CONFIGURATIONS")) {
      add(formatted("$<CONFIG:{}>", config),
          last_flags()[formatted("{}_{}", variable, upper_case(config))]);
    }
    for (const std::string& item : whole_items(fatbin_.call["FOLDER_OPTIONS"])) {
      options.push_back(contains(item, "signed-char") ? item : "");
    }
    std::erase(options, "");
    return join(options, ";");
  }

  [[nodiscard]] std::string lines_for_every_stage() {
    const Toolkit* toolkit = fatbin_.toolkit;
    const bool is_linked =
        fatbin_.additions.empty() && fatbin_.modules.front().shape == Shape::linked;
    const std::string types = signedness();
    if (!types.empty()) {
      // These conditions are about the host's language, so they stay as they are.
      finished_.context.script.set(fatbin_.name, "_FATBIN_SIGNEDNESS", types);
    }
    return formatted(
        "--nvcc={}\n--toolkit={}\n--host-options={}\n--signedness={}\n--compiler-id={}\n"
        "--tool={}\n--launcher={}\n--environment={}\n{}{}{}",
        toolkit != nullptr ? toolkit->nvcc : "", toolkit != nullptr ? toolkit->root : "",
        join(host_compiler_options(fatbin_), ";"),
        types.empty() ? "" : refer(fatbin_.name, "SIGNEDNESS"), id_, fatbin_.context.tool(),
        target_["CUDA_COMPILER_LAUNCHER"],
        fingerprint(options_in_environment(finished_.context.host)),
        is_language_ ? "--is-language\n" : "",
        is_linked || fatbin_.is("RELOCATABLE") ? "--relocatable-code\n" : "",
        fatbin_.is("LTO") ? "--lto\n" : "");
  }

  /// CMake evaluates the libraries' lists for a language that is enabled. Where that is not CUDA,
  /// the entries that depend on the language are added as CUDA has them, and a step drops the
  /// others.
  std::string lines_for_preprocessor() {
    const auto by_language = [&](const std::string& property) {
      return gathered(property, [&](const Record& library) {
        return !is_language_ && depends_on_language(library[property]);
      });
    };
    const std::string own_includes = by_language("INTERFACE_INCLUDE_DIRECTORIES");
    const std::string own_definitions = by_language("INTERFACE_COMPILE_DEFINITIONS");
    const std::string& standard_includes = folder_["CMAKE_CUDA_STANDARD_INCLUDE_DIRECTORIES"];
    const std::string includes =
        join(Strings{folder_.is_on("CMAKE_INCLUDE_CURRENT_DIR")
                         ? folder_.name + ';' + folder_["CMAKE_CURRENT_SOURCE_DIR"]
                         : "",
                     target_["INCLUDE_DIRECTORIES"], requirement("INCLUDE_DIRECTORIES"),
                     own_includes, standard_includes},
             ";");
    const std::string definitions =
        join(Strings{folder_["COMPILE_DEFINITIONS"], target_["COMPILE_DEFINITIONS"],
                     requirement("COMPILE_DEFINITIONS"), own_definitions},
             ";");
    provide("INCLUDES", shown_to_editors_ ? includes : "");
    provide("DEFINITIONS", shown_to_editors_ ? definitions : "");
    const std::string system =
        gathered("INTERFACE_INCLUDE_DIRECTORIES", [&](const Record& library) {
          return library.is_on("SYSTEM") && !library.is_on("IMPORTED_NO_SYSTEM") &&
                 !(library.is_on("IMPORTED") && target_.is_on("NO_SYSTEM_FROM_IMPORTED"));
        });

    std::string text = formatted(
        "--includes={}\n--definitions={}\n--system-includes={};{};{}\n--implicit-includes=/usr/"
        "include;{};{}",
        includes, definitions, system, standard_includes, requirement("SYSTEM_INCLUDE_DIRECTORIES"),
        folder_["CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES"],
        folder_["CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES"]);
    if (const std::string both = own_includes + ';' + own_definitions; both != ";") {
      finished_.context.script.set(fatbin_.name, "_FATBIN_WITHOUT_CUDA", both);
      text += formatted("\n--with-cuda={}\n--without-cuda={}", both,
                        refer(fatbin_.name, "WITHOUT_CUDA"));
    }
    if (folder_.is_make) {
      text += formatted("\n--known-headers={}/CMakeFiles/{}.dir/compiler_depend.internal",
                        folder_.name, finished_.context.memory["builder " + fatbin_.name]);
    }
    return text;
  }

  const Finished& finished_;
  const Fatbin& fatbin_;
  const Record& target_;
  const Folder& folder_;
  std::string id_;
  bool is_language_;
  bool takes_flags_;
  bool shown_to_editors_;
};

}  // namespace

void provide_options(const Finished& finished) { Options(finished).provide_all(); }

}  // namespace fatbin::plan
