#include "plan/front_ends.hpp"

#include "embed/template.hpp"
#include "plan/expressions.hpp"
#include "support/error.hpp"
#include "toolkit/regex.hpp"

namespace fatbin::plan {
namespace {

Strings inputs_of(const Source& source, Strings more) {
  more.push_back(source.file);
  extend(more, source.properties->list("OBJECT_DEPENDS"));
  return more;
}

Strings nvcc_words(const Fatbin& fatbin) {
  const Toolkit& toolkit = fatbin.required_toolkit();
  Strings words;
  if (fatbin.is("LTO") && !toolkit.has_option("--ltoir")) {
    words.emplace_back("--no-ltoir-phase");
  }
  if (fatbin.keywords["IMAGE"] == "ptx") {
    words.emplace_back("--bare-ptx");
  }
  if (toolkit.has_option("--frandom-seed")) {
    words.emplace_back("--has-random-seed");
  }
  return words;
}

}  // namespace

Compilation::Compilation(const Fatbin& fatbin, const Module& module, RuleWriter& rules)
    : fatbin_(fatbin), module_(module), rules_(rules) {
  for (const Source* source : module.sources) {
    std::map<Arch, std::string> passes;
    for (const Arch arch : source->front_end == FrontEnd::none ? Archs() : module.gpus.all()) {
      const Arch pass = pass_for(fatbin, arch);
      if (!passes.contains(pass)) {
        passes[pass] = passes_.emplace_back(compile(*source, pass));
      }
      Compiled& compiled = compiled_[{source, arch}] = {passes[pass]};
      if (module.gpus.real.contains(arch) && !fatbin.is("LTO")) {
        compiled.cubin = assemble(*source, compiled.portable, arch);
      }
    }
  }
}

const Compiled* Compilation::of(const Source& source, Arch arch) const {
  const auto found = compiled_.find({&source, arch});
  return found == compiled_.end() ? nullptr : &found->second;
}

Strings Compilation::ptxas_words() const {
  Strings words = rules_.keyword_word("PTXAS_OPTIONS", "ptxas-options");
  for (const Addition* addition : module_.additions) {
    words.push_back("--ptxas-options=" +
                    refer(fatbin_.name, "PTXAS_OPTIONS_" + addition->layer.name));
  }
  return words;
}

Strings Compilation::layers_of(const Source& source) const {
  Strings layers = module_.layers;
  layers.push_back(source.layer.name);
  return layers;
}

/// The KERNELS of a call belong to that call's first CUDA source, or else to the module's.
Strings Compilation::kernels_of(const Source& source) const {
  Strings kernels;
  const auto add = [&](const Keywords& keywords, Sources candidates) {
    candidates.insert(candidates.end(), module_.sources.begin(), module_.sources.end());
    const auto first = std::ranges::find(candidates, fatbin_.compiler, &Source::front_end);
    if (keywords.has("KERNELS") && first == candidates.end()) {
      throw Error("KERNELS needs a source in CUDA C++ for each architecture.");
    }
    extend(kernels,
           keywords.has("KERNELS") && *first == &source ? keywords.list("KERNELS") : Strings());
  };
  add(fatbin_.keywords, {});
  for (const Addition* addition : module_.additions) {
    add(addition->keywords, addition->sources);
  }
  return kernels;
}

std::string Compilation::compile(const Source& source, Arch arch) {
  if (source.front_end == fatbin_.compiler || !kernels_of(source).empty()) {
    return compile_cuda(source, arch);
  }
  if (source.front_end == FrontEnd::ptx) {
    return rules_.add_step(
        "ptx", {formatted("{}.{}.ptx", source.stem, arch.name()),
                formatted("reading {} for compute_{}", file_name_of(source.file), arch.name()),
                {source.file, "--arch=" + arch.name()},
                inputs_of(source, {})});
  }
  return source.front_end == FrontEnd::llvm ? compile_llvm(source, arch) : source.file;
}

/// The extension of the result tells the step what to make.
std::string Compilation::compile_cuda(const Source& source, Arch arch) {
  const bool is_optix = fatbin_.keywords["IMAGE"] == "optix-ir" && !fatbin_.clang;
  Rule rule{
      .output = formatted("{}.{}.{}", source.stem, arch.name(),
                          fatbin_.is("LTO") ? "ltoir"
                          : is_optix        ? "optixir"
                                            : "ptx"),
      .comment = formatted("compiling {} for compute_{}", file_name_of(source.file), arch.name()),
      .words = {source.file, "--arch=" + arch.name()},
      .inputs = inputs_of(source, fatbin_.generated_headers),
      .layers = layers_of(source),
      .preprocesses = true};
  instantiate_kernels(source, arch, rule);
  extend(rule.words, rules_.up.empty() ? Strings() : Strings{"--variant"});
  const auto run = [&](const std::string& stage, const std::string& program) {
    rule.words.push_back("--program=" + rule.inputs.emplace_back(program));
    return rules_.add_step(stage, std::move(rule));
  };
  if (source.front_end == FrontEnd::nvrtc) {
    rule.comment += " with NVRTC";
    return run("nvrtc", nvrtc_library(fatbin_));
  }
  rule.words.push_back(formatted("--label={}.{}", rules_.label, source.stem));
  if (!fatbin_.clang) {
    extend(rule.words, nvcc_words(fatbin_));
    return run("nvcc", fatbin_.required_toolkit().nvcc);
  }
  fatbin_.clang->require(fatbin_.context.host, arch);
  rule.comment += " with clang";
  extend(rule.words, prefixed("--platform=", clang_options(fatbin_)));
  // clang 22 knows these GPUs of CUDA 13, and then picks the PTX of 12.9, which lacks them.
  if (arch.sm == 88 || arch.sm == 110) {
    rule.words.emplace_back("--platform=--cuda-feature=+ptx90");
  }
  return run("clang", fatbin_.clang->program);
}

/// A compiler with host code gets a source that includes the user's, and launches each kernel.
void Compilation::instantiate_kernels(const Source& source, Arch arch, Rule& rule) {
  const Strings kernels = kernels_of(source);
  if (kernels.empty()) {
    return;
  }
  if (source.front_end == FrontEnd::nvrtc) {
    rules_.pass_in_file(rule, formatted("{}.{}.kernels", source.stem, arch.name()),
                        prefixed("--kernel=", kernels));
    return;
  }
  const std::string name = formatted("{}{}.kernels.cu", source.stem, module_.part);
  rule.words.front() = rules_.up + name;
  rule.words.push_back("--stands-for=" + source.file);
  const std::string& path = rule.inputs.emplace_back(formatted("{}/{}", fatbin_.folder(), name));
  if (shared_outputs_.insert(name).second) {
    std::string text = formatted("#include \"{}\"\n", source.file);
    for (std::size_t index = 0; index < kernels.size(); ++index) {
      text += render("kernel.cu.in",
                     {{"NUMBER", std::to_string(index + 1)}, {"KERNEL", kernels[index]}});
    }
    fatbin_.context.generate(fatbin_.name, path, text);
  }
}

/// All architectures of a source share this rule.
std::string Compilation::link_libdevice(const Source& source) {
  std::string linked = formatted("{}{}.linked.ll", source.stem, module_.part);
  if (!shared_outputs_.insert(linked).second) {
    return linked;
  }
  const std::string library = libdevice(fatbin_);
  const std::string& program = fatbin_.llvm->link;
  Rule rule{linked,
            formatted("linking {} with libdevice", file_name_of(source.file)),
            {source.file, "--program=" + program, "--libdevice=" + library},
            inputs_of(source, {library, program}),
            layers_of(source)};
  extend(rule.words, rules_.keyword_word("LLVM_LINK_OPTIONS", "options"));
  for (const std::string& option : fatbin_.keywords.list("LLVM_LINK_OPTIONS")) {
    if (is_one_of(extension_of(option), ".ll .bc")) {
      rule.inputs.push_back(substitute(option, "^--?[a-z-]+=", ""));
    }
  }
  return rules_.add_step("llvm-link", rule);
}

std::string Compilation::compile_llvm(const Source& source, Arch arch) {
  const Llvm& llvm = *fatbin_.llvm;
  const auto stage = [&](const std::string& name, std::string_view extension, std::string_view verb,
                         const std::string& input, const Strings& options) {
    const std::string& program = name == "opt" ? llvm.opt : llvm.llc;
    // opt needs the GPU too, or it folds __nvvm_reflect("__CUDA_ARCH") wrongly.
    Rule rule{formatted("{}.{}.{}", source.stem, arch.name(), extension),
              formatted("{} {} for compute_{}", verb, file_name_of(source.file), arch.name()),
              {input, "--program=" + program, "--options=-mcpu=" + llvm.gpu_for(arch)},
              {input, program},
              name == "opt" ? Strings() : layers_of(source)};
    extend(rule.words, prefixed("--options=", options));
    extend(rule.words, rules_.keyword_word(upper_case(name) + "_OPTIONS", "options"));
    return rules_.add_step(name, rule);
  };
  Strings for_opt;
  if (find_first(fatbin_.keywords["OPT_OPTIONS"], "-passes|(?:^|[;:])-O[0-3sz]").empty()) {
    for_opt.push_back(formatted("-passes=default<O{}>", fatbin_.is("DEBUG") ? 0 : 3));
  }
  // LLVM 14 would write a folder into each .file directive, which ptxas refuses.
  Strings for_llc = {"-march=nvptx64", "-dwarf-directory=false"};
  if (fatbin_.is("DEBUG") && find_first(fatbin_.keywords["LLC_OPTIONS"], "(?:^|[;:])-O").empty()) {
    for_llc.emplace_back("-O0");
  }
  const std::string optimised = stage("opt", "bc", "optimising", link_libdevice(source), for_opt);
  return stage("llc", "ptx", "compiling", optimised, for_llc);
}

std::string Compilation::assemble(const Source& source, const std::string& portable, Arch arch) {
  const bool is_tile = source.front_end == FrontEnd::tileir;
  const std::string& program =
      is_tile ? fatbin_.tileiras->program : fatbin_.required_toolkit().program("ptxas");
  Rule rule{formatted("{}.{}.cubin", source.stem, arch.name()),
            formatted("assembling {} for sm_{}", is_tile ? file_name_of(source.file) : source.stem,
                      arch.name()),
            {portable, "--arch=" + arch.name(), "--program=" + program},
            {portable, program}};
  if (!is_tile) {
    rule.layers = layers_of(source);
    extend(rule.words, ptxas_words());
    return rules_.add_step("ptxas", rule);
  }
  const Folder& folder = fatbin_.context.folder;
  fatbin_.context.make_folder(folder.name + folder.config);
  extend(rule.inputs, inputs_of(source, {}));
  extend(rule.words, tileiras_words(fatbin_, rules_));
  extend(rule.words, {"--known-options=" + join(fatbin_.tileiras->options, ","),
                      "--newest-bytecode=" + fatbin_.tileiras->newest_bytecode.name(),
                      formatted("--remarks-file={}{}/{}.remarks.yaml", folder.name, folder.config,
                                fatbin_.name)});
  return rules_.add_step("tileiras", rule);
}

Strings tileiras_words(const Fatbin& fatbin, const RuleWriter& rules) {
  if (!fatbin.tileiras) {
    return {};
  }
  Strings options;
  if (const Strings triple = split(fatbin.context.folder.triple(), "-"); triple.size() == 2) {
    options = {"--host-arch=" + triple[0], "--host-os=" + triple[1]};
  }
  if (fatbin.is("DEBUG") || fatbin.is("LINEINFO")) {
    options.emplace_back(fatbin.is("DEBUG") ? "--device-debug" : "--lineinfo");
  }
  // The user's options come last, and so replace these.
  Strings words = prefixed("--tileiras-options=", options);
  extend(words, rules.keyword_word("TILEIRAS_OPTIONS", "tileiras-options"));
  return words;
}

}  // namespace fatbin::plan
