#include <array>
#include <map>

#include "container/host_file.hpp"
#include "embed/embedding.hpp"
#include "support/format.hpp"

namespace fatbin {
namespace {

using namespace std::string_view_literals;
using Fixup = Object::Fixup;
using Linkage = Object::Linkage;
using Use = Object::Use;

/// Machine code for a constructor. It loads the record {function, wrapper, identifier}, and unless
/// the function is null, jumps to function(nothing, wrapper, identifier, nothing).
struct Constructor {
  std::string code;
  std::vector<Object::Relocation> to_record;
};

Constructor constructor_for(Target target, std::uint32_t record) {
  if (target.machine == Machine::aarch64) {
    constexpr std::array<std::uint32_t, 12> code = {
        0xd503245f,  // bti  c
        0x90000009,  // adrp x9, record
        0x91000129,  // add  x9, x9, :lo12:record
        0xf9400130,  // ldr  x16, [x9]
        0xb40000f0,  // cbz  x16, return
        0xa9408921,  // ldp  x1, x2, [x9, 8]
        0x10000080,  // adr  x0, nothing
        0xaa0003e3,  // mov  x3, x0
        0xd61f0200,  // br   x16
        0xd503201f,  // nop
        0xd503245f,  // nothing: bti c
        0xd65f03c0,  // return:  ret
    };
    return {to_bytes(code), {{4, Fixup::aarch64_page, record}, {8, Fixup::aarch64_offset, record}}};
  }
  std::string code(
      "\xf3\x0f\x1e\xfa"      // endbr64
      "\x4c\x8d\x1d\0\0\0\0"  // lea  r11, [rip + record]
      "\x49\x8b\x03"          // mov  rax, [r11]
      "\x48\x85\xc0"          // test rax, rax
      "\x74\x18"sv);          // jz   return
  if (target.format == ObjectFormat::elf) {
    code +=
        "\x49\x8b\x73\x08"        // mov rsi, [r11 + 8]
        "\x49\x8b\x53\x10"        // mov rdx, [r11 + 16]
        "\x48\x8d\x3d\x05\0\0\0"  // lea rdi, [rip + nothing]
        "\x48\x89\xf9"sv;         // mov rcx, rdi
  } else {
    code +=
        "\x49\x8b\x53\x08"        // mov rdx, [r11 + 8]
        "\x4d\x8b\x43\x10"        // mov r8, [r11 + 16]
        "\x48\x8d\x0d\x05\0\0\0"  // lea rcx, [rip + nothing]
        "\x49\x89\xc9"sv;         // mov r9, rcx
  }
  code +=
      "\xff\xe0"          // jmp rax
      "\xf3\x0f\x1e\xfa"  // nothing: endbr64
      "\xc3"sv;           // return:  ret
  return {code, {{7, Fixup::x86_relative, record}}};
}

/// Adds a section that one symbol spans, and returns that symbol.
std::uint32_t define(Object& object, std::string name, Linkage linkage, Object::Section section) {
  const std::uint64_t size = section.content.size();
  const std::uint32_t index = object.add(std::move(section));
  return object.add(Object::Symbol{std::move(name), linkage, index, 0, size});
}

Object::Section pointers_to(Use use, std::initializer_list<std::uint32_t> symbols) {
  Object::Section section{"", use, Rope(std::string(8 * symbols.size(), '\0'))};
  for (const std::uint32_t symbol : symbols) {
    const auto offset = static_cast<std::uint32_t>(8 * section.relocations.size());
    section.relocations.push_back({offset, Fixup::pointer, symbol});
  }
  return section;
}

/// All modules share these sections, since an object can have only some 65,000.
struct Registry {
  std::uint32_t wrappers;
  std::uint32_t records;
  std::uint32_t code;
  std::uint32_t constructors;
};

/// Like define(), but at the end of the section `index`.
std::uint32_t define_in(Object& object, std::uint32_t index, std::string name, Linkage linkage,
                        const Object::Section& part) {
  const std::uint64_t offset = object.sections[index].append(part);
  return object.add(Object::Symbol{std::move(name), linkage, index, offset, part.content.size()});
}

/// The stub of nvcc's device link registers its code only after every module has called in. The
/// call is weak, since a program that links the code at run time has no such stub.
void add_registration(Object& object, const Embedding::Module& module, Object::Symbol id_symbol,
                      const Registry& registry, Target target) {
  constexpr std::array<std::uint32_t, 6> wrapper_fields = {0x466243b1, 1, 0, 0, 0, 0};
  const std::uint32_t data =
      object.add(Object::Symbol{"data" + module.id, Linkage::local, 0, module.offset});
  const std::uint32_t wrapper =
      define_in(object, registry.wrappers, "__fatbinwrap" + module.id, Linkage::hidden,
                {"", Use::pointers, Rope(to_bytes(wrapper_fields)), {{8, Fixup::pointer, data}}});
  const std::uint32_t function =
      object.add(Object::Symbol{"__cudaRegisterLinkedBinary" + module.id, Linkage::weak_reference});
  const std::uint32_t id = object.add(std::move(id_symbol));
  const std::uint32_t record =
      define_in(object, registry.records, "record" + module.id, Linkage::local,
                pointers_to(Use::pointers, {function, wrapper, id}));
  const Constructor constructor = constructor_for(target, record);
  const std::uint32_t code =
      define_in(object, registry.code, "register" + module.id, Linkage::local,
                {"", Use::code, Rope(constructor.code), constructor.to_record});
  object.sections[registry.constructors].append(pointers_to(Use::constructors, {code}));
}

/// `content` is the section of the data. A relocation has no addend, so each target is a symbol.
void add_tables(Object& object, const Embedding& embedding, std::uint32_t content) {
  using Of = Embedding::Table::Of;
  const std::uint32_t constants =
      object.add(Object::Section{"", Use::constants, Rope(embedding.labels)});
  const std::uint32_t pointers = object.add(Object::Section{"", Use::pointers, {}});
  for (const Embedding::Table& table : embedding.tables) {
    const std::uint32_t targets = table.elements == Of::labels ? constants : content;
    std::map<std::uint64_t, std::uint32_t> symbol_at;
    std::string bytes;
    std::vector<Object::Relocation> relocations;
    for (const std::uint64_t value : table.values) {
      if (!table.has_pointers()) {
        bytes += to_bytes(value).substr(0, table.elements == Of::ints ? 4 : 8);
        continue;
      }
      if (!symbol_at.contains(value)) {
        symbol_at[value] = object.add(Object::Symbol{
            formatted("{}.{}", table.name, symbol_at.size()), Linkage::local, targets, value});
      }
      relocations.push_back(
          {static_cast<std::uint32_t>(bytes.size()), Fixup::pointer, symbol_at[value]});
      bytes.append(8, '\0');
    }
    define_in(object, table.has_pointers() ? pointers : constants, table.name + embedding.suffix,
              Linkage::hidden, {"", Use::constants, Rope(bytes), relocations});
  }
}

}  // namespace

Rope embedding_as_object(const Embedding& embedding, Target target) {
  Object object;
  const std::uint32_t content = object.add(Object::Section{
      embedding.section, embedding.large ? Use::large_constants : Use::constants, embedding.data});
  const std::uint32_t data = object.add(Object::Symbol{embedding.symbol + "_data", Linkage::local,
                                                       content, embedding.offset, embedding.size});
  if (embedding.has_pointer) {
    define(object, embedding.symbol + embedding.suffix, Linkage::hidden,
           pointers_to(Use::pointers, {data}));
    define(object, embedding.symbol + "_size" + embedding.suffix, Linkage::hidden,
           {"", Use::constants, Rope(to_bytes(embedding.size))});
  }
  if (!embedding.tables.empty()) {
    add_tables(object, embedding, content);
  }
  if (!embedding.modules.empty()) {
    const std::uint32_t ids =
        object.add(Object::Section{std::string(section::module_ids), Use::constants, {}});
    const Registry registry{
        object.add(Object::Section{std::string(section::wrappers), Use::pointers, {}}),
        object.add(Object::Section{"", Use::pointers, {}}),
        object.add(Object::Section{"", Use::code, {}}),
        object.add(Object::Section{"", Use::constructors, {}})};
    for (const Embedding::Module& module : embedding.modules) {
      const std::uint64_t offset = object.sections[ids].content.size();
      object.sections[ids].content.append(module.id + '\0');
      add_registration(object, module, {"id" + module.id, Linkage::local, ids, offset}, registry,
                       target);
    }
  }
  return write_object(object, target);
}

}  // namespace fatbin
