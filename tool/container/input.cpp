#include "container/input.hpp"

#include <set>

#include "image/cubin.hpp"
#include "image/optix.hpp"
#include "image/ptx.hpp"
#include "image/tileir.hpp"
#include "object/archive.hpp"
#include "support/file.hpp"
#include "support/platform.hpp"

namespace fatbin {

Image read_image(const Blob& file, Kind kind, std::optional<Arch> label, Strings& warnings) {
  require_content(file.bytes());
  refuse_optix_ir(file.bytes());
  Image image{kind, {}, file};
  std::optional<Arch> own;
  if (kind == Kind::cubin) {
    verify_cubin(file.bytes());
    own = cubin_arch(file.bytes());
  } else if (kind == Kind::ltoir) {
    verify_ltoir(file.bytes());
  } else if (kind == Kind::tileir) {
    verify_tileir(file.bytes());
  } else if (kind == Kind::ptx) {
    if (is_cubin(file.bytes()) || is_container(file.bytes())) {
      throw Error("not PTX, but a {}", is_cubin(file.bytes()) ? "cubin" : "fatbin");
    }
    image.content = Blob(clean_text(file.bytes()));
    own = ptx_target(image.content.bytes());
    if (!own && ptx_version(image.content.bytes())) {
      warnings.emplace_back("the PTX has no '.target', so the driver will refuse it");
    }
    if (own && label && own->sm > label->sm) {
      throw Error("the PTX targets sm_{0}, which is above its label {1}; label it {0}", own->name(),
                  label->name());
    }
  }
  if (own && label && own->suffix != label->suffix) {
    warnings.push_back(
        formatted("the image is built for sm_{}, but is labelled {}", own->name(), label->name()));
  }
  if (!own && !label && kind != Kind::tileir) {
    throw Error("its architecture cannot be read from the file");
  }
  image.arch = label ? *label : own.value_or(Arch{});
  return image;
}

std::vector<Container> read_any(const Blob& file, Search search) {
  require_content(file.bytes());
  if (is_container(file.bytes())) {
    return read_containers(file);
  }
  if (is_host_file(file.bytes())) {
    return read_host_file(file, search);
  }
  if (search == Search::everywhere && is_optix_ir(file.bytes())) {
    const auto [version, arch] = OptixHeader::read(file.bytes());
    return {
        Container{.entries = {foreign_entry(Kind::optix_ir, arch, version, file)}, .stored = file}};
  }
  refuse_optix_ir(file.bytes());
  const auto kind = detect_kind(file.bytes());
  if (!kind) {
    refuse_utf16(file.bytes());
    throw Error("not a fatbin, cubin or PTX file, nor an object, archive, library or program{}",
                file.bytes().starts_with(bitcode_magic)
                    ? "; it is LLVM bitcode, like an object from -flto, and cannot be looked into"
                    : "");
  }
  Strings ignored;
  const Image image = read_image(file, *kind, std::nullopt, ignored);
  return {Container{.entries = {make_entry(image, PackOptions())}, .stored = file, .bare = true}};
}

std::vector<Container> read_any_file(const std::string& path, Search search) {
  const Blob file = read_file(path);
  return about(path, [&] { return read_any_at(path, file, search); });
}

std::vector<Container> read_any_at(const std::string& path, const Blob& file, Search search) {
  if (!is_thin_archive(file.bytes())) {
    return read_any(file, search);
  }
  std::vector<Container> containers;
  std::set<std::string> seen;
  for (const std::string& name : read_thin_archive(file.bytes())) {
    const std::string member = from_path(to_path(path).parent_path() / to_path(name));
    if (std::error_code missing; !std::filesystem::is_regular_file(to_path(member), missing)) {
      throw Error("its member {} is missing", printable(member));
    }
    const Blob content = seen.insert(file_identity(member)).second ? read_file(member) : Blob();
    about(printable(name), [&] {
      for (Container& container : is_host_file(content.bytes()) ? read_host_file(content, search)
                                                                : std::vector<Container>()) {
        container.archive_member = name;
        container.number = containers.size();
        containers.push_back(std::move(container));
      }
    });
  }
  return containers;
}

Strings shadowed_images(std::span<const Entry> entries) {
  Strings sentences;
  std::set<std::pair<Kind, Arch>> slots;
  for (const Entry& entry : entries) {
    if (entry.kind() != Kind::relocatable_ptx && is_known(entry.kind()) &&
        !slots.emplace(entry.kind(), entry.arch()).second) {
      sentences.push_back(
          formatted("there are two images for {}, and only the first is ever used; "
                    "one fatbin is one module, so device-link several sources",
                    entry.describe()));
    }
  }
  return sentences;
}

}  // namespace fatbin
