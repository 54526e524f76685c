#pragma once

#include <cstdio>
#include <filesystem>
#include <string>

#include "support/bytes.hpp"
#include "support/temporary.hpp"
#include "support/text.hpp"

namespace fatbin {

/// The whole file, mapped where it is a regular one. Of a stream that is longer than `enough`, it
/// reads only a little more than that.
Blob read_file(const std::string& path, std::uint64_t enough = ~std::uint64_t{0});

/// A file that appears whole, at commit(), or not at all. It keeps the permissions of the file that
/// it replaces, and links to it stay. Devices, pipes and `/dev/stdout` are written directly.
class OutputFile {
 public:
  explicit OutputFile(std::string path);
  /// A new version of the file `original`, with its owner, mode and attributes. It takes the place
  /// of whatever has the name `path`, even of a link.
  OutputFile(std::string path, std::string original);

  void write(Bytes bytes);
  void write(const Rope& rope);
  /// Reports any failed write. Call it on every output of a command before committing the first.
  void close();
  /// Closes a new version, and gives what the file system has of it.
  Blob read_back();
  void commit();

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  std::string path_;
  std::string destination_;
  std::string original_;
  std::unique_ptr<TemporaryPath> temporary_;
  std::unique_ptr<std::FILE, Close> file_;
};

/// The outputs of one command. None replaces its older file until all have been written.
class OutputSet {
 public:
  OutputFile& add(const std::string& path) {
    return *files_.emplace_back(std::make_unique<OutputFile>(path));
  }
  void commit();

 private:
  std::vector<std::unique_ptr<OutputFile>> files_;
};

void write_file(const std::string& path, const Rope& content);
/// The same bytes in a temporary file, which takes no memory and goes with the last copy.
Blob kept_on_disk(const Rope& content);
/// Throws if an output is an input or another output, by any name. Empty names do not count.
void require_distinct(const Strings& inputs, const Strings& outputs);
void write_standard_output(Bytes bytes);
/// Absolute, and without `..`, which build tools would resolve wrongly after a linked folder.
std::string plain_path(const std::string& path);

/// The same path for every way to the name itself, which may be a link.
std::filesystem::path own_name(const std::filesystem::path& path);

void make_folder(const std::string& path);

}  // namespace fatbin
