#include "steps/llvm.hpp"

#include <map>

#include "image/kind.hpp"
#include "support/error.hpp"

namespace fatbin {
namespace {

/// libdevice asks `__nvvm_reflect("__CUDA_PREC_SQRT")` and the like. LLVM answers 0, which means
/// approximate, and only recent releases can be told otherwise. So the calls are answered here.
std::string answer_reflection(std::string_view module, CompileOptions::Precision precision) {
  std::map<std::string, int> by_question = {{"__CUDA_PREC_SQRT", precision.exact_roots ? 1 : 0},
                                            {"__CUDA_PREC_DIV", precision.exact_division ? 1 : 0}};
  if (precision.flushes_to_zero) {
    by_question["__CUDA_FTZ"] = 1;  // Otherwise the module's nvvm-reflect-ftz flag decides.
  }
  std::map<std::string, int> by_constant;
  std::string result;
  for (std::string& line : split(module, "\n")) {
    if (line.starts_with('@')) {
      for (const auto& [question, answer] : by_question) {
        if (contains(line, "c\"" + question + "\\00\"")) {
          by_constant[line.substr(0, line.find(' '))] = answer;
        }
      }
    } else if (contains(line, "call i32 @__nvvm_reflect(") && contains(line, " = ")) {
      for (const std::string& word : split(line, " ,()")) {
        if (const auto found = by_constant.find(word); found != by_constant.end()) {
          line = formatted("{} = add i32 0, {}", line.substr(0, line.find(" = ")), found->second);
        }
      }
    }
    result.append(line).push_back('\n');
  }
  return result;
}

/// With more than line directives, llc marks the PTX as debug code, which ptxas does not optimise.
std::string limit_debug_records(std::string module, const CompileOptions& options) {
  if (options.debug()) {
    return module;
  }
  const std::string field = ", emissionKind: ";
  const std::string wanted = field + (options.line_info() ? "DebugDirectivesOnly" : "NoDebug");
  for (const char* kind : {"FullDebug", "LineTablesOnly", "DebugDirectivesOnly"}) {
    module = replace_all(module, field + kind, wanted);
  }
  return module;
}

}  // namespace

void link_libdevice(const LlvmTool& llvm_link, const std::string& source,
                    const std::string& libdevice, const CompileOptions& options,
                    const StepOutput& output) {
  const Blob file = read_file(source);
  about(source, [&] {
    require_content(file.bytes());
    refuse_utf16(file.bytes());
    // LLVM refuses a byte order mark. Otherwise its messages should name the real file.
    const TemporaryPath cleaned = output.scratch(".clean.ll");
    const bool marked = file.bytes().starts_with(byte_order_mark);
    if (marked) {
      write_file(cleaned.path(), Rope(clean_text(file.bytes())));
    }
    const TemporaryPath linked = output.scratch();
    Strings command = {llvm_link.program, "-S", "--only-needed", "--internalize",
                       marked ? cleaned.path() : source};
    extend(command, llvm_link.options);
    extend(command, {libdevice, "-o", linked.path()});
    if (status_of(command) != 0) {
      throw Error(
          "{} could not link it. If a newer LLVM wrote it, set LLVM_ROOT to that one; "
          "LLVM 14 reads neither 'ptr' nor later bitcode",
          llvm_link.program);
    }
    const Blob module = read_file(linked.path());
    if (!contains(module.bytes(), "target triple = \"nvptx64")) {
      throw Error("it is not device code; its target triple must be nvptx64-nvidia-cuda");
    }
    if ((options.debug() || options.line_info()) && !contains(module.bytes(), "!llvm.dbg.cu")) {
      throw Error("DEBUG and LINEINFO need debug records in the IR, and it has none");
    }
    output.commit(
        Blob(limit_debug_records(answer_reflection(module.bytes(), options.precision()), options)));
  });
}

Strings llc_options(const CompileOptions& options) {
  const CompileOptions::Precision wanted = options.precision();
  Strings words;
  if (wanted.flushes_to_zero) {
    words.emplace_back("-denormal-fp-math-f32=preserve-sign");
  }
  if (!wanted.exact_division) {
    words.push_back(formatted("-nvptx-prec-divf32={}", options.has("-use_fast_math") ? 0 : 1));
  }
  if (!wanted.exact_roots) {
    words.emplace_back("-nvptx-prec-sqrtf32=0");
  }
  if (!wanted.fuses) {
    words.emplace_back("-nvptx-fma-level=0");
  }
  return words;
}

void run_llvm_tool(const LlvmTool& tool, const std::string& input, const StepOutput& output) {
  const TemporaryPath result = output.scratch();
  Strings command = {tool.program};
  extend(command, tool.options);
  extend(command, {input, "-o", result.path()});
  run_program(command);
  output.commit(read_file(result.path()));
}

}  // namespace fatbin
