#include "plan/answers.hpp"

#include "image/compatibility.hpp"
#include "plan/expressions.hpp"
#include "plan/rule_writer.hpp"
#include "support/error.hpp"
#include "toolkit/regex.hpp"

namespace fatbin::plan {
namespace {

void answer(Context& context, const Strings& items) {
  context.script.call("set", {"answer", list_of(items)});
}

Architectures read_for(Context& context, const Record& call, const std::string& spellings) {
  return Architectures::read(spellings,
                             [&]() -> const Toolkit& { return context.required_toolkit_of(call); });
}

Strings gpu_words(Context& context, const Record& call, const Keywords& keywords) {
  return keywords.has("GPUS")
             ? Strings{"--gpu=" +
                       join(names_of(read_for(context, call, keywords["GPUS"]).all()), ",")}
             : Strings();
}

}  // namespace

void answer_architectures(Context& context, const Record& call) {
  const Keywords keywords(call);
  Architectures gpus;
  try {
    const std::string spellings = keywords.has("ARCHITECTURES")
                                      ? keywords["ARCHITECTURES"]
                                      : default_architectures(call, context.host);
    gpus = select_architectures(keywords, read_for(context, call, spellings),
                                context.required_toolkit_of(call));
    gpus = keywords.has("IMAGE") && !gpus.all().empty() ? image_architecture(keywords, gpus, false)
                                                        : gpus;
  } catch (const Error&) {
    // Properties and sources may yet cure it. If not, it is reported at the end of the folder.
    gpus = {};
  }
  answer(context, names_of(gpus.all()));
}

void answer_variants(Context& context, const Record& call) {
  const Keywords keywords(call);
  Script unheard;
  Context quiet(context, unheard);
  check_keywords(keywords, quiet);
  const Variants variants = read_variants(keywords, quiet);
  Strings files;
  for (const std::string& key : variants.keys()) {
    files.push_back(variant_file(call["FATBIN_FILE"], key, call["EXTENSION"]));
  }
  context.script.set(call.name, "FATBIN_VARIANT_MACROS", list_of(variants.macros));
  answer(context, files);
}

void answer_supported_architectures(Context& context, const Record& call) {
  const Keywords keywords(call, "SUPPORTED");
  const std::vector<Pattern> patterns = Pattern::read(keywords["SUPPORTED"]);
  Strings spellings = {keywords["ARCHITECTURES"]};
  if (!keywords.has("ARCHITECTURES")) {
    spellings =
        call.is_on("FATBIN_ARCHITECTURES")
            ? Strings()
            : architectures_in_options(call["CMAKE_CUDA_FLAGS"] + ';' + call["FOLDER_OPTIONS"]);
    spellings.push_back(default_architectures(call, context.host));
  }
  const std::string all = join(spellings, ";");
  answer(context, keep_supported(patterns, read_for(context, call, all.empty() ? "all-major" : all))
                      .spellings());
}

void answer_shrinking(Context& context, const Record& call) {
  const Keywords keywords(call);
  keywords.check("CONFIGURATIONS");
  keywords.choose("COMPRESS", "speed balance size");
  keywords.choose("STRIP", "lineinfo debug");
  check_driver_version(keywords);
  if (keywords.is_empty("GPUS")) {
    throw Error("GPUS is empty. Is a variable unset?");
  }
  const std::string configurations = join(keywords.list("CONFIGURATIONS"), "");
  if (keywords.is_empty("CONFIGURATIONS") ||
      !std::ranges::all_of(configurations, is_word_character)) {
    throw Error("CONFIGURATIONS takes names such as Release, not '{}'.",
                keywords["CONFIGURATIONS"]);
  }
  Strings words = gpu_words(context, call, keywords);
  const bool is_solid = keywords.has("SOLID") && context.folder.triple().ends_with("-linux");
  const bool lacks_zstd =
      keywords.has("MIN_DRIVER") && min_driver_of(keywords) < first_driver_with_zstd;
  std::string mode = keywords.has("COMPRESS") ? keywords["COMPRESS"]
                     : keywords.has("GPUS")   ? ""
                                              : "balance";
  if (!is_solid && lacks_zstd && is_one_of(mode, "balance size")) {
    // In place of a pack, which could have had any effort, LZ4 has to do.
    if (keywords.has("COMPRESS") && !keywords.has("SOLID")) {
      throw Error(
          "this compression uses zstd, which drivers before CUDA 12.4 cannot load. Use COMPRESS "
          "speed.");
    }
    mode = "speed";
  }
  const std::string gpus = lower_case(keywords["GPUS"]);
  if (keywords.has("KEEP_PTX") || contains(gpus, "+ptx") || contains(gpus, "-virtual")) {
    words.emplace_back("--keep-ptx");
  }
  extend(words, keywords.has("STRIP") ? Strings{"--strip=" + keywords["STRIP"]} : Strings());
  extend(words, is_solid ? Strings{"--solid"} : Strings());
  extend(words, mode.empty() ? Strings() : Strings{"--compress-mode=" + mode});
  extend(words,
         keywords.has("MIN_DRIVER") ? Strings{"--driver=" + keywords["MIN_DRIVER"]} : Strings());
  answer(context, words);
}

void answer_test(Context& context, const Record& call) {
  const Keywords keywords(call);
  keywords.check("KERNELS");
  Strings words = gpu_words(context, call, keywords);
  if (keywords.has("MAX_SIZE")) {
    if (find_first(keywords["MAX_SIZE"], "^[0-9]+(?:\\.[0-9]+)? ?(?:[kKmMgGtT][iI]?)?[bB]?$")
            .empty()) {
      throw Error("MAX_SIZE is a size such as 500kB or 40MB, not '{}'.", keywords["MAX_SIZE"]);
    }
    words.push_back("--max-size=" + keywords["MAX_SIZE"]);
  }
  if (keywords.has("NO_JIT") && !keywords.has("GPUS")) {
    throw Error("NO_JIT needs GPUS.");
  }
  extend(words, keywords.has("NO_JIT") ? Strings{"--no-jit"} : Strings());
  extend(words, keywords.has("NO_STUBS") ? Strings{"--no-stubs"} : Strings());
  extend(words, prefixed("--kernel=", keywords.list("KERNELS")));
  if (call.is_on("FATBIN_RELOCATABLE")) {
    words.emplace_back("--relocatable");
  } else if (call.has("_FATBIN_MIN_DRIVER") && keywords.has("GPUS")) {
    words.push_back("--driver=" + call["_FATBIN_MIN_DRIVER"]);
  }
  answer(context, words);
}

}  // namespace fatbin::plan
