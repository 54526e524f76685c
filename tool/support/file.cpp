#include "support/file.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <map>
#include <system_error>

#include "support/error.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

namespace fs = std::filesystem;

template <typename Work>
auto explain(std::string_view action, const std::string& path, const Work& work) {
  try {
    return work();
  } catch (const std::system_error& failure) {
    throw Error("cannot {} {}: {}", action, path, failure.code().message());
  }
}

void require(bool succeeded) {
  if (!succeeded) {
    throw std::system_error(errno, std::generic_category());
  }
}

Blob read_stream(const std::string& path, std::uint64_t enough) {
  const std::shared_ptr<std::FILE> file(open_file(path, "rb"), std::fclose);
  std::string content;
  std::array<char, 65536> chunk;
  while (std::feof(file.get()) == 0 && content.size() <= enough) {
    content.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), file.get()));
    require(std::ferror(file.get()) == 0);
  }
  return Blob(std::move(content));
}

/// `path`, and then each name that its links lead to. The last need not exist.
std::vector<fs::path> chain_of_links(const std::string& path) {
  constexpr std::size_t longest_chain = 40;
  std::vector<fs::path> chain = {to_path(path)};
  while (fs::is_symlink(chain.back())) {
    if (chain.size() > longest_chain) {
      throw std::system_error(std::make_error_code(std::errc::too_many_symbolic_link_levels));
    }
    chain.push_back(chain.back().parent_path() / fs::read_symlink(chain.back()));
  }
  return chain;
}

/// The same text for all names of one output, whether or not it exists yet.
std::string output_identity(const std::string& path) {
  return explain("write", path, [&] {
    const std::string name =
        from_path(fs::weakly_canonical(fs::absolute(chain_of_links(path).back())));
    return on_windows ? lower_case(name) : name;
  });
}

}  // namespace

Blob read_file(const std::string& path, std::uint64_t enough) {
  return explain("read", path, [&] {
    std::error_code not_regular;
    const std::uint64_t size = fs::file_size(to_path(path), not_regular);
    return not_regular || size == 0 || !can_map_more() ? read_stream(path, enough)
                                                       : map_file(path, size);
  });
}

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  explain("write", path_, [&] {
    const std::vector<fs::path> chain = chain_of_links(path_);
    for (const fs::path& name : chain) {
      file_.reset(open_inherited(name));
      if (file_) {
        return;
      }
    }
    const fs::file_status status = fs::status(to_path(path_));
    if (fs::exists(status) && !fs::is_regular_file(status)) {
      file_.reset(open_file(path_, "wb"));
      return;
    }
    destination_ = from_path(chain.back());
    temporary_ = std::make_unique<TemporaryPath>(
        from_path(chain.back().parent_path()),
        [&](const std::string& name) { file_.reset(create_file(name, destination_)); });
  });
}

OutputFile::OutputFile(std::string path, std::string original)
    : path_(std::move(path)), destination_(path_), original_(std::move(original)) {
  explain("write", path_, [&] {
    temporary_ = std::make_unique<TemporaryPath>(
        from_path(to_path(path_).parent_path()),
        [&](const std::string& name) { file_.reset(create_file(name, original_)); });
  });
}

void OutputFile::write(Bytes bytes) {
  explain("write", path_, [&] {
    const bool written =
        bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size();
    // Where we would get a SIGBUS, the kernel gets this.
    if (!written && errno == EFAULT) {
      throw Error("{}", describe_lost_input(bytes.data()));
    }
    require(written);
  });
}

void OutputFile::write(const Rope& rope) {
  if (temporary_) {
    reserve_file(file_.get(), rope.size());
  }
  constexpr std::size_t step = std::size_t{2} << 20;
  constexpr std::size_t worth_a_call = std::size_t{64} << 10;
  for (const Blob& piece : rope.pieces()) {
    for (std::size_t offset = 0; offset < piece.size(); offset += step) {
      const Bytes part = piece.bytes().substr(offset, step);
      if (part.size() >= worth_a_call) {
        map_pages(part);
      }
      write(part);
      if (!original_.empty()) {
        done_with(part);
      }
    }
    if (!original_.empty() && piece.size() >= worth_a_call &&
        piece.bytes().find_first_not_of('\0') == Bytes::npos) {
      release_zeros(file_.get(), piece.size());
    }
  }
}

void OutputFile::close() {
  if (file_) {
    explain("write", path_, [&] {
      if (!original_.empty()) {
        require(std::fflush(file_.get()) == 0);
        copy_attributes(original_, file_.get());
      }
      // The only copy is about to go, so a power cut must find the new one whole.
      if (original_ == path_) {
        sync_file(file_.get());
      }
      require(std::fclose(file_.release()) == 0);
    });
  }
}

Blob OutputFile::read_back() {
  close();
  return read_file(temporary_->path());
}

void OutputFile::commit() {
  close();
  if (temporary_) {
    explain("write", path_,
            [&] { fs::rename(to_path(temporary_->path()), to_path(destination_)); });
  }
}

void OutputSet::commit() {
  for (const auto& file : files_) {
    file->close();
  }
  for (const auto& file : files_) {
    file->commit();
  }
}

void write_file(const std::string& path, const Rope& content) {
  OutputFile file(path);
  file.write(content);
  file.commit();
}

Blob kept_on_disk(const Rope& content) {
  struct Kept {
    TemporaryPath folder = temporary_folder();
    Blob content;
  };
  const auto kept = std::make_shared<Kept>();
  const std::string path = kept->folder.path() + "/content";
  OutputFile file(path);
  for (const Blob& piece : content.pieces()) {
    file.write(piece.bytes());
    done_with(piece.bytes());
  }
  file.commit();
  kept->content = read_file(path);
  return {kept->content.bytes(), kept};
}

void require_distinct(const Strings& inputs, const Strings& outputs) {
  std::map<std::string, std::string> names;
  for (const std::string& output : outputs) {
    std::error_code missing;
    const fs::file_status status = fs::status(to_path(output), missing);
    // A terminal or /dev/null has nothing to lose.
    if (output.empty() || fs::is_character_file(status)) {
      continue;
    }
    if (fs::exists(status) && std::ranges::any_of(inputs, [&](const std::string& input) {
          return fs::equivalent(to_path(input), to_path(output), missing);
        })) {
      throw Error("{} is both an input and an output; name another output", output);
    }
    if (const auto [other, fresh] = names.emplace(output_identity(output), output); !fresh) {
      throw Error("{} is named for two outputs{}; give each a file of its own", output,
                  other->second == output ? "" : ", once as " + other->second);
    }
  }
}

void write_standard_output(Bytes bytes) {
  explain("write", "to standard output", [&] {
    require(bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), stdout) == bytes.size());
    require(std::fflush(stdout) == 0);
  });
}

std::string plain_path(const std::string& path) {
  fs::path result;
  for (const fs::path& part : fs::absolute(to_path(path))) {
    if (part == "..") {
      result = (fs::is_symlink(result) ? fs::canonical(result) : result).parent_path();
    } else if (part != ".") {
      result /= part;
    }
  }
  return from_path(result);
}

fs::path own_name(const fs::path& path) {
  const fs::path absolute = fs::absolute(path);
  return (fs::weakly_canonical(absolute.parent_path()) / absolute.filename()).lexically_normal();
}

void make_folder(const std::string& path) {
  explain("create", path, [&] { fs::create_directories(to_path(path)); });
}

}  // namespace fatbin
