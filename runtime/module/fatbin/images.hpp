// What the driver does not tell about a module: its architectures and the names of its variables.
#pragma once

#include <cstdint>
#include <cstring>
#include <set>

#include "spelling.hpp"

namespace fatbin {
inline namespace module2 {
namespace detail {

using Bytes = std::string_view;

/// Both give nothing for what lies outside the bytes.
inline Bytes slice(Bytes bytes, std::uint64_t at, std::uint64_t size = Bytes::npos) {
  return at > bytes.size() ? Bytes() : bytes.substr(at, size);
}

template <typename Number>
std::uint64_t number_at(Bytes bytes, std::uint64_t at) {
  Number value = 0;
  if (const Bytes field = slice(bytes, at, sizeof value); field.size() == sizeof value) {
    std::memcpy(&value, field.data(), field.size());
  }
  return value;
}

constexpr size_t container_header_size = 16;
constexpr size_t container_size_field = 8;

inline bool is_container(Bytes bytes) { return number_at<std::uint32_t>(bytes, 0) == 0xBA55ED50; }
inline bool is_cubin(Bytes bytes) { return starts_with(bytes, "\177ELF"); }

/// The driver takes no size, and would read past the end of such bytes.
inline bool is_truncated(Bytes bytes) {
  const auto lacks = [&](std::uint64_t at, std::uint64_t size) {
    return at > bytes.size() || size > bytes.size() - at;
  };
  if (is_container(bytes)) {
    return lacks(container_header_size, number_at<std::uint64_t>(bytes, container_size_field));
  }
  if (is_cubin(bytes)) {
    const auto lacks_table = [&](size_t offset_field, size_t count_field, size_t entry_size) {
      return lacks(number_at<std::uint64_t>(bytes, offset_field),
                   number_at<std::uint16_t>(bytes, count_field) * entry_size);
    };
    return lacks(0, 64) || lacks_table(32, 56, 56) || lacks_table(40, 60, 64);
  }
  return bytes.empty();
}

/// Adds the entries of one uncompressed container to another, which may be empty.
inline void append_container(std::string& container, Bytes more) {
  container += slice(more, container.empty() ? 0 : container_header_size);
  const std::uint64_t size = container.size() - container_header_size;
  std::memcpy(&container[container_size_field], &size, sizeof size);
}

struct Contents {
  /// Such as "sm_90a" and "compute_80". A bare image is not listed.
  Strings images;
  /// Of the images that are not compressed.
  std::set<std::string> variables;
  bool is_all_readable = true;

  Contents() = default;

  explicit Contents(Bytes bytes) {
    if (!is_container(bytes)) {
      read_image(bytes);
      return;
    }
    Bytes rest =
        slice(bytes, container_header_size, number_at<std::uint64_t>(bytes, container_size_field));
    while (const std::uint64_t header_size = number_at<std::uint32_t>(rest, 4)) {
      const std::uint64_t payload_size = number_at<std::uint64_t>(rest, 8);
      read_entry(slice(rest, 0, header_size), slice(rest, header_size, payload_size));
      rest = slice(slice(rest, header_size), payload_size);
    }
  }

 private:
  void read_entry(Bytes header, Bytes payload) {
    const std::uint64_t ptx = 1, cubin = 2;
    const std::uint64_t specific = 0x100000, family = 0x200000, compressed = 0xF000;
    const std::uint64_t kind = number_at<std::uint16_t>(header, 0);
    const std::uint64_t flags = number_at<std::uint64_t>(header, 40);
    const std::string architecture = detail::decimal(number_at<std::uint32_t>(header, 28)) +
                                     (flags & specific ? "a" : "") + (flags & family ? "f" : "");
    if (kind != ptx && kind != cubin) {
      images.push_back("IR for sm_" + architecture);
      return;
    }
    images.push_back((kind == ptx ? "compute_" : "sm_") + architecture);
    if (flags & compressed) {
      is_all_readable = false;
    } else {
      read_image(payload);
    }
  }

  void read_image(Bytes image) { is_cubin(image) ? read_cubin(image) : read_ptx(image); }

  void read_cubin(Bytes file) {
    const std::uint64_t symbol_table = 2, object = 1, cuda_object = 13, symbol_size = 24;
    const auto header = [&](std::uint64_t index) {
      return slice(slice(file, number_at<std::uint64_t>(file, 40)), index * 64, 64);
    };
    const auto data = [&](Bytes section) {
      return slice(file, number_at<std::uint64_t>(section, 24),
                   number_at<std::uint64_t>(section, 32));
    };
    for (std::uint64_t i = 0; i < number_at<std::uint16_t>(file, 60); ++i) {
      if (number_at<std::uint32_t>(header(i), 4) != symbol_table) {
        continue;
      }
      const Bytes names = data(header(number_at<std::uint32_t>(header(i), 40)));
      for (Bytes symbol = data(header(i)); !symbol.empty(); symbol = slice(symbol, symbol_size)) {
        const std::uint64_t type = number_at<std::uint8_t>(symbol, 4) & 0xF;
        const bool is_defined = number_at<std::uint16_t>(symbol, 6) != 0;
        if (is_defined && (type == object || type == cuda_object)) {
          const Bytes name = slice(names, number_at<std::uint32_t>(symbol, 0));
          add_variable(name.substr(0, name.find('\0')));
        }
      }
    }
  }

  // A declaration is a line like ".visible .const .align 4 .b8 name[16] = {...};".
  void read_ptx(Bytes text) {
    for (Bytes line; !text.empty(); text = slice(text, line.size() + 1)) {
      line = text.substr(0, text.find('\n'));
      Bytes head = line.substr(0, line.find_first_of("[=;"));
      if (starts_with(head, ".") &&
          (head.find(".global ") != Bytes::npos || head.find(".const ") != Bytes::npos)) {
        head = head.substr(0, head.find_last_not_of(" \t") + 1);
        add_variable(head.substr(head.find_last_of(" \t") + 1));
      }
    }
  }

  // The compiler's own symbols start with a dot or a dollar sign.
  void add_variable(Bytes name) {
    if (!name.empty() && name[0] != '.' && name[0] != '$' && !starts_with(name, "__nv_reserved")) {
      variables.emplace(name);
    }
  }
};

}  // namespace detail
}  // namespace module2
}  // namespace fatbin
