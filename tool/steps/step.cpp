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

}  // namespace fatbin
