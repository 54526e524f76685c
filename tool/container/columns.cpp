#include "container/columns.hpp"

#include <array>
#include <numeric>
#include <unordered_map>

#include "support/error.hpp"

namespace fatbin {
namespace {

constexpr std::size_t instruction_size = 16;
/// The rest of an instruction schedules it, which depends on its neighbours more than on its shape.
constexpr std::size_t shape_bytes = 13;
constexpr std::size_t schedule_bytes = instruction_size - shape_bytes;
constexpr std::size_t row_size = sizeof(std::uint16_t) + schedule_bytes;
constexpr std::size_t column_count = 256 * shape_bytes;
constexpr std::size_t most_shapes = 65536;

struct StreamHeader {
  std::uint32_t code_offset;
  std::uint32_t instruction_count;
  std::uint32_t shape_count;
};

/// What instructions have in common.
struct Shape {
  std::array<std::uint8_t, shape_bytes> fixed = {};
  std::uint8_t unused = 0;
  /// A bit for each byte that comes from a column.
  std::uint16_t varying = (1U << shape_bytes) - 1;

  bool operator==(const Shape&) const = default;

  /// Calls `visit(byte of the instruction, column)`.
  template <typename Visit>
  void for_each_varying(const Visit& visit) const {
    for (unsigned bits = varying & Shape().varying; bits != 0; bits &= bits - 1) {
      const auto byte = static_cast<std::size_t>(std::countr_zero(bits));
      visit(byte, (fixed[0] * shape_bytes) + byte);
    }
  }
};

/// From sm_70 on. A wrong guess here costs only size, since the stream records each shape.
Shape shape_of(Bytes instruction) {
  constexpr unsigned usual_registers = 0x10c;
  constexpr unsigned second_source = 0x010;
  constexpr unsigned constant = 0x0f0;
  Shape shape{.fixed = load<decltype(Shape::fixed)>(instruction)};
  const bool has_no_constant = (shape.fixed[1] & 0xe) == 0x2;
  // Branch targets and memory offsets seldom repeat. Other constants tell what the code is doing.
  const bool has_address = shape.fixed[0] >> 4 == 0x4 || shape.fixed[0] >> 4 == 0x8;
  shape.varying = static_cast<std::uint16_t>(
      usual_registers | (has_no_constant ? second_source : 0) | (has_address ? constant : 0));
  shape.for_each_varying([&](std::size_t byte, std::size_t) { shape.fixed[byte] = 0; });
  return shape;
}

std::vector<Shape> read_shapes(Bytes stream) {
  std::vector<Shape> shapes;
  for (std::uint64_t index = 0; index < load<StreamHeader>(stream).shape_count; ++index) {
    shapes.push_back(load<Shape>(stream, sizeof(StreamHeader) + (index * sizeof(Shape))));
  }
  return shapes;
}

class ShapeTable {
 public:
  explicit ShapeTable(Bytes base) {
    // The first shape fits any instruction, for when the table is full.
    number_of(Shape());
    for (const Shape& shape : base.empty() ? std::vector<Shape>() : read_shapes(base)) {
      number_of(shape);
    }
  }

  std::uint16_t number_of(const Shape& shape) {
    if (const auto found = numbers_.find(shape); found != numbers_.end()) {
      return found->second;
    }
    if (shapes_.size() == most_shapes) {
      return 0;
    }
    shapes_.push_back(shape);
    return numbers_[shape] = static_cast<std::uint16_t>(shapes_.size() - 1);
  }

  [[nodiscard]] const std::vector<Shape>& shapes() const { return shapes_; }

 private:
  struct Hash {
    std::size_t operator()(const Shape& shape) const {
      return std::hash<Bytes>()({reinterpret_cast<const char*>(&shape), sizeof shape});
    }
  };

  std::vector<Shape> shapes_;
  std::unordered_map<Shape, std::uint16_t, Hash> numbers_;
};

const Shape& shape_in_row(const std::vector<Shape>& shapes, Bytes rows, std::size_t row) {
  const auto number = load<std::uint16_t>(rows, row);
  if (number >= shapes.size()) {
    throw Error("damaged: an instruction has shape {} of {}", number, shapes.size());
  }
  return shapes[number];
}

/// Where each column starts, and then where the last one ends.
std::vector<std::uint64_t> column_offsets(const std::vector<Shape>& shapes, Bytes rows) {
  std::vector<std::uint64_t> offsets(column_count + 1);
  for (std::size_t row = 0; row < rows.size(); row += row_size) {
    shape_in_row(shapes, rows, row).for_each_varying([&](std::size_t, std::size_t column) {
      ++offsets[column + 1];
    });
  }
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return offsets;
}

}  // namespace

Blob split_into_columns(Bytes payload, Bytes code, Bytes base) {
  code.remove_suffix(code.size() % instruction_size);
  const auto code_offset =
      code.empty() ? 0 : static_cast<std::size_t>(code.data() - payload.data());

  ShapeTable table(base);
  std::string rows;
  std::vector<std::string> columns(column_count);
  for (std::size_t offset = 0; offset < code.size(); offset += instruction_size) {
    const Bytes instruction = code.substr(offset, instruction_size);
    const std::uint16_t number = table.number_of(shape_of(instruction));
    rows.append(to_bytes(number)).append(instruction.substr(shape_bytes));
    table.shapes()[number].for_each_varying(
        [&](std::size_t byte, std::size_t column) { columns[column] += instruction[byte]; });
  }

  std::string stream =
      to_bytes(StreamHeader{static_cast<std::uint32_t>(code_offset),
                            static_cast<std::uint32_t>(code.size() / instruction_size),
                            static_cast<std::uint32_t>(table.shapes().size())});
  for (const Shape& shape : table.shapes()) {
    stream += to_bytes(shape);
  }
  stream.append(payload.substr(0, code_offset)).append(payload.substr(code_offset + code.size()));
  stream += rows;
  for (const std::string& column : columns) {
    stream += column;
  }
  return Blob(std::move(stream));
}

Blob join_columns(Bytes stream, std::uint64_t size) {
  const auto header = load<StreamHeader>(stream);
  const std::uint64_t code_size = std::uint64_t{header.instruction_count} * instruction_size;
  if (header.code_offset + code_size > size || header.shape_count > most_shapes) {
    throw Error("damaged: its machine code does not fit an image of {} bytes", size);
  }
  const std::vector<Shape> shapes = read_shapes(stream);
  Bytes unread = stream.substr(sizeof header + (shapes.size() * sizeof(Shape)));
  const auto take = [&](std::uint64_t count) {
    const Bytes part = slice(unread, 0, count);
    unread.remove_prefix(part.size());
    return part;
  };
  const Bytes before = take(header.code_offset);
  const Bytes after = take(size - before.size() - code_size);
  const Bytes rows = take(header.instruction_count * row_size);
  std::vector<std::uint64_t> next = column_offsets(shapes, rows);
  if (next.back() != unread.size()) {
    throw Error("damaged: its columns have {} bytes, not {}", unread.size(), next.back());
  }

  std::string payload;
  payload.reserve(size);
  payload += before;
  for (std::size_t row = 0; row < rows.size(); row += row_size) {
    const Shape& shape = shape_in_row(shapes, rows, row);
    const std::size_t start = payload.size();
    payload.append(reinterpret_cast<const char*>(shape.fixed.data()), shape_bytes);
    shape.for_each_varying([&](std::size_t byte, std::size_t column) {
      payload[start + byte] = unread[next[column]++];
    });
    payload += rows.substr(row + sizeof(std::uint16_t), schedule_bytes);
  }
  return Blob(std::move(payload.append(after)));
}

}  // namespace fatbin
