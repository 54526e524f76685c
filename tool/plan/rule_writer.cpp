#include "plan/rule_writer.hpp"

#include "plan/expressions.hpp"
#include "support/format.hpp"

namespace fatbin::plan {

std::string variant_file(const std::string& list, const std::string& key,
                         std::string_view extension) {
  return formatted("{}-{}{}", list.substr(0, list.rfind('.')), key, extension);
}

RuleWriter::RuleWriter(const Fatbin& fatbin)
    : up(fatbin.variants.macros.empty() ? "" : "../"),
      label(fatbin.name + (up.empty() ? "" : std::string("-") + variant_key)),
      result(up.empty()
                 ? fatbin.target["FATBIN_FILE"]
                 : variant_file(fatbin.target["FATBIN_FILE"], variant_key, fatbin.extension())),
      fatbin_(fatbin),
      shared_(fatbin.folder()),
      work_(shared_ + (up.empty() ? "" : std::string("/") + variant_key)),
      inputs_of_layers_(fatbin.options_files) {
  if (!options_in_environment(fatbin.context.host).empty()) {
    inputs_of_layers_.push_back(environment_file(fatbin.context.folder));
  }
}

std::string RuleWriter::path_of(const std::string& file) const {
  return contains(file, "/") || file.starts_with('$') ? file : formatted("{}/{}", work_, file);
}

void RuleWriter::add(Rule rule) {
  std::erase(rule.layers, "");
  Strings files;
  for (const std::string& layer : rule.layers) {
    files.push_back(layer + ".options");
  }
  // A source's own include directories come before those of its target.
  for (auto layer = rule.layers.rbegin(); rule.preprocesses && layer != rule.layers.rend();
       ++layer) {
    files.push_back(*layer + ".macros");
  }
  extend(rule.words, prefixed("--lines=" + up, files));
  extend(rule.inputs, prefixed(shared_ + "/", files));
  extend(rule.inputs, files.empty() ? Strings() : inputs_of_layers_);

  const std::string& tool = fatbin_.context.tool();
  Strings words = {"OUTPUT", path_of(rule.output)};
  extend(words, rule.further_outputs);
  for (const Strings* command : {&rule.check, &rule.words}) {
    extend(words, command->empty() ? Strings() : Strings{"COMMAND", tool});
    extend(words, *command);
  }
  extend(words, {"DEPENDS", tool});
  for (const std::string& input : distinct(rule.inputs)) {
    words.push_back(path_of(input));
  }
  extend(words, rule.preprocesses ? Strings{"DEPFILE", path_of(rule.output) + ".d"} : Strings());
  const std::string& pool = fatbin_.target[rule.links ? "JOB_POOL_LINK" : "JOB_POOL_COMPILE"];
  extend(words, pool.empty() ? Strings() : Strings{"JOB_POOL", pool});
  extend(words, {"WORKING_DIRECTORY", work_, "COMMENT", formatted("{}: {}", label, rule.comment),
                 "VERBATIM"});
  calls_.push_back({"add_custom_command", std::move(words)});
}

std::string RuleWriter::add_step(const std::string& stage, Rule rule) {
  rule.words.insert(rule.words.begin(), {"step", stage, "-o", rule.output});
  // Make would run a rule for ever whose output stays older than its input.
  if (fatbin_.context.folder.is_ninja) {
    rule.words.emplace_back("--keep-unchanged");
  }
  add(rule);
  return rule.output;
}

void RuleWriter::pass_in_file(Rule& rule, const std::string& file_name, const Strings& words) {
  const std::string& path = rule.inputs.emplace_back(formatted("{}/{}", shared_, file_name));
  fatbin_.context.generate(fatbin_.name, path, join(words, "\n"));
  rule.words.push_back(formatted("--lines={}{}", up, file_name));
}

Strings RuleWriter::keyword_word(const std::string& keyword, std::string_view option) const {
  return fatbin_.is(keyword) ? Strings{formatted("--{}={}", option, refer(fatbin_.name, keyword))}
                             : Strings();
}

void RuleWriter::finish() {
  Script& script = fatbin_.context.script;
  if (!up.empty()) {
    script.call("foreach", {"key", "IN", "ITEMS"});
    extend(script.calls.back().arguments, fatbin_.variants.keys());
  }
  std::ranges::move(calls_, std::back_inserter(script.calls));
  if (!up.empty()) {
    script.call("endforeach", {});
  }
}

}  // namespace fatbin::plan
