#include "package/zip_library.hpp"

#include "support/error.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

#ifdef FATBIN_ZIP_LIBRARY
void* find_in_libzip(const char* name) {
  static void* const library = [] {
    for (const char* file : {FATBIN_ZIP_LIBRARY, "libzip.so.5", "libzip.so.4", "zip.dll"}) {
      if (void* loaded = load_library(file)) {
        return loaded;
      }
    }
    throw Error("wheels need libzip; install it (Debian and Ubuntu: libzip-dev)");
  }();
  void* function = find_symbol(library, name);
  if (function == nullptr) {
    throw Error("libzip has no {}; install release 1.0 or newer", name);
  }
  return function;
}
#define FATBIN_ZIP_FUNCTION(name) \
  reinterpret_cast<decltype(ZipLibrary::name)>(find_in_libzip("zip_" #name))
#else
#define FATBIN_ZIP_FUNCTION(name) zip_##name
#endif

ZipLibrary load_libzip() {
  ZipLibrary zip{};
  zip.close = FATBIN_ZIP_FUNCTION(close);
  zip.discard = FATBIN_ZIP_FUNCTION(discard);
  zip.error_fini = FATBIN_ZIP_FUNCTION(error_fini);
  zip.error_strerror = FATBIN_ZIP_FUNCTION(error_strerror);
  zip.fclose = FATBIN_ZIP_FUNCTION(fclose);
  zip.file_add = FATBIN_ZIP_FUNCTION(file_add);
  zip.file_get_external_attributes = FATBIN_ZIP_FUNCTION(file_get_external_attributes);
  zip.file_replace = FATBIN_ZIP_FUNCTION(file_replace);
  zip.file_set_external_attributes = FATBIN_ZIP_FUNCTION(file_set_external_attributes);
  zip.file_set_mtime = FATBIN_ZIP_FUNCTION(file_set_mtime);
  zip.file_strerror = FATBIN_ZIP_FUNCTION(file_strerror);
  zip.fopen_index = FATBIN_ZIP_FUNCTION(fopen_index);
  zip.fread = FATBIN_ZIP_FUNCTION(fread);
  zip.get_num_entries = FATBIN_ZIP_FUNCTION(get_num_entries);
  zip.open_from_source = FATBIN_ZIP_FUNCTION(open_from_source);
  zip.set_file_compression = FATBIN_ZIP_FUNCTION(set_file_compression);
  zip.source_buffer_create = FATBIN_ZIP_FUNCTION(source_buffer_create);
  zip.source_file_create = FATBIN_ZIP_FUNCTION(source_file_create);
  zip.source_free = FATBIN_ZIP_FUNCTION(source_free);
  zip.source_zip = FATBIN_ZIP_FUNCTION(source_zip);
  zip.stat_index = FATBIN_ZIP_FUNCTION(stat_index);
  zip.strerror = FATBIN_ZIP_FUNCTION(strerror);
  return zip;
}

}  // namespace

const ZipLibrary& libzip() {
  static const ZipLibrary library = load_libzip();
  return library;
}

}  // namespace fatbin
