#include "package/zip.hpp"

// The newer interface would link all of libcrypto into the tool.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <minizip/unzip.h>
#include <minizip/zip.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <set>
#include <utility>

#include "support/error.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace fatbin {
namespace {

constexpr unsigned chunk_size = 1 << 18;
constexpr std::size_t longest_field = 65535;

void require_read(bool succeeded) {
  if (!succeeded) {
    throw Error("the archive is truncated or damaged");
  }
}

/// What a member has beside its content.
struct MemberDetails {
  unz_file_info64 info = {};
  std::string name = std::string(longest_field + 1, '\0');
  std::string extra = std::string(longest_field, '\0');
  std::string comment = std::string(longest_field + 1, '\0');
};

/// minizip's reader, over bytes in memory.
class ZipReader {
 public:
  explicit ZipReader(Bytes file) : file_(file) {
    zlib_filefunc64_def io = {};
    io.opaque = this;
    io.zopen64_file = [](void* self, const void*, int) { return self; };
    io.zread_file = [](void* self, void*, void* buffer, uLong size) {
      auto& reader = *static_cast<ZipReader*>(self);
      const Bytes part = reader.file_.substr(reader.position_, size);
      std::ranges::copy(part, static_cast<char*>(buffer));
      reader.position_ += part.size();
      return static_cast<uLong>(part.size());
    };
    io.ztell64_file = [](void* self, void*) -> ZPOS64_T { return static_cast<ZipReader*>(self)->position_; };
    io.zseek64_file = [](void* self, void*, ZPOS64_T offset, int origin) -> long {
      auto& reader = *static_cast<ZipReader*>(self);
      offset += origin == ZLIB_FILEFUNC_SEEK_CUR ? reader.position_ : 0;
      offset += origin == ZLIB_FILEFUNC_SEEK_END ? reader.file_.size() : 0;
      reader.position_ = std::min<std::uint64_t>(offset, reader.file_.size());
      return reader.position_ == offset ? 0 : -1;
    };
    io.zclose_file = io.zerror_file = [](void*, void*) { return 0; };
    handle_ = unzOpen2_64("", &io);
    require_read(handle_ != nullptr);
  }
  ZipReader(const ZipReader&) = delete;
  ZipReader& operator=(const ZipReader&) = delete;
  ~ZipReader() { unzClose(handle_); }

  [[nodiscard]] unzFile get() const { return handle_; }

  void go_to(const ZipMember& member) {
    const unz64_file_pos position = {member.directory_offset, member.number};
    require_read(unzGoToFilePos64(handle_, &position) == UNZ_OK);
  }

  void read_details(MemberDetails& d) {
    require_read(unzGetCurrentFileInfo64(handle_, &d.info, d.name.data(), longest_field + 1, d.extra.data(),
                                         longest_field, d.comment.data(), longest_field + 1) == UNZ_OK);
  }

  /// With `as_stored`, the content stays compressed. Returns how many bytes there were.
  std::uint64_t read_content(bool as_stored, const std::function<void(Bytes)>& take) {
    int method = 0;
    require_read(unzOpenCurrentFile2(handle_, &method, nullptr, as_stored ? 1 : 0) == UNZ_OK);
    chunk_.resize(chunk_size);
    std::uint64_t total = 0;
    while (const int count = unzReadCurrentFile(handle_, chunk_.data(), chunk_size)) {
      require_read(count > 0);
      take(Bytes(chunk_).substr(0, static_cast<std::size_t>(count)));
      total += static_cast<std::uint64_t>(count);
    }
    require_read(unzCloseCurrentFile(handle_) == UNZ_OK);
    return total;
  }

 private:
  Bytes file_;
  std::uint64_t position_ = 0;
  unzFile handle_ = nullptr;
  std::string chunk_;
};

class ZipWriter {
 public:
  explicit ZipWriter(std::string path) : path_(std::move(path)), handle_(zipOpen64(path_.c_str(), APPEND_STATUS_CREATE)) {
    require(handle_ != nullptr);
  }
  ZipWriter(const ZipWriter&) = delete;
  ZipWriter& operator=(const ZipWriter&) = delete;
  ~ZipWriter() { zipClose(handle_, nullptr); }

  void start(MemberDetails& d, bool as_stored) {
    constexpr uLong utf8_names = 0x800;
    zip_fileinfo attributes = {};
    attributes.dosDate = d.info.dosDate;
    attributes.internal_fa = d.info.internal_fa;
    attributes.external_fa = d.info.external_fa;
    const std::string extra = without_zip64_block(Bytes(d.extra).substr(0, d.info.size_file_extra));
    const auto extra_size = static_cast<uInt>(extra.size());
    const bool is_large = std::max(d.info.uncompressed_size, d.info.compressed_size) >= 0xff000000;
    require(zipOpenNewFileInZip4_64(handle_, d.name.c_str(), &attributes, nullptr, 0, extra.data(), extra_size,
                                    d.comment.c_str(), static_cast<int>(d.info.compression_method),
                                    Z_DEFAULT_COMPRESSION, as_stored ? 1 : 0, -MAX_WBITS, DEF_MEM_LEVEL,
                                    Z_DEFAULT_STRATEGY, nullptr, 0, d.info.version, d.info.flag & utf8_names,
                                    is_large ? 1 : 0) == ZIP_OK);
  }

  void write(Bytes bytes) {
    for (std::size_t at = 0; at < bytes.size(); at += chunk_size) {
      const Bytes part = bytes.substr(at, chunk_size);
      require(zipWriteInFileInZip(handle_, part.data(), static_cast<unsigned>(part.size())) == ZIP_OK);
    }
  }

  /// minizip uses `info` only for a member that came as it was stored.
  void finish(const unz_file_info64& info) {
    require(zipCloseFileInZipRaw64(handle_, info.uncompressed_size, info.crc) == ZIP_OK);
  }

  void close(const std::string& comment) {
    require(zipClose(std::exchange(handle_, nullptr), comment.c_str()) == ZIP_OK);
  }

 private:
  /// minizip writes that block anew where it is needed.
  static std::string without_zip64_block(Bytes extra) {
    std::string kept;
    while (extra.size() >= 4) {
      const Bytes block = extra.substr(0, std::size_t{4} + load<std::uint16_t>(extra, 2));
      kept += load<std::uint16_t>(block) == 1 ? "" : block;
      extra.remove_prefix(block.size());
    }
    return kept;
  }

  void require(bool succeeded) const {
    if (!succeeded) {
      throw Error("cannot write {}: {}", path_, std::generic_category().message(errno));
    }
  }

  std::string path_;
  zipFile handle_;
};

void require_supported(const MemberDetails& details, const std::string& name) {
  const unz_file_info64& info = details.info;
  if ((info.flag & 1) != 0 || (info.compression_method != 0 && info.compression_method != Z_DEFLATED)) {
    throw Error("{} is encrypted, or compressed with something other than deflate", printable(name));
  }
  if (contains(name, {"\0", 1})) {
    throw Error("damaged: the name {} holds a NUL", printable(name));
  }
  if (info.uncompressed_size > limits::wheel_member_size) {
    throw Error("{} is over the limit of {} GiB for a member", printable(name), limits::wheel_member_size >> 30);
  }
}

}  // namespace

ZipFile::ZipFile(Blob file) : file_(std::move(file)) {
  ZipReader reader(file_.bytes());
  unz_global_info64 archive = {};
  require_read(unzGetGlobalInfo64(reader.get(), &archive) == UNZ_OK);
  if (archive.number_entry > limits::wheel_members) {
    throw Error("more than {} members are over the limit", limits::wheel_members);
  }
  std::set<std::string> names;
  std::uint64_t stored = 0;
  std::uint64_t inflated = 0;
  MemberDetails details;
  for (std::uint64_t number = 0; number < archive.number_entry; ++number) {
    require_read((number == 0 ? unzGoToFirstFile : unzGoToNextFile)(reader.get()) == UNZ_OK);
    unz64_file_pos position = {};
    require_read(unzGetFilePos64(reader.get(), &position) == UNZ_OK);
    reader.read_details(details);
    const std::string name = details.name.substr(0, details.info.size_filename);
    require_supported(details, name);
    if (!names.insert(name).second) {
      throw Error("damaged: it has two members named {}", printable(name));
    }
    if (details.info.compressed_size > file_.size() - stored) {
      throw Error("damaged: its members overlap");
    }
    stored += details.info.compressed_size;
    inflated += details.info.uncompressed_size;
    if (inflated > limits::wheel_total_size) {
      throw Error("its members are over the limit of {} GiB together", limits::wheel_total_size >> 30);
    }
    members_.push_back({name, details.info.uncompressed_size, details.info.compressed_size,
                        position.pos_in_zip_directory, position.num_of_file});
  }
}

void ZipFile::inflate(const ZipMember& member, const std::function<void(Bytes)>& take) const {
  ZipReader reader(file_.bytes());
  reader.go_to(member);
  require_read(reader.read_content(false, take) == member.size);
}

void ZipFile::write_new_version(const ZipMember& member, const Rope& content, const std::string& path) const {
  ZipReader reader(file_.bytes());
  MemberDetails details;
  reader.go_to(member);
  reader.read_details(details);
  ZipWriter writer(path);
  writer.start(details, false);
  for (const Blob& piece : content.pieces()) {
    writer.write(piece.bytes());
  }
  writer.finish(details.info);
  writer.close("");
}

void ZipFile::write_copy(const std::vector<Blob>& new_versions, const std::string& path) const {
  ZipReader original(file_.bytes());
  ZipWriter writer(path);
  MemberDetails details;
  const auto copy_from = [&](ZipReader& reader) {
    reader.read_details(details);
    writer.start(details, true);
    require_read(reader.read_content(true, [&](Bytes part) { writer.write(part); }) == details.info.compressed_size);
    writer.finish(details.info);
  };
  for (std::size_t index = 0; index < members_.size(); ++index) {
    if (new_versions[index].size() != 0) {
      ZipReader replacement(new_versions[index].bytes());
      copy_from(replacement);
    } else {
      original.go_to(members_[index]);
      copy_from(original);
    }
  }
  std::string comment(longest_field + 1, '\0');
  unzGetGlobalComment(original.get(), comment.data(), longest_field);
  writer.close(comment);
}

std::string sha256_for_record(const Rope& content) {
  SHA256_CTX context;
  SHA256_Init(&context);
  for (const Blob& piece : content.pieces()) {
    SHA256_Update(&context, piece.bytes().data(), piece.size());
  }
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256_Final(digest.data(), &context);
  std::array<unsigned char, 45> text{};
  EVP_EncodeBlock(text.data(), digest.data(), SHA256_DIGEST_LENGTH);
  return replace_all(replace_all(std::string(text.begin(), text.begin() + 43), "+", "-"), "/", "_");
}

}  // namespace fatbin
