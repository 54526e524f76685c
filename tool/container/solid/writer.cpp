// Goes over the images four times, so that only a few are in memory at once: to make the shared
// tables, to choose the leaders, to compress, and to verify.
#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <numeric>
#include <utility>

#include "container/solid.hpp"
#include "container/solid/cubin_stream.hpp"
#include "container/solid/leaders.hpp"
#include "container/solid/ptx_stream.hpp"
#include "image/compatibility.hpp"
#include "support/error.hpp"
#include "support/file.hpp"
#include "support/parallel.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace solid {
namespace {

/// The decoded bytes of the modules that are compressed side by side.
constexpr std::uint64_t batch_size = std::uint64_t{96} << 20;

struct Effort {
  int level;
  int narrow_level;
  /// zstd spends most of its time on the prefix. Of that, the last two streams are worth most.
  std::size_t prefix_streams;
};

Effort effort_for(CompressMode mode) {
  switch (mode) {
    case CompressMode::size:
      return {19, 19, 4};
    case CompressMode::balance:
      return {10, 16, 2};
    case CompressMode::speed:
      return {3, 3, 2};
    default:
      throw Error("a solid pack is always compressed; choose speed, balance or size");
  }
}

/// The entry as an uncompressed fatbin has it.
struct Unpacked {
  std::string head;
  Blob payload;

  explicit Unpacked(const Entry& stored) {
    const Entry entry = stored.is_opaque()
                            ? stored
                            : about(stored.describe(), [&] { return stored.recompressed({}); });
    head = entry.head();
    Rope padded(entry.stored_payload());
    padded.append(std::string(entry.header().payload_size - padded.size(), '\0'));
    payload = padded.flatten();
    done_with(payload.bytes());
  }
};

struct PackedImage {
  const Entry* entry;
  std::uint32_t module;
  std::uint32_t base = FATBIN_NONE;
  std::uint32_t leader = FATBIN_NONE;
  /// Its transform did not give it back.
  bool plain = false;

  std::string head = {};
  Blob frame = {};
  std::uint64_t stream_size = 0;

  [[nodiscard]] std::uint64_t size() const {
    return entry->is_opaque() ? entry->header().payload_size : entry->size();
  }
  /// Machine code from before Volta has shorter instructions, which no transform rearranges.
  [[nodiscard]] bool is_narrow() const { return is(Kind::cubin) && entry->arch().sm < 70; }
  [[nodiscard]] bool is(Kind kind) const {
    return !entry->is_opaque() &&
           (kind == Kind::ptx ? is_ptx(entry->kind()) : entry->kind() == kind);
  }
};

class PackWriter {
 public:
  PackWriter(const std::vector<std::vector<Entry>>& modules, CompressMode mode,
             const std::function<void(std::uint64_t)>& advance)
      : effort_(effort_for(mode)), advance_(advance) {
    for (const std::vector<Entry>& module : modules) {
      add_module(module);
    }
    if (images_.size() > FATBIN_MOST_IMAGES || modules.size() > FATBIN_MOST_IMAGES) {
      throw Error("a solid pack is limited to {} images", FATBIN_MOST_IMAGES);
    }
  }

  Blob write() {
    make_tables();
    if (modules_.size() > 1) {
      follow_leaders();
    }
    while (true) {
      compress_all();
      Blob pack = assemble();
      if (verify(pack)) {
        return pack;
      }
    }
  }

 private:
  using Indices = std::vector<std::uint32_t>;

  void add_module(const std::vector<Entry>& entries) {
    Indices& module = modules_.emplace_back();
    std::uint64_t size = 0;
    for (const Entry& entry : entries) {
      module.push_back(static_cast<std::uint32_t>(images_.size()));
      images_.push_back({&entry, static_cast<std::uint32_t>(modules_.size() - 1)});
      size += std::min(images_.back().size(), FATBIN_LARGEST_MODULE) + entry.header().header_size;
      if (size > FATBIN_LARGEST_MODULE || module.size() > FATBIN_MOST_IMAGES_IN_MODULE) {
        throw Error("a module of a solid pack is limited to {} images of {} GiB in all",
                    FATBIN_MOST_IMAGES_IN_MODULE, FATBIN_LARGEST_MODULE >> 30);
      }
    }
    choose_bases(module);
  }

  /// Sorts the images of each kind by architecture and cuts them into runs. The middle image of a
  /// run stands alone, and each other one refers to its neighbour on the side of the middle.
  void choose_bases(const Indices& module) {
    std::map<std::pair<Kind, bool>, Indices> by_kind;
    for (const std::uint32_t index : module) {
      by_kind[{images_[index].entry->kind(), images_[index].is_narrow()}].push_back(index);
    }
    for (auto& [kind, order] : by_kind) {
      std::ranges::sort(order, {}, [&](std::uint32_t index) {
        return std::pair(images_[index].entry->arch(), index);
      });
      constexpr std::size_t longest_run = (2 * FATBIN_DEEPEST_CHAIN) + 1;
      const std::size_t runs = (order.size() + longest_run - 1) / longest_run;
      for (std::size_t run = 0; run < runs; ++run) {
        const std::size_t first = order.size() * run / runs;
        const std::size_t end = order.size() * (run + 1) / runs;
        const std::size_t middle = (first + end) / 2;
        for (std::size_t at = first; at < end; ++at) {
          images_[order[at]].base =
              at == middle ? FATBIN_NONE : order[at < middle ? at + 1 : at - 1];
        }
      }
    }
  }

  void for_each_of(const Indices& indices, const std::function<void(std::uint32_t)>& work) const {
    std::vector<std::uint64_t> sizes;
    for (const std::uint32_t index : indices) {
      sizes.push_back(images_[index].size());
    }
    parallel_for(sizes, [&](std::size_t job) { work(indices[job]); });
  }

  [[nodiscard]] Indices all_images() const {
    Indices all(images_.size());
    std::iota(all.begin(), all.end(), 0);
    return all;
  }

  void make_tables() {
    std::mutex mutex;
    ShapeMap shape_counts;
    TemplateCounts template_counts;
    for_each_of(all_images(), [&](std::uint32_t index) {
      PackedImage& image = images_[index];
      Unpacked unpacked(*image.entry);
      image.head = std::move(unpacked.head);
      advance_(image.size() / 8);
      ShapeMap shapes;
      TemplateCounts templates;
      for (const Bytes code :
           image.is(Kind::cubin) ? code_sections(unpacked.payload.bytes()) : std::vector<Bytes>()) {
        count_shapes(code, shapes);
      }
      count_templates(image.is(Kind::ptx) ? unpacked.payload.bytes() : "", templates);
      const std::scoped_lock lock(mutex);
      for (const ShapeMap::Item& item : shapes.items()) {
        if (item.number != 0) {
          shape_counts[item.shape] += item.number;
        }
      }
      for (const auto& [pattern, count] : templates) {
        template_counts[pattern] += count;
      }
    });
    shapes_ = ShapeTable(shape_counts);
    templates_ = TemplateTable(template_counts);
  }

  [[nodiscard]] Stream stream_of(std::uint32_t index) const {
    const PackedImage& image = images_[index];
    const Blob payload = Unpacked(*image.entry).payload;
    std::optional<Stream> stream;
    if (!image.plain && image.is(Kind::cubin)) {
      stream = cubin_stream(payload.bytes(), shapes_);
    } else if (!image.plain && image.is(Kind::ptx)) {
      stream = ptx_stream(payload.bytes(), templates_);
    }
    const bool is_usable =
        stream && payload.size() / FATBIN_BEST_STREAM_RATIO <= stream->bytes.size();
    return is_usable ? std::move(*stream) : Stream::plain(payload.bytes());
  }

  /// Each kind of image has leaders of its own, since PTX and machine code repeat in other ways.
  void follow_leaders() {
    for (const Kind kind : {Kind::cubin, Kind::ptx}) {
      Indices roots;
      std::uint64_t size = 0;
      for (const Indices& module : modules_) {
        const auto root = std::ranges::find_if(module, [&](std::uint32_t index) {
          return images_[index].base == FATBIN_NONE && images_[index].is(kind);
        });
        if (root != module.end()) {
          roots.push_back(*root);
          size += images_[*root].size();
        }
      }
      // The larger the library, the thinner the sample.
      const auto rarity = static_cast<std::uint32_t>(
          std::clamp<std::uint64_t>(std::bit_ceil(size >> 22), 8, 65536));
      std::vector<Sketch> sketches(modules_.size());
      for_each_of(roots, [&](std::uint32_t index) {
        const Stream stream = stream_of(index);
        sketches[images_[index].module].add(stream.bytes, rarity);
      });
      const Indices leaders = choose_leaders(sketches);
      for (PackedImage& image : images_) {
        if (image.is(kind) && leaders[image.module] != FATBIN_NONE) {
          image.leader = twin_in(modules_[leaders[image.module]], *image.entry);
        }
      }
    }
  }

  [[nodiscard]] std::uint32_t twin_in(const Indices& module, const Entry& entry) const {
    const auto twin = std::ranges::find_if(module, [&](std::uint32_t index) {
      return images_[index].entry->kind() == entry.kind() &&
             images_[index].entry->arch() == entry.arch();
    });
    return twin != module.end() ? *twin : FATBIN_NONE;
  }

  void compress_batch(const Indices& batch) {
    std::map<std::uint32_t, Stream> streams;
    for (const std::uint32_t index : batch) {
      streams[index];
      streams[images_[index].leader];
    }
    Indices needed;
    for (const auto& [index, stream] : streams) {
      needed.insert(needed.end(), index == FATBIN_NONE ? 0 : 1, index);
    }
    for_each_of(needed, [&](std::uint32_t index) { streams.at(index) = stream_of(index); });
    for_each_of(batch, [&](std::uint32_t index) {
      Indices chain;
      for (std::uint32_t at = index; at != FATBIN_NONE; at = images_[at].base) {
        chain.insert(chain.begin(), {images_[at].leader, at});
      }
      chain.erase(chain.begin(), chain.end() - static_cast<std::ptrdiff_t>(std::min(
                                                   chain.size(), effort_.prefix_streams + 1)));
      std::string all;
      for (const std::uint32_t link : chain) {
        all += streams.at(link).bytes;
      }
      const Stream& stream = streams.at(index);
      const int level = images_[index].is_narrow() ? effort_.narrow_level : effort_.level;
      images_[index].frame =
          compress_in_parts(all, all.size() - stream.bytes.size(), stream.part_ends, level);
      images_[index].stream_size = stream.bytes.size();
      advance_(images_[index].size() / 8 * 5);
    });
    if (is_large_) {
      move_to_disk(batch);
    }
  }

  void move_to_disk(const Indices& batch) {
    Rope frames;
    for (const std::uint32_t index : batch) {
      frames.append(images_[index].frame);
    }
    const Blob kept = kept_on_disk(frames);
    std::uint64_t offset = 0;
    for (const std::uint32_t index : batch) {
      Blob& frame = images_[index].frame;
      frame = kept.slice(std::exchange(offset, offset + frame.size()), frame.size());
    }
  }

  void compress_all() {
    // The followers of one leader go together, so that its streams are made less often.
    std::vector<Indices> order = modules_;
    std::erase(order, Indices());
    std::ranges::sort(order, {}, [&](const Indices& module) {
      return std::pair(images_[module.front()].leader, module.front());
    });
    Indices batch;
    std::uint64_t size = 0;
    for (const Indices& module : order) {
      for (const std::uint32_t index : module) {
        batch.push_back(index);
        size += images_[index].size();
      }
      if (size >= batch_size || &module == &order.back()) {
        is_large_ |= size >= batch_size;
        compress_batch(std::exchange(batch, {}));
        size = 0;
      }
    }
  }

  [[nodiscard]] std::string directory(std::uint64_t templates_frame_size) const {
    std::string heads;
    for (const PackedImage& image : images_) {
      const GpuRange gpus = gpus_for(image.entry->kind(), image.entry->arch());
      heads += to_bytes(gpus.first) + to_bytes(gpus.last) + image.head;
    }
    std::string text;
    put_number(text, modules_.size());
    put_number(text, shapes_.bytes().size() / sizeof(Shape));
    text += shapes_.bytes();
    put_number(text, heads.size());
    text += heads;
    put_number(text, templates_frame_size);
    put_number(text, templates_.bytes().size());
    for (const Indices& module : modules_) {
      put_number(text, module.size());
      for (const std::uint32_t index : module) {
        const PackedImage& image = images_[index];
        put_number(text, image.base == FATBIN_NONE ? 0 : image.base - module.front() + 1);
        put_number(text, static_cast<std::uint32_t>(image.leader + 1));
        put_number(text, image.frame.size());
        put_number(text, image.stream_size);
      }
    }
    return text;
  }

  [[nodiscard]] Blob assemble() const {
    const Blob templates = compress_in_parts(templates_.bytes(), 0, {}, effort_.level);
    const std::string list = directory(templates.size());
    if (list.size() > FATBIN_LARGEST_TABLE) {
      throw Error("the headers of these images are over the limit of a solid pack");
    }
    Rope frames(compress_in_parts(list, 0, std::array{shapes_.bytes().size()}, effort_.level));
    SolidHeader header{.image_count = static_cast<std::uint32_t>(images_.size()),
                       .directory_frame_size = static_cast<std::uint32_t>(frames.size()),
                       .directory_size = static_cast<std::uint32_t>(list.size())};
    frames.append(templates);
    for (const PackedImage& image : images_) {
      frames.append(image.frame);
    }
    frames.pad(8);
    header.size = sizeof header + frames.size();
    Rope pack(to_bytes(header));
    pack.append(frames);
    return is_large_ ? kept_on_disk(pack) : pack.flatten();
  }

  /// Marks the images that do not come back from the real decoder as plain, for another try.
  bool verify(const Blob& pack) {
    std::vector<Entry> written;
    for (Container& module : read_solid(pack)) {
      std::ranges::move(module.entries, std::back_inserter(written));
    }
    std::atomic<bool> all_come_back = true;
    for_each_of(all_images(), [&](std::uint32_t index) {
      PackedImage& image = images_[index];
      advance_(image.size() / 8);
      if (!comes_back(written.at(index), Unpacked(*image.entry))) {
        if (std::exchange(image.plain, true)) {
          throw Error("{} does not come back from the solid pack, so none was written",
                      image.entry->describe());
        }
        all_come_back = false;
      }
    });
    return all_come_back;
  }

  static bool comes_back(const Entry& written, const Unpacked& original) {
    try {
      return written.head() == original.head &&
             written.stored_payload().bytes() == original.payload.bytes();
    } catch (const Error&) {
      return false;
    }
  }

  Effort effort_;
  const std::function<void(std::uint64_t)>& advance_;
  /// Then the frames and the pack are kept on disk.
  bool is_large_ = false;
  std::vector<PackedImage> images_;
  std::vector<Indices> modules_;
  ShapeTable shapes_{ShapeMap()};
  TemplateTable templates_{TemplateCounts()};
};

}  // namespace
}  // namespace solid

Rope write_solid(const std::vector<std::vector<Entry>>& modules, CompressMode mode,
                 const std::function<void(std::uint64_t)>& advance) {
  return Rope(solid::PackWriter(modules, mode, advance).write());
}

}  // namespace fatbin
