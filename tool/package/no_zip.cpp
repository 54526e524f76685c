// In place of zip.cpp, where its libraries were not found.
#include "package/zip.hpp"
#include "support/error.hpp"

namespace fatbin {
namespace {

[[noreturn]] void throw_no_zip() {
  throw Error(
      "this fatbin was built without support for wheels and their RECORD; install libzip and Mbed "
      "TLS "
      "(Debian and Ubuntu: libzip-dev libmbedtls-dev), and build it again");
}

}  // namespace

ZipFile::ZipFile(Blob file) : file_(std::move(file)) { throw_no_zip(); }
void ZipFile::inflate(const ZipMember&, const std::function<void(Bytes)>&) const { throw_no_zip(); }
void ZipFile::write_new_version(const ZipMember&, Bytes, const std::string&) { throw_no_zip(); }
void ZipFile::write_copy(const std::vector<ZipMember>&, const std::vector<Blob>&,
                         const std::string&) const {
  throw_no_zip();
}
std::string sha256_for_record(Bytes /*content*/) { throw_no_zip(); }

}  // namespace fatbin
