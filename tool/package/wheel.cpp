#include "package/wheel.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "container/bare.hpp"
#include "container/host_file.hpp"
#include "package/record.hpp"
#include "support/error.hpp"
#include "support/file.hpp"
#include "support/limits.hpp"
#include "support/parallel.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

bool is_metadata(std::string_view name, std::string_view file_name) {
  return name.ends_with(formatted(".dist-info/{}", file_name)) &&
         std::ranges::count(name, '/') == 1;
}

}  // namespace

bool may_hold_containers(Bytes start) {
  return is_container(start) || (is_host_file(start) && !start.starts_with("!<thin>"));
}

bool may_hold_images(Bytes start) { return may_hold_containers(start) || is_bare_file(start); }

bool has_wheel_name(const std::string& path) { return lower_case(path).ends_with(".whl"); }

bool is_wheel(const std::string& path, Bytes content) {
  return is_zip(content) || has_wheel_name(path);
}

Wheel::Wheel(const Blob& file)
    : zip_(file),
      folder_(temporary_folder()),
      new_versions_(zip_.members().size()),
      record_fields_(zip_.members().size()) {}

std::string Wheel::scratch(std::size_t index, std::string_view suffix) const {
  return formatted("{}/{}.{}", folder_.path(), index, suffix);
}

void Wheel::for_each_member(FileFilter is_wanted,
                            const std::function<void(std::size_t, const Blob&)>& use) const {
  std::vector<std::uint64_t> sizes;
  for (const ZipMember& member : members()) {
    sizes.push_back(member.size);
  }
  parallel_for(sizes, [&](std::size_t index) {
    about(printable(members()[index].name), [&] {
      // On disk, since a library can be larger than the memory that a build has.
      const TemporaryPath inflated(scratch(index, "inflated"));
      std::optional<OutputFile> file;
      bool is_first = true;
      zip_.inflate(members()[index], [&](Bytes part) {
        if (std::exchange(is_first, false) && is_wanted(part)) {
          file.emplace(inflated.path());
        }
        if (file) {
          file->write(part);
        }
      });
      if (file) {
        file->commit();
      }
      use(index, file ? read_file(inflated.path()) : Blob());
    });
  });
}

void Wheel::replace(std::size_t index, Bytes content) {
  ZipFile::write_new_version(members()[index], content, scratch(index, "zip"));
  new_versions_[index] = read_file(scratch(index, "zip"));
  record_fields_[index] = record_fields(content);
}

void Wheel::add(const std::string& name, std::size_t model, Bytes content) {
  if (const auto old = std::ranges::find(members(), name, &ZipMember::name);
      old != members().end()) {
    replace(old->index, content);
    return;
  }
  added_.push_back(members()[model]);
  added_.back().name = name;
  const std::string path = scratch(new_versions_.size(), "zip");
  ZipFile::write_new_version(added_.back(), content, path);
  new_versions_.push_back(read_file(path));
  record_fields_.push_back(record_fields(content));
}

Blob Wheel::finish() {
  std::map<std::string, std::string> fields;
  std::vector<std::size_t> records;
  for (std::size_t index = 0; index < members().size(); ++index) {
    const std::string& name = members()[index].name;
    if (is_metadata(name, "RECORD.jws") || is_metadata(name, "RECORD.p7s")) {
      throw Error(
          "it is signed in {}, and a change would break the signature; shrink it before signing",
          printable(name));
    }
    if (is_metadata(name, "RECORD") && members()[index].size <= limits::wheel_record_size) {
      records.push_back(index);
    }
    if (!record_fields_[index].empty()) {
      fields[name] = record_fields_[index];
    }
  }
  if (records.size() != 1) {
    throw Error("not a wheel: it needs one .dist-info/RECORD of at most {} MiB",
                limits::wheel_record_size >> 20);
  }
  std::string record;
  zip_.inflate(members()[records.front()], [&](Bytes part) { record += part; });
  record = update_record(record, fields);
  std::vector<ZipMember> expected = members();
  for (const ZipMember& member : added_) {
    record = with_record_line(record, member.name, record_fields_[expected.size()]);
    expected.push_back(member);
  }
  replace(records.front(), record);
  zip_.write_copy(added_, new_versions_, scratch(0, "whl"));

  Blob result = read_file(scratch(0, "whl"));
  about("the result", [&] {
    const ZipFile written(result);
    if (!std::ranges::equal(expected, written.members(), {}, &ZipMember::name, &ZipMember::name)) {
      throw Error("it has other members");
    }
    std::vector<std::uint64_t> sizes;
    for (const ZipMember& member : written.members()) {
      sizes.push_back(member.size);
    }
    parallel_for(
        sizes, [&](std::size_t index) { written.inflate(written.members()[index], [](Bytes) {}); });
  });
  return result;
}

}  // namespace fatbin
