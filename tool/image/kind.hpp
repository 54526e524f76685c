#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "image/arch.hpp"
#include "support/bytes.hpp"

namespace fatbin {

/// The values are those of the container. A file may hold others.
enum class Kind : std::uint16_t {
  ptx = 1,
  cubin = 2,
  ltoir = 8,
  index = 32,
  relocatable_ptx = 64,
  tileir = 128,
  group = 256,
  /// Our own, which drivers skip: see container/note.hpp.
  note = 0x4642,
  /// These two are our own numbers, for code that no fatbin holds. They are never written.
  optix_ir = 0xfe01,
  llvm_ir = 0xfe02,
};

/// `cubin`, `ptx` and so on; `unknown-N` for a kind that has no name.
std::string name_of(Kind kind);
std::string extension_of(Kind kind);
/// Is it a kind of image that a fatbin holds, and that we can read there?
bool is_known(Kind kind);
inline bool is_foreign(Kind kind) { return kind == Kind::optix_ir || kind == Kind::llvm_ir; }
/// clang's link turns its bitcode into a cubin for the same architecture.
inline Kind as_linked_by_clang(Kind kind) { return kind == Kind::llvm_ir ? Kind::cubin : kind; }
inline bool needs_link(Kind kind) { return kind == Kind::ltoir || kind == Kind::relocatable_ptx; }
inline bool is_ptx(Kind kind) { return kind == Kind::ptx || kind == Kind::relocatable_ptx; }

inline constexpr std::string_view bitcode_magic = "BC\xc0\xde";

/// What a file holds, going by its content.
std::optional<Kind> detect_kind(Bytes file);

/// Refuses an empty file, and the text that a checkout without Git LFS has in place of a file.
void require_content(Bytes file);

/// OptiX IR and LTO IR start alike, and one field of the header tells them apart.
bool is_optix_ir(Bytes file);
bool is_ltoir(Bytes file);
void verify_ltoir(Bytes file);
}  // namespace fatbin
