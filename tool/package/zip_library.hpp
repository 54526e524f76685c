// The system's libzip is loaded when a wheel is opened. It brings libraries of its own, and loading
// them all takes longer than packing a small kernel. A fetched libzip is a part of the tool.
#pragma once

// The successor of zip_source_zip is only in libzip 1.10 and newer.
#define ZIP_DEPRECATED(advice)
#include <zip.h>

#include <memory>

namespace fatbin {

// The members have the names of libzip's functions, without `zip_`.
struct ZipLibrary {
  decltype(&zip_close) close;
  decltype(&zip_discard) discard;
  decltype(&zip_error_strerror) error_strerror;
  decltype(&zip_error_fini) error_fini;
  decltype(&zip_fclose) fclose;
  decltype(&zip_file_add) file_add;
  decltype(&zip_file_get_external_attributes) file_get_external_attributes;
  decltype(&zip_file_replace) file_replace;
  decltype(&zip_file_set_external_attributes) file_set_external_attributes;
  decltype(&zip_file_set_mtime) file_set_mtime;
  decltype(&zip_file_strerror) file_strerror;
  decltype(&zip_fopen_index) fopen_index;
  decltype(&zip_fread) fread;
  decltype(&zip_get_num_entries) get_num_entries;
  decltype(&zip_open_from_source) open_from_source;
  decltype(&zip_set_file_compression) set_file_compression;
  decltype(&zip_source_buffer_create) source_buffer_create;
  decltype(&zip_source_file_create) source_file_create;
  decltype(&zip_source_free) source_free;
  decltype(&zip_source_zip) source_zip;
  decltype(&zip_stat_index) stat_index;
  decltype(&zip_strerror) strerror;
};

/// Throws if it is not installed.
const ZipLibrary& libzip();

struct DiscardZip {
  void operator()(zip_t* archive) const { libzip().discard(archive); }
};
using ZipHandle = std::unique_ptr<zip_t, DiscardZip>;

}  // namespace fatbin
