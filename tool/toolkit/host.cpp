#include "toolkit/host.hpp"

#include "support/error.hpp"
#include "support/file.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

namespace fs = std::filesystem;

class ThisHost final : public Host {
 public:
  explicit ThisHost(std::string folder) : folder_(std::move(folder)) {}

  [[nodiscard]] bool exists(const std::string& path) const override {
    return fs::exists(to_path(path), ignored_);
  }

  [[nodiscard]] std::optional<Blob> read(const std::string& path) const override {
    return fs::is_regular_file(to_path(path), ignored_) ? std::optional(read_file(path))
                                                        : std::nullopt;
  }

  [[nodiscard]] Strings names_in(const std::string& folder) const override {
    Strings names;
    for (const fs::directory_entry& entry : fs::directory_iterator(to_path(folder), ignored_)) {
      names.push_back(from_path(entry.path().filename()));
    }
    std::ranges::sort(names);
    return names;
  }

  [[nodiscard]] std::string real_path(const std::string& path) const override {
    return from_path(fs::weakly_canonical(to_path(path), ignored_));
  }

  [[nodiscard]] std::string link_target(const std::string& path) const override {
    return from_path(fs::read_symlink(to_path(path), ignored_));
  }

  [[nodiscard]] std::string variable(const char* name) const override { return environment(name); }

  Transcript ask(const Strings& command, const std::string& identity) override {
    const std::string file = file_for(
        formatted("{} {} {}", real_path(identity),
                  fs::last_write_time(to_path(identity), ignored_).time_since_epoch().count(),
                  join(command, " ")));
    if (const std::optional<Blob> known = read(file)) {
      return {command, 0, std::string(known->bytes())};
    }
    Transcript answer = Transcript::of(command, folder_);
    if (answer.status == 0 && !identity.empty()) {
      write_file(file, Rope(answer.text));
    }
    return answer;
  }

  std::string first_value(const std::string& key, const std::string& value) override {
    if (const std::optional<Blob> known = read(file_for(key))) {
      return std::string(known->bytes());
    }
    write_file(file_for(key), Rope(value));
    return value;
  }

 private:
  [[nodiscard]] std::string file_for(const std::string& key) const {
    return formatted("{}/{}.known", folder_, fingerprint(key));
  }

  std::string folder_;
  mutable std::error_code ignored_;
};

}  // namespace

std::string Host::answer_to(const Strings& command, const std::string& identity) {
  const Transcript answer = ask(command, identity.empty() ? command.front() : identity);
  if (answer.status != 0) {
    throw Error("'{}' failed ({}): {}", join(command, " "), answer.status, answer.text);
  }
  return answer.text;
}

std::string Host::program_on_path(const std::string& name) const {
  for (const std::string& folder : split(variable("PATH"), on_windows ? ";" : ":")) {
    if (std::string path = formatted("{}/{}{}", folder, name, on_windows ? ".exe" : "");
        exists(path)) {
      return path;
    }
  }
  return "";
}

std::unique_ptr<Host> this_host(const std::string& folder) {
  return std::make_unique<ThisHost>(folder);
}

std::string parent_of(const std::string& path) { return from_path(to_path(path).parent_path()); }
std::string file_name_of(const std::string& path) { return from_path(to_path(path).filename()); }
std::string stem_of(const std::string& path) { return from_path(to_path(path).stem()); }
std::string extension_of(const std::string& path) { return from_path(to_path(path).extension()); }
bool is_absolute(const std::string& path) { return to_path(path).is_absolute(); }

std::string absolute_in(const std::string& folder, const std::string& path) {
  return from_path((to_path(folder) / to_path(path)).lexically_normal());
}

}  // namespace fatbin
