#include "package/zip_library.hpp"

#include "support/error.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

ZipLibrary load_libzip() {
  void* library = load_library(FATBIN_ZIP_LIBRARY);
  for (const char* name : {"libzip.so.5", "libzip.so.4", "zip.dll"}) {
    library = library != nullptr ? library : load_library(name);
  }
  if (library == nullptr) {
    throw Error("wheels need libzip; install it (Debian and Ubuntu: libzip-dev)");
  }
  const auto find = [&]<typename Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(find_symbol(library, name));
    if (function == nullptr) {
      throw Error("libzip has no {}; install release 1.0 or newer", name);
    }
  };
  ZipLibrary zip{};
  find(zip.close, "zip_close");
  find(zip.discard, "zip_discard");
  find(zip.error_fini, "zip_error_fini");
  find(zip.error_strerror, "zip_error_strerror");
  find(zip.fclose, "zip_fclose");
  find(zip.file_add, "zip_file_add");
  find(zip.file_get_external_attributes, "zip_file_get_external_attributes");
  find(zip.file_replace, "zip_file_replace");
  find(zip.file_set_external_attributes, "zip_file_set_external_attributes");
  find(zip.file_set_mtime, "zip_file_set_mtime");
  find(zip.file_strerror, "zip_file_strerror");
  find(zip.fopen_index, "zip_fopen_index");
  find(zip.fread, "zip_fread");
  find(zip.get_num_entries, "zip_get_num_entries");
  find(zip.open_from_source, "zip_open_from_source");
  find(zip.set_file_compression, "zip_set_file_compression");
  find(zip.source_buffer_create, "zip_source_buffer_create");
  find(zip.source_file_create, "zip_source_file_create");
  find(zip.source_free, "zip_source_free");
  find(zip.source_zip, "zip_source_zip");
  find(zip.stat_index, "zip_stat_index");
  find(zip.strerror, "zip_strerror");
  return zip;
}

}  // namespace

const ZipLibrary& libzip() {
  static const ZipLibrary library = load_libzip();
  return library;
}

}  // namespace fatbin
