// Rules run in the fatbin's own folder and use short relative names. NVIDIA's tools then never see
// odd characters of the build path, nor record it in their output.
#pragma once

#include "plan/fatbin.hpp"

namespace fatbin::plan {

struct Rule {
  /// A file of the folder, or an absolute path. So is each of `inputs`.
  std::string output;
  std::string comment;
  /// The words after the tool's name.
  Strings words;
  Strings inputs = {};
  /// Its layers of options. A rule that `preprocesses` gets their macros too.
  Strings layers = {};
  bool preprocesses = false;
  bool links = false;
  Strings further_outputs = {};
  /// The words of a command that runs first.
  Strings check = {};
};

/// A fatbin with variants has each rule once for each, in a folder below its own.
class RuleWriter {
 public:
  explicit RuleWriter(const Fatbin& fatbin);

  /// Leads from where the rules run to the folder with the files that all variants share.
  const std::string up;
  /// Names the fatbin or the variant.
  const std::string label;
  const std::string result;

  void add(Rule rule);
  /// For `fatbin step <stage>`. Gives the output.
  std::string add_step(const std::string& stage, Rule rule);
  /// Hands `words` to the rule through a file, since hundreds would overflow a command line.
  void pass_in_file(Rule& rule, const std::string& file_name, const Strings& words);
  /// The word that gives a step a keyword's list, if the keyword is there.
  [[nodiscard]] Strings keyword_word(const std::string& keyword, std::string_view option) const;
  void finish();

 private:
  [[nodiscard]] std::string path_of(const std::string& file) const;

  const Fatbin& fatbin_;
  std::string shared_;
  std::string work_;
  Strings inputs_of_layers_;
  std::vector<Script::Call> calls_;
};

/// The path of a variant's file, beside their `list`.
std::string variant_file(const std::string& list, const std::string& key,
                         std::string_view extension);

}  // namespace fatbin::plan
