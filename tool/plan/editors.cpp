// CMake lists in compile_commands.json only what it could compile itself. So the kernels are
// sources of a target that is never built, in a folder whose rule for compiling is a command of
// clang.
#include "plan/expressions.hpp"
#include "plan/fatbin.hpp"
#include "support/format.hpp"

namespace fatbin::plan {
namespace {

/// An expression cannot escape a quote, so an item with both kinds of quotes is left out.
std::string quoted_lines(std::string_view option, const std::string& list) {
  std::string lines;
  for (const auto& [quote, pattern] : {std::pair('\'', "^[^']+$"), {'"', "^[^\"]*'[^\"]*$"}}) {
    lines += formatted("$<$<NOT:$<STREQUAL:{0},>>:{1}{2}$<JOIN:{0},{1}\n{1}{2}>{1}\n>",
                       formatted("$<FILTER:{},INCLUDE,{}>", list, pattern), quote, option);
  }
  return lines;
}

/// The flags are in a response file, since only the fatbin's own folder can evaluate them.
std::string flags_for(const Fatbin& fatbin, const Source& source) {
  const auto both = [&](const std::string& key, const std::string& own, bool own_comes_first) {
    const std::string own_key = identifier_for(formatted("EDITOR_{}_{}", source.stem, key));
    fatbin.context.script.set(fatbin.name, "_FATBIN_" + own_key,
                              decide_for_cuda(own, fatbin.compiler_id()));
    return formatted("{};{}", refer(fatbin.name, own_comes_first ? own_key : key),
                     refer(fatbin.name, own_comes_first ? key : own_key));
  };
  const std::string headers = parent_of(fatbin.required_toolkit().file({"include/cuda_runtime.h"}));
  std::string text = formatted("'--cuda-path={0}'\n'-isystem{1}'\n'-isystem{1}/cccl'\n-std=c++17\n",
                               parent_of(headers), headers);
  if (!fatbin.variants.macros.empty()) {
    text += formatted("-include\n\"{}/{}/fatbin_variant.h\"\n", fatbin.folder(),
                      fatbin.variants.keys().front());
  }
  text += quoted_lines("-I", both("INCLUDES", source.layer.includes, true));
  text += quoted_lines("-D", both("DEFINITIONS", source.layer.definitions, true));
  return text + quoted_lines("", formatted("$<FILTER:{},INCLUDE,^-([DUI].|std=)>",
                                           both("OPTIONS", source.layer.options, false)));
}

}  // namespace

void show_to_editors(const Fatbin& fatbin) {
  Context& context = fatbin.context;
  for (const Source& source : fatbin.sources) {
    if (!context.folder.has("EDITOR_LANGUAGE") || source.front_end != fatbin.compiler ||
        contains(source.file, "$<") || context.memory.count("editors " + source.file) > 1) {
      continue;
    }
    const std::string flags = formatted("{}/{}.clang", fatbin.folder(), source.stem);
    context.generate(fatbin.name, flags, flags_for(fatbin, source));
    context.script.call("target_sources", {"fatbin.editors", "PRIVATE", source.file});
    Strings words = {source.file,       "TARGET_DIRECTORY", "fatbin.editors",
                     "PROPERTIES",      "LANGUAGE",         context.folder["EDITOR_LANGUAGE"],
                     "COMPILE_OPTIONS", "@" + flags};
    extend(words, context.host.exists(source.file) ? Strings() : Strings{"GENERATED", "TRUE"});
    context.script.call("set_source_files_properties", words);
  }
}

}  // namespace fatbin::plan
