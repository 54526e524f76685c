#include "support/process.hpp"

#include <system_error>

#include "support/error.hpp"
#include "support/file.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

int status_with_log(const Strings& command, std::FILE* log) {
  try {
    return spawn(command, log);
  } catch (const std::system_error& failure) {
    throw Error("cannot run {}: {}", command.front(), failure.code().message());
  }
}

void require_success(const Strings& command, int status, std::string_view advice) {
  constexpr std::size_t longest_shown = 4000;
  if (status != 0) {
    const std::string line = join(command, " ");
    throw Error("{}{}this command failed with status {}: {}{}", advice, advice.empty() ? "" : "; ",
                status, line.substr(0, longest_shown), line.size() > longest_shown ? " ..." : "");
  }
}

}  // namespace

int status_of(const Strings& command) { return status_with_log(command, nullptr); }

void run_program(const Strings& command) { require_success(command, status_of(command), ""); }

Transcript Transcript::of(const Strings& command, const std::string& scratch_folder) {
  std::shared_ptr<std::FILE> file;
  const TemporaryPath log(scratch_folder, [&](const std::string& path) {
    file.reset(create_file(path, ""), std::fclose);
  });
  const int status = status_with_log(command, file.get());
  file.reset();
  return {command, status, std::string(read_file(log.path()).bytes())};
}

void Transcript::pass_on(std::string_view advice) const {
  std::fwrite(text.data(), 1, text.size(), stderr);
  require_success(command, status, advice);
}

}  // namespace fatbin
