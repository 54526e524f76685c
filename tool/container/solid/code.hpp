// Rearranges machine code so that zstd finds its repeats. Whole instructions rarely recur, since
// their registers differ. Their shapes do, and so do the runs of registers that one opcode uses.
#pragma once

#include <array>

#include "container/solid/stream.hpp"

namespace fatbin::solid {

using Shape = std::array<std::uint64_t, 2>;

/// A number for each shape. It is an open hash table, since every instruction is looked up twice.
class ShapeMap {
 public:
  std::uint64_t& operator[](const Shape& shape);
  /// 0 for a shape that it lacks.
  [[nodiscard]] std::uint64_t at(const Shape& shape) const;

  struct Item {
    Shape shape = {};
    std::uint64_t number = 0;
  };
  /// Those whose number is 0 are unused.
  [[nodiscard]] const std::vector<Item>& items() const { return items_; }

 private:
  [[nodiscard]] std::size_t place_of(const Shape& shape) const;

  std::vector<Item> items_ = std::vector<Item>(1024);
  std::size_t used_ = 0;
};

void count_shapes(Bytes code, ShapeMap& counts);

/// The shapes that all images of a pack share.
class ShapeTable {
 public:
  explicit ShapeTable(const ShapeMap& counts);

  [[nodiscard]] const std::string& bytes() const { return bytes_; }
  /// 1 more than its place in the table, or 0.
  [[nodiscard]] std::uint64_t number_of(const Shape& shape) const { return numbers_.at(shape); }

 private:
  std::string bytes_;
  ShapeMap numbers_;
};

/// Takes the code of one image, section by section.
class CodeSplitter {
 public:
  explicit CodeSplitter(const ShapeTable& table) : table_(table) {}

  /// False, with nothing added, if the table lacks one of its shapes.
  bool add(Bytes code);
  void finish(std::string& rows, std::string& columns);

 private:
  const ShapeTable& table_;
  std::vector<Bytes> sections_;
  std::string rows_;
};

}  // namespace fatbin::solid
