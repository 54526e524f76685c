// All that differs between POSIX and Windows. Paths and arguments are UTF-8.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <string>

#include "support/bytes.hpp"
#include "support/text.hpp"

namespace fatbin {

#ifdef _WIN32
inline constexpr bool on_windows = true;
#else
inline constexpr bool on_windows = false;
#endif

inline std::filesystem::path to_path(std::string_view text) {
  return std::u8string(text.begin(), text.end());
}

inline std::string from_path(const std::filesystem::path& path) {
  const std::u8string text = path.generic_u8string();
  return {text.begin(), text.end()};
}

/// Prepares the process for use as a command, and returns the arguments after the program name.
Strings start_program(int argc, char** argv);
/// Has `clean_up` run on a thread of its own when the process is told to stop, or when it touches
/// a part of a mapped file that is gone. The process then ends.
void on_interruption(void (*clean_up)());

/// The content of a regular file that is not empty. Throws std::system_error.
Blob map_file(const std::string& path, std::uint64_t size);
/// A process may have only so many mappings, and a folder may have more files.
bool can_map_more();
/// The complaint about the mapped file that `address` lies in, for when it cannot be read there.
std::string describe_lost_input(const void* address);
/// Opens a file as `fopen` does. Throws std::system_error.
std::FILE* open_file(const std::string& path, const char* mode);
/// Opens a new file for writing, with the owner and permissions of `model` if that exists. Throws
/// std::system_error, also if `path` exists.
std::FILE* create_file(const std::string& path, const std::string& model);
/// If `path` is like `/dev/fd/1`, a stream that writes where that descriptor does; otherwise null.
/// Throws std::system_error.
std::FILE* open_inherited(const std::filesystem::path& path);
/// Tells the file system how long the file will be, where that makes writing faster.
void reserve_file(std::FILE* file, std::uint64_t size);
/// Gives the disk back the room of the last `size` bytes that were written, which are zeros.
void release_zeros(std::FILE* file, std::uint64_t size);

/// Maps the pages of `bytes` in one go, where that is faster than a fault for each.
void map_pages(Bytes bytes);
/// Call it when `bytes` have been dealt with. Now and then it lets the pages of all mapped files
/// go, so that memory does not grow with the files. They come back when they are read again.
void done_with(Bytes bytes);
/// Gives an open file the whole mode and the extended attributes of `model`, as far as allowed.
void copy_attributes(const std::string& model, std::FILE* file);
/// Waits until the disk has the file. Throws std::system_error.
void sync_file(std::FILE* file);
/// The same text for all hard links to one file.
std::string file_identity(const std::string& path);
/// Raises the limit on open files as far as it goes.
void allow_many_open_files();
bool is_terminal(std::FILE* file);

/// Runs `command` without a shell, and returns its exit status. With a `log`, all that it prints
/// goes there. Throws std::system_error.
int spawn(const Strings& command, std::FILE* log = nullptr);
/// Creates `path`, and waits until no other process holds it. The holder may remove the file.
std::shared_ptr<void> lock_file(const std::string& path);
enum class FolderLock : std::uint8_t { share, try_alone, wait };
/// A lock that ends with the process. Null if it cannot be had, or the system has none.
std::shared_ptr<void> lock_folder(const std::string& path, FolderLock kind);
unsigned process_id();
/// The cores that this process may use.
unsigned core_count();
/// The bytes that further processes could take, also within the limit of a container.
std::uint64_t free_memory();

/// Empty if the variable is not set.
inline std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}
/// An empty `value` removes the variable.
void set_environment(const char* name, const std::string& value);

/// A library loaded for the rest of the process, or null.
void* load_library(const std::string& name);
void* find_symbol(void* library, const char* name);

}  // namespace fatbin
