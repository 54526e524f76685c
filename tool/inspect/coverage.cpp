#include "inspect/coverage.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "container/host_file.hpp"
#include "inspect/amounts.hpp"
#include "inspect/kernels.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"

namespace fatbin {
namespace {

std::string how_it_runs(const Prediction& prediction, std::uint32_t sm) {
  const Entry& image = *prediction.image;
  std::string text = "runs " + image.describe();
  if (image.kind() != Kind::cubin) {
    const Version oldest = std::max(oldest_driver_for(image.kind(), image.code_version(), sm),
                                    first_driver_for_gpu(sm));
    text += formatted(" by JIT (driver for CUDA {} or newer)", oldest.name());
  }
  if (prediction.doubtful != nullptr) {
    text += formatted(", or perhaps {}", prediction.doubtful->describe());
  }
  return text;
}

std::string why_doubtful(const Entry& image, bool for_link) {
  if (for_link) {
    return formatted("nvlink 13.5 takes {}, but 13.0 and older ones drop it", image.describe());
  }
  return formatted("NVIDIA does not promise that it runs {}, {}", image.describe(),
                   current_number(image.arch().sm) != image.arch().sm
                       ? "which was built before the GPU was renamed"
                       : "since its rule for cubins leaves out Tegra");
}

/// What one container does on one GPU. Without a text, nothing is asked of it.
struct Answer {
  enum class Form : std::uint8_t { works, fails, excused };

  Form form = Form::works;
  std::string text = {};
  Service service = Service::machine_code;
};

bool is_asked_to_link(const DeviceCode& code, const Container& container, bool for_link) {
  const Role role = code.role_of(container);
  if (role == Role::loaded || role == Role::link_result) {
    // An object may hold finished code beside the inputs of a link.
    return for_link && (!code.has_link_inputs() || is_relocatable(container));
  }
  return true;
}

Answer answer_with_image(const DeviceCode& code, const Prediction& prediction, std::uint32_t sm,
                         bool linked) {
  const Entry& image = *prediction.image;
  if (linked) {
    return {.text = "links " + image.describe(), .service = Service::link};
  }
  if (const Strings missing = code.is_nvidias() ? Strings() : unresolved_functions(image);
      !missing.empty()) {
    return {Answer::Form::fails,
            formatted("{} calls {}, which nothing defines; device-link it with the code that does",
                      image.describe(), name_functions(missing))};
  }
  return {.text = how_it_runs(prediction, sm),
          .service = image.kind() == Kind::cubin ? Service::machine_code : Service::jit};
}

Answer answer_for(const DeviceCode& code, const Container& container, Arch gpu,
                  const CoverageQuestion& question) {
  const Role role = code.role_of(container);
  const bool linked = is_asked_to_link(code, container, question.for_link);
  if ((role == Role::kept_input && !question.for_link) ||
      (!DeviceCode::has_anything(container) && (linked || !code.has_content(container)))) {
    return {};
  }
  Prediction prediction =
      linked ? predict_link(container, gpu) : predict(container, gpu.sm, question.driver);
  if (prediction.image != nullptr) {
    return answer_with_image(code, prediction, gpu.sm, linked);
  }
  if (role == Role::link_result && !linked && code.needs_relink(container, gpu.sm)) {
    const Prediction relink = code.predict_relink(container, gpu.sm, question.driver);
    if (relink.image != nullptr) {
      return {
          .text = how_it_runs(relink, gpu.sm) + " after the driver has linked it again",
          .service = relink.image->kind() == Kind::cubin ? Service::machine_code : Service::jit};
    }
    if (!relink.problem.empty() || container.entries.empty()) {
      prediction.problem = relink.problem.empty() ? how_to_add(gpu.name()) : relink.problem;
    }
  }
  if (!code.has_image(container, gpu.sm) && code.serves(gpu.sm)) {
    const Excuse excuse = code.excuse_for(container, gpu.sm);
    if (excuse == Excuse::no_content) {
      return {};
    }
    if (excuse != Excuse::none && !question.every_container) {
      return {Answer::Form::excused, describe(excuse)};
    }
  }
  if (prediction.doubtful != nullptr) {
    return {Answer::Form::fails, formatted("{}. {}", why_doubtful(*prediction.doubtful, linked),
                                           how_to_add(gpu.name()))};
  }
  return {Answer::Form::fails, prediction.problem};
}

}  // namespace

void check_coverage(const DeviceCode& code, Arch gpu, const CoverageQuestion& question,
                    Report& report) {
  const std::vector<Container>& containers = code.containers();
  Service& service = report.services[gpu.name()];
  if (code.is_nvidias() && !code.serves(gpu.sm)) {
    if (std::ranges::none_of(containers,
                             [&](const Container& one) { return code.has_content(one); })) {
      return;
    }
    service = Service::nothing;
    report.failures.push_back(formatted(
        "sm_{0} has no usable image: this library {1}. Use a release of it that has sm_{0}", gpu.sm,
        code.describe_served()));
    return;
  }
  std::vector<Answer> answers(containers.size());
  parallel_for(sizes_of(containers), [&](std::size_t index) {
    answers[index] = answer_for(code, containers[index], gpu, question);
  });
  std::map<std::pair<Answer::Form, std::string>, std::vector<std::size_t>> alike;
  bool any_linked = false;
  std::vector<std::size_t> compiled;
  for (std::size_t index = 0; index < answers.size(); ++index) {
    // What a library links at run time is beside its main code, and does not decide.
    const Service own =
        answers[index].form == Answer::Form::fails ? Service::nothing : answers[index].service;
    service = own == Service::link && is_private_data(containers[index]) ? service
                                                                         : std::max(service, own);
    if (own == Service::jit) {
      compiled.push_back(index);
    }
    if (!answers[index].text.empty()) {
      alike[{answers[index].form, answers[index].text}].push_back(index);
      any_linked |= is_asked_to_link(code, containers[index], question.for_link);
    }
  }

  // A suffix matters only to a link.
  const std::string name = any_linked ? gpu.name() : std::to_string(gpu.sm);
  for (const auto& [answer, indices] : alike) {
    const auto& [form, text] = answer;
    const std::string count = counted(indices.size(), "container");
    if (form == Answer::Form::works) {
      report.details.push_back(
          formatted("sm_{} {}{}", name, text, alike.size() == 1 ? "" : " in " + count));
    } else if (form == Answer::Form::excused) {
      report.lines.push_back(formatted("note: sm_{} does without {}, since {}", name, count, text));
    } else {
      report.failures.push_back(formatted(
          "sm_{} has no usable image{}: {}", name,
          containers.size() == 1 ? "" : " in " + name_containers(containers, indices), text));
    }
  }
  if (!compiled.empty()) {
    const bool has_cure =
        std::ranges::any_of(compiled, [&](std::size_t index) { return !containers[index].bare; });
    (question.no_jit ? report.failures : report.lines)
        .push_back(formatted(
            "sm_{} waits for the driver to compile {}{}", gpu.sm,
            containers.size() == 1 ? "it"
            : question.no_jit      ? name_containers(containers, compiled)
                                   : counted(compiled.size(), "container"),
            has_cure ? formatted("; 'fatbin assemble --gpu {}' does that ahead of time", gpu.sm)
                     : ""));
  }
}

void check_driver(const std::vector<Container>& containers, Version driver, Report& report) {
  std::set<std::string> obstacles;
  for (const Container& container : containers) {
    for (const Entry& entry : container.entries) {
      const auto obstacle = container.in_relocatable_section || entry.kind() == Kind::note
                                ? std::nullopt
                                : obstacle_for(entry, entry.arch().sm, driver);
      if (obstacle) {
        obstacles.insert(obstacle->text);
      }
    }
  }
  report.failures.insert(report.failures.end(), obstacles.begin(), obstacles.end());
}

}  // namespace fatbin
