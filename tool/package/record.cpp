#include "package/record.hpp"

#include <set>

#include "package/zip.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

namespace fs = std::filesystem;

/// Removes the first field of a line of CSV, with its comma.
std::string take_field(std::string_view& text) {
  std::string field;
  bool quoted = false;
  while (!text.empty() && (quoted || (text.front() != ',' && text.front() != '\n'))) {
    if (quoted && consume(text, "\"\"")) {
      field += '"';
    } else if (consume(text, "\"")) {
      quoted = !quoted;
    } else {
      field += text.front();
      text.remove_prefix(1);
    }
  }
  consume(text, ",");
  return field;
}

/// Calls `use(name, name as it is written, fields, line end)` for each line.
template <typename Use>
void for_each_line(std::string_view record, const Use& use) {
  while (!record.empty()) {
    const std::string_view line = record;
    const std::string name = take_field(record);
    const std::size_t rest = std::min(record.find_first_of("\r\n"), record.size());
    const std::size_t next = std::min(record.find_first_not_of("\r\n", rest), record.size());
    use(name, line.substr(0, line.size() - record.size()), record.substr(0, rest),
        record.substr(rest, next - rest));
    record.remove_prefix(next);
  }
}

std::vector<fs::path> children_of(const fs::path& folder) {
  std::error_code unreadable;
  const fs::directory_iterator first(folder, unreadable);
  return {fs::begin(first), fs::end(first)};
}

/// A package may put files outside site-packages, as in the `bin` and `lib` of its environment.
std::set<fs::path> folders_that_may_list(const std::map<fs::path, std::string>& files) {
  std::set<fs::path> above;
  for (const auto& [path, name] : files) {
    for (fs::path folder = path.parent_path(); above.insert(folder).second;) {
      folder = folder.parent_path();
    }
  }
  std::set<fs::path> folders = above;
  for (const fs::path& prefix : above) {
    folders.insert(prefix / "Lib/site-packages");
    for (const fs::path& python : children_of(prefix / "lib")) {
      if (from_path(python.filename()).starts_with("python")) {
        folders.insert({python / "site-packages", python / "dist-packages"});
      }
    }
  }
  return folders;
}

}  // namespace

std::string record_fields(Bytes content) {
  return formatted("sha256={},{}", sha256_for_record(content), content.size());
}

std::string update_record(std::string_view record,
                          const std::map<std::string, std::string>& fields) {
  std::string result(consume(record, byte_order_mark) ? byte_order_mark : "");
  std::map<std::string, std::string> unseen = fields;
  for_each_line(record, [&](const std::string& name, Bytes written, Bytes old, Bytes end) {
    const auto replacement = fields.find(name);
    result.append(written).append(replacement != fields.end() ? replacement->second : old);
    result += end;
    unseen.erase(name);
  });
  if (!unseen.empty()) {
    throw Error("damaged: its RECORD does not list {}", printable(unseen.begin()->first));
  }
  return result;
}

std::string with_record_line(std::string record, const std::string& name,
                             const std::string& fields) {
  const bool needs_quotes = name.find_first_of(",\"\r\n") != std::string::npos;
  record += record.empty() || record.ends_with('\n') ? "" : "\n";
  return record + (needs_quotes ? '"' + replace_all(name, "\"", "\"\"") + '"' : name) + ',' +
         fields + '\n';
}

InstalledRecords::InstalledRecords(const Strings& paths) {
  std::map<fs::path, std::string> files;
  for (const std::string& path : paths) {
    files[own_name(to_path(path))] = path;
  }
  for (const fs::path& site : folders_that_may_list(files)) {
    for (const fs::path& info : children_of(site)) {
      std::error_code unreadable;
      if (info.extension() != ".dist-info" || !fs::is_regular_file(info / "RECORD", unreadable)) {
        continue;
      }
      const std::string record = from_path(own_name(info / "RECORD"));
      const fs::path base = to_path(record).parent_path().parent_path();
      const Blob file = read_file(record);
      Bytes text = file.bytes();
      consume(text, byte_order_mark);
      for_each_line(text, [&](const std::string& name, Bytes, Bytes, Bytes) {
        if (const auto found = files.find((base / to_path(name)).lexically_normal());
            found != files.end()) {
          listings_[record][name] = found->second;
        }
      });
    }
  }
  // In one order for all runs, so that none waits for another that waits for it.
  for (const auto& [record, names] : listings_) {
    locks_.push_back(lock_folder(from_path(to_path(record).parent_path()), FolderLock::wait));
  }
}

void InstalledRecords::update(const std::function<Blob(const std::string&)>& new_content) const {
  std::vector<std::unique_ptr<OutputFile>> outputs;
  for (const auto& listing : listings_) {
    const std::string& record = listing.first;
    std::map<std::string, std::string> fields;
    std::vector<std::pair<std::string*, Blob>> jobs;
    std::vector<std::uint64_t> sizes;
    for (const auto& [name, path] : listing.second) {
      sizes.push_back(jobs.emplace_back(&fields[name], new_content(path)).second.size());
    }
    const std::string text = about(record, [&] {
      parallel_for(sizes, [&](std::size_t job) {
        *jobs[job].first = record_fields(jobs[job].second.bytes());
      });
      return update_record(read_file(record).bytes(), fields);
    });
    outputs.push_back(std::make_unique<OutputFile>(record, record));
    outputs.back()->write(text);
    outputs.back()->close();
  }
  for (const auto& output : outputs) {
    output->commit();
  }
}

}  // namespace fatbin
