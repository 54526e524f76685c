#include "rewrite/shared_decoder.hpp"

#include "container/host_file.hpp"
#include "object/elf_reader.hpp"
#include "support/error.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

/// An installer takes the members of `*.data/` to other places.
bool keeps_its_place(const std::string& name) {
  return !name.substr(0, name.find('/')).ends_with(".data") && !name.starts_with('/') &&
         !contains(name, "../");
}

bool has_modules(Bytes file) {
  try {
    return file.starts_with(elf::magic) &&
           ElfFile::read_header(file).type != elf::type_relocatable &&
           !ElfFile(file).section(section::wrappers).empty();
  } catch (const Error&) {
    return false;  // That is reported when the member is shrunk.
  }
}

}  // namespace

SharedDecoder::SharedDecoder(const std::vector<ZipMember>& members,
                             const std::vector<Blob>& contents) {
  std::size_t users = 0;
  for (std::size_t index = 0; index < contents.size(); ++index) {
    if (keeps_its_place(members[index].name) && has_modules(contents[index].bytes())) {
      neighbour_ =
          users++ == 0 || members[index].size > members[neighbour_].size ? index : neighbour_;
    }
  }
  if (users > 1) {
    // Wheels may share a folder, so the name is the neighbour's. Bundlers look for lib*.so.
    const std::filesystem::path library = to_path(members[neighbour_].name);
    const std::string file = from_path(library.filename());
    name_ = from_path(library.parent_path() / to_path(formatted("libfatbin_decoder-{}.so",
                                                                file.substr(0, file.find('.')))));
  }
}

std::string SharedDecoder::path_from(const std::string& member) const {
  return name_.empty() || !keeps_its_place(member)
             ? ""
             : from_path(to_path(name_).lexically_relative(to_path(member).parent_path()));
}

}  // namespace fatbin
