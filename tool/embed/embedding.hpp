// What goes into a program for one file, and the forms in which it can be written.
#pragma once

#include <string>
#include <vector>

#include "container/container.hpp"
#include "container/pack_options.hpp"
#include "embed/template.hpp"
#include "object/object.hpp"

namespace fatbin {

struct EmbedOptions {
  std::string name;
  /// Sets this embedding apart from others of the same name in one program. May be empty.
  std::string tag = {};
  bool relocatable = false;
  bool large = false;
  bool solid = false;
  CompressMode solid_mode = CompressMode::balance;

  /// What the tag adds to a symbol.
  [[nodiscard]] std::string suffix() const { return tag.empty() ? "" : "_" + tag; }
  /// Throws if the name is no identifier, or the options contradict one another.
  void validate() const;
};

struct Embedding {
  /// One relocatable container, as nvcc's device link knows it.
  struct Module {
    std::string id;
    std::uint64_t offset;
  };

  /// The pointer to the data. The byte count is `symbol` + `_size`.
  std::string symbol;
  /// If not empty, both symbols end with it, and their plain names are defined as weak ones.
  std::string suffix;
  /// Padded to whole words.
  Rope data;
  /// The part of the data that the program sees.
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  /// Empty for ordinary read-only data.
  std::string section;
  bool large = false;
  std::vector<Module> modules;
};

Embedding prepare_embedding(const Blob& file, const EmbedOptions& options);
/// The fatbin that a program gets from the unpacker of `file`.
Container read_solid_module(const Blob& file);
/// A pack that is already the only module stays as it is.
Embedding prepare_solid_embedding(std::vector<Container> modules, const EmbedOptions& options);

Rope embedding_as_object(const Embedding& embedding, Target target);
void write_embedding_as_source(const Embedding& embedding, const TextSink& sink);
void write_embedding_as_llvm_ir(const Embedding& embedding, const TextSink& sink);

std::string header_for(const EmbedOptions& options);
/// Needs no other source, since it holds the decoder.
std::string unpacker_for(const EmbedOptions& options);

}  // namespace fatbin
