#include "inspect/kernels.hpp"

#include <algorithm>

#include "image/cubin.hpp"
#include "image/ptx.hpp"
#include "inspect/ranking.hpp"
#include "inspect/symbols.hpp"
#include "module/fatbin/names.hpp"
#include "support/error.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

bool is_readable_code(const Entry& entry) {
  return !entry.is_opaque() && (entry.kind() == Kind::cubin || is_ptx(entry.kind()));
}

/// These are the functions that nvlink, too, leaves open, and those of OptiX.
bool is_brought_by_driver(std::string_view name) {
  static const Strings whole_names = split(
      "vprintf vfprintf malloc free __assertfail __profile cudaDeviceSynchronize cudaGraphLaunch "
      "cudaGraphSetConditional cudaGraphKernelNodeSetEnabled cudaGraphKernelNodeSetGridDim "
      "cudaGraphKernelNodeSetParam cudaGraphKernelNodeUpdatesApply cudaFabricOpErrorStatusCount "
      "cudaFabricOpErrorStatusGet",
      " ");
  return std::ranges::count(whole_names, name) != 0 || name.starts_with("__cuda_syscall") ||
         name.starts_with("cnp") || name.starts_with("_optix_");
}

}  // namespace

std::optional<Strings> kernels_in(const Entry& entry) {
  if (!is_readable_code(entry)) {
    return std::nullopt;
  }
  const Blob image = entry.image();
  Strings names = is_ptx(entry.kind()) ? ptx_kernels(image.bytes()) : cubin_kernels(image.bytes());
  std::ranges::sort(names);
  return names;
}

void read_facts(const Entry& entry, Depth depth,
                const std::function<void(const ImageFacts&)>& use) {
  if (is_readable_code(entry)) {
    const Blob image = entry.image();
    use((is_ptx(entry.kind()) ? ptx_facts : cubin_facts)(image.bytes(), depth));
    done_with(entry.shared() ? Bytes() : entry.stored_payload().bytes());
  }
}

double stored_share_of(const Entry& entry, const ImageFacts& facts) {
  std::uint64_t whole = facts.shared;
  for (const auto& [symbol, kernel] : facts.kernels) {
    whole += kernel.size;
  }
  return static_cast<double>(entry.stored_size()) /
         static_cast<double>(std::max<std::uint64_t>(whole, 1));
}

std::string describe(const Resources& resources) {
  std::string text =
      formatted("{} registers{}", resources.registers, resources.stack ? "" : ", unknown stack");
  for (const auto& [bytes, name] : {std::pair(resources.stack.value_or(0), "stack"),
                                    {resources.spills.value_or(0), "spills"},
                                    {resources.shared, "shared"},
                                    {resources.constant, "constant"}}) {
    text += bytes == 0 ? "" : formatted(", {} B {}", bytes, name);
  }
  return text;
}

std::optional<ImageSymbols> symbols_in(const Entry& entry) {
  if (!is_readable_code(entry)) {
    return std::nullopt;
  }
  const Blob image = entry.image();
  return is_ptx(entry.kind()) ? ptx_symbols(image.bytes()) : cubin_symbols(image.bytes());
}

bool is_device_runtime(const ImageSymbols& symbols) {
  return std::ranges::any_of(symbols.definitions, [](const std::string& name) {
    return name == "cudaGetParameterBufferV2" || name == "__cudaCDP2GetParameterBufferV2";
  });
}

Strings unresolved_functions(const ImageSymbols& symbols) {
  Strings names = symbols.missing_functions;
  std::erase_if(names, is_brought_by_driver);
  return names;
}

Strings unresolved_functions(const Entry& entry) {
  // A finished cubin has been through a link, which leaves open only what the driver brings.
  return entry.kind() == Kind::cubin && !is_relocatable(entry)
             ? Strings()
             : unresolved_functions(symbols_in(entry).value_or(ImageSymbols()));
}

std::string name_functions(const Strings& symbols) {
  const std::size_t shown = std::min<std::size_t>(symbols.size(), 3);
  Strings names;
  for (const std::string& symbol : std::span(symbols).first(shown)) {
    names.push_back(short_name(symbol, name_width));
  }
  return join(names, ", ") +
         (symbols.size() == shown ? "" : formatted(" and {} more", symbols.size() - shown));
}

std::string demangle(const std::string& symbol) {
  const std::string plain = detail::without_mark_of_source(symbol);
  const std::string name = plain.starts_with("_Z") ? detail::demangle(plain) : plain;
  return name == plain ? symbol : name;
}

bool names_kernel(std::string_view name, const std::string& symbol) {
  consume(name, "void ");
  const auto without_anonymous = [](std::string_view text) {
    return replace_all(text, "(anonymous namespace)::", "");
  };
  // As a program would look it up through <name>.fatbin.hpp.
  return !detail::symbols_named({detail::Symbol(symbol)}, name).empty() ||
         (!name.empty() && without_anonymous(family_of(symbol)) == without_anonymous(name));
}

std::string describe_container(const std::vector<Container>& containers, std::size_t index) {
  const Container& container = containers[index];
  Strings clues = {container.archive_member};
  if (!container.entries.empty()) {
    clues.emplace_back(container.entries.front().identifier());
    try {
      const Strings kernels = kernels_in(container.entries.front()).value_or(Strings());
      const std::string kernel = kernels.empty() ? "" : "kernel " + demangle(kernels.front());
      clues.push_back(kernel.size() > 100 ? kernel.substr(0, 97) + "..." : kernel);
    } catch (const Error&) {
      clues.emplace_back("damaged");
    }
  }
  std::erase(clues, "");
  return clues.empty() ? formatted("container {}", index)
                       : formatted("container {} ({})", index, printable(join(clues, ", ")));
}

std::string name_containers(const std::vector<Container>& containers,
                            std::span<const std::size_t> indices) {
  const std::size_t described = std::min<std::size_t>(indices.size(), 3);
  Strings names;
  for (const std::size_t index : indices.first(described)) {
    names.push_back(describe_container(containers, index));
  }
  constexpr std::size_t most_ranges = 30;
  Strings ranges;
  for (std::size_t first = described, last = first; first < indices.size(); first = ++last) {
    if (ranges.size() == most_ranges) {
      ranges.push_back(formatted("and {} more", indices.size() - first));
      break;
    }
    while (last + 1 < indices.size() && indices[last + 1] == indices[last] + 1) {
      ++last;
    }
    ranges.push_back(first == last ? std::to_string(indices[first])
                                   : formatted("{}-{}", indices[first], indices[last]));
  }
  return join(names, ", ") + (ranges.empty() ? "" : " and also " + join(ranges, ", "));
}

}  // namespace fatbin
