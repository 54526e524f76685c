#include "steps/ptx_link.hpp"

#include <map>
#include <set>
#include <utility>

#include "image/ptx.hpp"
#include "support/error.hpp"

namespace fatbin {
namespace {

bool is_in_word(char c) { return is_word_character(c) || c == '$' || c == '%' || c == '.'; }

/// Words, strings, and each other character by itself. Comments are dropped.
Strings tokens_of(std::string_view text) {
  Strings tokens;
  while (!text.empty()) {
    std::size_t length = 1;
    if (text.starts_with("//")) {
      length = text.find('\n');
    } else if (text.starts_with("/*")) {
      length = std::min(text.find("*/"), text.size()) + 2;
    } else if (text.front() == '"') {
      while (length < text.size() && text[length] != '"') {
        length += text[length] == '\\' ? 2U : 1U;
      }
      ++length;
    } else if (is_in_word(text.front())) {
      length = static_cast<std::size_t>(std::ranges::find_if_not(text, is_in_word) - text.begin());
    }
    const bool is_comment = text.front() == '/' && length > 1;
    tokens.emplace_back(is_comment ? " " : text.substr(0, length));
    text.remove_prefix(std::min(length, text.size()));
  }
  return tokens;
}

/// A declaration, definition or directive outside any function.
struct Statement {
  Strings tokens;
  /// Empty for a directive.
  std::string name = {};
  /// The number of tokens before a function's body.
  std::size_t head = 0;

  [[nodiscard]] const std::string& first() const { return tokens.front(); }
  [[nodiscard]] bool is_public() const {
    return is_one_of(first(), ".visible .weak .common .extern");
  }
  [[nodiscard]] bool is_function() const { return has(tokens, ".func") || has(tokens, ".entry"); }
  [[nodiscard]] bool defines() const {
    return first() != ".extern" && (head != 0 || !is_function());
  }
};

/// The result of a function, and attributes, are in parentheses before the name.
std::string name_in(const Strings& tokens) {
  int depth = 0;
  for (const std::string& token : tokens) {
    depth += token == "(" ? 1 : token == ")" ? -1 : 0;
    if (depth == 0 && is_in_word(token.front()) && token.front() != '.' &&
        !is_digit(token.front())) {
      return token;
    }
  }
  return "";
}

std::vector<Statement> statements_of(std::string_view text) {
  std::vector<Statement> statements;
  Statement open;
  int depth = 0;
  for (std::string& token : tokens_of(text)) {
    if (open.tokens.empty() && is_space(token.front())) {
      continue;
    }
    if (token == "{" && depth++ == 0 && !has(open.tokens, "=")) {
      open.head = open.tokens.size();
    }
    depth -= token == "}" ? 1 : 0;
    const std::string& last = open.tokens.emplace_back(std::move(token));
    const bool is_line = is_one_of(open.first(), ".version .target .address_size .file");
    if (is_line ? last == "\n" : depth == 0 && (last == ";" || (last == "}" && open.head != 0))) {
      open.name =
          is_line || is_one_of(open.first(), ".section .pragma .alias") ? "" : name_in(open.tokens);
      statements.push_back(std::exchange(open, {}));
    }
  }
  return statements;
}

/// Gives the module's own names an ending, and the files of its line records other numbers.
void set_apart(std::vector<Statement>& module, std::size_t number,
               const std::set<std::string>& shared) {
  constexpr std::uint32_t most_files = 10000;
  std::set<std::string> own;
  for (const Statement& statement : module) {
    if (!statement.is_public() && shared.contains(statement.name)) {
      own.insert(statement.name);
    }
  }
  for (Statement& statement : module) {
    std::string_view before;
    for (std::string& token : statement.tokens) {
      const auto file =
          is_one_of(before, ".file .loc inlined_at") ? parse_number(token) : std::nullopt;
      if (file) {
        token = std::to_string(*file + (number * most_files));
      } else if (own.contains(token) || token.starts_with("$L__info_string")) {
        token += formatted("${}", number);
      }
      before = is_space(token.front()) ? before : token;
    }
    statement.name += own.contains(statement.name) ? formatted("${}", number) : "";
  }
}

/// The names that several modules have.
std::set<std::string> shared_names(const std::vector<std::vector<Statement>>& modules) {
  std::map<std::string, const std::vector<Statement>*> owners;
  std::set<std::string> shared;
  for (const std::vector<Statement>& module : modules) {
    for (const Statement& statement : module) {
      if (owners.emplace(statement.name, &module).first->second != &module &&
          !statement.name.empty()) {
        shared.insert(statement.name);
      }
    }
  }
  return shared;
}

/// For each name the strong definition, or else the first weak one, or else a declaration.
std::map<std::string, const Statement*> choose(const std::vector<std::vector<Statement>>& modules) {
  const auto rank = [](const Statement& one) {
    return !one.defines() ? 0 : is_one_of(one.first(), ".weak .common") ? 1 : 2;
  };
  std::map<std::string, const Statement*> chosen;
  for (const std::vector<Statement>& module : modules) {
    for (const Statement& statement : module) {
      const Statement*& best = chosen[statement.name];
      if (best != nullptr && !statement.name.empty() && rank(*best) + rank(statement) == 4) {
        throw Error("{} is defined twice", statement.name);
      }
      best = best == nullptr || rank(statement) > rank(*best) ? &statement : best;
    }
  }
  return chosen;
}

/// PTX wants each name declared before its use, also in the value of another variable.
void add_variable(const Statement& variable, std::map<std::string, const Statement*>& waiting,
                  std::string& text) {
  if (waiting.erase(variable.name) == 0) {
    return;
  }
  for (const std::string& token : variable.tokens) {
    if (const auto other = waiting.find(token); other != waiting.end()) {
      add_variable(*other->second, waiting, text);
    }
  }
  text += join(variable.tokens, "") + '\n';
}

}  // namespace

std::string link_ptx(const Strings& modules, Arch arch) {
  Version version;
  std::vector<std::vector<Statement>> all;
  for (const std::string& module : modules) {
    version = std::max(version, ptx_version(module).value_or(Version()));
    all.push_back(statements_of(module));
  }
  const std::set<std::string> shared = shared_names(all);
  for (std::size_t number = 0; number < all.size(); ++number) {
    set_apart(all[number], number, shared);
  }
  const std::map<std::string, const Statement*> chosen = choose(all);
  std::map<std::string, const Statement*> variables = chosen;
  std::erase_if(variables,
                [](const auto& one) { return one.first.empty() || one.second->is_function(); });

  std::string declarations;
  std::string data;
  std::string code;
  std::string directives;
  for (const std::vector<Statement>& module : all) {
    for (const Statement& statement : module) {
      if (statement.first() == ".target" && has(statement.tokens, "debug")) {
        throw Error("it has debug information");
      }
      if (statement.name.empty()) {
        const bool is_head = is_one_of(statement.first(), ".version .target .address_size");
        directives += is_head ? "" : join(statement.tokens, "") + '\n';
      } else if (chosen.at(statement.name) != &statement) {
        continue;
      } else if (!statement.is_function()) {
        add_variable(statement, variables, data);
      } else if (statement.head == 0) {
        declarations += join(statement.tokens, "") + '\n';
      } else {
        // A declaration takes no directive for tuning, and those follow the parameters.
        const std::span head = std::span(statement.tokens).first(statement.head);
        const auto end = std::find(head.rbegin(), head.rend(), ")").base();
        const bool is_kernel = has(statement.tokens, ".entry") && end != head.begin();
        declarations += join(is_kernel ? std::span(head.begin(), end) : head, "") + ";\n";
        code += join(statement.tokens, "") + '\n';
      }
    }
  }
  return formatted(".version {}\n.target sm_{}\n.address_size 64\n{}{}{}{}", version.name(),
                   arch.name(), declarations, data, code, directives);
}

}  // namespace fatbin
