// An embedded module must outlast the threads and static destructors that may use it while the
// process ends. But when its library is closed, it must go too.
#pragma once

#include <atomic>
#include <cstdlib>
#include <functional>
#include <utility>

#ifdef __ELF__
#define FATBIN_PER_LIBRARY __attribute__((visibility("hidden")))
#else
#define FATBIN_PER_LIBRARY
#endif

namespace fatbin {
inline namespace module2 {
namespace detail {

struct Lasting {
  std::function<void()> destroy;
  Lasting* next;
};

struct Lifetime {
  std::atomic<Lasting*> objects{nullptr};
  bool has_run_exit_handlers = false;
  bool is_being_closed = false;
};

FATBIN_PER_LIBRARY inline Lifetime lifetime;

/// Has `object` deleted if this library is closed, and otherwise never.
template <typename T>
FATBIN_PER_LIBRARY T* until_closed(T* object) {
  auto* const lasting = new Lasting{[object] { delete object; }, nullptr};
  lasting->next = lifetime.objects.exchange(lasting);
  if (lasting->next == nullptr) {
    std::atexit([] { lifetime.has_run_exit_handlers = true; });
  }
  return object;
}

#if defined(__ELF__) && !defined(__CUDA_ARCH__)
// `exit` runs a library's exit handlers before these two, and `dlclose` runs them in between.
__attribute__((destructor)) static void notice_closing() {
  lifetime.is_being_closed |= !lifetime.has_run_exit_handlers;
}

__attribute__((destructor(101))) static void delete_if_closed() {
  Lasting* next = lifetime.is_being_closed ? lifetime.objects.exchange(nullptr) : nullptr;
  while (next != nullptr) {
    next->destroy();
    delete std::exchange(next, next->next);
  }
}
#endif

}  // namespace detail
}  // namespace module2
}  // namespace fatbin
