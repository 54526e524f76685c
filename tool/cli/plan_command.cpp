#include "cli/step_commands.hpp"
#include "plan/plan.hpp"
#include "support/file.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

int run_plan(const Arguments& arguments) {
  const std::string& path = arguments.operands().front();
  const std::string folder = parent_of(plain_path(path));
  const std::unique_ptr<Host> host = this_host(parent_of(folder));
  const std::string memory_file = folder + "/memory";
  plan::Session session{*host, plan::Memory(host->read(memory_file).value_or(Blob()).bytes())};
  // On Windows, CMake writes line breaks as CRLF.
  const plan::Script script =
      plan::make_plan(replace_all(read_file(path).bytes(), "\t\r\n", "\t\n"), session);

  std::ranges::for_each(script.folders, make_folder);
  for (const auto& [file, text] : script.files) {
    if (const std::optional<Blob> old = host->read(file); !old || old->bytes() != text) {
      make_folder(parent_of(file));
      write_file(file, Rope(text));
    }
  }
  write_file(memory_file, Rope(session.memory.text()));
  write_file(arguments.required("output"), Rope(script.text()));
  return 0;
}

}  // namespace

Command plan_command() {
  return {"plan",
          "REQUEST -o FILE",
          "Turn a request from Fatbin's CMake functions into rules.",
          Command::Operands::one,
          {{"output", "o", "FILE", "The script for CMake to include."}},
          run_plan};
}

}  // namespace fatbin
