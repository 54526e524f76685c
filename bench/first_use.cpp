// Times libraries made of kernels/first_use.cu, and prints microseconds.
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <vector>

namespace {

double now() {
  const auto time = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration<double, std::micro>(time).count();
}

void require(bool worked) {
  if (!worked) {
    std::exit(1);
  }
}

class Library {
 public:
  // NOLINTNEXTLINE(clang-analyzer-optin.taint.GenericTaint): whoever runs it names the library.
  explicit Library(const char* path) : handle_(dlopen(path, RTLD_NOW)) {
    require(handle_ != nullptr);
  }

  void call(const char* name) const { require(find<int()>(name)() == 0); }
  void launch(const char* name, int count) const { find<void(int)>(name)(count); }

 private:
  template <typename Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(dlsym(handle_, name));
  }

  void* handle_;
};

/// The libraries take turns, with batches so short that no launch waits for the GPU.
void time_launches(const char* way, const std::array<Library, 2>& libraries) {
  constexpr int batch = 200;
  constexpr std::size_t rounds = 1001;
  std::array<std::vector<double>, 2> times;
  for (const Library& library : libraries) {
    library.call("start");
  }
  for (std::size_t round = 0; round < rounds; ++round) {
    for (const std::size_t index : {round % 2, 1 - (round % 2)}) {
      const double start = now();
      libraries[index].launch(way, batch);
      times[index].push_back((now() - start) / batch);
      libraries[index].call("finish");
    }
  }
  for (std::vector<double>& own : times) {
    std::sort(own.begin(), own.end());
    std::printf("%f\n", own[rounds / 2]);
  }
}

}  // namespace

int main(int count, char** words) {
  const std::string_view what = words[1];
  if (count == 4) {
    time_launches(words[1], {Library(words[2]), Library(words[3])});
    return 0;
  }
  const double start = now();
  const Library library(words[2]);
  double ready = start;
  if (what == "result") {
    library.call("start");
    ready = now();
    library.launch("by_chevrons", 1);
    library.call("finish");
  }
  const double end = now();
  std::printf("%f %f\n", end - start, end - ready);
}
