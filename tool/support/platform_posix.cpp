#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <semaphore.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/xattr.h>
#endif

#include <atomic>
#include <cerrno>
#include <csignal>
#include <fstream>
#include <map>
#include <mutex>
#include <system_error>
#include <thread>

#include "support/error.hpp"
#include "support/parallel.hpp"
#include "support/platform.hpp"

extern char** environ;  // NOLINT(readability-redundant-declaration): only glibc declares it

namespace fatbin {
namespace {

struct MappedFiles {
  std::mutex mutex;
  std::map<const void*, std::pair<std::string, std::uint64_t>, std::greater<>> by_start;
};

/// Never destroyed, since a signal may come while the program exits.
MappedFiles& mapped_files() {
  static auto* const files = new MappedFiles;
  return *files;
}

/// A signal handler may do next to nothing, so it hands over to a thread.
struct Interruption {
  sem_t arrived;
  std::atomic<int> signal;
  std::atomic<const void*> address;
  std::atomic<pid_t> child;
} interruption;

void hand_over_signal(int signal, siginfo_t* info, void* /*context*/) {
  if (int none = 0; interruption.signal.compare_exchange_strong(none, signal)) {
    interruption.address = info->si_addr;
    sem_post(&interruption.arrived);
  }
  // These two come from what this thread did, so it cannot go on.
  if (signal == SIGBUS || signal == SIGPIPE) {
    while (true) {
      pause();
    }
  }
}

void await_interruption(void (*clean_up)()) {
  sigset_t signals;
  sigfillset(&signals);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  while (sem_wait(&interruption.arrived) != 0) {
  }
  if (const pid_t child = interruption.child; child != 0) {
    kill(child, SIGTERM);
  }
  clean_up();
  const int signal = interruption.signal;
  if (signal == SIGBUS) {
    report_error(describe_lost_input(interruption.address));
    _exit(1);
  }
  // Shells and build tools must see that the signal ended the process.
  std::signal(signal, SIG_DFL);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  std::raise(signal);
  _exit(128 + signal);  // The first process of a container is immune to its own signals.
}

/// Unlike an ignored signal, a handled one is back to its default in the programs that we run.
void handle_unless_ignored(int signal, void (*handler)(int, siginfo_t*, void*)) {
  struct sigaction action = {};
  if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) {
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    sigaction(signal, &action, nullptr);
  }
}

void advise(Bytes bytes, int advice) {
  const std::size_t lead =
      reinterpret_cast<std::uintptr_t>(bytes.data()) % static_cast<std::size_t>(getpagesize());
  madvise(const_cast<char*>(bytes.data()) - lead, lead + bytes.size(), advice);
}

std::FILE* stream_for_writing(int descriptor) {
  std::FILE* file = descriptor < 0 ? nullptr : fdopen(descriptor, "wb");
  if (file == nullptr) {
    throw std::system_error(errno, std::generic_category());
  }
  return file;
}

std::string system_text(const std::string& path) {
  std::string text;
  std::getline(std::ifstream(path), text, '\0');
  return text;
}

}  // namespace

Strings start_program(int argc, char** argv) {
  // A file size limit then fails our write, which we report. It must still kill the programs that
  // we run, even if our parent ignores it, since they take a part of their output for all of it.
  std::signal(SIGXFSZ, [](int) {});
  return {argv + 1, argv + argc};
}

void on_interruption(void (*clean_up)()) {
  if (sem_init(&interruption.arrived, 0, 0) != 0) {
    return;
  }
  try {
    std::thread(await_interruption, clean_up).detach();
  } catch (const std::system_error&) {
    return;  // Under a process limit, signals keep their usual effect.
  }
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU, SIGPIPE, SIGBUS}) {
    handle_unless_ignored(signal, hand_over_signal);
  }
}

Blob map_file(const std::string& path, std::uint64_t size) {
  std::FILE* file = open_file(path, "rb");
  void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file), 0);
  const int cause = errno;
  std::fclose(file);
  if (data == MAP_FAILED) {
    throw std::system_error(cause, std::generic_category());
  }
  const std::shared_ptr<void> owner(data, [size](void* start) {
    const std::scoped_lock lock(mapped_files().mutex);
    mapped_files().by_start.erase(start);
    munmap(start, size);
  });
  const std::scoped_lock lock(mapped_files().mutex);
  mapped_files().by_start[data] = {path, size};
  return {Bytes(static_cast<const char*>(data), size), owner};
}

bool can_map_more() {
  constexpr std::size_t half_of_the_usual_limit = 32768;
  const std::scoped_lock lock(mapped_files().mutex);
  return mapped_files().by_start.size() < half_of_the_usual_limit;
}

std::string describe_lost_input(const void* address) {
  const std::scoped_lock lock(mapped_files().mutex);
  const auto file = mapped_files().by_start.lower_bound(address);
  const bool known = file != mapped_files().by_start.end() &&
                     address < static_cast<const char*>(file->first) + file->second.second;
  return formatted("cannot read {}: it was cut short while in use, or its disk failed",
                   known ? file->second.first : "a mapped file");
}

std::FILE* open_file(const std::string& path, const char* mode) {
  std::FILE* file = std::fopen(path.c_str(), mode);
  if (file == nullptr) {
    throw std::system_error(errno, std::generic_category());
  }
  return file;
}

std::FILE* create_file(const std::string& path, const std::string& model) {
  struct stat old = {};
  const bool replaces = stat(model.c_str(), &old) == 0;
  const int descriptor =
      open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? 0600 : 0666);
  if (descriptor >= 0 && replaces) {
    // Only root can give a file away. A group that we cannot keep must not pass its rights on.
    const bool same_group = fchown(descriptor, old.st_uid, old.st_gid) == 0 ||
                            fchown(descriptor, static_cast<uid_t>(-1), old.st_gid) == 0;
    const mode_t mode = old.st_mode & 0777;
    fchmod(descriptor, same_group ? mode : (mode & 0707) | ((mode & 07) << 3));
  }
  return stream_for_writing(descriptor);
}

std::FILE* open_inherited(const std::filesystem::path& path) {
  std::error_code missing;
  const auto number = parse_number(from_path(path.filename()));
  if (!number || !std::filesystem::equivalent(path.parent_path(), "/dev/fd", missing)) {
    return nullptr;
  }
  const auto descriptor = static_cast<int>(*number);
  // One that closes on exec was not inherited, but is another of our outputs.
  if (fcntl(descriptor, F_GETFD) != 0) {
    throw std::system_error(std::make_error_code(std::errc::bad_file_descriptor));
  }
  return stream_for_writing(fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
}

void reserve_file([[maybe_unused]] std::FILE* file, [[maybe_unused]] std::uint64_t size) {
#ifdef __linux__
  // Without it, ext4 allocates the blocks and starts to write them out within the rename.
  fallocate(fileno(file), 0, 0, static_cast<off_t>(size));
#endif
}

void release_zeros([[maybe_unused]] std::FILE* file, [[maybe_unused]] std::uint64_t size) {
#ifdef __linux__
  const auto length = static_cast<off_t>(size);
  if (std::fflush(file) == 0) {
    fallocate(fileno(file), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, ftello(file) - length,
              length);
  }
#endif
}

void map_pages([[maybe_unused]] Bytes bytes) {
#ifdef MADV_POPULATE_READ
  // A fault within write() makes the kernel start that part of the copy again.
  advise(bytes, MADV_POPULATE_READ);
#endif
}

void done_with(Bytes bytes) {
  // One read can map megabytes around it, so the bytes themselves would be too little to let go.
  constexpr std::uint64_t interval = std::uint64_t{48} << 20;
  static std::atomic<std::uint64_t> total = 0;
  const std::uint64_t before = total.fetch_add(bytes.size());
  if ((before + bytes.size()) / interval != before / interval) {
    const std::scoped_lock lock(mapped_files().mutex);
    for (const auto& [start, file] : mapped_files().by_start) {
      advise({static_cast<const char*>(start), file.second}, MADV_DONTNEED);
    }
  }
}

void copy_attributes(const std::string& model, std::FILE* file) {
  struct stat theirs = {};
  struct stat ours = {};
  // A set-user-ID bit must not pass to another owner.
  if (stat(model.c_str(), &theirs) == 0 && fstat(fileno(file), &ours) == 0 &&
      theirs.st_uid == ours.st_uid && theirs.st_gid == ours.st_gid) {
    fchmod(fileno(file), theirs.st_mode & 07777);
  }
#ifdef __linux__
  constexpr std::size_t longest = 65536;
  std::string names(longest, '\0');
  std::string value(longest, '\0');
  names.resize(static_cast<std::size_t>(
      std::max<ssize_t>(listxattr(model.c_str(), names.data(), longest), 0)));
  for (const std::string& name : split(names, {"\0", 1})) {
    const ssize_t size = getxattr(model.c_str(), name.c_str(), value.data(), longest);
    // These two describe the old content.
    if (size >= 0 && name != "security.ima" && name != "security.evm") {
      fsetxattr(fileno(file), name.c_str(), value.data(), static_cast<std::size_t>(size), 0);
    }
  }
#endif
}

void sync_file(std::FILE* file) {
  if (fsync(fileno(file)) != 0 && errno != EINVAL) {
    throw std::system_error(errno, std::generic_category());
  }
}

std::string file_identity(const std::string& path) {
  struct stat status = {};
  return stat(path.c_str(), &status) == 0 ? formatted("{}:{}", status.st_dev, status.st_ino) : path;
}

void allow_many_open_files() {
  if (rlimit limit = {}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
}

bool is_terminal(std::FILE* file) { return isatty(fileno(file)) != 0; }

int spawn(const Strings& command, std::FILE* log) {
  std::vector<char*> argv;
  for (const std::string& word : command) {
    argv.push_back(const_cast<char*>(word.c_str()));
  }
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (log != nullptr) {
    posix_spawn_file_actions_adddup2(&actions, fileno(log), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(log), STDERR_FILENO);
  }
  pid_t child = 0;
  const int failure = posix_spawnp(&child, argv.front(), &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) {
    throw std::system_error(failure, std::generic_category());
  }
  int status = 0;
  interruption.child = child;
  const pid_t ended = waitpid(child, &status, 0);
  interruption.child = 0;
  if (ended < 0) {
    throw std::system_error(errno, std::generic_category());
  }
  while (interruption.signal != 0) {
    pause();  // The signal ends this process too, and the child's status is no news.
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

std::shared_ptr<void> lock_file(const std::string& path) {
  while (true) {
    const std::shared_ptr<std::FILE> file(open_file(path, "ae"), std::fclose);
    struct stat held = {};
    // Without locks in the file system, a build must still work.
    if (flock(fileno(file.get()), LOCK_EX) != 0 || fstat(fileno(file.get()), &held) != 0 ||
        held.st_nlink != 0) {
      return file;
    }
  }
}

std::shared_ptr<void> lock_folder(const std::string& path, FolderLock kind) {
  DIR* opened = opendir(path.empty() ? "." : path.c_str());
  const std::shared_ptr<DIR> folder =
      opened != nullptr ? std::shared_ptr<DIR>(opened, closedir) : nullptr;
  const int how =
      (kind == FolderLock::share ? LOCK_SH : LOCK_EX) | (kind == FolderLock::wait ? 0 : LOCK_NB);
  return folder && flock(dirfd(folder.get()), how) == 0 ? folder : nullptr;
}

unsigned process_id() { return static_cast<unsigned>(getpid()); }

static unsigned cores_of_affinity() {
#ifdef __linux__
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) {
    return static_cast<unsigned>(CPU_COUNT(&cores));
  }
#endif
  return std::thread::hardware_concurrency();
}

unsigned core_count() {
  static const unsigned count = std::min(cores_of_affinity(), cores_of_cgroups(system_text));
  return count;
}

std::uint64_t free_memory() {
  const auto number_after = [](const std::string& text, std::string_view key) {
    const std::size_t at = text.find(key);
    return at == Bytes::npos ? 0 : std::strtoull(&text[at + key.size()], nullptr, 10);
  };
  std::uint64_t bytes = ~std::uint64_t{0};
  for (const std::uint64_t bound :
       {number_after(system_text("/proc/meminfo"), "MemAvailable:") * 1024,
        number_after(system_text("/sys/fs/cgroup/memory.max"), ""),
        number_after(system_text("/sys/fs/cgroup/memory/memory.limit_in_bytes"), "")}) {
    bytes = bound == 0 ? bytes : std::min(bytes, bound);
  }
  return bytes;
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
