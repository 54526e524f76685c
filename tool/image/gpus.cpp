#include "image/gpus.hpp"

#include <algorithm>
#include <array>

#include "support/bytes.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace fatbin {
namespace {

constexpr auto gpu_table = std::to_array<GpuModel>({
    {30, {4, 2}, "K10"},
    {32, {6, 0}, "TK1"},
    {35, {5, 0}, "K20,K40"},
    {37, {6, 5}, "K80"},
    {50, {6, 0}, "M10,GTX 750"},
    {52, {6, 5}, "M4,M40,M6,M60,GTX 9#0"},
    {53, {7, 0}, "TX1"},
    {60, {8, 0}, "P100,GP100"},
    {61, {8, 0}, "P4,P40,P6,GTX 10#0,TITAN Xp"},
    {62, {8, 0}, "TX2"},
    {70, {9, 0}, "V100,V100S,GV100,TITAN V"},
    {72, {9, 2}, "Xavier"},
    {75, {10, 0}, "T4,T4G,GTX 16#0,RTX 2060,RTX 2070,RTX 2080,TITAN RTX,Quadro RTX #000"},
    {80, {11, 0}, "A100,A800,A30"},
    {86,
     {11, 1},
     "A2,A10,A10G,A16,A40,A#000,A#500,RTX A#000,RTX A#500,RTX 3050,RTX 3060,"
     "RTX 3070,RTX 3080,RTX 3090"},
    {87, {11, 4}, "Orin"},
    {88, {13, 0}, ""},
    {89, {11, 8}, "L4,L20,L40,L40S,RTX 4050,RTX 4060,RTX 4070,RTX 4080,RTX 4090,RTX ##00 Ada"},
    {90, {11, 8}, "H20,H100,H200,H800,GH200"},
    {100, {12, 8}, "B100,B200,GB200"},
    {101, {12, 8}, ""},
    {103, {12, 9}, "B300,GB300"},
    {107, {13, 4}, ""},
    {110, {13, 0}, "Thor"},
    {120, {12, 8}, "RTX 5050,RTX 5060,RTX 5070,RTX 5080,RTX 5090,RTX PRO ##00"},
    {121, {12, 9}, "GB10,DGX Spark"},
});

bool fits_pattern(std::string_view text, std::string_view pattern) {
  return std::ranges::equal(
      text, pattern, [](char c, char wanted) { return wanted == '#' ? is_digit(c) : c == wanted; });
}

std::optional<std::uint32_t> gpu_of_product(std::string_view name) {
  for (const GpuModel& gpu : gpu_table) {
    for (const std::string& product : split(lower_case(replace_all(gpu.products, " ", "")), ",")) {
      if (fits_pattern(name, product)) {
        return gpu.sm;
      }
    }
  }
  return std::nullopt;
}

bool is_among_words(std::string_view word, std::string_view patterns) {
  return std::ranges::any_of(split(patterns, " "), [&](const std::string& pattern) {
    return fits_pattern(word, pattern);
  });
}

/// Takes a product from the front of `words`, with what nvidia-smi prints around its name.
std::optional<std::uint32_t> take_product(std::span<const std::string>& words) {
  for (std::span rest = words; !rest.empty(); rest = rest.subspan(1)) {
    for (std::size_t count = std::min<std::size_t>(rest.size(), 3); count != 0; --count) {
      if (const auto sm = gpu_of_product(join(rest.first(count), ""))) {
        words = rest.subspan(count);
        while (
            !words.empty() &&
            is_among_words(words.front(),
                           "##gb ###gb hbm# hbm#e sxm sxm# pcie nvl ti super d laptop gpu nano nx "
                           "generation blackwell server workstation edition")) {
          words = words.subspan(1);
        }
        return sm;
      }
    }
    if (!is_among_words(rest.front(), "nvidia geforce tesla quadro jetson agx")) {
      break;
    }
  }
  return std::nullopt;
}

/// The kinds of code are those of CMake for `86`, of nvcc for `sm_86`, and of PyTorch for `8.6`.
std::optional<GpuSpelling> take_number(std::span<const std::string>& words) {
  std::string_view text = words.front();
  const bool is_virtual = consume(text, "compute_") || consume(text, "compute");
  const bool is_real = consume(text, "sm_") || consume(text, "sm");
  const bool asks_for_ptx = text.ends_with("+ptx");
  text.remove_suffix(asks_for_ptx ? 4 : 0);
  const std::size_t point = text.find('.');
  const std::string name = replace_all(text, ".", "");
  const auto arch = Arch::parse(name);
  if (!arch || arch->sm < 10 || arch->sm > 999 || arch->name() != name ||
      (point != Bytes::npos &&
       (text.size() != name.size() + 1 || point + 1 != std::to_string(arch->sm).size()))) {
    return std::nullopt;
  }
  GpuSpelling result{*arch, !is_virtual, asks_for_ptx || (!is_real && point == Bytes::npos)};
  result.with_ptx |= is_virtual;
  result.asks_for_ptx = asks_for_ptx;
  words = words.subspan(1);
  if (!words.empty() && (words.front() == "real" || words.front() == "virtual")) {
    result.real = words.front() == "real";
    result.with_ptx = result.asks_for_ptx = !result.real;
    words = words.subspan(1);
  }
  return result;
}

/// A hyphen joins the words of `86-real` and `A100-SXM4-80GB`, but `80-90` could be a range.
Strings words_of_item(std::string_view item) {
  Strings words;
  for (const std::string& word : split(lower_case(item), white_space)) {
    const Strings parts = split(word, "-");
    const bool ends_in_kind = word.ends_with("-real") || word.ends_with("-virtual");
    const bool is_joined =
        word == join(parts, "-") && (ends_in_kind ? parts.size() == 2
                                                  : !is_digit(word[0]) && !word.starts_with("sm") &&
                                                        !word.starts_with("compute"));
    extend(words, is_joined ? parts : Strings{word});
  }
  return words;
}

}  // namespace

std::span<const GpuModel> real_gpus() { return gpu_table; }

bool is_real_gpu(std::uint32_t sm) { return std::ranges::count(gpu_table, sm, &GpuModel::sm) != 0; }

void throw_no_such_gpu(std::uint32_t sm) {
  const auto above = std::ranges::upper_bound(gpu_table, sm, {}, &GpuModel::sm);
  Strings nearest;
  for (auto gpu = above - (above == gpu_table.begin() ? 0 : 1);
       gpu != gpu_table.end() && gpu <= above; ++gpu) {
    nearest.push_back(std::to_string(gpu->sm));
  }
  throw Error("there is no GPU sm_{}, and neither the files nor nvcc name one; the nearest {} {}",
              sm, nearest.size() == 1 ? "is" : "are", join(nearest, " and "));
}

std::vector<std::uint32_t> numbers_of(std::uint32_t sm, std::optional<Version> driver) {
  if (current_number(sm) != 110) {
    return {sm};
  }
  if (!driver) {
    return {110, 101};
  }
  return {*driver < first_driver_for_gpu(110) ? 101U : 110U};
}

Version first_driver_for_gpu(std::uint32_t sm) {
  if (const auto gpu = std::ranges::find(gpu_table, sm, &GpuModel::sm); gpu != gpu_table.end()) {
    return gpu->first_driver;
  }
  return sm > gpu_table.back().sm ? gpu_table.back().first_driver : Version{};
}

std::vector<GpuSpelling> parse_gpus(std::string_view text) {
  std::vector<GpuSpelling> gpus;
  for (const std::string& item : split(text, ",;\r\n")) {
    const Strings words = words_of_item(item);
    for (std::span rest(words); !rest.empty();) {
      if (rest.front() == "native") {
        gpus.push_back({.arch = {}, .native = true});
        rest = rest.subspan(1);
      } else if (const auto number = take_number(rest)) {
        gpus.push_back(*number);
      } else if (const auto sm = take_product(rest)) {
        gpus.push_back({{*sm}});
      } else {
        const bool is_card = gpu_of_product("rtx" + rest.front()).has_value();
        throw Error(
            "'{}' is not an architecture or a GPU; write it like {}",
            join(split(item, white_space), " "),
            is_card ? formatted("'RTX {}'", rest.front()) : "90, 90a, sm_90, 9.0, H100 or native");
      }
    }
  }
  return gpus;
}

std::string list_gpus(std::span<const std::uint32_t> gpus) {
  Strings names;
  for (const std::uint32_t sm : gpus) {
    names.push_back(std::to_string(sm));
  }
  return "sm_" + join(names, ", ");
}

}  // namespace fatbin
