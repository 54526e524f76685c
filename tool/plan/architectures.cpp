#include "plan/architectures.hpp"

#include <utility>

#include "image/gpus.hpp"
#include "support/error.hpp"
#include "toolkit/regex.hpp"

namespace fatbin::plan {
namespace {

using Suffix = Arch::Suffix;

void add_all(Architectures& result, const Toolkit& toolkit, bool only_major) {
  Arch highest_major;
  for (const Arch gpu : toolkit.gpus) {
    const bool is_major = gpu.sm % 10 == 0;
    if (gpu.suffix == Suffix::none && (is_major || !only_major || gpu == *toolkit.gpus.begin())) {
      result.real.insert(gpu);
      highest_major = is_major ? gpu : highest_major;
    }
  }
  result.ptx.insert(highest_major);
  result.is_all = true;
}

/// From the one for most GPUs to the one with most features.
std::set<Arch> ways_to_serve(const std::vector<Pattern>& patterns, Arch wanted) {
  std::set<Arch> ways;
  for (const Pattern& pattern : patterns) {
    if (const std::optional<Arch> way = pattern.serving(wanted)) {
      ways.insert(*way);
    }
  }
  return ways;
}

/// One word for each option, with nvcc's and clang's ways to spell it as `ARCH=` and `CODE=`.
std::string plain_choices(const std::string& options) {
  std::string text = substitute(replace_all(options, "$<COMMA>", ","), "[\\]\"'\\[]", "");
  text = " " + replace_all(text, ";", " ");
  for (const std::string& list : find_all(text, "--(?:cuda-gpu|offload)-arch=([a-z0-9_,]+)")) {
    text += " " + join(prefixed("ARCH=", split(list, ",")), " ");
  }
  text = substitute(text, "[ :,](-arch|--gpu-architecture)[ =]+", " ARCH=");
  text = substitute(text, "[ :](-code|--gpu-code)[ =]+", " CODE=");
  return substitute(text, "code=([a-z0-9_,]+),(arch=compute_[0-9]+[af]?)", "$2,code=$1");
}

}  // namespace

Architectures Architectures::read(std::string_view spellings, const ToolkitSource& toolkit) {
  Architectures result;
  Strings others;
  for (const std::string& word : split(spellings, ";, ")) {
    const std::size_t from = word.find("-from-");
    if (word == "all" || word == "all-major") {
      add_all(result, toolkit(), word == "all-major");
    } else if (from != std::string::npos) {
      const Arch arch = parse_gpus(word.substr(0, from)).at(0).arch;
      result.real.insert(arch);
      result.assembled_from.emplace(arch, parse_gpus(word.substr(from + 6)).at(0).arch);
    } else {
      others.push_back(word);
    }
  }
  // The words of a product's name may be items of a list.
  for (const GpuSpelling& gpu : parse_gpus(join(others, " "))) {
    if (gpu.native) {
      result.real.merge(Archs(toolkit().native()));
      continue;
    }
    result.real.merge(gpu.real ? Archs{gpu.arch} : Archs());
    result.ptx.merge(gpu.with_ptx ? Archs{gpu.arch} : Archs());
    result.named_ptx.merge(gpu.asks_for_ptx || !gpu.real ? Archs{gpu.arch} : Archs());
  }
  return result;
}

Archs Architectures::all() const {
  Archs both = real;
  both.insert(ptx.begin(), ptx.end());
  return both;
}

Strings Architectures::spellings() const {
  Strings names;
  for (const Arch arch : all()) {
    names.push_back(arch.name() + (!ptx.contains(arch)    ? "-real"
                                   : !real.contains(arch) ? "-virtual"
                                                          : ""));
  }
  return names;
}

Strings architectures_in_options(const std::string& options) {
  if (!contains(options, "arch")) {
    return {};
  }
  const std::string text = plain_choices(options);
  Strings choices = find_all(text, "arch=(compute_[0-9]+[af]?,code=[a-z0-9_,]+)");
  Strings spellings;
  for (const std::string& value : find_all(text, "ARCH=([a-z0-9_-]+)")) {
    if (value.starts_with("compute_")) {
      const std::string code = find_first(text, "CODE=([a-z0-9_,]+)");
      choices.push_back(formatted("{},{}", value, code.empty() ? value : code));
    } else {
      extend(spellings, find_all(value, "^(?:sm_)?([0-9]+[af]?|all-major|all|native)$"));
    }
  }
  for (const std::string& choice : choices) {
    const Strings codes = find_all(choice, "[a-z]+_[0-9]+[af]?");
    for (std::string_view code : std::span(codes).subspan(codes.empty() ? 0 : 1)) {
      if (code.starts_with("lto_")) {
        throw Error("the flags ask for {}. Use LTO and ARCHITECTURES instead.", code);
      }
      spellings.push_back(consume(code, "sm_") ? formatted("{}-from-{}", code, codes.front())
                                               : std::string(code));
    }
  }
  return spellings;
}

std::string option_that_chooses_gpus(const std::string& options) {
  return contains(options, "arch") || contains(options, "code")
             ? find_first(options,
                          "(?:^|[;: ])(-arch|-code|-gencode|--gpu-(?:architecture|code)|"
                          "--generate-code|--cuda-gpu-arch|--offload-arch)(?:[ =;]|$)")
             : "";
}

std::vector<Pattern> Pattern::read(std::string_view spellings) {
  std::vector<Pattern> patterns;
  for (const std::string& spelling : split(spellings, ";, ")) {
    std::string_view text = spelling;
    consume(text, "sm_");
    const bool and_later = text.ends_with('+');
    const auto arch = Arch::parse(replace_all(text.substr(0, text.size() - and_later), ".", ""));
    if (!arch || arch->sm < 10 || (and_later && arch->suffix != Suffix::none)) {
      throw Error(
          "'{}' does not name architectures. Write it like 90, 90a or 100f, or like 80+ for that "
          "one and all later ones.",
          spelling);
    }
    patterns.push_back({*arch, and_later});
  }
  if (patterns.empty()) {
    throw Error("name at least one architecture. Is a variable unset?");
  }
  return patterns;
}

std::optional<Arch> Pattern::serving(Arch wanted) const {
  if (wanted.sm < arch.sm || (!and_later && wanted.sm / 10 != arch.sm / 10)) {
    return std::nullopt;
  }
  if (arch.suffix == Suffix::exact) {
    return wanted.sm == arch.sm ? std::optional(arch) : std::nullopt;
  }
  return Arch{wanted.sm, std::max(wanted.suffix, arch.suffix)};
}

bool Pattern::covers(Arch built) const {
  return serving(built) == built &&
         (and_later || arch.suffix != Suffix::none || arch.sm == built.sm);
}

Architectures keep_supported(const std::vector<Pattern>& patterns, Architectures wanted) {
  for (const Arch arch : std::exchange(wanted.real, {})) {
    const std::set<Arch> ways = ways_to_serve(patterns, arch);
    // From 100 on, a generation has further GPUs, which do not run code with the suffix a.
    for (const Arch way : std::vector(ways.rbegin(), ways.rend())) {
      wanted.real.insert(way);
      if (way.suffix != Suffix::exact || way.sm < 100) {
        break;
      }
    }
  }
  for (Archs* archs : {&wanted.ptx, &wanted.named_ptx}) {
    for (const Arch arch : std::exchange(*archs, {})) {
      if (const std::set<Arch> ways = ways_to_serve(patterns, arch); !ways.empty()) {
        archs->insert(*ways.begin());
      }
    }
  }
  return wanted;
}

}  // namespace fatbin::plan
