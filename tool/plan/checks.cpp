// What the keywords of add_fatbin and fatbin_for_architectures allow, whatever the sources are.
#include "plan/expressions.hpp"
#include "plan/fatbin.hpp"
#include "support/error.hpp"
#include "toolkit/regex.hpp"

namespace fatbin::plan {
namespace {

void check_lists(const Keywords& keywords, Context& context) {
  keywords.check(
      "COMPILE_DEFINITIONS KERNELS VARIANT EXCLUDE_VARIANT", [&](const std::string& word) {
        return context.request.find("target", word) != nullptr ||
               context.host.exists(absolute_in(context.folder["CMAKE_CURRENT_SOURCE_DIR"], word));
      });
  for (const std::string& doubt : keywords.doubts_about_definitions()) {
    context.warn(keywords.subject(), doubt);
  }
  if (contains(keywords["KERNELS"], "$<")) {
    throw Error("KERNELS takes no generator expression.");
  }
}

/// Flags that serve other targets too pass, as with nvcc.
void refuse_assembling(const Keywords& keywords, const std::string& image, Context& context) {
  if (!is_one_of(image, "ptx optix-ir")) {
    return;
  }
  const std::string reason = formatted("IMAGE {} is not assembled.", image);
  keywords.refuse("PTXAS_OPTIONS PTX_ARCHITECTURE", reason);
  const std::string option = find_first(keywords["COMPILE_OPTIONS"],
                                        "-Xptxas|--ptxas-options|-Xcuda-ptxas|--?maxrregcount");
  if (!option.empty()) {
    context.warn(keywords.subject(), formatted("'{}' has no effect, since {}", option, reason));
  }
}

void check_image(const Keywords& keywords, Context& context) {
  const std::string& image = keywords["IMAGE"];
  keywords.choose("IMAGE", "ptx cubin optix-ir");
  keywords.refuse("COMPRESS INCLUDE_FILE FATBIN_OPTIONS NO_PTX NO_CUBIN",
                  "IMAGE makes no container.");
  refuse_assembling(keywords, image, context);
  if (image == "optix-ir") {
    keywords.refuse("LTO", "OptiX IR cannot be linked.");
  } else if (keywords.has("RELOCATABLE")) {
    keywords.refuse("LTO", formatted("a RELOCATABLE library would be LTO IR, not {}.", image));
  }
}

}  // namespace

Version min_driver_of(const Keywords& keywords) {
  const std::string version = keywords["MIN_DRIVER"] + ".0";
  std::string_view text = version;
  return Version::consume(text).value_or(Version());
}

void check_driver_version(const Keywords& keywords) {
  if (keywords.has("MIN_DRIVER") &&
      find_first(keywords["MIN_DRIVER"], "^[0-9][0-9](?:\\.[0-9]+)*$").empty()) {
    throw Error("MIN_DRIVER is the driver's CUDA version, such as 12.4, not '{}'.",
                keywords["MIN_DRIVER"]);
  }
}

void check_keywords(const Keywords& keywords, Context& context) {
  check_lists(keywords, context);
  keywords.choose("COMPILER", "clang nvcc nvrtc");
  keywords.choose("COMPRESS", "none speed balance size");
  check_driver_version(keywords);
  refuse_expressions("OUTPUT", keywords["OUTPUT"]);
  refuse_expressions("INCLUDE_FILE", keywords["INCLUDE_FILE"]);
  if (keywords.has("IMAGE")) {
    check_image(keywords, context);
  } else if (is_one_of(extension_of(keywords["OUTPUT"]), ".ptx .cubin .optixir")) {
    context.warn(
        keywords.subject(),
        formatted("'{}' will be a fatbin. For a bare image, use IMAGE.", keywords["OUTPUT"]));
  }
  if (keywords.has("DEBUG")) {
    keywords.refuse("LTO", "debug code is not optimised. Use LINEINFO in place of DEBUG.");
  }
  if (const std::string option = find_first(keywords["COMPILE_OPTIONS"],
                                            "(?:-rdc|--relocatable-device-code)[=;]true|-dlto");
      !option.empty()) {
    throw Error("{} does not say whether the code is to be linked. Use RELOCATABLE or LTO.",
                option);
  }
  if (keywords.is_empty("ARCHITECTURES")) {
    context.warn(keywords.subject(),
                 "ARCHITECTURES is empty, so the default counts. Is a variable unset?");
  }
  for (const auto& [keyword, words] : keywords.uses()) {
    if ((is_one_of(keyword, "PTX_ARCHITECTURE SUPPORTED_ARCHITECTURES VARIANTS_FILE") &&
         keywords.is_empty(keyword)) ||
        (keyword == "KERNELS" && words.empty())) {
      throw Error("{} needs a value. Is a variable unset?", keyword);
    }
  }
}

void check_addition(const Fatbin& fatbin, const Keywords& keywords) {
  check_lists(keywords, fatbin.context);
  for (const char* keyword : {"COMPILE_DEFINITIONS", "KERNELS"}) {
    for (const std::string& word : keywords.list(keyword)) {
      if (has(fatbin.keywords.known(), word)) {
        throw Error("{0} is a keyword of add_fatbin only. For a macro, write -D{0}.", word);
      }
    }
  }
  const std::string& options = keywords["COMPILE_OPTIONS"];
  for (const std::string& option : {option_that_chooses_gpus(options),
                                    find_first(options, "(?:^|[;: ])(-rdc|-dlto)(?:[ =;]|$)")}) {
    if (!option.empty()) {
      throw Error("'{}' cannot be an option of some architectures.", option);
    }
  }
  refuse_assembling(keywords, fatbin.keywords["IMAGE"], fatbin.context);
}

}  // namespace fatbin::plan
