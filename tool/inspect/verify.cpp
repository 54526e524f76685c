#include "inspect/verify.hpp"

#include <algorithm>
#include <atomic>
#include <map>

#include "container/host_file.hpp"
#include "container/input.hpp"
#include "image/ptx.hpp"
#include "inspect/amounts.hpp"
#include "inspect/kernels.hpp"
#include "support/parallel.hpp"

namespace fatbin {
namespace {

/// Returns whether it is PTX that calls OptiX.
bool verify_payload(const Entry& entry, const Container& container) {
  const Blob payload = entry.decode();
  Strings ignored;
  if (entry.kind() == Kind::index) {
    return false;
  }
  const Kind kind = is_ptx(entry.kind()) ? Kind::ptx : entry.kind();
  if (kind == Kind::ptx) {
    // The entry of a bare file has lost its comments, and so any sign of a cut within one.
    verify_ptx((container.bare ? container.stored : payload).bytes());
  }
  // What the packer would refuse today is not sound. 32-bit code differs only in that flag.
  PackOptions options;
  options.set((entry.header().flags & flag::is_64_bit) != 0 ? "64" : "32", std::nullopt);
  const Image image = read_image(payload, kind, entry.arch(), ignored);
  if (kind != Kind::ptx) {
    make_entry(image, options);
  }
  return kind == Kind::ptx && !ptx_optix_call(payload.bytes()).empty();
}

std::string place_of(const std::vector<Container>& containers, std::size_t index) {
  return containers.size() == 1 ? "" : formatted("container {}: ", index);
}

/// Of two images for one architecture, has the second other kernels than the first?
bool hides_kernels(const Container& container) {
  std::map<std::pair<Kind, Arch>, std::optional<Strings>> firsts;
  try {
    return std::ranges::any_of(container.entries, [&](const Entry& entry) {
      const auto kernels = entry.kind() == Kind::relocatable_ptx ? std::nullopt : kernels_in(entry);
      return firsts.try_emplace({entry.kind(), entry.arch()}, kernels).first->second != kernels;
    });
  } catch (const Error&) {
    return false;  // The damage is reported by itself.
  }
}

/// False where that cannot be told, and for a library, which need not have any.
bool lacks_kernels(const Container& container) {
  return !container.in_relocatable_section && !container.entries.empty() &&
         std::ranges::all_of(container.entries, [](const Entry& entry) {
           const auto kernels = kernels_in(entry);
           return kernels && kernels->empty() && !is_relocatable(entry);
         });
}

}  // namespace

void verify_payloads(const DeviceCode& code, Report& report) {
  const std::vector<Container>& containers = code.containers();
  std::vector<std::pair<std::size_t, const Entry*>> jobs;
  std::vector<std::uint64_t> sizes;
  std::size_t opaque = 0;
  std::vector<std::size_t> empty;
  for (std::size_t index = 0; index < containers.size(); ++index) {
    // nvcc's device link leaves an empty result when it has nothing to link.
    if (containers[index].entries.empty() && !containers[index].in_relocatable_section &&
        !containers[index].is_link_result && !code.is_nvidias()) {
      empty.push_back(index);
    }
    for (const Entry& entry : containers[index].entries) {
      if (entry.is_opaque()) {
        opaque += entry.kind() == Kind::note ? 0U : 1U;
      } else {
        jobs.emplace_back(index, &entry);
        sizes.push_back(entry.size());
      }
    }
    const Strings shadowed = shadowed_images(containers[index].entries);
    const bool is_loss = !shadowed.empty() && hides_kernels(containers[index]);
    for (const std::string& sentence : shadowed) {
      if (is_loss) {
        report.failures.push_back(place_of(containers, index) + sentence);
      } else {
        report.lines.push_back("warning: " + place_of(containers, index) + sentence);
      }
    }
  }
  if (jobs.empty() && opaque == 0) {
    report.failures.emplace_back("it holds no device code");
  } else if (!empty.empty()) {
    report.failures.push_back(formatted("there is no image in {}, so no GPU can load it",
                                        name_containers(containers, empty)));
  }

  Strings failures(jobs.size());
  std::atomic<bool> calls_optix = false;
  parallel_for(sizes, [&](std::size_t job) {
    const auto [index, entry] = jobs[job];
    try {
      if (verify_payload(*entry, containers[index])) {
        calls_optix = true;
      }
    } catch (const Error& error) {
      failures[job] =
          formatted("{}{}: {}", place_of(containers, index), entry->describe(), error.what());
    }
  });
  std::erase(failures, "");
  extend(report.failures, failures);
  if (report.failures.empty()) {
    report.details.push_back(
        formatted("sound: {} image{} verified{}", jobs.size(), jobs.size() == 1 ? "" : "s",
                  opaque == 0 ? "" : formatted(", and {} that cannot be looked into", opaque)));
  }
  if (calls_optix) {
    report.lines.emplace_back(
        "note: it has PTX that calls OptiX, which only OptiX can load; of such PTX, --gpu and "
        "--driver judge only the target and the version");
  }
}

std::uint64_t stored_size_of(const std::vector<Container>& containers) {
  std::uint64_t size = 0;
  for (const Container& container : containers) {
    size += container.stored.size();
  }
  return size;
}

void verify_size(std::uint64_t size, std::uint64_t budget, Report& report) {
  if (size > budget) {
    report.failures.push_back(
        formatted("its device code takes {} ({} bytes), which is {} over the budget of {}; "
                  "'fatbin list --by arch', '--by member' and '--by kernel' show where it goes",
                  readable(size), size, readable(size - budget), readable(budget)));
  } else {
    report.lines.push_back(
        formatted("its device code takes {} of a budget of {}", readable(size), readable(budget)));
  }
}

void warn_of_missing_kernels(const std::vector<Container>& containers, Report& report) {
  std::vector<std::size_t> lacking;
  for (std::size_t index = 0; index < containers.size(); ++index) {
    const Container& container = containers[index];
    if (lacks_kernels(container)) {
      lacking.push_back(index);
    } else if (container.host != Container::Host::none && !container.entries.empty()) {
      return;  // nvcc makes a container for every source, also for those with only host code.
    }
  }
  if (!lacking.empty()) {
    const bool whole = containers.size() == 1 || containers.front().host != Container::Host::none;
    report.lines.push_back(formatted(
        "warning: {} no kernel; a template needs an instantiation, and a device library needs "
        "RELOCATABLE or nvcc -rdc=true",
        whole ? "it has" : "in " + name_containers(containers, lacking) + " there is"));
  }
}

void verify_kernels(const std::vector<Container>& containers, const Strings& names,
                    Report& report) {
  Strings unseen = names;
  for (std::size_t index = 0; index < containers.size() && !names.empty(); ++index) {
    std::vector<Strings> lacking(names.size());
    std::size_t readable = 0;
    for (const Entry& entry : containers[index].entries) {
      const auto kernels = kernels_in(entry);
      readable += kernels ? 1U : 0U;
      for (std::size_t name = 0; kernels && name < names.size(); ++name) {
        if (std::ranges::none_of(
                *kernels, [&](const auto& symbol) { return names_kernel(names[name], symbol); })) {
          lacking[name].push_back(entry.describe());
        }
      }
    }
    for (std::size_t name = 0; name < names.size(); ++name) {
      if (lacking[name].size() == readable) {
        continue;
      }
      std::erase(unseen, names[name]);
      if (!lacking[name].empty()) {
        report.failures.push_back(formatted("{}the kernel {} is missing from {}",
                                            place_of(containers, index), names[name],
                                            join(lacking[name], ", ")));
      }
    }
  }
  const bool has_bitcode = std::ranges::any_of(containers, [](const Container& container) {
    return std::ranges::count(container.entries, Kind::llvm_ir, &Entry::kind) != 0;
  });
  if (has_bitcode && !names.empty()) {
    report.lines.emplace_back(
        "warning: --kernel cannot look into its LLVM bitcode; check the linked program");
  }
  for (const std::string& name : unseen) {
    report.failures.push_back(formatted(
        "no cubin or PTX has the kernel {}; 'fatbin list --kernels' shows what they have", name));
  }
}

}  // namespace fatbin
