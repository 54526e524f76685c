#include "steps/ptxas.hpp"

#include "image/compatibility.hpp"
#include "image/ptx.hpp"
#include "steps/later_stages.hpp"
#include "steps/nvlink.hpp"
#include "support/error.hpp"
#include "support/platform.hpp"

namespace fatbin {

void prepare_ptx(const std::string& source, Arch arch, const StepOutput& output) {
  const Blob file = read_file(source);
  output.commit(about(source, [&] {
    require_content(file.bytes());
    Blob text(assemblable_ptx(c_string(file.bytes())));
    const auto target = ptx_target(text.bytes());
    if (!target) {
      throw Error("not PTX: there is no '.target sm_N'");
    }
    verify_ptx(text.bytes());
    if (links_into(Kind::ptx, *target, arch) == Fit::no || target->suffix > arch.suffix) {
      throw Error("the PTX targets sm_{0}, so it cannot serve {1}; set ARCHITECTURES to {0}",
                  target->name(), arch.name());
    }
    return text;
  }));
}

void PtxasStep::run() const {
  const TemporaryPath cubin = output.scratch();
  Strings command = {program, "-arch=sm_" + arch.name(), "-m64"};
  extend(command, ptxas_options);
  extend(command, ask_for_later_stages(nvcc, options, arch).ptxas);
  extend(command, {ptx, "-o", cubin.path()});
  run_program(command);
  if (!options.needs_own_link()) {
    output.commit(read_file(cubin.path()));
    return;
  }
  const std::filesystem::path assembler = to_path(program);
  NvlinkStep{
      .program = from_path(assembler.parent_path() / "nvlink") + from_path(assembler.extension()),
      .nvcc = nvcc,
      .inputs = {cubin.path()},
      .arch = arch,
      .options = options,
      .output = output}
      .run();
}

}  // namespace fatbin
