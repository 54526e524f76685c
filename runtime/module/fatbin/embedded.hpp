// What the generated <name>.fatbin.hpp headers are made of.
#pragma once

#include "lifetime.hpp"
#include "module.hpp"

namespace fatbin {
inline namespace module2 {

/// The value of a VARIANT macro: a string, or an integer for its decimal digits.
class VariantValue {
 public:
  VariantValue(const char* text) : text_(text == nullptr ? "(null)" : text) {}
  VariantValue(std::string text) : text_(std::move(text)) {}
  VariantValue(std::string_view text) : text_(text) {}
  template <typename Integer, typename = std::enable_if_t<std::is_integral_v<Integer>>>
  VariantValue(Integer number) : text_(detail::decimal(number)) {}

  const char* text() const { return text_.c_str(); }

 private:
  std::string text_;
};

namespace detail {

inline Source plain_source(const unsigned char* image, size_t size) {
  return [=](const std::set<int>&, std::string&) {
    return Bytes(reinterpret_cast<const char*>(image), size);
  };
}

inline Source solid_source(std::function<void*(int sm, size_t* size)> unpack) {
  return [unpack = std::move(unpack)](const std::set<int>& architectures, std::string& buffer) {
    buffer.clear();
    for (const int sm : architectures) {
      size_t size = 0;
      const std::unique_ptr<void, void (*)(void*)> images(unpack(sm, &size), std::free);
      if (images) {
        append_container(buffer, Bytes(static_cast<const char*>(images.get()), size));
      }
    }
    return Bytes(buffer);
  };
}

/// The modules of a matrix, each made when it is first named.
class Variants {
 public:
  template <size_t N>
  Variants(const char* name, Strings macros, const char* const (*values)[N], size_t count,
           Source (*source_at)(size_t))
      : name_(name),
        macros_(std::move(macros)),
        values_at_([values](size_t index) { return +values[index]; }),
        count_(count),
        source_at_(source_at) {}

  const Module& at(size_t index) {
    if (index >= count_) {
      throw Error("The module '" + name_ + "' has " + detail::decimal(count_) +
                  " variants, and none at index " + detail::decimal(index) + ".");
    }
    const std::lock_guard<std::mutex> lock(mutex_);
    auto found = modules_.find(index);
    if (found == modules_.end()) {
      const std::string title = name_ + " (" + describe(values_at_(index)) + ")";
      found = modules_.try_emplace(index, title, source_at_(index)).first;
    }
    return found->second;
  }

  /// `index` is what the C header gives for these values.
  const Module& find(size_t index, std::initializer_list<const char*> values) {
    if (index >= count_) {
      throw Error("The variant " + describe(values.begin()) + " of the module '" + name_ +
                      "' was not built. The nearest ones are:" + nearest(values.begin()),
                  cu::not_found);
    }
    return at(index);
  }

 private:
  std::string describe(const char* const* values) const {
    Strings settings;
    for (size_t i = 0; i < macros_.size(); ++i) {
      settings.push_back(macros_[i] + "=" + values[i]);
    }
    return join(settings, " ");
  }

  std::string nearest(const char* const* values) const {
    const size_t listed = 5;
    std::vector<std::pair<size_t, size_t>> ranked;
    for (size_t index = 0; index < count_; ++index) {
      size_t distance = 0;
      for (size_t i = 0; i < macros_.size(); ++i) {
        distance += edit_distance(values[i], values_at_(index)[i]);
      }
      ranked.emplace_back(distance, index);
    }
    std::sort(ranked.begin(), ranked.end());
    std::string text;
    for (size_t i = 0; i < ranked.size() && i < listed; ++i) {
      text += "\n  " + describe(values_at_(ranked[i].second));
    }
    return text;
  }

  const std::string name_;
  const Strings macros_;
  const std::function<const char* const*(size_t)> values_at_;
  const size_t count_;
  Source (*const source_at_)(size_t);
  std::mutex mutex_;
  std::map<size_t, Module> modules_;
};

}  // namespace detail
}  // namespace module2
}  // namespace fatbin
