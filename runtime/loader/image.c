#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "loader.h"

/* NOLINTNEXTLINE(readability-identifier-naming): the linker names it. */
extern const Elf64_Ehdr __ehdr_start __attribute__((visibility("hidden")));

uintptr_t own_base(void) { return (uintptr_t)&__ehdr_start; }

static struct object loader_at(uintptr_t base) {
  const struct object loader = {base, "", (const Elf64_Phdr*)(own_base() + __ehdr_start.e_phoff),
                                __ehdr_start.e_phnum};
  return loader;
}

static const Elf64_Phdr* segment_of_type(const struct object* object, uint32_t type) {
  for (size_t index = 0; index < object->segment_count; ++index) {
    if (object->segments[index].p_type == type) {
      return object->segments + index;
    }
  }
  return NULL;
}

static uintptr_t dynamic_value(const struct object* object, int64_t tag) {
  const Elf64_Phdr* dynamic = segment_of_type(object, PT_DYNAMIC);
  const Elf64_Dyn* entry = dynamic ? (const Elf64_Dyn*)(object->base + dynamic->p_vaddr) : NULL;
  for (; entry && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) {
      return entry->d_un.d_val;
    }
  }
  return 0;
}

/* glibc adds the base to these entries where it can write to them. */
static uintptr_t dynamic_address(const struct object* object, int64_t tag) {
  const uintptr_t value = dynamic_value(object, tag);
  return value < object->base ? object->base + value : value;
}

/* The relocations of data, and then those of calls. */
struct relocations {
  const Elf64_Rela* records;
  size_t count;
  const Elf64_Sym* symbols;
  const char* names;
};

static struct relocations relocations_of(const struct object* object, bool of_calls) {
  const struct relocations table = {
      (const Elf64_Rela*)dynamic_address(object, of_calls ? DT_JMPREL : DT_RELA),
      dynamic_value(object, of_calls ? DT_PLTRELSZ : DT_RELASZ) / sizeof(Elf64_Rela),
      (const Elf64_Sym*)dynamic_address(object, DT_SYMTAB),
      (const char*)dynamic_address(object, DT_STRTAB)};
  return table;
}

static uintptr_t page_of(uintptr_t address) { return address & ~((uintptr_t)getpagesize() - 1); }

void relocate(uintptr_t base, dlsym_function find) {
  const struct object loader = loader_at(base);
  for (int of_calls = 0; of_calls < 2; ++of_calls) {
    const struct relocations table = relocations_of(&loader, of_calls);
    for (const Elf64_Rela* record = table.records; record < table.records + table.count; ++record) {
      const Elf64_Sym* symbol = table.symbols + ELF64_R_SYM(record->r_info);
      uintptr_t value = base + symbol->st_value;
      if (symbol != table.symbols && symbol->st_shndx == SHN_UNDEF) {
        /* The weak ones are hooks of zstd, which the program may define for its own. */
        const bool is_weak = ELF64_ST_BIND(symbol->st_info) == STB_WEAK;
        value = is_weak ? 0 : (uintptr_t)find(RTLD_DEFAULT, table.names + symbol->st_name);
      }
      *(volatile uintptr_t*)(base + record->r_offset) = value + (uintptr_t)record->r_addend;
    }
  }
  const Elf64_Phdr* fixed = segment_of_type(&loader, PT_GNU_RELRO);
  if (fixed) {
    const uintptr_t start = page_of(base + fixed->p_vaddr);
    mprotect((void*)start, page_of(base + fixed->p_vaddr + fixed->p_memsz) - start, PROT_READ);
  }
}

uintptr_t copy_loader(dlsym_function find) {
  const struct object loader = loader_at(own_base());
  size_t size = 0;
  for (size_t index = 0; index < loader.segment_count; ++index) {
    const Elf64_Phdr* segment = loader.segments + index;
    size = segment->p_type == PT_LOAD ? segment->p_vaddr + segment->p_memsz : size;
  }
  /* NOLINTNEXTLINE(clang-analyzer-unix.StdCLibraryFunctions): this code is in a segment. */
  char* copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (size_t index = 0; copy != MAP_FAILED && index < loader.segment_count; ++index) {
    const Elf64_Phdr* segment = loader.segments + index;
    if (segment->p_type != PT_LOAD) {
      continue;
    }
    char* start = copy + segment->p_vaddr;
    char* end = start + segment->p_filesz;
    memcpy(start, (const void*)(loader.base + segment->p_vaddr), segment->p_filesz);
    if ((segment->p_flags & PF_X) != 0) {
      __builtin___clear_cache(start, end);
      const uintptr_t first = page_of((uintptr_t)start);
      if (mprotect((void*)first, (uintptr_t)end - first, PROT_READ | PROT_EXEC) != 0) {
        munmap(copy, size);
        return 0;
      }
    }
  }
  if (copy == MAP_FAILED) {
    return 0;
  }
  relocate((uintptr_t)copy, find);
  return (uintptr_t)copy;
}

static const Elf64_Phdr* segment_at(const struct object* object, uintptr_t address) {
  for (size_t index = 0; index < object->segment_count; ++index) {
    const Elf64_Phdr* segment = object->segments + index;
    if (segment->p_type == PT_LOAD &&
        address - object->base - segment->p_vaddr < segment->p_memsz) {
      return segment;
    }
  }
  return NULL;
}

bool holds(const struct object* object, uintptr_t address) {
  return segment_at(object, address) != NULL;
}

struct search {
  const char* name;
  uintptr_t address;
  struct object* found;
  size_t most;
  size_t count;
};

static int consider(struct dl_phdr_info* info, size_t size, void* data) {
  (void)size;
  struct search* search = data;
  const struct object object = {info->dlpi_addr, info->dlpi_name, info->dlpi_phdr,
                                info->dlpi_phnum};
  const char* slash = strrchr(object.path, '/');
  const char* name = slash ? slash + 1 : object.path;
  const bool fits = search->name ? strncmp(name, search->name, strlen(search->name)) == 0
                                 : holds(&object, search->address);
  if (fits && search->count++ < search->most) {
    search->found[search->count - 1] = object;
  }
  return 0;
}

size_t find_objects(const char* name, struct object* found, size_t most) {
  struct search search = {name, 0, found, most, 0};
  dl_iterate_phdr(consider, &search);
  return search.count;
}

bool find_object_at(const void* address, struct object* found) {
  struct search search = {NULL, (uintptr_t)address, found, 1, 0};
  dl_iterate_phdr(consider, &search);
  return search.count != 0;
}

bool points_into(const struct object* object, const struct object* other) {
  for (size_t index = 0; index < object->segment_count; ++index) {
    const Elf64_Phdr* segment = object->segments + index;
    if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W) != 0) {
      const uintptr_t start = object->base + segment->p_vaddr;
      for (uintptr_t at = (start + 7) / 8 * 8; at + 8 <= start + segment->p_memsz; at += 8) {
        const uintptr_t word = *(const volatile uintptr_t*)at;
        if (word >= other->base && holds(other, word)) {
          return true;
        }
      }
    }
  }
  return false;
}

size_t find_import(const struct object* object, const char* name, void*** slots, size_t most) {
  size_t count = 0;
  for (int of_calls = 0; of_calls < 2; ++of_calls) {
    const struct relocations table = relocations_of(object, of_calls);
    for (size_t index = of_calls ? 0 : dynamic_value(object, DT_RELACOUNT); index < table.count;
         ++index) {
      /* NOLINTBEGIN(clang-analyzer-core.Null*): a table that has a size has an address. */
      const Elf64_Rela* record = table.records + index;
      const Elf64_Sym* symbol = table.symbols + ELF64_R_SYM(record->r_info);
      /* NOLINTEND(clang-analyzer-core.Null*) */
      if (count < most && symbol->st_shndx == SHN_UNDEF &&
          strcmp(table.names + symbol->st_name, name) == 0) {
        slots[count++] = (void**)(object->base + record->r_offset);
      }
    }
  }
  return count;
}

static bool is_read_only(void* const* place) {
  struct object object;
  const uintptr_t address = (uintptr_t)place;
  if (!find_object_at((const void*)place, &object)) {
    return false;
  }
  const Elf64_Phdr* fixed = segment_of_type(&object, PT_GNU_RELRO);
  const uintptr_t start = fixed ? object.base + fixed->p_vaddr : 0;
  return (segment_at(&object, address)->p_flags & PF_W) == 0 ||
         (fixed && address >= page_of(start) && address < page_of(start + fixed->p_memsz));
}

bool store(void** place, const void* value) {
  /* Two threads must not make one page read-only under each other. */
  static bool is_busy;
  void* page = (void*)page_of((uintptr_t)place);
  const bool is_protected = is_read_only(place);
  struct object object;
  const int rights = is_protected && find_object_at((const void*)place, &object) &&
                             (segment_at(&object, (uintptr_t)place)->p_flags & PF_X) != 0
                         ? PROT_READ | PROT_EXEC
                         : PROT_READ;
  while (is_protected && __atomic_test_and_set(&is_busy, __ATOMIC_ACQUIRE)) {
  }
  /* NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec): other threads may run in that page. */
  const bool may_write = !is_protected || mprotect(page, 1, rights | PROT_WRITE) == 0;
  if (may_write) {
    __atomic_store_n(place, (void*)value, __ATOMIC_RELEASE);
  }
  if (is_protected) {
    mprotect(page, 1, rights);
    __atomic_clear(&is_busy, __ATOMIC_RELEASE);
  }
  return may_write;
}
