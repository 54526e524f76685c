// What a call of embed_fatbin puts into its target.
#pragma once

#include "embed/embedding.hpp"
#include "plan/context.hpp"
#include "plan/graph.hpp"
#include "plan/keywords.hpp"

namespace fatbin::plan {

enum class Form : std::uint8_t {
  object,
  source,
  /// For a custom target, which only waits for the file.
  llvm_ir,
  llvm_object,
};

/// Its constructor refuses what does not go together.
struct EmbedCall {
  EmbedCall(Context& where, const Record& its_call, const Graph& targets);

  Context& context;
  const Record& call;
  const Graph& graph;
  Keywords keywords;
  const Record& target;
  const std::string& consumer;
  Form form = Form::object;
  /// That of generated C, which is valid C++ too.
  std::string language;
  std::string extension = "c";
};

/// One fatbin or set of headers in one form, or the pack of a target's solid fatbins.
struct Embedded {
  EmbedOptions options;
  /// For headers and packs, a list of the files, since a command line would be too short.
  std::string file = {};
  const Record* producer = nullptr;
  /// Those of its variants.
  Strings macros = {};
  Strings headers = {};
  /// Options for `fatbin embed`, but for its name and tag.
  Strings words = {};
  bool is_loadable = false;

  [[nodiscard]] std::string header() const;
};

/// Relocatable variants do not, since their symbols would clash. A bare image is wanted for its
/// bytes.
bool joins_device_link(const Record* target);
/// Without a `name`, that of the target or file is taken.
Embedded describe_fatbin(const EmbedCall& call, const std::string& item, const std::string& name);
Embedded describe_headers(const EmbedCall& call);

// embedding_rules.cpp
void embed(const EmbedCall& call);
/// A device library needs those that it uses in the same device link, so they are embedded with it.
/// They are sought at the end of the call's folder, which may be the only one to see an imported
/// target, and again at the end of the project, when no link can be added any more.
void embed_used_libraries(const EmbedCall& call);
void refuse_conditional_libraries(const EmbedCall& call);
/// Writes the unpackers of the target, and removes the headers of what it no longer embeds.
void finish_consumer(Context& context, const std::string& consumer);

}  // namespace fatbin::plan
