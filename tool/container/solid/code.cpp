#include "container/solid/code.hpp"

#include <algorithm>
#include <utility>

namespace fatbin::solid {
namespace {

constexpr std::size_t instruction_size = 16;
/// The rest of an instruction schedules it, which depends on its neighbours more than on its shape.
constexpr std::size_t shape_bytes = 13;
/// The usual registers, and then a constant. A narrow family has only the first four.
constexpr std::array<std::size_t, 7> varying_bytes = {2, 3, 8, 4, 5, 6, 7};

/// From sm_70 on. A wrong guess here costs only size.
std::uint64_t family_of(std::uint64_t first_word) {
  const std::uint64_t opcode = first_word & 0xff;
  const bool has_constant = (first_word & 0xe00) != 0x200;
  const bool has_address = opcode >> 4 == 0x4 || opcode >> 4 == 0x8;
  return (2 * opcode) + (has_constant || has_address ? 1 : 0);
}

Shape shape_at(const char* instruction) {
  Shape words;
  std::memcpy(words.data(), instruction, instruction_size);
  const std::uint64_t family = family_of(words[0]);
  return {words[0] & (family % 2 != 0 ? 0xffff : 0xffffff000000ffff),
          (words[1] & 0xffffffff00) | (family << 48)};
}

}  // namespace

std::size_t ShapeMap::place_of(const Shape& shape) const {
  const std::size_t mask = items_.size() - 1;
  std::size_t place = (((shape[0] * 0x9e3779b97f4a7c15) + shape[1]) * 0xc2b2ae3d27d4eb4f) >> 36;
  while (items_[place & mask].number != 0 &&
         (items_[place & mask].shape[0] != shape[0] || items_[place & mask].shape[1] != shape[1])) {
    ++place;
  }
  return place & mask;
}

std::uint64_t ShapeMap::at(const Shape& shape) const { return items_[place_of(shape)].number; }

std::uint64_t& ShapeMap::operator[](const Shape& shape) {
  if (used_ > items_.size() / 4) {
    for (const Item& item : std::exchange(items_, std::vector<Item>(2 * items_.size()))) {
      if (item.number != 0) {
        items_[place_of(item.shape)] = item;
      }
    }
  }
  Item& item = items_[place_of(shape)];
  used_ += item.number == 0 ? 1 : 0;
  item.shape = shape;
  return item.number;
}

void count_shapes(Bytes code, ShapeMap& counts) {
  for (std::size_t at = 0; at + instruction_size <= code.size(); at += instruction_size) {
    ++counts[shape_at(&code[at])];
  }
}

ShapeTable::ShapeTable(const ShapeMap& counts) {
  std::vector<ShapeMap::Item> items;
  std::ranges::copy_if(counts.items(), std::back_inserter(items),
                       [](const auto& item) { return item.number != 0; });
  // The common ones get the low numbers. Among those about as common, like shapes stand together.
  std::ranges::sort(items, {}, [](const ShapeMap::Item& item) {
    return std::tuple(std::countl_zero(item.number) / 2, item.shape[1] >> 48, item.shape);
  });
  items.resize(std::min<std::size_t>(items.size(), FATBIN_MOST_SHAPES));
  for (const ShapeMap::Item& item : items) {
    bytes_ += to_bytes(item.shape);
    numbers_[item.shape] = bytes_.size() / sizeof(Shape);
  }
}

bool CodeSplitter::add(Bytes code) {
  const std::size_t start = rows_.size();
  rows_.resize(start + (code.size() / instruction_size * FATBIN_ROW_SIZE));
  char* row = &rows_[start];
  for (std::size_t at = 0; at < code.size(); at += instruction_size, row += FATBIN_ROW_SIZE) {
    const std::uint64_t number = table_.number_of(shape_at(&code[at]));
    if (number == 0) {
      rows_.resize(start);
      return false;
    }
    const auto place = static_cast<std::uint16_t>(number - 1);
    std::memcpy(row, &place, sizeof place);
    std::memcpy(row + sizeof place, &code[at + shape_bytes], instruction_size - shape_bytes);
  }
  sections_.push_back(code);
  return true;
}

void CodeSplitter::finish(std::string& rows, std::string& columns) {
  const auto for_each_instruction = [&](const auto& visit) {
    for (const Bytes code : sections_) {
      for (std::size_t at = 0; at < code.size(); at += instruction_size) {
        visit(&code[at], family_of(load<std::uint16_t>(code, at)));
      }
    }
  };
  const auto width = [](std::size_t family) { return family % 2 != 0 ? varying_bytes.size() : 4; };
  std::array<std::size_t, FATBIN_FAMILIES> lengths{};
  for_each_instruction([&](const char*, std::size_t family) { ++lengths[family]; });
  std::array<std::size_t, FATBIN_FAMILIES> next{};
  std::size_t size = 0;
  for (std::size_t family = 0; family < lengths.size(); ++family) {
    next[family] = std::exchange(size, size + (lengths[family] * width(family)));
  }
  columns.resize(size);
  for_each_instruction([&](const char* instruction, std::size_t family) {
    const std::size_t top = next[family]++;
    for (std::size_t column = 0; column < width(family); ++column) {
      columns[top + (column * lengths[family])] = instruction[varying_bytes[column]];
    }
  });
  rows = std::move(rows_);
}

}  // namespace fatbin::solid
