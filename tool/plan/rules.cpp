// The rules that link and pack a fatbin's modules.
#include "embed/template.hpp"
#include "image/compatibility.hpp"
#include "plan/expressions.hpp"
#include "plan/front_ends.hpp"
#include "support/error.hpp"
#include "toolkit/regex.hpp"

namespace fatbin::plan {
namespace {

struct Image {
  /// `auto` if the file is to say it.
  std::string arch;
  std::string file;

  [[nodiscard]] std::string word() const {
    const std::string extension = extension_of(file);
    const char* kind = extension == ".cubin" ? "elf" : extension == ".ptx" ? "ptx" : "nvvm";
    return extension == ".tilebc"
               ? "--packer=--image2=kind=tileir,file=" + file
               : formatted("--packer=--image3=kind={},sm={},file={}", kind, arch, file);
  }
};
using Images = std::vector<Image>;

/// Why zstd cannot be used, or nothing.
std::string obstacle_to_zstd(const Fatbin& fatbin) {
  if (fatbin.is("MIN_DRIVER") && min_driver_of(fatbin.keywords) < first_driver_with_zstd) {
    return formatted("drivers before CUDA 12.4 cannot load (MIN_DRIVER is {})",
                     fatbin.keywords["MIN_DRIVER"]);
  }
  const bool is_old = fatbin.toolkit != nullptr && fatbin.toolkit->version < Version{12, 8};
  return is_old && fatbin.is("RELOCATABLE")
             ? formatted("the nvlink of CUDA {} cannot read", fatbin.toolkit->version.name())
             : "";
}

Strings compression_words(const Fatbin& fatbin) {
  const std::string obstacle = obstacle_to_zstd(fatbin);
  const std::string asked = fatbin.keywords["COMPRESS"] + ';' + fatbin.keywords["FATBIN_OPTIONS"];
  if (!obstacle.empty() &&
      !find_first(asked, "(?:^|[=;])(?:balance|size|default)(?:;|$)|-compress-level|-concat")
           .empty()) {
    throw Error("this compression uses zstd, which {}. Use COMPRESS speed or none.", obstacle);
  }
  Strings words;
  if (fatbin.is("COMPRESS")) {
    words.push_back("--compress=" + fatbin.keywords["COMPRESS"]);
  } else if (!obstacle.empty() ||
             (fatbin.toolkit != nullptr && fatbin.toolkit->version.major < 13)) {
    words.emplace_back("--usual-mode=speed");
  }
  extend(words, obstacle.empty() ? Strings() : Strings{"--no-zstd=" + obstacle});
  return words;
}

Strings files_of(const Sources& sources) {
  Strings files;
  for (const Source* source : sources) {
    files.push_back(source->file);
  }
  return files;
}

class ModuleRules {
 public:
  ModuleRules(const Fatbin& fatbin, const Module& module, RuleWriter& rules)
      : fatbin_(fatbin), module_(module), rules_(rules), compilation_(fatbin, module, rules) {}

  [[nodiscard]] const Strings& passes() const { return compilation_.passes(); }

  void add(const std::string& output) {
    switch (module_.shape) {
      case Shape::single:
        return pack(module_.sources.front(), images_of(*module_.sources.front()), output);
      case Shape::linked:
        return link(output);
      case Shape::joined:
        return join_sources(output);
      case Shape::packed:
        return pack(nullptr, finished_images(), output);
      case Shape::repacked:
        return repack(output);
      case Shape::merged:
        return pack(nullptr, {}, output, merge_words());
    }
  }

  /// With the options of `source`, or of the whole module if that is null.
  void pack(const Source* source, const Images& images, const std::string& output,
            Strings words = {}) {
    const bool is_result = output == rules_.result;
    Rule rule{.output = output,
              .comment = "packing " + file_name_of(output),
              .words = {"step", "pack", "--packer=--create=" + output},
              .layers = module_.layers,
              .links = module_.shape == Shape::linked && source == nullptr,
              .check = is_result ? check_of_finished_images() : Strings()};
    if (is_result && fatbin_.is("IMAGE")) {
      write_image(rule, images.at(0).file);
      return;
    }
    for (std::string_view word : words) {
      extend(rule.inputs, consume(word, "--merge=") ? Strings{std::string(word)} : Strings());
    }
    extend(words, fatbin_.is("RELOCATABLE") ? Strings{"--packer=--device-c"} : Strings());
    if (is_result && fatbin_.has_preprocessor() && !fatbin_.is("RELOCATABLE")) {
      words.emplace_back("--needs-content");
    }
    if (is_result && fatbin_.is("INCLUDE_FILE")) {
      rule.further_outputs = {fatbin_.target["FATBIN_INCLUDE_FILE"]};
      words.push_back("--packer=--embedded-fatbin=" + rule.further_outputs.front());
    }
    for (const Image& image : images) {
      words.push_back(image.word());
      rule.inputs.push_back(image.file);
    }
    extend(words, compression_words(fatbin_));
    pass(rule, distinct(words));
    rule.layers.push_back(source != nullptr ? source->layer.name : "");
    rule.words.push_back(
        "--source-name=" +
        file_name_of((source != nullptr ? *source : fatbin_.sources.front()).file));
    extend(rule.words, rules_.keyword_word("FATBIN_OPTIONS", "pack-options"));
    extend(rule.words, compilation_.ptxas_words());
    extend(rule.words, tileiras_words(fatbin_, rules_));
    rules_.add(rule);
  }

 private:
  void pass(Rule& rule, const Strings& words) {
    constexpr std::size_t longest_on_command_line = 1000;
    if (join(words, " ").size() <= longest_on_command_line) {
      extend(rule.words, words);
    } else {
      rules_.pass_in_file(rule, formatted("pack{}{}.words", ++lists_, module_.part), words);
    }
  }

  void write_image(Rule& rule, const std::string& image) {
    if (extension_of(image) != fatbin_.extension()) {
      const bool is_optix = fatbin_.keywords["IMAGE"] == "optix-ir";
      throw Error("the front end for '{}' cannot make the IMAGE {}.{}",
                  fatbin_.sources.front().file, fatbin_.keywords["IMAGE"],
                  is_optix ? " That needs a .cu file, and COMPILER nvcc or nvrtc." : "");
    }
    rule.comment = "writing " + file_name_of(rule.output);
    rule.words.push_back("--bare=" + rule.inputs.emplace_back(image));
    rules_.add(rule);
  }

  [[nodiscard]] Strings check_of_finished_images() const {
    if (!fatbin_.is("ARCHITECTURES") || !(fatbin_.are_images_finished() || fatbin_.may_merge())) {
      return {};
    }
    const Architectures named =
        Architectures::read(fatbin_.keywords["ARCHITECTURES"],
                            [&]() -> const Toolkit& { return fatbin_.required_toolkit(); });
    Strings words = {"step", "expect", "--arch=" + join(names_of(named.all()), ",")};
    extend(words, fatbin_.are_images_finished() ? Strings() : Strings{"--if-finished"});
    extend(words, files_of(module_.sources));
    return words;
  }

  [[nodiscard]] Images images_of(const Source& source) const {
    Images images;
    for (const Arch arch : module_.gpus.all()) {
      const Compiled* compiled = compilation_.of(source, arch);
      if (compiled == nullptr) {
        // LTO IR names no architecture, and serves all from the lowest on.
        return {{arch.name(), source.file}};
      }
      if (!compiled->cubin.empty()) {
        images.push_back({fatbin_.tileiras ? "auto" : arch.name(), compiled->cubin});
      }
      if (fatbin_.is("LTO") || module_.gpus.ptx.contains(arch)) {
        images.push_back(
            {(fatbin_.is("LTO") ? arch : pass_for(fatbin_, arch)).name(), compiled->portable});
      }
    }
    return images;
  }

  [[nodiscard]] Images finished_images() const {
    Images images;
    for (const std::string& file : files_of(module_.sources)) {
      if (!fatbin_.is(file.ends_with(".ptx") ? "NO_PTX" : "NO_CUBIN")) {
        images.push_back({"auto", file});
      }
    }
    if (images.empty()) {
      throw Error("NO_CUBIN leaves no image of these sources. Drop it.");
    }
    return images;
  }

  void repack(const std::string& output) {
    fatbin_.keywords.refuse(
        "DEBUG LINEINFO NO_PTX NO_CUBIN INCLUDE_FILE PTXAS_OPTIONS FATBIN_OPTIONS",
        "the fatbin is packed already.");
    const std::string& file = module_.sources.front()->file;
    Rule rule{output,
              formatted("repacking {}.fatbin", fatbin_.name),
              {"repack", file, "-o", output},
              {file}};
    for (std::string_view word : compression_words(fatbin_)) {
      if (consume(word, "--compress=") || consume(word, "--usual-mode=")) {
        rule.words.push_back(formatted("--compress-mode={}", word));
      }
    }
    rule.check = check_of_finished_images();
    rules_.add(rule);
  }

  /// With these the pack step merges the sources, if they are finished fatbins.
  [[nodiscard]] Strings merge_words() const {
    Strings words = prefixed("--merge=", files_of(module_.sources));
    for (const auto& [keyword, values] : fatbin_.keywords.uses()) {
      if (fatbin_.is(keyword) && (keyword.ends_with("_OPTIONS") ||
                                  is_one_of(keyword,
                                            "DEBUG LINEINFO FAST_MATH NO_PTX NO_CUBIN "
                                            "PTX_ARCHITECTURE SUPPORTED_ARCHITECTURES"))) {
        words.push_back("--not-for-merge=" + keyword);
      }
    }
    return words;
  }

  /// Linkers take one piece of LTO IR from a container, and nothing merges LTO IR. So a library of
  /// several sources has a container for each, back to back, as a static library's object has.
  void join_sources(const std::string& output) {
    fatbin_.keywords.refuse("INCLUDE_FILE",
                            "an LTO library of several sources has several containers.");
    Rule rule{output,
              formatted("joining {}.fatbin", fatbin_.name),
              {"step", "concatenate", "-o", output}};
    for (const Source* source : module_.sources) {
      if (source->front_end != FrontEnd::none) {
        pack(source, images_of(*source), rule.inputs.emplace_back(source->stem + ".fatbin"));
      } else if (is_one_of(extension_of(source->file), ".fatbin .o .obj .a .lib")) {
        rule.inputs.push_back(source->file);
      } else {
        throw Error("give '{}' an add_fatbin of its own, and name that in LINK_LIBRARIES.",
                    source->file);
      }
    }
    pass(rule, prefixed("--input=", rule.inputs));
    rules_.add(rule);
  }

  /// What all links of the module have in common.
  [[nodiscard]] Rule link_rule() const {
    const Toolkit& toolkit = fatbin_.required_toolkit();
    Rule rule{.output = "",
              .comment = "",
              .words = compilation_.ptxas_words(),
              .layers = module_.layers,
              .links = true};
    rule.words.push_back("--program=" + rule.inputs.emplace_back(toolkit.program("nvlink")));
    extend(rule.words, rules_.keyword_word("NVLINK_OPTIONS", "options"));
    extend(rule.words, fatbin_.is("LTO") ? Strings{"--nvvm=" + nvvm_folder(fatbin_)} : Strings());
    extend(rule.words, fatbin_.may_merge() ? Strings{"--unless-finished"} : Strings());
    if (fatbin_.is("RELOCATABLE")) {
      rule.words.emplace_back("--relocatable");
    } else if (fatbin_.has_device_runtime ||
               (fatbin_.is("LTO") && toolkit.version < Version{12, 9})) {
      // The nvlink of CUDA 12.4 insists on it for LTO, used or not.
      const std::string runtime = toolkit.file({"libcudadevrt.a", "cudadevrt.lib"});
      if (runtime.empty()) {
        throw Error("CUDA::cudadevrt is not in {}. Install CUDA's cudart package.", toolkit.root);
      }
      rule.words.push_back("--device-runtime=" + rule.inputs.emplace_back(runtime));
    }
    return rule;
  }

  [[nodiscard]] Strings link_inputs(Arch arch, bool for_ptx) {
    Strings inputs;
    for (const Source* source : module_.sources) {
      const Compiled* compiled = compilation_.of(*source, arch);
      std::string& input = inputs.emplace_back(source->file);
      if (compiled != nullptr && fatbin_.is("LTO") && !source->layer.name.empty()) {
        // Only a container can tell the linker of this source's own options.
        input = formatted("{}.{}.fatbin", source->stem, arch.name());
        if (!for_ptx || !module_.gpus.real.contains(arch)) {
          pack(source, {{arch.name(), compiled->portable}}, input);
        }
      } else if (compiled != nullptr) {
        input = for_ptx || compiled->cubin.empty() ? compiled->portable : compiled->cubin;
      }
    }
    for (const Record* library : fatbin_.libraries) {
      extend(inputs, fatbin_.is("RELOCATABLE") ? Strings() : Strings{file_of_fatbin(*library)});
    }
    return inputs;
  }

  Image link_for(Arch arch, bool for_ptx, Rule rule) {
    rule.output = formatted("linked-{}.{}", arch.name(), for_ptx ? "ptx" : "cubin");
    rule.comment = formatted("linking for {}_{}", for_ptx ? "compute" : "sm", arch.name());
    rule.words.push_back("--arch=" + arch.name());
    if (for_ptx && module_.gpus.real.contains(arch) && !module_.gpus.named_ptx.contains(arch)) {
      rule.words.emplace_back("--if-possible");
    }
    const Strings inputs = link_inputs(arch, for_ptx);
    Strings words = prefixed("--input=", inputs);
    extend(rule.inputs, inputs);
    for (const Archive& archive : fatbin_.archives) {
      words.push_back("--archives=" + rule.inputs.emplace_back(archive.files));
    }
    rules_.pass_in_file(rule, rule.output + ".words", words);
    return {arch.name(), rules_.add_step("nvlink", rule)};
  }

  void link(const std::string& output) {
    const Rule rule = link_rule();
    Images images;
    for (const Arch arch : module_.gpus.all()) {
      if (module_.gpus.real.contains(arch)) {
        images.push_back(link_for(arch, false, rule));
      }
      if (module_.gpus.ptx.contains(arch)) {
        images.push_back(link_for(arch, true, rule));
      }
    }
    Strings words = fatbin_.may_merge() ? merge_words() : Strings();
    extend(words, fatbin_.is("RELOCATABLE") ? Strings() : Strings{"--packer=--link"});
    words.emplace_back("--skip-empty");
    pack(nullptr, images, output, words);
  }

  const Fatbin& fatbin_;
  const Module& module_;
  RuleWriter& rules_;
  Compilation compilation_;
  int lists_ = 0;
};

/// The texts are provided at the end of the project; see options.cpp.
void add_files_of_options(const Fatbin& fatbin) {
  Context& context = fatbin.context;
  Strings names = {"all"};
  for (const Layer* layer : fatbin.layers()) {
    names.push_back(layer->name);
  }
  for (const std::string& name : names) {
    const std::string path = formatted("{}/{}", fatbin.folder(), name);
    context.generate(fatbin.name, path + ".options",
                     refer(fatbin.name, "OPTIONS_" + identifier_for(name)));
    if (fatbin.has_preprocessor()) {
      context.generate(fatbin.name, path + ".macros",
                       refer(fatbin.name, "MACROS_" + identifier_for(name)));
    }
  }
  if (!fatbin.additions.empty()) {
    context.write(fatbin.folder() + "/linked.options", "--relocatable-code\n");
    context.write(fatbin.folder() + "/linked.macros", "\n");
  }
}

void add_files_for_preprocessor(const Fatbin& fatbin, Strings passes) {
  Context& context = fatbin.context;
  // A file and not an option, so that a change of it concerns only the sources that read it.
  std::set<std::uint32_t> numbers;
  for (const Arch arch : fatbin.gpus.all()) {
    numbers.insert(pass_for(fatbin, arch).sm * 10);
  }
  Strings names;
  for (const std::uint32_t number : numbers) {
    names.push_back(std::to_string(number));
  }
  context.write(fatbin.folder() + "/fatbin_arch_list.h",
                render("arch_list.h.in", {{"ARCH_LIST", join(names, ",")}}));

  // For `fatbin same-ptx`, which must not take the files of an earlier configuration.
  std::erase_if(passes, [&](const std::string& file) {
    return !file.ends_with(".ptx") || fatbin.is("IMAGE");
  });
  const Strings keys = fatbin.variants.keys();
  std::string text;
  for (const std::string& config : context.folder.for_each_config(context.folder.config)) {
    for (const std::string& key : keys.empty() ? Strings{""} : prefixed("/", keys)) {
      for (const std::string& file : passes) {
        text += formatted("{}{}/{}\n", config, key, file).substr(1);
      }
    }
  }
  context.write(formatted("{}/{}.fatbin.dir/passes.txt", context.folder.name, fatbin.name), text);
  show_to_editors(fatbin);
}

/// The list is written anew whenever a variant has changed, so it stands for them all.
void add_variant_files(const Fatbin& fatbin) {
  Context& context = fatbin.context;
  const Variants& variants = fatbin.variants;
  const std::string& list = fatbin.target["FATBIN_FILE"];
  const std::string draft =
      formatted("{}/{}.fatbin.dir/variants.json", context.folder.name, fatbin.name);
  context.write(draft, variants.list(stem_of(list), fatbin.extension()));
  Strings words = {
      "OUTPUT", list, "COMMAND", context.folder["CMAKE_COMMAND"],        "-E",       "copy",
      draft,    list, "COMMENT", fatbin.name + ": listing the variants", "VERBATIM", "DEPENDS",
      draft};
  const Strings keys = variants.keys();
  for (std::size_t index = 0; index < keys.size(); ++index) {
    context.write(formatted("{}/{}/fatbin_variant.h", fatbin.folder(), keys[index]),
                  variants.header(variants.rows[index]));
    words.push_back(variant_file(list, keys[index], fatbin.extension()));
  }
  context.script.call("add_custom_command", words);
}

}  // namespace

void add_rules(const Fatbin& fatbin) {
  Context& context = fatbin.context;
  context.make_folder(fatbin.folder());
  for (const char* property : {"FATBIN_FILE", "FATBIN_INCLUDE_FILE"}) {
    context.make_folder(fatbin.target.has(property) ? parent_of(fatbin.target[property])
                                                    : fatbin.folder());
  }
  add_files_of_options(fatbin);

  RuleWriter rules(fatbin);
  Strings passes;
  Strings merge = {"--own-parts"};
  for (const Module& module : fatbin.modules) {
    const std::string output =
        fatbin.modules.size() == 1 ? rules.result : module.part.substr(1) + ".fatbin";
    ModuleRules of_module(fatbin, module, rules);
    of_module.add(output);
    extend(passes, of_module.passes());
    merge.push_back("--merge=" + output);
  }
  if (fatbin.modules.size() > 1) {
    const bool is_linked = std::ranges::count(fatbin.modules, Shape::single, &Module::shape) == 0;
    extend(merge, is_linked && !fatbin.is("RELOCATABLE") ? Strings{"--packer=--link"} : Strings());
    const Module whole{Shape::merged, {}};
    ModuleRules(fatbin, whole, rules).pack(nullptr, {}, rules.result, merge);
  }
  rules.finish();

  if (fatbin.has_preprocessor()) {
    add_files_for_preprocessor(fatbin, passes);
  }
  if (!fatbin.variants.macros.empty()) {
    add_variant_files(fatbin);
  }
}

}  // namespace fatbin::plan
