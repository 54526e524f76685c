#pragma once

#include <array>

#include "library.hpp"

namespace fatbin {
inline namespace module2 {
namespace detail {

/// The part of a variable that does not depend on its type. Each context has its own copy of the
/// variable, so no address is kept.
class Storage {
 public:
  Storage(std::shared_ptr<Library> library, std::string_view name, size_t unit, bool is_open_array)
      : library_(std::move(library)),
        symbol_(library_->find_variable(name)),
        title_("variable " + library_->mention(name)) {
    const size_t size = locate().size;
    if (is_open_array ? size % unit != 0 : size != unit) {
      throw Error("The " + title_ + " has " + detail::decimal(size) + " bytes, but " +
                  (is_open_array ? "an element" : "the type") + " given for it has " +
                  detail::decimal(unit) + ".");
    }
  }

  Global locate() const {
    const RelaxedCapture relaxed;
    const std::optional<Global> found = library_->global(symbol_);
    if (!found) {
      throw Error("The image for this GPU has no " + title_ + ".", cu::not_found);
    }
    return *found;
  }

  void write(const void* from, size_t count, size_t unit, Stream stream) const {
    copy("write", count, unit, stream,
         [&](cu::Address to) { return driver().upload(to, from, count * unit, stream); });
  }

  void read(void* to, size_t count, size_t unit, Stream stream) const {
    copy("read", count, unit, stream,
         [&](cu::Address from) { return driver().download(to, from, count * unit, stream); });
  }

 private:
  template <typename Start>
  void copy(const char* verb, size_t count, size_t unit, Stream stream, Start start) const {
    const std::string failure = std::string("Cannot ") + verb + " the " + title_;
    const StreamContext context(stream);
    const Global global = locate();
    if (count > global.size / unit) {
      throw Error(failure + ": it has " + detail::decimal(global.size / unit) + " elements, not " +
                  detail::decimal(count) + ".");
    }
    // A graph would keep the address of the caller's value, and use it when that is gone.
    int is_capturing = 0;
    library_->check(driver().is_capturing(stream, &is_capturing), failure);
    if (is_capturing != 0) {
      throw Error(failure + " while the stream is captured. Capture a copy with its address().");
    }
    const RelaxedCapture relaxed;
    library_->check(count == 0 ? 0 : start(global.address), failure);
    library_->check(driver().synchronize(stream), failure);
  }

  std::shared_ptr<Library> library_;
  std::string symbol_;
  std::string title_;
};

template <typename T>
struct ValueOf {
  using Type = T;
};

template <typename T, size_t N>
struct ValueOf<T[N]> {
  using Type = std::array<typename ValueOf<T>::Type, N>;
};

template <typename T>
struct ValueOf<T[]> {
  using Type = std::vector<typename ValueOf<T>::Type>;
};

}  // namespace detail

/// A __device__, __constant__ or __managed__ variable. A copy waits for the earlier work of its
/// stream, and is complete when the call returns.
template <typename T>
class Variable {
  static constexpr bool is_open_array = std::is_array_v<T> && std::extent_v<T> == 0;

 public:
  /// A std::array for T[N], a std::vector for T[], and otherwise T.
  using Value = typename detail::ValueOf<T>::Type;
  using Element = std::remove_extent_t<T>;

  /// For T[], the values may be fewer than the variable holds.
  template <bool PerThread = FATBIN_PER_THREAD_STREAM>
  void set(const Value& value, Stream stream = nullptr) const {
    if constexpr (std::is_array_v<T>) {
      storage_.write(value.data(), value.size(), unit, detail::meant_stream(stream, PerThread));
    } else {
      write<PerThread>(std::addressof(value), 1, stream);
    }
  }

  template <bool PerThread = FATBIN_PER_THREAD_STREAM>
  Value get(Stream stream = nullptr) const {
    Value value{};
    if constexpr (is_open_array) {
      const detail::StreamContext context(stream);
      value.resize(size());
    }
    if constexpr (std::is_array_v<T>) {
      storage_.read(value.data(), value.size(), unit, detail::meant_stream(stream, PerThread));
    } else {
      read<PerThread>(std::addressof(value), 1, stream);
    }
    return value;
  }

  /// These two copy the first `count` elements.
  template <bool PerThread = FATBIN_PER_THREAD_STREAM>
  void write(const Element* from, size_t count, Stream stream = nullptr) const {
    storage_.write(from, count, unit, detail::meant_stream(stream, PerThread));
  }

  template <bool PerThread = FATBIN_PER_THREAD_STREAM>
  void read(Element* to, size_t count, Stream stream = nullptr) const {
    storage_.read(to, count, unit, detail::meant_stream(stream, PerThread));
  }

  /// On the GPU, in the current context.
  Element* address() const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver gives addresses as numbers.
    return reinterpret_cast<Element*>(storage_.locate().address);
  }

  /// In elements.
  size_t size() const { return storage_.locate().size / unit; }

 private:
  friend class Module;

  // NOLINTNEXTLINE(bugprone-sizeof-expression): an element may be a pointer to a struct.
  static constexpr size_t unit = sizeof(Element);

  Variable(std::shared_ptr<detail::Library> library, std::string_view name)
      : storage_(std::move(library), name, unit * (std::extent_v<T> > 0 ? std::extent_v<T> : 1),
                 is_open_array) {}

  detail::Storage storage_;
};

}  // namespace module2
}  // namespace fatbin
