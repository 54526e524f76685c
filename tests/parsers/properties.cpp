#include <gtest/gtest.h>

#include <random>

#include "container/packer.hpp"
#include "container/solid.hpp"
#include "object/elf_format.hpp"
#include "object/object.hpp"
#include "support/platform.hpp"
#include "support/text.hpp"
#include "targets.hpp"

namespace fatbin::testing {
namespace {

std::mt19937_64 repeatable(std::uint64_t seed) { return std::mt19937_64(seed); }

bool is_accepted(const ParserTarget& target, const std::string& input) {
  // A string's spare capacity would hide a read past the end from the sanitizer.
  const std::vector<char> exact(input.begin(), input.end());
  try {
    target.run({exact.data(), exact.size()});
    return true;
  } catch (const Error& error) {
    EXPECT_NE(error.what()[0], '\0');
    return false;
  }
}

std::string mutated(std::string bytes, std::mt19937_64& random) {
  constexpr std::array<std::uint64_t, 7> edges = {0, 1, 64, 0x7fffffff, 0xffffffff, ~0ULL, ~7ULL};
  for (std::uint64_t edits = 1 + (random() % 3); edits > 0 && !bytes.empty(); --edits) {
    // Headers lie at the start of a file, and tables at its end.
    const std::size_t reach =
        random() % 2 == 0 ? std::min<std::size_t>(256, bytes.size()) : bytes.size();
    const std::size_t distance = random() % reach;
    const std::size_t at = random() % 2 == 0 ? distance : bytes.size() - 1 - distance;
    const std::string field =
        to_bytes(edges[random() % edges.size()]).substr(0, 4U << (random() % 2));
    switch (random() % 5) {
      case 0:
        bytes.resize(at);
        break;
      case 1:
        bytes[at] = static_cast<char>(random());
        break;
      default:
        bytes.replace(at / 4 * 4, field.size(), field);
    }
  }
  return bytes;
}

class Parser : public ::testing::TestWithParam<const char*> {};

TEST_P(Parser, TakesDamageWithACleanError) {
  const ParserTarget& target = parser_targets().at(GetParam());
  auto random = repeatable(8);
  const std::uint32_t rounds = parse_number(environment("FATBIN_MUTATIONS")).value_or(4000);
  std::uint32_t refused = 0;
  for (const std::string& seed : target.seeds) {
    is_accepted(target, seed);
    for (std::uint32_t round = 0; round < rounds; ++round) {
      refused += is_accepted(target, mutated(seed, random)) ? 0 : 1;
    }
  }
  EXPECT_TRUE(is_accepted(target, target.seeds.front()));
  EXPECT_GT(refused, rounds / 40);
}

INSTANTIATE_TEST_SUITE_P(All, Parser,
                         ::testing::Values("container", "elf", "coff", "archive", "ptx", "tileir",
                                           "options_file", "shrink", "record", "solid", "columns",
                                           "stream", "offload", "optix"));

TEST(Container, EveryTruncationIsRefused) {
  const ParserTarget& target = parser_targets().at("container");
  for (const std::string& seed : target.seeds) {
    for (std::size_t size = 1; size < seed.size(); ++size) {
      ASSERT_FALSE(is_accepted(target, seed.substr(0, size))) << size;
    }
  }
}

std::vector<Image> random_images(std::mt19937_64& random) {
  const auto text = [&](std::size_t longest) {
    std::string result(random() % longest, ' ');
    for (char& c : result) {
      c = static_cast<char>('a' + (random() % 4));
    }
    return result;
  };
  std::vector<Image> images;
  for (std::uint64_t count = 1 + (random() % 12); count > 0; --count) {
    const Arch arch{static_cast<std::uint32_t>(75 + (random() % 50)),
                    static_cast<Arch::Suffix>(random() % 3)};
    images.push_back({Kind::ptx, arch, Blob(".version 8.0\n" + text(3000)), text(20), text(20)});
  }
  return images;
}

TEST(Container, ReadingUndoesWriting) {
  auto random = repeatable(9);
  for (int round = 0; round < 300; ++round) {
    PackOptions options;
    options.set("compress-mode", std::array{"none", "speed", "balance"}[random() % 3]);
    if (options.compression(Kind::ptx, 0).codec != Codec::none && random() % 2 == 0) {
      options.set("concat", std::nullopt);
    }
    const std::vector<Image> images = random_images(random);
    Packer packer(options);
    for (const Image& image : images) {
      packer.add(image);
    }
    const std::vector<Entry> plain = read_container(packer.pack().flatten()).entries;
    const Blob pack = write_solid({plain}, CompressMode::speed).flatten();
    const Blob unpacked(unpack_in_c(pack.bytes(), 0));
    for (const auto& entries :
         {plain, read_solid(pack).front().entries, read_container(unpacked).entries}) {
      ASSERT_EQ(entries.size(), images.size());
      for (std::size_t index = 0; index < images.size(); ++index) {
        EXPECT_EQ(entries[index].image().bytes(), images[index].content.bytes());
        EXPECT_TRUE(entries[index].arch() == images[index].arch);
        EXPECT_EQ(entries[index].identifier(), images[index].identifier);
        EXPECT_EQ(entries[index].options().value_or("none"), images[index].options);
      }
    }
  }
}

Entry cubin_with_code(std::uint32_t sm, const std::string& code) {
  Object object;
  object.add(Object::Section{".text.k", Object::Use::code, Rope(code)});
  std::string cubin(write_elf(object, Machine::x86_64).flatten().bytes());
  cubin.replace(offsetof(elf::FileHeader, flags), sizeof sm, to_bytes(sm));
  return {{.kind = Kind::cubin, .sm = sm}, "", std::nullopt, Blob(cubin)};
}

TEST(SolidPack, DamagedImagesComeBackAsTheyAre) {
  const ParserTarget& target = parser_targets().at("solid_writer");
  auto random = repeatable(13);
  for (const std::string& seed : target.seeds) {
    for (int round = 0; round < 500; ++round) {
      EXPECT_TRUE(is_accepted(target, mutated(seed, random)));
    }
  }
}

TEST(SolidPack, AnyBytesSurviveAsMachineCode) {
  auto random = repeatable(10);
  std::vector<Entry> entries;
  // The larger ones have more shapes than the table holds.
  for (const std::size_t size : {0U, 15U, 16U, 1000U, 1200000U, 1200007U}) {
    std::string code(size, '\0');
    for (char& byte : code) {
      byte = static_cast<char>(random());
    }
    entries.push_back(cubin_with_code(80 + static_cast<std::uint32_t>(entries.size()), code));
  }
  const Blob plain = write_container(entries).flatten();
  const Blob pack = write_solid({entries}, CompressMode::speed).flatten();
  EXPECT_TRUE(unpack_in_c(pack.bytes(), 0) == plain.bytes());
  EXPECT_TRUE(write_container(read_solid(pack).front().entries).flatten().bytes() == plain.bytes());
}

}  // namespace
}  // namespace fatbin::testing
