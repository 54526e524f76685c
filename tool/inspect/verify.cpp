#include "inspect/verify.hpp"

#include <algorithm>

#include "container/input.hpp"
#include "image/ptx.hpp"
#include "inspect/kernels.hpp"
#include "support/parallel.hpp"

namespace fatbin {
namespace {

void verify_payload(const Entry& entry) {
  const Blob payload = entry.decode();
  Strings ignored;
  if (entry.kind() == Kind::index) {
    return;
  }
  const Kind kind = is_ptx(entry.kind()) ? Kind::ptx : entry.kind();
  if (kind == Kind::ptx && !ptx_target(c_string(payload.bytes()))) {
    throw Error("the PTX has no '.target'");
  }
  // What the packer would refuse today is not sound. 32-bit code differs only in that flag.
  PackOptions options;
  options.set((entry.header().flags & flag::is_64_bit) != 0 ? "64" : "32", std::nullopt);
  const Image image = read_image(payload, kind, entry.arch(), ignored);
  if (kind != Kind::ptx) {
    make_entry(image, options);
  }
}

std::string place_of(const std::vector<Container>& containers, std::size_t index) {
  return containers.size() == 1 ? "" : formatted("container {}: ", index);
}

}  // namespace

void verify_payloads(const std::vector<Container>& containers, Report& report) {
  std::vector<std::pair<std::size_t, const Entry*>> jobs;
  std::vector<std::uint64_t> sizes;
  std::size_t opaque = 0;
  for (std::size_t index = 0; index < containers.size(); ++index) {
    for (const Entry& entry : containers[index].entries) {
      if (entry.is_opaque()) {
        ++opaque;
      } else {
        jobs.emplace_back(index, &entry);
        sizes.push_back(entry.size());
      }
    }
    for (const std::string& sentence : shadowed_images(containers[index].entries)) {
      report.lines.push_back("warning: " + place_of(containers, index) + sentence);
    }
  }
  if (jobs.empty() && opaque == 0) {
    report.failures.emplace_back("it holds no device code");
  }

  Strings failures(jobs.size());
  parallel_for(sizes, [&](std::size_t job) {
    const auto [index, entry] = jobs[job];
    try {
      verify_payload(*entry);
    } catch (const Error& error) {
      failures[job] =
          formatted("{}{}: {}", place_of(containers, index), entry->describe(), error.what());
    }
  });
  std::erase(failures, "");
  extend(report.failures, failures);
  if (report.failures.empty()) {
    report.lines.push_back(
        formatted("sound: {} image{} verified{}", jobs.size(), jobs.size() == 1 ? "" : "s",
                  opaque == 0 ? "" : formatted(", and {} that cannot be looked into", opaque)));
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
  for (const std::string& name : unseen) {
    report.failures.push_back(formatted(
        "no cubin or PTX has the kernel {}; 'fatbin list --kernels' shows what they have", name));
  }
}

}  // namespace fatbin
