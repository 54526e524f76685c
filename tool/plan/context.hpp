// What all parts of the planner work with.
#pragma once

#include "plan/request.hpp"
#include "plan/script.hpp"
#include "toolkit/toolkit.hpp"

namespace fatbin::plan {

/// The variables of a folder, as they are at its end. Its name is that of its binary folder.
struct Folder : Record {
  explicit Folder(const Record& record);

  /// `/$<CONFIG>` under a multi-config generator, else nothing.
  std::string config;
  bool is_ninja;
  bool is_make;
  /// CMake's name for the compiler of the CUDA language, if that is enabled.
  std::string language_id;
  /// The language of the host code that shares structures with the kernels, if there is one.
  std::string host_language;

  /// The path for each configuration, for the commands that take no generator expressions.
  [[nodiscard]] Strings for_each_config(const std::string& path) const;
  /// Make starts several programs for each target, even if there is nothing to do. From some count
  /// on, targets of one kind therefore hand their rules to a common one.
  [[nodiscard]] bool are_too_many(std::size_t count) const { return is_make && count > 8; }
  /// Empty if the tool cannot write objects for the target platform.
  [[nodiscard]] const std::string& triple() const { return (*this)["TRIPLE"]; }
};

/// What lasts for one run of the planner.
struct Session {
  Host& host;
  Memory memory = Memory();
  std::map<std::string, Toolkit> toolkits = {};
};

class Context {
 public:
  Context(Session& session, const Request& asked, Script& result)
      : host(session.host),
        memory(session.memory),
        request(asked),
        script(result),
        folder(*asked.all("folder").at(0)),
        session_(session) {}
  /// With another script, and perhaps another request.
  Context(const Context& other, Script& result, const Request* asked = nullptr)
      : Context(other.session_, asked != nullptr ? *asked : other.request, result) {}

  Host& host;
  Memory& memory;
  const Request& request;
  Script& script;
  const Folder folder;

  [[nodiscard]] const std::string& tool() const { return folder["TOOL"]; }
  /// The one that a call has found, or null.
  const Toolkit* toolkit_of(const Record& call);
  const Toolkit& required_toolkit_of(const Record& call);
  [[nodiscard]] std::string host_compiler_of(const Record& call) const;
  /// The absolute path of an input that a call names.
  [[nodiscard]] const Record& file(const std::string& name) const;

  void warn(const std::string& subject, const std::string& text);
  /// Makefiles do not create the folders of a custom command.
  void make_folder(const std::string& path);
  void write(const std::string& path, const std::string& text);
  /// As `write`, and expressions in the text are evaluated for `target` and CUDA code.
  void generate(const std::string& target, const std::string& path, const std::string& text);
  void order(const std::string& target, const std::string& dependency);
  /// Has `target` wait for the file of an add_fatbin target.
  void wait_for_fatbin(const std::string& target, const Record& fatbin);

 private:
  void watch_links(const std::string& path);

  Session& session_;
};

}  // namespace fatbin::plan
