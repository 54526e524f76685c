#include "inspect/report.hpp"

#include "inspect/json.hpp"
#include "inspect/kernels.hpp"
#include "support/format.hpp"

namespace fatbin {

std::string table_of(const std::vector<Report>& reports, const Strings& gpus) {
  constexpr std::array<std::string_view, 4> words = {"machine code", "linked later", "from PTX",
                                                     "nothing"};
  std::string rows;
  for (const Report& report : reports) {
    for (const std::string& gpu : report.services.empty() ? Strings() : gpus) {
      rows += formatted("{:<14}", words[static_cast<std::size_t>(report.services.at(gpu))]);
    }
    rows += report.services.empty() ? "" : printable(report.path) + '\n';
  }
  std::string head;
  for (const std::string& gpu : gpus) {
    head += formatted("{:<14}", "sm_" + gpu);
  }
  return rows.empty() ? "" : formatted("{}File\n{}\n", head, rows);
}

std::string as_json(const std::vector<Report>& reports) {
  constexpr std::array<std::string_view, 4> words = {"machine-code", "link", "jit", "nothing"};
  JsonRows files;
  for (const Report& report : reports) {
    Strings notes = report.details;
    extend(notes, report.lines);
    Json file = {{"file", report.path}, {"gpus", Json::object()},  {"failures", report.failures},
                 {"notes", notes},      {"hollow", Json::array()}, {"uneven", report.uneven}};
    for (const auto& [gpu, service] : report.services) {
      file["gpus"][gpu] = words[static_cast<std::size_t>(service)];
    }
    for (const auto& [symbol, sm] : report.hollow) {
      file["hollow"].push_back(
          {{"symbol", symbol}, {"name", demangle(symbol)}, {"gpu", std::to_string(sm)}});
    }
    files.add(file);
  }
  return formatted("{{\"passed\":{},\"files\":{}}}\n",
                   std::ranges::all_of(reports, &Strings::empty, &Report::failures), files.text());
}

}  // namespace fatbin
