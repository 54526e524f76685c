#include "package/zip.hpp"

#include <mbedtls/base64.h>
#include <mbedtls/sha256.h>
#include <mbedtls/version.h>

#include <array>
#include <mutex>
#include <set>

#include "package/zip_library.hpp"
#include "support/error.hpp"
#include "support/file.hpp"
#include "support/limits.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

[[noreturn]] void throw_damaged_zip(std::string_view cause) {
  throw Error("the archive is truncated or damaged ({})", cause);
}

ZipHandle open_zip(zip_source_t* source, int flags) {
  zip_error_t error = {};
  ZipHandle archive(libzip().open_from_source(source, flags, &error));
  if (!archive) {
    libzip().source_free(source);
    const std::string cause = libzip().error_strerror(&error);
    libzip().error_fini(&error);
    throw_damaged_zip(cause);
  }
  return archive;
}

zip_source_t* source_of(Bytes bytes) {
  return libzip().source_buffer_create(bytes.data(), bytes.size(), 0, nullptr);
}

/// An archive on disk, which libzip writes when it is closed.
class ZipWriter {
 public:
  explicit ZipWriter(std::string path)
      : path_(std::move(path)),
        archive_(open_zip(libzip().source_file_create(path_.c_str(), 0, -1, nullptr), ZIP_CREATE)) {
  }

  [[nodiscard]] zip_t* get() const { return archive_.get(); }

  void require(bool succeeded) const {
    if (!succeeded) {
      throw Error("cannot write {}: {}", path_, libzip().strerror(get()));
    }
  }

  void make_like(const ZipMember& member, std::uint64_t index) const {
    constexpr int usual_level = 6;
    require(libzip().set_file_compression(get(), index,
                                          member.is_deflated ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
                                          member.is_deflated ? usual_level : 0) == 0 &&
            libzip().file_set_external_attributes(get(), index, 0, member.system,
                                                  member.attributes) == 0 &&
            libzip().file_set_mtime(get(), index, member.time, 0) == 0);
  }

  void close() {
    require(libzip().close(get()) == 0);
    std::ignore = archive_.release();
  }

 private:
  std::string path_;
  ZipHandle archive_;
};

ZipMember read_member(zip_t* archive, std::uint64_t index) {
  zip_stat_t status = {};
  if (libzip().stat_index(archive, index, 0, &status) != 0) {
    throw_damaged_zip(libzip().strerror(archive));
  }
  if (status.encryption_method != ZIP_EM_NONE ||
      (status.comp_method != ZIP_CM_STORE && status.comp_method != ZIP_CM_DEFLATE)) {
    throw Error("{} is encrypted, or compressed with something other than deflate",
                printable(status.name));
  }
  if (status.size > limits::wheel_member_size) {
    throw Error("{} is over the limit of {} GiB for a member", printable(status.name),
                limits::wheel_member_size >> 30);
  }
  ZipMember member{.name = status.name,
                   .size = status.size,
                   .compressed_size = status.comp_size,
                   .index = index,
                   .is_deflated = status.comp_method == ZIP_CM_DEFLATE,
                   .time = status.mtime};
  libzip().file_get_external_attributes(archive, index, 0, &member.system, &member.attributes);
  return member;
}

}  // namespace

struct ZipFile::Readers {
  std::mutex mutex;
  std::vector<ZipHandle> idle;

  ZipHandle borrow(Bytes file) {
    std::unique_lock lock(mutex);
    if (idle.empty()) {
      lock.unlock();
      return open_zip(source_of(file), ZIP_RDONLY);
    }
    ZipHandle archive = std::move(idle.back());
    idle.pop_back();
    return archive;
  }

  void give_back(ZipHandle archive) {
    const std::scoped_lock lock(mutex);
    idle.push_back(std::move(archive));
  }
};

ZipFile::ZipFile(Blob file) : file_(std::move(file)), readers_(std::make_shared<Readers>()) {
  // libzip takes an empty file for an archive without members.
  if (file_.size() == 0) {
    throw Error("the file is empty, as after a download that failed");
  }
  ZipHandle archive = readers_->borrow(file_.bytes());
  const auto count = static_cast<std::uint64_t>(libzip().get_num_entries(archive.get(), 0));
  if (count > limits::wheel_members) {
    throw Error("more than {} members are over the limit", limits::wheel_members);
  }
  std::set<std::string> names;
  std::uint64_t stored = 0;
  std::uint64_t inflated = 0;
  for (std::uint64_t index = 0; index < count; ++index) {
    const ZipMember& member = members_.emplace_back(read_member(archive.get(), index));
    if (!names.insert(member.name).second) {
      throw Error("damaged: it has two members named {}", printable(member.name));
    }
    if (member.compressed_size > file_.size() - stored) {
      throw Error("damaged: its members overlap");
    }
    stored += member.compressed_size;
    inflated += member.size;
    if (inflated > limits::wheel_total_size) {
      throw Error("its members are over the limit of {} GiB together",
                  limits::wheel_total_size >> 30);
    }
  }
  readers_->give_back(std::move(archive));
}

void ZipFile::inflate(const ZipMember& member, const std::function<void(Bytes)>& take) const {
  ZipHandle archive = readers_->borrow(file_.bytes());
  {
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> content(
        libzip().fopen_index(archive.get(), member.index, 0), libzip().fclose);
    if (!content) {
      throw_damaged_zip(libzip().strerror(archive.get()));
    }
    std::string chunk(std::min<std::uint64_t>(member.size + 1, 1 << 18), '\0');
    std::uint64_t left = member.size;
    while (const std::int64_t count = libzip().fread(content.get(), chunk.data(), chunk.size())) {
      const auto size = static_cast<std::uint64_t>(count);
      if (size > left) {
        throw_damaged_zip(count < 0 ? libzip().file_strerror(content.get())
                                    : "it is longer than it says");
      }
      left -= size;
      take(Bytes(chunk).substr(0, size));
      done_with(Bytes(chunk).substr(0, size));
    }
    if (left != 0) {
      throw_damaged_zip("it is shorter than it says");
    }
  }
  readers_->give_back(std::move(archive));
}

void ZipFile::write_new_version(const ZipMember& member, Bytes content, const std::string& path) {
  ZipWriter writer(path);
  writer.require(libzip().file_add(writer.get(), "member", source_of(content), 0) == 0);
  writer.make_like(member, 0);
  writer.close();
}

void ZipFile::write_copy(const std::vector<ZipMember>& added, const std::vector<Blob>& new_versions,
                         const std::string& path) const {
  write_file(path, Rope(file_));
  std::vector<ZipHandle> sources;
  ZipWriter writer(path);
  const ZipLibrary& zip = libzip();
  for (std::size_t index = 0; index < new_versions.size(); ++index) {
    const bool is_new = index >= members_.size();
    const ZipMember& member = is_new ? added[index - members_.size()] : members_[index];
    if (new_versions[index].size() == 0) {
      continue;
    }
    zip_t* source =
        sources.emplace_back(open_zip(source_of(new_versions[index].bytes()), ZIP_RDONLY)).get();
    zip_source_t* content = zip.source_zip(writer.get(), source, 0, 0, 0, -1);
    writer.require(is_new ? zip.file_add(writer.get(), member.name.c_str(), content, 0) >= 0
                          : zip.file_replace(writer.get(), index, content, 0) == 0);
    // libzip takes a mode that equals the old one for unset, and then uses that of the source.
    writer.make_like(member, index);
  }
  writer.close();
}

std::string sha256_for_record(Bytes content) {
#if MBEDTLS_VERSION_MAJOR < 3
  const auto mbedtls_sha256 = mbedtls_sha256_ret;
#endif
  std::array<unsigned char, 32> digest{};
  mbedtls_sha256(reinterpret_cast<const unsigned char*>(content.data()), content.size(),
                 digest.data(), 0);
  std::array<unsigned char, 45> text{};
  std::size_t length = 0;
  mbedtls_base64_encode(text.data(), text.size(), &length, digest.data(), digest.size());
  return replace_all(replace_all(std::string(text.begin(), text.begin() + 43), "+", "-"), "/", "_");
}

}  // namespace fatbin
