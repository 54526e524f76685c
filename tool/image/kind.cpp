#include "image/kind.hpp"

#include <array>

#include "image/cubin.hpp"
#include "image/ptx.hpp"
#include "image/tileir.hpp"
#include "support/error.hpp"

namespace fatbin {
namespace {

constexpr std::string_view nvvm_magic = "\xed\x43\x4e\x7f";

struct KindName {
  Kind kind;
  std::string_view name;
  std::string_view extension;
};

constexpr std::array<KindName, 9> kind_names = {{
    {Kind::ptx, "ptx", "ptx"},
    {Kind::cubin, "cubin", "cubin"},
    {Kind::ltoir, "ltoir", "ltoir"},
    {Kind::index, "index", "index"},
    {Kind::relocatable_ptx, "reloc-ptx", "ptx"},
    {Kind::tileir, "tileir", "tilebc"},
    {Kind::note, "note", "note"},
    {Kind::optix_ir, "optix-ir", "optixir"},
    {Kind::llvm_ir, "llvm-ir", "bc"},
}};

const KindName* find_kind(Kind kind) {
  for (const KindName& row : kind_names) {
    if (row.kind == kind) {
      return &row;
    }
  }
  return nullptr;
}

}  // namespace

bool is_known(Kind kind) {
  return find_kind(kind) != nullptr && !is_foreign(kind) && kind != Kind::note;
}

std::string name_of(Kind kind) {
  const KindName* row = find_kind(kind);
  return row != nullptr ? std::string(row->name)
                        : formatted("unknown-{}", static_cast<unsigned>(kind));
}

std::string extension_of(Kind kind) {
  const KindName* row = find_kind(kind);
  return row != nullptr ? std::string(row->extension) : name_of(kind);
}

std::optional<Kind> detect_kind(Bytes file) {
  if (is_cubin(file)) {
    return Kind::cubin;
  }
  if (is_ltoir(file)) {
    return Kind::ltoir;
  }
  if (tileir_version(file)) {
    return Kind::tileir;
  }
  // Binary files that merely contain PTX have a NUL before it.
  const Bytes text = c_string(file);
  if (ptx_version(text) && ptx_target(text)) {
    return Kind::ptx;
  }
  return std::nullopt;
}

void require_content(Bytes file) {
  if (file.empty()) {
    throw Error("the file is empty");
  }
  if (file.starts_with("version https://git-lfs")) {
    throw Error("this is a Git LFS pointer, not the file itself; run 'git lfs pull'");
  }
}

bool is_optix_ir(Bytes file) {
  constexpr std::uint16_t for_optix = 2;
  return file.size() >= 16 && file.starts_with(nvvm_magic) &&
         load<std::uint16_t>(file, 14) == for_optix;
}

bool is_ltoir(Bytes file) {
  return file.size() >= 24 && file.starts_with(nvvm_magic) && !is_optix_ir(file);
}

void verify_ltoir(Bytes file) {
  if (!is_ltoir(file)) {
    throw Error("not LTO IR: it does not start with the header that nvcc and NVRTC write");
  }
}

}  // namespace fatbin
