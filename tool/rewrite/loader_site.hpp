// Puts the loader into a finished ELF file. It takes the place of the first constructor and the
// last destructor, and gets dlsym through an import that the file can spare. So the file needs no
// further library, symbol version or relocation.
#pragma once

#include "container/directory.hpp"
#include "object/edited_file.hpp"
#include "rewrite/imports.hpp"
#include "rewrite/loader_image.hpp"
#include "rewrite/references.hpp"

namespace fatbin {

/// What a file offers to the loader.
struct LoaderSite {
  Imports imports;
  /// In the order in which they run.
  std::vector<Pointer> constructors;
  /// The one that runs last. A program needs none.
  std::optional<Pointer> destructor;
  /// The slot of a weak import that becomes dlsym, or else that of the file's own dlsym.
  std::uint64_t dlsym_slot = 0;
  /// A slot that is bound at the first call must be called through this.
  std::uint64_t dlsym_stub = 0;
  /// Why the loader cannot go into this file; empty if it can.
  std::string obstacle;

  LoaderSite(Bytes file, const ElfFile& elf_file);
};

/// The directory, the stand-ins and the loader, from `address` on.
class Implant {
 public:
  Implant(const ElfFile& elf_file, const LoaderSite& site, LoaderImage image,
          std::string decoder_path, std::uint64_t module_count);

  /// It takes no more than this, wherever it starts.
  [[nodiscard]] std::uint64_t room() const;
  [[nodiscard]] std::size_t segment_count() const { return image_.segments.size(); }

  /// Fixes all addresses. `offset` is that of `address` in the original file.
  Directory place(std::uint64_t address, std::uint64_t offset, std::uint64_t runtimes);
  /// Where the data ends that needs no segment of its own.
  [[nodiscard]] std::uint64_t end_of_directory() const;
  /// Its bytes from the directory on.
  [[nodiscard]] Rope content(const Directory& directory) const;
  [[nodiscard]] std::vector<elf::Segment> segments() const;
  [[nodiscard]] std::vector<std::pair<std::string, elf::SectionHeader>> sections() const;
  void connect(Bytes file, EditedFile& edited) const;

 private:
  [[nodiscard]] std::uint64_t directory_size() const;
  [[nodiscard]] bool borrows_import() const;

  const ElfFile& elf_;
  const LoaderSite& site_;
  LoaderImage image_;
  std::string decoder_path_;
  std::uint64_t module_count_;
  std::uint64_t address_ = 0;
  std::uint64_t offset_ = 0;
  std::uint64_t image_address_ = 0;
};

}  // namespace fatbin
