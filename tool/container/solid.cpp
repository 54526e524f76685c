#include "container/solid.hpp"

#include "pack.h"
#include "support/error.hpp"

namespace fatbin {
namespace {

/// Keeps the file alive for as long as an entry can be decoded.
struct OpenPack {
  Blob file;
  std::unique_ptr<fatbin2_pack, decltype(&fatbin2_close)> decoder{nullptr, fatbin2_close};
};

Entry entry_of(const std::shared_ptr<const OpenPack>& pack, std::uint32_t index) {
  const fatbin2_image image = fatbin2_describe(pack->decoder.get(), index);
  const Blob head(Bytes(reinterpret_cast<const char*>(image.head), image.head_size), pack);
  const auto payload = [pack, index, size = image.size] {
    return fill_buffer(size, [&](char* out, std::size_t) {
      if (const char* why = fatbin2_decode(pack->decoder.get(), index, out)) {
        throw Error("{}", why);
      }
      return size;
    });
  };
  return {load<EntryHeader>(head.bytes()), head,
          SharedStorage{SharedStorage::Form::solid, Codec::zstd, image.stored_size, payload}};
}

}  // namespace

bool is_solid(Bytes data) { return data.starts_with("FATSOLID"); }

std::vector<Container> read_solid(const Blob& data) {
  if (const auto header = load<SolidHeader>(data.bytes()); !header.is_known()) {
    throw Error("solid pack version {} is unknown to this release of fatbin; update it",
                header.version);
  }
  const auto pack = std::make_shared<OpenPack>(OpenPack{data});
  const char* why = nullptr;
  pack->decoder.reset(fatbin2_open(data.bytes().data(), data.size(), &why));
  if (!pack->decoder) {
    throw Error("{}", why);
  }
  const fatbin2_pack* decoder = pack->decoder.get();
  const Blob stored = data.slice(0, fatbin2_size(decoder));
  std::vector<Container> modules(std::max(fatbin2_module_count(decoder), 1U),
                                 {.entries = {}, .stored = stored.slice(0, 0), .solid = true});
  modules.front().stored = stored;
  for (std::size_t number = 0; number < modules.size(); ++number) {
    modules[number].number = number;
  }
  for (std::uint32_t index = 0; index < fatbin2_image_count(decoder); ++index) {
    modules[fatbin2_describe(decoder, index).module].entries.push_back(entry_of(pack, index));
  }
  return modules;
}

}  // namespace fatbin
