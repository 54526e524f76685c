// What goes into a program for one file or many, and the forms in which it can be written.
#pragma once

#include <string>
#include <vector>

#include "container/container.hpp"
#include "container/pack_options.hpp"
#include "embed/template.hpp"
#include "object/object.hpp"
#include "support/text.hpp"

namespace fatbin {

struct EmbedOptions {
  std::string name;
  /// Sets this embedding apart from others of the same name in one program. May be empty.
  std::string tag = {};
  bool relocatable = false;
  bool large = false;
  bool solid = false;
  /// Any bytes, which nothing but the program looks at.
  bool data = false;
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

  /// A constant that the program sees beside the pointer to the data.
  struct Table {
    enum class Of : std::uint8_t {
      ints,
      sizes,
      images,  ///< pointers to bytes of `data`
      texts,   ///< pointers to strings in `data`
      labels,  ///< pointers to strings in `labels`
    };

    /// Without the suffix.
    std::string name;
    Of elements;
    /// For pointers, the offsets that they lead to.
    std::vector<std::uint64_t> values;
    /// The extents of the array: none for a single value, or at most two.
    std::vector<std::size_t> shape;

    [[nodiscard]] bool has_pointers() const { return elements >= Of::images; }
  };

  /// The pointer to the data. The byte count is `symbol` + `_size`.
  std::string symbol;
  /// If not empty, both symbols end with it.
  std::string suffix;
  /// Neither is defined where a program that used them would lose code.
  bool has_pointer = true;
  /// Padded to whole words.
  Rope data;
  /// The part of the data that the program sees.
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  /// Empty for ordinary read-only data.
  std::string section;
  bool large = false;
  std::vector<Module> modules;
  std::vector<Table> tables;
  /// Strings, padded to whole words. They stay out of `section`, which holds only containers.
  std::string labels;
};

/// One without data, whose symbol is the name with `ending`.
Embedding start_embedding(const EmbedOptions& options, std::string_view ending);
/// Adds `bytes` to the data with a NUL after them, and returns their offset.
std::uint64_t append_terminated(Embedding& embedding, const Blob& bytes);

Embedding prepare_embedding(const Blob& file, const EmbedOptions& options);
/// The fatbin that a program gets from the unpacker of `file`.
Container read_solid_module(const Blob& file);
/// A pack that is already the only module stays as it is, unless it is of version 1.
Embedding prepare_solid_embedding(std::vector<Container> modules, const EmbedOptions& options);

Rope embedding_as_object(const Embedding& embedding, Target target);
void write_embedding_as_source(const Embedding& embedding, const TextSink& sink);
void write_embedding_as_llvm_ir(const Embedding& embedding, const TextSink& sink);

std::string header_for(const EmbedOptions& options);
std::string header_for_variants(const EmbedOptions& options, const Strings& macros);
std::string header_for_headers(const EmbedOptions& options);
/// It includes the C header. `macros` are those of the variants, if there are any.
std::string cxx_header_for(const EmbedOptions& options, const Strings& macros);
/// The C++ header with all that it includes of Fatbin's.
std::string standing_alone(const std::string& cxx_header, const std::string& c_header,
                           const std::string& name);

/// The part of an unpacker that opens a pack, for a build that has runtime/ on its include path.
std::string pack_reader_with_include(const EmbedOptions& pack, bool has_decoder);
/// These follow it.
std::string module_unpackers(const EmbedOptions& pack, const Strings& names);
std::string variant_unpackers(const EmbedOptions& options);
/// These need no other source, since they hold the decoder. They are empty unless it is solid.
std::string unpacker_for(const EmbedOptions& options);
std::string unpacker_for_variants(const EmbedOptions& options);

}  // namespace fatbin
