#include "steps/nvcc.hpp"

#include <algorithm>

#include "container/input.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

/// nvcc splits the value at commas, removes one level of backslashes, and hands the rest to a shell
/// between double quotes.
std::string protect_definition(const std::string& definition) {
  if (contains(definition, "\n")) {
    throw Error("the definition '{}' has a line break, which no macro can hold",
                printable(definition));
  }
  std::string text;
  for (const char c : definition) {
    if (!on_windows && (c == '\\' || c == '$' || c == '`')) {
      text += "\\\\";
    }
    if (c == '\\' || c == ',' || c == '"') {
      text += '\\';
    }
    text += c;
  }
  return text;
}

/// For text that nvcc hands to a shell with no way to protect it.
std::string refuse_any_of(const std::string& text,
                          std::initializer_list<std::string_view> dangers) {
  for (const std::string_view danger : dangers) {
    if (contains(text, danger)) {
      throw Error("nvcc would let a shell interpret {} in '{}'; {}", printable(danger),
                  printable(text),
                  text.starts_with("-D") ? "use COMPILE_DEFINITIONS" : "leave it out");
    }
  }
  return text;
}

bool uses_ccache(const Strings& launcher) {
  return std::ranges::any_of(
      launcher, [](const std::string& word) { return to_path(word).stem() == "ccache"; });
}

Strings phase_options(const FrontEndJob& job, bool has_ltoir_phase) {
  const std::string arch = job.arch.name();
  if (job.output.path().ends_with(".optixir")) {
    return {"--optix-ir", "-arch=compute_" + arch};
  }
  if (!job.options.lto()) {
    return {"-ptx", "-arch=compute_" + arch};
  }
  if (has_ltoir_phase) {
    return {"-ltoir", "-dlto", "-arch=sm_" + arch};
  }
  return {"-fatbin", formatted("-gencode=arch=compute_{0},code=lto_{0}", arch),
          "-Xfatbin=-compress=false"};
}

Strings preprocessor_options(const FrontEndJob& job) {
  Strings words = {"-include", job.depfile.arch_list};
  for (const std::string& definition : job.definitions) {
    words.push_back("-D" + protect_definition(definition));
  }
  for (const auto& [option, folders] :
       {std::pair("-I", job.include_folders), {"-isystem=", job.system_folders}}) {
    for (const std::string& folder : folders) {
      refuse_any_of(folder, {"`", "\"", "\n"});
      words.push_back(option + (contains(folder, ",") ? '"' + folder + '"' : folder));
    }
  }
  for (const std::string& type : job.unsigned_types) {
    extend(words, type == "char" ? Strings{"-Xcicc=--unsigned_chars", "-Xcompiler=-funsigned-char"}
                                 : Strings{"-Xcicc=--unsigned_wchar_t"});
  }
  return words;
}

Strings users_options(const FrontEndJob& job, const std::string& label) {
  const CompileOptions& options = job.options;
  Strings words;
  for (const NvccOption& option : options.all()) {
    // `nvcc -ptx` runs a ptxas only to check, which would say everything twice.
    if (option.name != "-Xptxas" && option.name != "-res-usage" && option.name != "-keep-dir") {
      for (const std::string& word : option.words) {
        words.push_back(refuse_any_of(word, {"`", "$(", "\n"}));
      }
    }
  }
  if (options.has("-maxrregcount")) {
    words.emplace_back("-Xptxas=-w");  // The checking ptxas warns about any register limit.
  }
  if (options.relocatable()) {
    words.emplace_back("-rdc=true");
  }
  if (options.has("-keep") || options.has("-save-temps")) {
    // The passes of a source run at once, and would overwrite each other's files.
    const std::string folder =
        formatted("{}/{}.{}", options.last("-keep-dir").value_or("kept"), label, job.arch.name());
    make_folder(folder);
    words.push_back("--keep-dir=" + refuse_any_of(folder, {"`", "$", "\""}));
  }
  return words;
}

std::string_view advice_for(const Transcript& run) {
  // Linux's limit for one argument, which is how nvcc hands a command to the shell.
  constexpr std::size_t longest_argument = 128 << 10;
  if (contains(run.text, "unsupported GNU version") ||
      contains(run.text, "unsupported clang version")) {
    return "the host compiler is too new for this nvcc; name an older one with "
           "CMAKE_CUDA_HOST_COMPILER, or use COMPILER nvrtc, which needs none";
  }
  if (contains(run.text, "Argument list too long") ||
      join(run.command, "\" \"").size() > longest_argument) {
    return "the definitions and include folders are too many for nvcc's command lines; "
           "move the definitions to a header";
  }
  return "";
}

}  // namespace

void NvccStep::run(const FrontEndJob& job) const {
  const TemporaryPath compiled = job.output.scratch();
  const TemporaryPath dependencies = job.output.scratch(".new.d");

  Strings command = launcher;
  extend(command, {job.program, "-forward-unknown-to-host-compiler"});
  extend(command, phase_options(job, has_ltoir_phase));
  extend(command, preprocessor_options(job));
  extend(command, users_options(job, label));
  if (!stands_for.empty()) {
    // The names in an anonymous namespace have a hash of this, which would be a path of the build.
    extend(command,
           {"-Xcicc=--orig_src_path_name", formatted("-Xcicc=\"{}\"", fingerprint(stands_for))});
  }
  if (launcher.empty() && !on_windows) {
    // nvcc's own -MD costs a second pass of the preprocessor.
    command.push_back("-Xcompiler=-MD,-MF," + dependencies.path());
  } else {
    extend(command, {"-MD", "-MF", dependencies.path()});
  }
  if (uses_ccache(launcher)) {
    // ccache takes anything without -c or -S for a link, and nvcc refuses both beside -ptx. As a
    // linker option, -S is seen by ccache and ignored by nvcc.
    extend(command, {"--linker-options", "-S"});
  }
  extend(command, {"-x", "cu", refuse_any_of(job.source, {"`", "$", "\""}), "-o", compiled.path()});
  if (is_bare_ptx) {
    // From compute_90 on, nvcc has ptxas check the PTX. With this, ptxas reads nothing.
    command.emplace_back("-Xptxas=--version");
  }
  Transcript transcript = Transcript::of(command);
  if (is_bare_ptx) {
    transcript.text = transcript.text.substr(0, transcript.text.find("ptxas: NVIDIA (R)"));
  }
  transcript.pass_on(advice_for(transcript));

  Strings inputs = parse_depfile(read_file(dependencies.path()).bytes());
  extend(inputs, job.options.files());
  job.depfile.write(job.output.path(), inputs, command);
  job.output.commit(job.options.lto() && !has_ltoir_phase
                        ? read_any_file(compiled.path()).at(0).entries.at(0).image()
                        : read_file(compiled.path()));
}

}  // namespace fatbin
