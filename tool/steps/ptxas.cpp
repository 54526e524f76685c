#include "steps/ptxas.hpp"

#include "image/compatibility.hpp"
#include "image/ptx.hpp"
#include "steps/later_stages.hpp"
#include "steps/nvlink.hpp"
#include "support/error.hpp"
#include "support/platform.hpp"
#include "toolkit/host.hpp"

namespace fatbin {
namespace {

bool knows_ptxas(Strings sccache) {
  sccache.emplace_back("--version");
  const std::string answer = Transcript::of(sccache).text;
  std::string_view text = answer;
  return consume(text, "sccache ") && Version::consume(text) >= Version{0, 9};
}

}  // namespace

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

int run_recorded_ptxas(const std::string& record, const std::string& output) {
  const Blob text = read_file(record);
  Strings command = split(text.bytes().substr(0, text.bytes().find("\n\n")), "\n");
  extend(command, {"-o", output});
  return status_of(command);
}

void PtxasStep::run() const {
  const TemporaryPath cubin = output.scratch();
  Strings command = {program, "-arch=sm_" + arch.name(), "-m64"};
  extend(command, ptxas_options);
  extend(command, ask_for_later_stages(nvcc, options, arch).ptxas);
  command.push_back(ptx);
  const auto is_launcher = [&](std::string_view name) {
    return std::ranges::count(launcher, name, stem_of) != 0;
  };
  const TemporaryPath record = output.scratch(".i");
  Strings whole = is_launcher("ccache") || (is_launcher("sccache") && knows_ptxas(launcher))
                      ? launcher
                      : Strings();
  if (is_launcher("ccache")) {
    write_file(record.path(),
               Rope(formatted(
                   "{}\n\n{}\n{}", join(command, "\n"),
                   std::filesystem::last_write_time(to_path(program)).time_since_epoch().count(),
                   read_file(ptx).bytes())));
    command = {tool, std::string(recorded_command_option), "-c", record.path()};
  }
  extend(whole, command);
  extend(whole, {"-o", cubin.path()});
  run_program(whole);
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
