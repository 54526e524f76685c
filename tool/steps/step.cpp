#include "steps/step.hpp"

#include <system_error>

#include "image/cubin.hpp"
#include "image/kind.hpp"
#include "image/ptx.hpp"
#include "support/error.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

void verify_result(const std::string& path, Bytes content) {
  require_content(content);
  if (path.ends_with(".ptx")) {
    verify_ptx(content);
  } else if (path.ends_with(".cubin")) {
    verify_cubin(content);
  } else if (path.ends_with(".ltoir")) {
    verify_ltoir(content);
  }
}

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

StepOutput::StepOutput(std::string path, bool keep_unchanged)
    : path_(std::move(path)), keep_unchanged_(keep_unchanged) {
  try {
    lock_ = lock_file(path_ + ".lock");
  } catch (const std::system_error& failure) {
    throw Error("cannot write {}: {}", path_, failure.code().message());
  }
  lock_name_ = std::make_shared<TemporaryPath>(path_ + ".lock");
}

TemporaryPath StepOutput::scratch(std::string_view suffix) const {
  const std::string name = path_ + std::string(suffix);
  std::filesystem::remove_all(to_path(name));  // A build that was killed may have left one.
  return TemporaryPath(name);
}

void StepOutput::commit(const Blob& content) const {
  try {
    verify_result(path_, content.bytes());
  } catch (const Error& error) {
    throw Error("{}: the result is not whole, so the disk may be full: {}", path_, error.what());
  }
  if (!keep_unchanged_ || !std::filesystem::exists(to_path(path_)) ||
      read_file(path_).bytes() != content.bytes()) {
    write_file(path_, Rope(content));
  }
}

int status_of(const Strings& command) { return status_with_log(command, nullptr); }

void run_program(const Strings& command) { require_success(command, status_of(command), ""); }

Transcript Transcript::of(const Strings& command) {
  std::shared_ptr<std::FILE> file;
  const TemporaryPath log(
      ".", [&](const std::string& path) { file.reset(create_file(path, ""), std::fclose); });
  const int status = status_with_log(command, file.get());
  file.reset();
  return {command, status, std::string(read_file(log.path()).bytes())};
}

void Transcript::pass_on(std::string_view advice) const {
  std::fwrite(text.data(), 1, text.size(), stderr);
  require_success(command, status, advice);
}

}  // namespace fatbin
