#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <system_error>
#include <thread>

#include "support/platform.hpp"

extern char** environ;  // NOLINT(readability-redundant-declaration): only glibc declares it

namespace fatbin {

Strings start_program(int argc, char** argv) {
  // A file size limit then fails the write, which cleans up, in place of killing the process.
  std::signal(SIGXFSZ, SIG_IGN);
  return {argv + 1, argv + argc};
}

Blob map_file(const std::string& path, std::uint64_t size) {
  std::FILE* file = open_file(path, "rb");
  void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file), 0);
  const int cause = errno;
  std::fclose(file);
  if (data == MAP_FAILED) {
    throw std::system_error(cause, std::generic_category());
  }
  return {Bytes(static_cast<const char*>(data), size),
          std::shared_ptr<void>(data, [size](void* start) { munmap(start, size); })};
}

std::FILE* open_file(const std::string& path, const char* mode) {
  std::FILE* file = std::fopen(path.c_str(), mode);
  if (file == nullptr) {
    throw std::system_error(errno, std::generic_category());
  }
  return file;
}

void reserve_file([[maybe_unused]] std::FILE* file, [[maybe_unused]] std::uint64_t size) {
#ifdef __linux__
  // Without it, ext4 allocates the blocks and starts to write them out within the rename.
  fallocate(fileno(file), 0, 0, static_cast<off_t>(size));
#endif
}

void map_pages([[maybe_unused]] Bytes bytes) {
#ifdef MADV_POPULATE_READ
  // A fault within write() makes the kernel start that part of the copy again.
  const std::size_t lead =
      reinterpret_cast<std::uintptr_t>(bytes.data()) % static_cast<std::size_t>(getpagesize());
  madvise(const_cast<char*>(bytes.data()) - lead, lead + bytes.size(), MADV_POPULATE_READ);
#endif
}

int spawn(const Strings& command) {
  std::vector<char*> argv;
  for (const std::string& word : command) {
    argv.push_back(const_cast<char*>(word.c_str()));
  }
  argv.push_back(nullptr);

  pid_t child = 0;
  const int failure = posix_spawnp(&child, argv.front(), nullptr, nullptr, argv.data(), environ);
  if (failure != 0) {
    throw std::system_error(failure, std::generic_category());
  }
  int status = 0;
  if (waitpid(child, &status, 0) < 0) {
    throw std::system_error(errno, std::generic_category());
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

unsigned process_id() { return static_cast<unsigned>(getpid()); }

unsigned core_count() {
#ifdef __linux__
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) {
    return static_cast<unsigned>(CPU_COUNT(&cores));
  }
#endif
  return std::thread::hardware_concurrency();
}

void set_environment(const char* name, const std::string& value) {
  if (value.empty()) {
    unsetenv(name);
  } else {
    setenv(name, value.c_str(), 1);
  }
}

void* load_library(const std::string& name) { return dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL); }

void* find_symbol(void* library, const char* name) { return dlsym(library, name); }

}  // namespace fatbin
