#include "steps/host_link.hpp"

#include "embed/template.hpp"
#include "support/error.hpp"
#include "support/file.hpp"
#include "support/process.hpp"

namespace fatbin {
namespace {

/// In the words of GNU ld, lld, gold and mold.
bool has_overflowed(const Transcript& link) {
  return link.status != 0 &&
         (contains(link.text, "relocation truncated") || contains(link.text, " out of range") ||
          contains(link.text, " overflow"));
}

}  // namespace

int run_host_link(Strings command) {
  if (command.empty()) {
    throw Error("name the command after --");
  }
  const TemporaryPath folder = temporary_folder();
  Transcript link = Transcript::of(command, folder.path());
  if (has_overflowed(link)) {
    const std::string script = folder.path() + "/device_code_last.ld";
    write_file(script, Rope(render("device_code_last.ld.in", {})));
    extend(command, {"-Xlinker", "-T", "-Xlinker", script});
    if (Transcript again = Transcript::of(command, folder.path()); again.status == 0) {
      link = std::move(again);
    } else {
      link.text +=
          "fatbin: if device code is the cause, link with GNU ld or lld, which can move it.\n";
    }
  }
  std::fwrite(link.text.data(), 1, link.text.size(), stderr);
  return link.status;
}

}  // namespace fatbin
