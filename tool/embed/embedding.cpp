#include "embed/embedding.hpp"

#include <algorithm>

#include "container/host_file.hpp"
#include "container/input.hpp"
#include "container/selection.hpp"
#include "container/solid.hpp"
#include "image/ptx.hpp"

namespace fatbin {
namespace {

void add_relocatable(Embedding& embedding, const std::vector<Container>& containers,
                     const std::string& name) {
  embedding.section = section::relocatable_fatbins;
  for (const Container& container : containers) {
    std::ranges::for_each(container.entries, require_relocatable);
    embedding.modules.push_back(
        {formatted("_fatbin_{}_{}", name, embedding.modules.size()), embedding.data.size()});
    const bool is_fatbin = container.stored.bytes().starts_with(container_magic);
    embedding.data.append(is_fatbin ? Rope(container.stored) : write_container(container.entries));
    embedding.data.pad(8);
  }
  embedding.size = embedding.data.size();
  // A device link takes all containers of LTO IR, but nvJitLink would read only the first.
  embedding.has_pointer =
      std::ranges::count_if(containers, [](const Container& container) {
        return std::ranges::count(container.entries, Kind::ltoir, &Entry::kind) != 0;
      }) < 2;
}

void refuse_other_files(const Blob& file) {
  const Bytes bytes = file.bytes();
  if (is_container(bytes) || (!is_host_file(bytes) && detect_kind(bytes))) {
    return;
  }
  refuse_utf16(bytes);
  const char* what = is_host_file(bytes) ? "this is host code" : "not a fatbin, cubin or PTX file";
  throw Error("{}; to embed any file as plain bytes, use DATA in CMake, or --data",
              bytes.empty() ? "the file is empty" : what);
}

void add_as_it_is(Embedding& embedding, const Blob& file) {
  embedding.data.append(file);
  embedding.size = file.size();
}

/// The program gets the bare image. A container around it lets `fatbin check` and cuobjdump find
/// it.
void add_bare_image(Embedding& embedding, const Blob& file, const Entry& entry) {
  const bool is_text = entry.kind() == Kind::ptx;
  const Blob payload = is_text ? Blob(assemblable_ptx(c_string(file.bytes())) + '\0') : file;
  if (is_text) {
    verify_ptx(payload.bytes());
  }
  const Entry wrapped(entry.header(), "", entry.options(), payload);
  embedding.data = write_container({&wrapped, 1});
  embedding.offset = sizeof(ContainerHeader) + wrapped.header().header_size;
  embedding.size = payload.size() - (is_text ? 1 : 0);
}

void add_loadable(Embedding& embedding, const Blob& file) {
  const Container first = read_any(file).front();
  if (first.solid) {
    throw Error("this is a solid pack, which the driver cannot load; embed it with --solid");
  }
  embedding.section = section::fatbins;
  if (is_container(file.bytes())) {
    add_as_it_is(embedding, file);
  } else {
    add_bare_image(embedding, file, first.entries.front());
  }
}

}  // namespace

void EmbedOptions::validate() const {
  if (!is_identifier(name)) {
    throw Error("the name '{}' is not a C identifier; use letters, digits and '_'", name);
  }
  if (!std::ranges::all_of(tag, is_word_character)) {
    throw Error("the tag '{}' cannot be part of a C identifier; use letters, digits and '_'", tag);
  }
  if (data && (solid || relocatable)) {
    throw Error("--data excludes --solid and --relocatable, which are for device code");
  }
  if (relocatable && (solid || large)) {
    throw Error("--relocatable excludes --solid and --large, since nvlink could not find the code");
  }
}

Embedding start_embedding(const EmbedOptions& options, std::string_view ending) {
  Embedding embedding;
  embedding.symbol = options.name + std::string(ending);
  embedding.suffix = options.suffix();
  embedding.large = options.large;
  return embedding;
}

std::uint64_t append_terminated(Embedding& embedding, const Blob& bytes) {
  const std::uint64_t offset = embedding.data.size();
  embedding.data.append(bytes);
  embedding.data.append(std::string(1, '\0'));
  embedding.data.pad(8);
  return offset;
}

Container read_solid_module(const Blob& file) {
  refuse_other_files(file);
  std::vector<Container> containers = read_any(file);
  if (containers.size() != 1) {
    throw Error("an unpacker gives one fatbin, but this file has {}", containers.size());
  }
  return std::move(containers.front());
}

Embedding prepare_solid_embedding(std::vector<Container> modules, const EmbedOptions& options) {
  Embedding embedding = start_embedding(options, "_fatbin_pack");
  embedding.section = section::solid_packs;
  if (modules.size() == 1 && modules.front().solid &&
      load<SolidHeader>(modules.front().stored.bytes()).version != 1) {
    embedding.data = Rope(modules.front().stored);
  } else {
    std::vector<std::vector<Entry>> entries;
    entries.reserve(modules.size());
    for (Container& module : modules) {
      entries.push_back(std::move(module.entries));
    }
    embedding.data = write_solid(entries, options.solid_mode);
  }
  embedding.size = embedding.data.size();
  embedding.data.pad(8);
  return embedding;
}

Embedding prepare_embedding(const Blob& file, const EmbedOptions& options) {
  if (options.data) {
    Embedding embedding = start_embedding(options, "_fatbin");
    append_terminated(embedding, file);
    embedding.size = file.size();
    return embedding;
  }
  refuse_other_files(file);
  if (options.solid) {
    return prepare_solid_embedding({read_solid_module(file)}, options);
  }
  Embedding embedding = start_embedding(options, "_fatbin");
  if (options.relocatable) {
    add_relocatable(embedding, read_any(file), options.name + options.suffix());
  } else if (is_ltoir(file.bytes())) {
    add_as_it_is(embedding, file);
  } else {
    add_loadable(embedding, file);
  }
  embedding.data.pad(8);
  return embedding;
}

}  // namespace fatbin
