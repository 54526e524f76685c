#include "steps/ptxas.hpp"

#include "image/compatibility.hpp"
#include "image/ptx.hpp"
#include "support/error.hpp"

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
    if (!gpus_for(Kind::ptx, *target).contains(arch.sm) || target->suffix > arch.suffix) {
      throw Error("the PTX targets sm_{0}, so it cannot serve {1}; set ARCHITECTURES to {0}",
                  target->name(), arch.name());
    }
    return text;
  }));
}

void assemble_ptx(const std::string& ptxas, const std::string& ptx, Arch arch,
                  const Strings& options, const StepOutput& output) {
  const TemporaryPath cubin = output.scratch();
  Strings command = {ptxas, "-arch=sm_" + arch.name(), "-m64"};
  extend(command, options);
  extend(command, {ptx, "-o", cubin.path()});
  run_program(command);
  output.commit(read_file(cubin.path()));
}

}  // namespace fatbin
