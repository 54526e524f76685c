#include "embed/tables.hpp"

#include <algorithm>
#include <map>

#include "container/host_file.hpp"
#include "container/input.hpp"
#include "support/error.hpp"
#include "support/file.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

using Table = Embedding::Table;

void add_count(Embedding& embedding, std::string name, Table::Of type, std::size_t count) {
  embedding.tables.push_back({std::move(name), type, {count}, {}});
}

void add_array(Embedding& embedding, std::string name, Table::Of elements,
               const std::vector<std::uint64_t>& values) {
  embedding.tables.push_back({std::move(name), elements, values, {values.size()}});
}

/// Stores each distinct label once, and gives their offsets.
std::vector<std::uint64_t> store_labels(Embedding& embedding, const Strings& labels) {
  std::map<std::string_view, std::uint64_t> stored;
  std::vector<std::uint64_t> offsets;
  for (const std::string& label : labels) {
    const auto [place, is_new] = stored.emplace(label, embedding.labels.size());
    if (is_new) {
      embedding.labels.append(label).push_back('\0');
    }
    offsets.push_back(place->second);
  }
  pad(embedding.labels, 8);
  return offsets;
}

/// The containers of each variant.
using Matrix = std::vector<std::vector<Container>>;

void for_each_variant(const VariantList& list, const std::function<void(const Blob&)>& work) {
  for (const VariantList::Variant& variant : list.variants) {
    about(list.describe(variant), [&] {
      const Blob file = read_file(variant.path);
      about(variant.path, [&] { work(file); });
    });
  }
}

Matrix read_matrix(const VariantList& list) {
  Matrix matrix;
  for_each_variant(list, [&](const Blob& file) {
    if (!is_container(file.bytes()) && !detect_kind(file.bytes())) {
      throw Error("a variant must be a fatbin, cubin or PTX file");
    }
    matrix.push_back(read_any(file));
  });
  return matrix;
}

/// Each variant lies in the data as it would if it were embedded alone.
Embedding plain_variants(const VariantList& list, const EmbedOptions& options) {
  Embedding embedding = start_embedding(options, "_fatbin_variant_data");
  embedding.section = options.data ? "" : section::fatbins;
  std::vector<std::uint64_t> offsets;
  std::vector<std::uint64_t> sizes;
  for_each_variant(list, [&](const Blob& file) {
    const Embedding alone = prepare_embedding(file, options);
    offsets.push_back(embedding.data.size() + alone.offset);
    sizes.push_back(alone.size);
    embedding.data.append(alone.data);
  });
  embedding.size = embedding.data.size();
  add_array(embedding, options.name + "_fatbin_variant_images", Table::Of::images, offsets);
  add_array(embedding, options.name + "_fatbin_variant_sizes", Table::Of::sizes, sizes);
  return embedding;
}

/// A variant has the modules from its entry of the table up to the next entry.
Embedding solid_variants(Matrix matrix, const EmbedOptions& options) {
  std::vector<Container> modules;
  std::vector<std::uint64_t> starts = {0};
  for (std::vector<Container>& containers : matrix) {
    std::ranges::move(containers, std::back_inserter(modules));
    starts.push_back(modules.size());
  }
  Embedding embedding = prepare_solid_embedding(std::move(modules), options);
  add_array(embedding, options.name + "_fatbin_variant_modules", Table::Of::sizes, starts);
  return embedding;
}

/// Links are not followed, since the name of a link is what sources include.
std::filesystem::path spelled_in_full(const std::string& path) {
  return std::filesystem::absolute(to_path(path)).lexically_normal();
}

std::string include_name(const std::string& path, const Strings& base_folders) {
  std::string name;
  for (const std::string& folder : base_folders) {
    const std::string below =
        from_path(spelled_in_full(path).lexically_relative(spelled_in_full(folder)));
    const Strings parts =
        split(below, std::filesystem::path::preferred_separator == '/' ? "/" : "/\\");
    if (!parts.empty() && parts.front() != ".." && (name.empty() || below.size() < name.size())) {
      name = join(parts, "/");
    }
  }
  if (name.empty()) {
    throw Error("{}: it is in none of the base folders: {}", path, join(base_folders, ", "));
  }
  return name;
}

std::string read_header_text(const std::string& path) {
  const Blob file = read_file(path);
  return about(path, [&] {
    refuse_utf16(file.bytes());
    if (file.bytes().find('\0') != Bytes::npos) {
      throw Error("it holds a NUL, at which NVRTC would stop reading");
    }
    return clean_text(file.bytes());
  });
}

}  // namespace

Embedding prepare_variants(const VariantList& list, const EmbedOptions& options) {
  if (options.relocatable) {
    throw Error("--relocatable takes no variants, since their symbols would clash in a link");
  }
  Matrix matrix = options.data ? Matrix() : read_matrix(list);
  const bool are_fragments = std::ranges::any_of(matrix, [](const std::vector<Container>& variant) {
    return is_relocatable(variant.front());
  });
  Embedding embedding =
      options.solid ? solid_variants(std::move(matrix), options) : plain_variants(list, options);
  if (are_fragments) {
    embedding.section.clear();
  }

  Strings values;
  for (const VariantList::Variant& variant : list.variants) {
    extend(values, variant.values);
  }
  add_count(embedding, options.name + "_fatbin_variant_count", Table::Of::sizes,
            list.variants.size());
  embedding.tables.push_back({options.name + "_fatbin_variant_values",
                              Table::Of::labels,
                              store_labels(embedding, values),
                              {list.variants.size(), list.macros.size()}});
  return embedding;
}

Embedding prepare_headers(const Strings& paths, const Strings& base_folders,
                          const EmbedOptions& options) {
  Embedding embedding = start_embedding(options, "_fatbin_header_data");
  std::map<std::string, std::string> path_by_name;
  Strings names;
  std::vector<std::uint64_t> offsets;
  for (const std::string& path : paths) {
    const std::string name = include_name(path, base_folders);
    const auto [earlier, is_new] = path_by_name.emplace(name, path);
    if (is_new) {
      names.push_back(name);
      offsets.push_back(append_terminated(embedding, Blob(read_header_text(path))));
    } else if (spelled_in_full(earlier->second) != spelled_in_full(path)) {
      throw Error("{} and {} would both be included as '{}'", earlier->second, path, name);
    }
  }
  embedding.size = embedding.data.size();
  add_count(embedding, options.name + "_fatbin_header_count", Table::Of::ints, names.size());
  add_array(embedding, options.name + "_fatbin_headers", Table::Of::texts, offsets);
  add_array(embedding, options.name + "_fatbin_header_names", Table::Of::labels,
            store_labels(embedding, names));
  return embedding;
}

}  // namespace fatbin
