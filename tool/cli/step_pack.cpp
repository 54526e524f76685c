#include <algorithm>

#include "cli/pack_command.hpp"
#include "cli/step_commands.hpp"
#include "inspect/kernels.hpp"
#include "inspect/rewrite.hpp"
#include "steps/depfile.hpp"
#include "steps/later_stages.hpp"
#include "steps/merge.hpp"
#include "steps/tileiras.hpp"
#include "support/error.hpp"
#include "support/file.hpp"
#include "toolkit/host.hpp"

namespace fatbin {
namespace {

/// The keyword COMPRESS overrules the compile options, and FATBIN_OPTIONS has the last word.
Strings packer_words(const Arguments& step, Strings words) {
  if (const auto mode = step.value("compress")) {
    const Arguments from_nvcc(fatbinary_options(), words);
    words.clear();
    for (const auto& [option, value] : from_nvcc.given()) {
      if (!option.name.starts_with("compress")) {
        words.push_back(formatted("--{}{}{}", option.name, option.value.empty() ? "" : "=", value));
      }
    }
    extend(words, {"--compress-mode=" + *mode, "--compress-all"});
  }
  extend(words, step.values("packer"));
  extend(words, step.cmake_list("pack-options"));
  return words;
}

/// One for nvcc's dry run, whose own default some options do not suit.
std::optional<Arch> highest_label(const Arguments& step) {
  std::optional<Arch> highest;
  for (std::string_view word : step.values("packer")) {
    if (consume(word, "--image3=")) {
      highest = std::max(highest, ImageSpec::parse("image3", word).arch);
    }
  }
  return highest;
}

/// The parts of one build have all its options already. The user's fatbins can only be compressed.
Rope merged(const Arguments& step) {
  const Strings files = step.values("merge");
  const Blob fatbin = merge_fatbins(files);
  if (step.has("own-parts")) {
    return Rope(fatbin);
  }
  if (const auto keyword = step.value("not-for-merge")) {
    throw Error("{} cannot be used here: the fatbins are packed already", *keyword);
  }
  if (!share_a_kernel(files)) {
    throw Error(
        "{} have no kernel in common, and a GPU would get the kernels of only one; to link them, "
        "build them as RELOCATABLE",
        join(files, " and "));
  }
  const auto mode = step.has("compress") ? step.value("compress") : step.value("usual-mode");
  return mode ? repack({read_container(fatbin)}, {}, parse_compress_mode(*mode)) : Rope(fatbin);
}

/// Goes by the depfiles in the current folder. A source that only checks its settings has none.
bool sources_speak_of_kernels() {
  Strings files;
  for (const std::string& name : this_host(".")->names_in(".")) {
    extend(files, name.ends_with(".d") ? parse_depfile(read_file(name).bytes()) : Strings());
  }
  const auto runtime = std::ranges::find(files, "cuda_runtime.h", file_name_of);
  return std::ranges::any_of(files, [&](const std::string& file) {
    const bool is_cudas = runtime != files.end() && file.starts_with(parent_of(*runtime));
    return !is_cudas && contains(this_host(".")->read(file).value_or(Blob()).bytes(), "__global__");
  });
}

/// The driver would load such a module, or fail on it, only when the program runs.
Rope checked(const Arguments& step, const Rope& fatbin) {
  const Blob flat = fatbin.flatten();
  const bool is_library = has(step.values("packer"), "--device-c");
  bool has_content = !step.has("needs-content");
  for (const Entry& entry : read_container(flat).entries) {
    const bool is_unlinked = !is_library && entry.kind() == Kind::cubin && is_relocatable(entry);
    if (const Strings missing = is_unlinked ? unresolved_functions(entry) : Strings();
        !missing.empty()) {
      throw Error("the {} calls {}, which nothing defines; link it first, or add RELOCATABLE",
                  entry.describe(), name_functions(missing));
    }
    const std::optional<ImageSymbols> symbols = has_content ? std::nullopt : symbols_in(entry);
    has_content = !symbols || !symbols->kernels.empty() || !symbols->definitions.empty();
  }
  if (!has_content && sources_speak_of_kernels()) {
    throw Error(
        "the module has no kernel and no variable; name the instances of templates in KERNELS");
  }
  return Rope(flat);
}

int run_pack(const Arguments& step) {
  if (step.has("own-parts") || (step.has("merge") && are_to_be_merged(step.values("merge")))) {
    write_packed(checked(step, merged(step)),
                 Arguments(fatbinary_options(), packer_words(step, {})));
    return 0;
  }
  if (step.has("merge") && !highest_label(step)) {
    throw Error("these fatbins cannot be merged, and linking them needs a CUDA toolkit");
  }
  const CompileOptions options(take_compile_settings(step));
  for (const std::string& choice : options.overruled()) {
    if (!step.has("choices-seen")) {
      warn(formatted("'{}' has no effect, since ARCHITECTURES chooses the GPUs", choice));
    } else if (!contains(step.required("choices-seen"), choice)) {
      throw Error(
          "'{}' was not among the flags or in the environment when CMake ran, so that GPU would be "
          "missing; configure again, or name it in ARCHITECTURES",
          choice);
    }
  }
  if (step.has("bare")) {
    write_packed(Rope(read_file(step.required("bare"))),
                 Arguments(fatbinary_options(), step.values("packer")));
    return 0;
  }
  if (options.has("-enable-tile") && !options.has("-simt-only")) {
    throw Error(
        "'--enable-tile' is refused, since tile kernels would be left out, as by 'nvcc -fatbin'; "
        "give their .tilebc a fatbin of its own, and add --simt-only here");
  }
  const LaterStages stages =
      ask_for_later_stages(step.value("nvcc").value_or(""), options, highest_label(step));
  const Arguments arguments(fatbinary_options(), packer_words(step, stages.packer));
  if (!arguments.operands().empty()) {
    throw Error("stray word '{}' in FATBIN_OPTIONS", arguments.operands().front());
  }

  PackRequest request = read_pack_request(arguments);
  request.strict = true;
  if (step.has("usual-mode") && !arguments.has("compress-mode")) {
    request.options.set("compress-mode", step.required("usual-mode"));
  }
  if (step.has("no-zstd") && request.options.compression(Kind::ptx, 0).codec == Codec::zstd) {
    throw Error("the options ask for zstd, which {}; use COMPRESS speed or none",
                step.required("no-zstd"));
  }

  Strings for_jit = step.cmake_list("ptxas-options");
  extend(for_jit, stages.jit);
  if (!arguments.has("device-c")) {
    std::erase(for_jit, "--compile-only");
  }
  extend(for_jit, arguments.values("cmdline"));
  request.ptx_options = join(for_jit, " ");
  request.ltoir_options = stages.lto;
  Strings for_tile_jit = tile_options_for_jit(step.cmake_list("tileiras-options"));
  extend(for_tile_jit, arguments.values("tileir-cmdline"));
  request.tileir_options = join(for_tile_jit, " ");
  if (stages.named && request.identifier.empty()) {
    request.identifier = step.required("source-name");
  }
  std::erase_if(request.images, [&](const ImageSpec& image) {
    return step.has("skip-empty") && read_file(image.file).size() == 0;
  });
  write_packed(checked(step, pack(request)), arguments);
  return 0;
}

}  // namespace

Command pack_step_command() {
  constexpr auto repeated = Option::Count::many;
  return {
      "step pack",
      "[options]",
      "Pack, with what the compile options imply for the JIT and the linker.",
      Command::Operands::none,
      with_compile_settings(
          {{"packer", "", "WORD", "A word of the fatbinary command line.", repeated},
           {"pack-options", "", "LIST", "The user's words for it."},
           {"compress", "", "MODE", "Compress every image in this mode."},
           {"usual-mode", "", "MODE", "The mode, unless an option names one."},
           {"no-zstd", "", "REASON", "Refuse zstd."},
           {"ptxas-options", "", "LIST", "Store them for the JIT.", repeated},
           {"merge", "", "FILE", "If all these are finished, merge them instead.", repeated},
           {"bare", "", "FILE", "Write this image as it is."},
           {"own-parts", "", "", "They are parts of this build, so merge them as they are."},
           {"not-for-merge", "", "KEYWORD", "A merge cannot honour this.", repeated},
           {"skip-empty", "", "", "Leave out the images that a link could not make."},
           {"needs-content", "", "", "Refuse a module without kernels and variables."},
           {"tileiras-options", "", "LIST", "Store those that change code for the JIT.", repeated},
           {"source-name", "", "TEXT", "The identifier of images with line records."}}),
      run_pack};
}

}  // namespace fatbin
