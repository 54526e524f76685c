#include "targets.hpp"

#include <algorithm>

#include "cli/arguments.hpp"
#include "cli/image_spec.hpp"
#include "container/bare.hpp"
#include "container/host_file.hpp"
#include "container/input.hpp"
#include "container/offload.hpp"
#include "container/search.hpp"
#include "container/solid.hpp"
#include "container/solid/cubin_stream.hpp"
#include "container/solid/ptx_stream.hpp"
#include "embed/embedding.hpp"
#include "image/cubin.hpp"
#include "image/debug_data.hpp"
#include "image/ptx.hpp"
#include "image/tileir.hpp"
#include "inspect/coverage.hpp"
#include "inspect/history.hpp"
#include "inspect/kernel_costs.hpp"
#include "inspect/kernels.hpp"
#include "inspect/list.hpp"
#include "inspect/modules.hpp"
#include "inspect/rewrite.hpp"
#include "inspect/symbols.hpp"
#include "inspect/verify.hpp"
#include "object/archive.hpp"
#include "object/coff_reader.hpp"
#include "pack.h"
#include "package/record.hpp"
#include "shrink/shrink.hpp"
#include "steps/depfile.hpp"
#include "steps/nvcc_options.hpp"
#include "support/file.hpp"
#include "support/words.hpp"

namespace fatbin::testing {
namespace {

void require(bool property, const char* description) {
  if (!property) {
    throw std::logic_error(description);
  }
}

/// Not a copy, which could have spare capacity that hides a read past the end.
Blob borrow(Bytes input) { return {input, nullptr}; }

std::string flat(const Rope& rope) { return std::string(rope.flatten().bytes()); }

void inspect(const std::vector<Container>& containers) {
  const ListedFile file{"input", containers};
  list_as_table(file, {});
  list_as_json({file}, {});
  Report report;
  const DeviceCode code(containers, "");
  verify_payloads(code, report);
  check_coverage(code, Arch{90}, {Version{12, 2}}, report);
  check_driver(containers, Version{13, 0}, report);
  for (const Container& container : containers) {
    for (const Entry& entry : container.entries) {
      kernels_in(entry);
      symbols_in(entry);
    }
  }
  const std::vector<ListedFile> files = {file};
  const KernelCosts costs = measure_kernels(files);
  for (const DividedImage& image : costs.images) {
    require(image.remainder() <= image.entry->stored_size(), "kernels exceed their image");
  }
  const bool can_be_packed = std::ranges::all_of(containers, [](const Container& container) {
    return std::ranges::none_of(container.entries, is_foreign, &Entry::kind);
  });
  if (!can_be_packed) {
    return;
  }
  const Blob repacked = repack(containers, {}, CompressMode::none).flatten();
  require(read_containers(repacked).size() == containers.size(), "repack loses a container");
}

void container(Bytes input) { inspect(read_containers(borrow(input))); }

void host_file(Bytes input) {
  const std::vector<Container> all = read_host_file(borrow(input), Search::everywhere);
  const std::vector<Container> known = read_host_file(borrow(input));
  require(known.size() <= all.size(), "searching loses a container");
  require(std::ranges::none_of(known, is_private_data), "a device link would see private data");
  inspect(all);
  Packer(PackOptions()).add_relocatable_ptx(borrow(input));
}

void offload(Bytes input) {
  std::vector<Container> containers;
  std::uint64_t end = 0;
  read_offload_section(borrow(input), [&](Container container) {
    const std::uint64_t start = offset_in(input, container.stored.bytes());
    require(start >= end, "offloaded containers overlap");
    end = start + container.stored.size();
    container.offloaded = true;
    container.number = containers.size();
    containers.push_back(std::move(container));
  });
  inspect(containers);
}

void optix(Bytes input) { inspect(read_any(borrow(input), Search::everywhere)); }

/// The search must find all that trying every offset finds.
void search(Bytes input) {
  std::vector<const char*> found;
  search_containers(borrow(input), {&input, 1}, [&](std::size_t, const Container& container) {
    found.push_back(container.stored.bytes().data());
  });
  std::vector<const char*> expected;
  std::size_t false_starts = 0;
  for (std::size_t at = 0; at < input.size(); ++at) {
    const Blob rest = borrow(input.substr(at));
    if (!starts_real_container(rest.bytes())) {
      continue;
    }
    try {
      const Container container =
          is_solid(rest.bytes()) ? read_solid(rest).front() : read_container(rest);
      if (container.stored.size() > sizeof(ContainerHeader)) {
        expected.push_back(rest.bytes().data());
        at += container.stored.size() - 1;
      }
    } catch (const Error&) {
      ++false_starts;
      at += entries_line_up(rest.bytes())
                ? sizeof(ContainerHeader) + load<ContainerHeader>(rest.bytes()).entries_size - 1
                : 0;
    }
  }
  require(found == expected || false_starts > 16, "the search and a plain loop disagree");
}

void bare(Bytes input) {
  is_bare_file(input);
  std::vector<Container> containers;
  std::uint64_t end = 0;
  const auto add = [&](std::size_t, Container container) {
    const std::uint64_t start = offset_in(input, container.stored.bytes());
    require(start >= end || container.solid, "images overlap");
    end = start + container.stored.size();
    container.number = containers.size();
    containers.push_back(std::move(container));
  };
  search_containers(borrow(input), {&input, 1}, add, /*bare_too=*/true);
  const std::vector<ListedFile> files = {{"input", with_bare_images_joined(containers)}};
  Report report;
  find_hollow_kernels(DeviceCode(files.front().containers, ""), {}, false, report);
  const History history = history_of(files, files);
  require(history.code.empty() && history.lost.empty(), "a build differs from itself");
}

void strip(Bytes input) {
  const auto once = is_cubin(input) ? cubin_without_debug_data : ptx_without_debug_data;
  require(once(input).size() <= input.size(), "stripping adds bytes");
}

void thin_archive(Bytes input) {
  require(read_thin_archive(input).size() <= input.size(), "members come from nothing");
}

/// The demangler is the system's, and stays out of this.
void symbol(Bytes input) {
  family_of(input);
  require(lasting_symbol(input).size() <= 2 * input.size(), "a symbol grows out of bounds");
}

void elf(Bytes input) {
  if (is_cubin(input)) {
    require(cubin_size(input) <= input.size(), "a cubin is larger than its file");
    cubin_kernels(input);
    cubin_facts(input, Depth::instructions);
    inspect(read_any(borrow(input)));
  } else {
    host_file(input);
  }
}

void coff(Bytes input) {
  read_coff_sections(input);
  host_file(input);
}

void archive(Bytes input) {
  read_archive(input);
  host_file(input);
}

void ptx(Bytes input) {
  ptx_optix_call(input);
  require(compact_ptx(input).size() <= input.size(), "compacting makes PTX longer");
  ptx_version(input);
  ptx_kernels(input);
  require(ptx_facts(input, Depth::instructions).shared <= input.size(), "kernels overlap");
  ptx_target(assemblable_ptx(input));
  inspect(read_any(borrow(input)));
}

void tileir(Bytes input) {
  require(unpadded_tileir(input).size() <= input.size(), "bytecode is larger than its file");
  inspect(read_any(borrow(input)));
}

void options_file(Bytes input) {
  parse_depfile(input);
  parse_nvcc_options(split_command_line(input));
  const Options options = {{"image3", "image3", "SPEC", "", Option::Count::many},
                           {"define", "D", "NAME", "", Option::Count::many},
                           {"link", "link", "", ""}};
  Strings words = split_options_file(input);
  // A fuzzer must not be led to open files.
  std::erase_if(words, [](const std::string& word) { return contains(word, "-opt"); });
  for (const std::string& value : Arguments(options, words).values("image3")) {
    ImageSpec::parse("image3", value);
  }
}

/// Both ways into the decoder must agree.
void read_pack(Bytes pack) {
  const std::vector<char> exact(pack.begin(), pack.end());
  const Bytes bytes(exact.data(), exact.size());
  unpack_in_c(bytes, 90);
  const std::string whole = unpack_in_c(bytes, 0);
  const std::vector<Container> modules = read_solid(borrow(bytes));
  require(
      flat(write_container(modules.front().entries)) == whole || modules.front().entries.empty(),
      "a module differs from its images");
  inspect(modules);
}

/// With the right size and checksum, a pack of version 1 gets past the first check.
void solid_pack(Bytes input) {
  std::string pack(input);
  pad(pack, 8);
  const bool has_checksum = load<SolidHeader>(pack).version == 1;
  pack.replace(offsetof(SolidHeader, size), 8, to_bytes(std::uint64_t{pack.size()}));
  std::uint64_t sum = 0;
  for (std::size_t at = 0; at < pack.size(); at += at == 16 ? 16 : 8) {
    sum = (sum ^ load<std::uint64_t>(pack, at)) * 0x9e3779b97f4a7c15;
    sum ^= sum >> 32;
  }
  read_pack(has_checksum ? pack.replace(24, 8, to_bytes(sum)) : pack);
}

/// Within a pack, zstd and its checksums would hide the directory and the streams from a fuzzer. So
/// this takes a payload's size and then, each after its size, the shapes, the templates, further
/// numbers for the directory, and a stream.
void stream(Bytes input) {
  const std::uint64_t size = load<std::uint32_t>(input) % (1 << 22);
  input.remove_prefix(4);
  const auto take = [&] {
    const Bytes part = slice(input, 4, load<std::uint32_t>(input));
    input.remove_prefix(4 + part.size());
    return part;
  };
  const Bytes shapes = take();
  const Bytes templates = take();
  const Bytes links = take();
  const Blob templates_frame = compress(templates, {Codec::zstd, 1});
  const Blob frame = compress(input, {Codec::zstd, 1});
  const std::string head =
      std::string(8, '\0') +
      to_bytes(EntryHeader{
          .kind = Kind::index, .header_size = sizeof(EntryHeader), .payload_size = size});
  std::string directory = "\1";
  const auto put = [&](std::initializer_list<std::uint64_t> numbers, Bytes then) {
    for (const std::uint64_t number : numbers) {
      solid::put_number(directory, number);
    }
    directory += then;
  };
  put({shapes.size() / 16}, shapes);
  put({head.size()}, head);
  put({templates_frame.size(), templates.size()}, links);
  put({frame.size(), input.size()}, "");
  const Blob list = compress(directory, {Codec::zstd, 1});
  const SolidHeader header{.image_count = 1,
                           .directory_frame_size = static_cast<std::uint32_t>(list.size()),
                           .directory_size = static_cast<std::uint32_t>(directory.size())};
  solid_pack(
      to_bytes(header).append(list.bytes()).append(templates_frame.bytes()).append(frame.bytes()));
}

std::string stream_seed(Bytes payload, bool is_text) {
  solid::ShapeMap shape_counts;
  solid::TemplateCounts template_counts;
  for (const Bytes code : solid::code_sections(payload)) {
    solid::count_shapes(code, shape_counts);
  }
  solid::count_templates(is_text ? payload : "", template_counts);
  const solid::ShapeTable shapes(shape_counts);
  const solid::TemplateTable templates(template_counts);
  std::string seed = to_bytes(static_cast<std::uint32_t>(payload.size()));
  for (const std::string& part : {shapes.bytes(), templates.bytes(), std::string("\1\0\0", 3)}) {
    seed += to_bytes(static_cast<std::uint32_t>(part.size())) + part;
  }
  return seed + (is_text ? solid::ptx_stream(payload, templates)
                         : solid::cubin_stream(payload, shapes).value_or(solid::Stream()))
                    .bytes;
}

/// A payload's size and a stream of version 1.
void columns(Bytes input) {
  const std::uint64_t size = load<std::uint32_t>(input);
  const Blob frame = compress(input.substr(4), {Codec::zstd, 1});
  const std::array<std::uint64_t, 4> record = {
      sizeof(SolidHeader) + 32, 0xffffffff00000000 + frame.size(), 0, input.size() - 4};
  const EntryHeader header{
      .kind = Kind::index, .header_size = sizeof(EntryHeader), .payload_size = size};
  solid_pack(to_bytes(SolidHeader{.version = 1, .image_count = 1}) + to_bytes(record) +
             to_bytes(header).append(frame.bytes()));
}

/// The first stream of the pack that refers to no other.
std::string columns_seed(Bytes pack) {
  std::uint64_t record = sizeof(SolidHeader);
  while (load<std::uint32_t>(pack, record + 12) != FATBIN_NONE) {
    record += 32;
  }
  const auto at = load<std::uint64_t>(pack, record);
  const auto header = load<EntryHeader>(pack, at);
  const Bytes frame = slice(pack, at + header.header_size, load<std::uint32_t>(pack, record + 8));
  return to_bytes(static_cast<std::uint32_t>(header.payload_size))
      .append(decompress(frame, Codec::zstd, load<std::uint64_t>(pack, record + 24)).bytes());
}

/// Whatever the bytes of an image, they come back.
void solid_writer(Bytes input) {
  const Kind kind = input.starts_with('\177') ? Kind::cubin : Kind::ptx;
  const std::vector<Entry> entries = {{{.kind = kind, .sm = 90}, "", std::nullopt, borrow(input)}};
  const std::string pack = flat(write_solid({entries}, CompressMode::speed));
  require(unpack_in_c(pack, 0) == flat(write_container(entries)), "an image does not come back");
}

/// Whatever is accepted must pass its own verification, or be refused by it, and never grow.
void shrink(Bytes input) {
  for (const ShrinkOptions& options :
       {ShrinkOptions{.gpus = {90}}, {.mode = CompressMode::speed}}) {
    const Blob result = shrink_file(borrow(input), {"input"}, options).content.flatten();
    require(result.size() <= input.size() + 1, "shrinking makes a file larger");
    verify_shrunk(borrow(input), result, options);
  }
}

void record(Bytes input) {
  require(update_record(input, {}) == input, "RECORD changes without cause");
  require(contains(update_record(input, {{"a,b", "new"}}), "new"), "RECORD misses a change");
}

std::string archive_of(const Strings& members) {
  const std::string long_names = "a member with a long name.o/\n\n";
  const auto head = [](std::string_view name, std::size_t size) {
    return formatted("{:<48}{:<10}`\n", name, size);
  };
  std::string file = "!<arch>\n" + head("//", long_names.size()) + long_names;
  for (const std::string& member : members) {
    file += head(file.size() < 200 ? "/0" : "b.o/", member.size()) + member;
    pad(file, 2);
  }
  return file;
}

std::string offload_binary(std::string image, std::string_view arch) {
  using namespace std::string_literals;
  std::string strings = "triple\0nvptx64\0arch\0"s.append(arch);
  strings.resize(32);
  const std::uint64_t size = image.size();
  pad(image, 8);
  const std::array<std::uint64_t, 13> head = {
      0x1ad10ff10, 136 + image.size(), 32, 40, 0x20001, 72, 2, 136, size, 104, 111, 119, 124};
  return to_bytes(head) + strings + image;
}

std::string optix_seed() {
  return to_bytes(std::array<std::uint32_t, 12>{0x7f4e43ed, 0x62024101, 0x70203, 0x20018, 36, 40,
                                                0x2ee0001, 0x63, 0, 1, 2, 3});
}

std::map<std::string, ParserTarget> make_targets() {
  const Blob pack = read_file(FATBIN_TEST_DATA "/version1.fatpack");
  const std::vector<Entry> all = read_solid(pack).front().entries;
  const std::string cubin(all.at(4).image().bytes());
  const std::string text(all.at(6).image().bytes());

  Strings fatbins;
  for (const char* mode : {"none", "speed", "balance"}) {
    for (const bool concatenate : {false, std::string_view(mode) != "none"}) {
      PackOptions options;
      options.set("compress-mode", mode);
      options.set(concatenate ? "concat" : "compress-all", std::nullopt);
      Packer packer(options);
      packer.add({Kind::cubin, all.at(4).arch(), Blob(cubin), "name"});
      packer.add({Kind::ptx, {90}, Blob(text), "name", "-O3"});
      packer.add({Kind::ptx, {100}, Blob(text)});
      fatbins.push_back(flat(packer.pack()));
    }
  }
  const auto object = [&](ObjectFormat format, bool relocatable) {
    const Blob content(flat(write_container(std::span(all).subspan(6))));
    const EmbedOptions options{.name = "k", .relocatable = relocatable, .large = !relocatable};
    return flat(
        embedding_as_object(prepare_embedding(content, options), {format, Machine::x86_64}));
  };
  const std::string unregistered =
      replace_all(object(ObjectFormat::elf, true), "__nv_relfatbin", ".rodata.kernel");
  const Strings elves = {object(ObjectFormat::elf, true), object(ObjectFormat::elf, false), cubin,
                         unregistered};
  const Strings coffs = {object(ObjectFormat::coff, true), object(ObjectFormat::coff, false)};
  return {
      {"container", {container, fatbins}},
      {"elf", {elf, elves}},
      {"offload",
       {offload,
        {offload_binary(cubin, "") + offload_binary(text, "") + offload_binary(cubin, ""),
         offload_binary("BC\xc0\xde", "sm_90a") + offload_binary(fatbins.front(), "sm_90")}}},
      {"optix", {optix, {optix_seed()}}},
      {"search",
       {search,
        {"odd" + fatbins[3] + fatbins[3].substr(0, 99) + fatbins[4],
         "F" + std::string(pack.bytes())}}},
      {"bare", {bare, {"odd" + cubin + text + "{} and more" + text}}},
      {"strip", {strip, {cubin, text + ".loc 1 2 3\n.section .debug_str\n{\n.b8 0\n}\n"}}},
      {"thin_archive",
       {thin_archive,
        {formatted("!<thin>\n{:<48}{:<10}`\na/b.o/\n\n{:<48}{:<10}`\n", "//", 8, "/0", 999)}}},
      {"symbol",
       {symbol,
        {"_ZN37_GLOBAL__N__0a1b2c3d_4_k_cu_0a1b2c3d_1kIN3cub17CUB_300001_SM_9001AEEEvv",
         "__nv_static_25__0a1b2c3d_4_k_cu_0a1b2c3d__Z1kIiEvv"}}},
      {"coff", {coff, coffs}},
      {"archive", {archive, {archive_of({elves[0], coffs[1]})}}},
      {"ptx", {ptx, {text, "// a\r\n/* b */ .file 1 \"c\\\"\"\n" + text}}},
      {"tileir",
       {tileir, {std::string(read_file(FATBIN_TEST_DATA "/tileir/empty.tilebc").bytes())}}},
      {"options_file",
       {options_file,
        {"--image3 kind=elf,sm=90a,\"file=a b\"\r\n-link -DX\\ Y", "o: a\\ b \\\n c"}}},
      {"shrink",
       {shrink,
        {std::string(read_file(FATBIN_TEST_DATA "/shrinkable.so").bytes()), fatbins.back(),
         elves[0], coffs[0], archive_of({elves[0], coffs[1]})}}},
      {"record", {record, {"x,sha256=a,1\r\n\"a,b\",,\n\"c\"\"\",,\n"}}},
      {"solid",
       {solid_pack,
        {std::string(pack.bytes()), flat(write_solid({all, all}, CompressMode::speed))}}},
      {"columns", {columns, {columns_seed(pack.bytes())}}},
      {"stream", {stream, {stream_seed(cubin, false), stream_seed(text, true)}}},
      {"solid_writer", {solid_writer, {cubin, text}}},
  };
}

}  // namespace

const std::map<std::string, ParserTarget>& parser_targets() {
  static const auto targets = make_targets();
  return targets;
}

std::string unpack_in_c(Bytes pack, int sm) {
  std::size_t size = 0;
  fatbin2_pack* opened = fatbin2_open(pack.data(), pack.size(), nullptr);
  const std::unique_ptr<void, void (*)(void*)> data(
      opened != nullptr ? fatbin2_unpack(opened, 0, &sm, sm != 0 ? 1 : 0, FATBIN2_BEST, &size)
                        : nullptr,
      std::free);
  fatbin2_close(opened);
  return data ? std::string(static_cast<const char*>(data.get()), size) : std::string();
}

}  // namespace fatbin::testing
