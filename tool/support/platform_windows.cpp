#define WIN32_LEAN_AND_MEAN
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>

#include <fcntl.h>
#include <io.h>
#include <process.h>
#include <shellapi.h>

#include <cerrno>
#include <system_error>
#include <thread>

#include "support/platform.hpp"

namespace fatbin {
namespace {

std::wstring widen(std::string_view text) { return to_path(text).wstring(); }

/// Windows hands a program one string, which the C runtime splits by these rules.
std::wstring quote(const std::string& word) {
  std::string text = "\"";
  std::size_t backslashes = 0;
  for (const char c : word) {
    if (c == '"') {
      text.append(backslashes + 1, '\\');
    }
    backslashes = c == '\\' ? backslashes + 1 : 0;
    text += c;
  }
  return widen(text.append(backslashes, '\\') + '"');
}

void (*clean_up_on_interruption)() = nullptr;

BOOL WINAPI handle_console_event(DWORD /*event*/) {
  clean_up_on_interruption();
  return FALSE;  // The next handler ends the process.
}

}  // namespace

Strings start_program(int /*argc*/, char** /*argv*/) {
  _setmode(_fileno(stdout), _O_BINARY);
  int count = 0;
  wchar_t** words = CommandLineToArgvW(GetCommandLineW(), &count);
  Strings arguments;
  for (int index = 1; index < count; ++index) {
    const std::u8string word = std::filesystem::path(words[index]).u8string();
    arguments.emplace_back(word.begin(), word.end());
  }
  LocalFree(words);
  return arguments;
}

void on_interruption(void (*clean_up)()) {
  clean_up_on_interruption = clean_up;
  SetConsoleCtrlHandler(handle_console_event, TRUE);
}

Blob map_file(const std::string& path, std::uint64_t size) {
  // Windows cannot replace a file that is mapped, and an output may be its own input. Reading all
  // would make listing a large library slow, so only files of that size are mapped.
  constexpr std::uint64_t smallest_mapped = std::uint64_t{64} << 20;
  const std::shared_ptr<std::FILE> file(open_file(path, "rb"), std::fclose);
  if (size < smallest_mapped) {
    std::string content(size, '\0');
    content.resize(std::fread(content.data(), 1, size, file.get()));
    return Blob(std::move(content));
  }
  const auto handle = reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(file.get())));
  const HANDLE mapping = CreateFileMappingW(handle, nullptr, PAGE_READONLY, 0, 0, nullptr);
  void* data = mapping == nullptr ? nullptr : MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, 0);
  const auto cause = static_cast<int>(GetLastError());
  CloseHandle(mapping);
  if (data == nullptr) {
    throw std::system_error(cause, std::system_category());
  }
  return {Bytes(static_cast<const char*>(data), size),
          std::shared_ptr<void>(data, UnmapViewOfFile)};
}

bool can_map_more() { return true; }

std::string describe_lost_input(const void* /*address*/) {
  return "cannot read a mapped file: its disk failed";  // Windows lets nobody cut one short.
}

std::FILE* open_file(const std::string& path, const char* mode) {
  std::FILE* file = _wfopen(widen(path).c_str(), widen(mode).c_str());
  if (file == nullptr) {
    throw std::system_error(errno, std::generic_category());
  }
  return file;
}

std::FILE* create_file(const std::string& path, const std::string& /*model*/) {
  // Shared for deletion, so that an interruption can remove it while it is open.
  const HANDLE handle =
      CreateFileW(widen(path).c_str(), GENERIC_WRITE, FILE_SHARE_DELETE | FILE_SHARE_READ, nullptr,
                  CREATE_NEW, FILE_ATTRIBUTE_NORMAL, nullptr);
  if (handle == INVALID_HANDLE_VALUE) {
    const DWORD cause = GetLastError();
    throw std::system_error(cause == ERROR_FILE_EXISTS
                                ? std::make_error_code(std::errc::file_exists)
                                : std::error_code(static_cast<int>(cause), std::system_category()));
  }
  std::FILE* file = _fdopen(_open_osfhandle(reinterpret_cast<std::intptr_t>(handle), 0), "wb");
  if (file == nullptr) {
    throw std::system_error(errno, std::generic_category());
  }
  return file;
}

std::FILE* open_inherited(const std::filesystem::path& /*path*/) { return nullptr; }

void reserve_file(std::FILE* /*file*/, std::uint64_t /*size*/) {}

void map_pages(Bytes /*bytes*/) {}

void done_with(Bytes /*bytes*/) {}

void copy_attributes(const std::string& /*model*/, std::FILE* /*file*/) {}

void sync_file(std::FILE* file) {
  if (_commit(_fileno(file)) != 0) {
    throw std::system_error(errno, std::generic_category());
  }
}

std::string file_identity(const std::string& path) { return path; }

void allow_many_open_files() {}

bool is_terminal(std::FILE* file) { return _isatty(_fileno(file)) != 0; }

int spawn(const Strings& command, std::FILE* log) {
  std::vector<std::wstring> words;
  for (const std::string& word : command) {
    words.push_back(quote(word));
  }
  std::vector<const wchar_t*> argv;
  for (const std::wstring& word : words) {
    argv.push_back(word.c_str());
  }
  argv.push_back(nullptr);
  std::vector<std::pair<int, int>> saved;
  for (const int descriptor : {1, 2}) {
    if (log != nullptr) {
      saved.emplace_back(descriptor, _dup(descriptor));
      _dup2(_fileno(log), descriptor);
    }
  }
  errno = 0;
  const std::intptr_t status = _wspawnvp(_P_WAIT, widen(command.front()).c_str(), argv.data());
  const int cause = errno;
  for (const auto& [descriptor, copy] : saved) {
    _dup2(copy, descriptor);
    _close(copy);
  }
  if (status == -1 && cause != 0) {
    throw std::system_error(cause, std::generic_category());
  }
  return static_cast<int>(status);
}

std::shared_ptr<void> lock_file(const std::string& path) {
  while (true) {
    const HANDLE handle = CreateFileW(widen(path).c_str(), GENERIC_WRITE, 0, nullptr, OPEN_ALWAYS,
                                      FILE_FLAG_DELETE_ON_CLOSE, nullptr);
    if (handle != INVALID_HANDLE_VALUE) {
      return {handle, CloseHandle};
    }
    if (const DWORD cause = GetLastError(); cause != ERROR_SHARING_VIOLATION) {
      throw std::system_error(static_cast<int>(cause), std::system_category());
    }
    Sleep(50);
  }
}

std::shared_ptr<void> lock_folder(const std::string& path, FolderLock kind) {
  // Windows lets no folder be locked, so a file in it stands in where a run must wait.
  return kind == FolderLock::wait ? lock_file(path + "/fatbin.lock") : nullptr;
}

unsigned process_id() { return GetCurrentProcessId(); }

unsigned core_count() { return std::thread::hardware_concurrency(); }

std::uint64_t free_memory() {
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  return GlobalMemoryStatusEx(&status) != 0 ? status.ullAvailPhys : ~std::uint64_t{0};
}

void release_zeros(std::FILE*, std::uint64_t) {}

void set_environment(const char* name, const std::string& value) {
  _wputenv_s(widen(name).c_str(), widen(value).c_str());
}

void* load_library(const std::string& name) {
  return LoadLibraryW(to_path(name).make_preferred().c_str());
}

void* find_symbol(void* library, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), name));
}

}  // namespace fatbin
