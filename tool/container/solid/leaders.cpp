#include "container/solid/leaders.hpp"

#include <algorithm>
#include <numeric>
#include <span>

namespace fatbin::solid {
namespace {

/// Whoever follows a module has to decode it first, so a leader is neither large, nor much larger
/// than its follower.
constexpr std::uint64_t largest_leader = std::uint64_t{4} << 20;

bool may_follow(const Sketch& follower, const Sketch& leader) {
  return leader.stream_size <= (4 * follower.stream_size) + (32 << 10);
}

/// This bounds the work for a library of many thousand modules.
constexpr std::size_t most_candidates = 256;

using Occurrence = std::pair<std::uint32_t, std::uint32_t>;

/// Calls `visit` with the occurrences of each hash that several modules have.
template <typename Visit>
void for_each_shared_hash(const std::vector<Occurrence>& sorted, const Visit& visit) {
  for (auto first = sorted.begin(); first != sorted.end();) {
    const auto end = std::find_if(
        first, sorted.end(), [&](const Occurrence& other) { return other.first != first->first; });
    if (end - first > 1) {
      visit(std::span(first, end));
    }
    first = end;
  }
}

/// How many hashes each module shares with each of those that might lead.
class Likeness {
 public:
  explicit Likeness(const std::vector<Sketch>& sketches) : rows_(sketches.size()) {
    std::vector<Occurrence> occurrences;
    for (std::uint32_t module = 0; module < sketches.size(); ++module) {
      for (const std::uint32_t hash : sketches[module].hashes) {
        occurrences.emplace_back(hash, module);
      }
    }
    std::ranges::sort(occurrences);
    std::vector<std::uint64_t> reach(sketches.size());
    for_each_shared_hash(occurrences, [&](std::span<const Occurrence> holders) {
      for (const auto& [hash, module] : holders) {
        reach[module] += sketches[module].stream_size <= largest_leader ? holders.size() - 1 : 0;
      }
    });
    candidates_.resize(sketches.size());
    std::iota(candidates_.begin(), candidates_.end(), 0);
    std::erase_if(candidates_, [&](std::uint32_t module) { return reach[module] == 0; });
    std::ranges::sort(candidates_, [&](std::uint32_t one, std::uint32_t other) {
      return std::pair(reach[other], one) < std::pair(reach[one], other);
    });
    candidates_.resize(std::min(candidates_.size(), most_candidates));
    for (const std::uint32_t module : candidates_) {
      rows_[module].resize(sketches.size());
    }
    for_each_shared_hash(occurrences, [&](std::span<const Occurrence> holders) {
      for (const auto& [hash, module] : holders) {
        for (std::size_t other = 0; other < holders.size() && !rows_[module].empty(); ++other) {
          const std::uint32_t follower = holders[other].second;
          rows_[module][follower] += may_follow(sketches[follower], sketches[module]) ? 1 : 0;
        }
      }
    });
  }

  [[nodiscard]] const std::vector<std::uint32_t>& candidates() const { return candidates_; }
  [[nodiscard]] std::int64_t between(std::uint32_t candidate, std::size_t module) const {
    return rows_[candidate][module];
  }

 private:
  std::vector<std::uint32_t> candidates_;
  std::vector<std::vector<std::uint32_t>> rows_;
};

/// Lets one leader after another gather followers from `open`, while that adds to what they share.
/// Returns the modules that follow none.
std::vector<std::uint32_t> gather_followers(const Likeness& likeness,
                                            std::vector<std::uint32_t> open,
                                            std::vector<std::uint32_t>& leader_of) {
  std::vector<std::int64_t> shared(leader_of.size());
  std::vector<std::uint32_t> leaders;
  while (true) {
    std::int64_t best_gain = 0;
    std::uint32_t best = FATBIN_NONE;
    for (const std::uint32_t candidate : likeness.candidates()) {
      if (!std::ranges::binary_search(open, candidate)) {
        continue;
      }
      // A leader gives up what it would gain by following.
      std::int64_t gain = -shared[candidate];
      for (const std::uint32_t module : open) {
        gain += module == candidate ? 0
                                    : std::max<std::int64_t>(
                                          likeness.between(candidate, module) - shared[module], 0);
      }
      best = gain > best_gain ? candidate : best;
      best_gain = std::max(gain, best_gain);
    }
    if (best == FATBIN_NONE) {
      break;
    }
    std::erase(open, best);
    leaders.push_back(best);
    leader_of[best] = FATBIN_NONE;
    for (const std::uint32_t module : open) {
      if (likeness.between(best, module) > shared[module]) {
        shared[module] = likeness.between(best, module);
        leader_of[module] = best;
      }
    }
  }
  std::ranges::copy_if(open, std::back_inserter(leaders),
                       [&](std::uint32_t module) { return leader_of[module] == FATBIN_NONE; });
  std::ranges::sort(leaders);
  return leaders;
}

}  // namespace

void Sketch::add(Bytes stream, std::uint32_t rarity) {
  // Each byte leaves the hash after 22 more, so equal runs of that length have equal hashes.
  std::uint64_t hash = 0;
  stream_size += stream.size();
  for (const char byte : stream) {
    hash =
        (hash << 3) + ((static_cast<unsigned char>(byte) + std::uint64_t{1}) * 0x9e3779b97f4a7c15);
    const std::uint64_t mixed = hash * 0xc2b2ae3d27d4eb4f;
    if (((mixed >> 48) & (rarity - 1)) == 0 &&
        (hashes.empty() || hashes.back() != static_cast<std::uint32_t>(mixed >> 16))) {
      hashes.push_back(static_cast<std::uint32_t>(mixed >> 16));
    }
  }
  std::ranges::sort(hashes);
  hashes.erase(std::unique(hashes.begin(), hashes.end()), hashes.end());
  hashes.shrink_to_fit();
}

std::vector<std::uint32_t> choose_leaders(const std::vector<Sketch>& sketches) {
  const Likeness likeness(sketches);
  std::vector<std::uint32_t> leader_of(sketches.size(), FATBIN_NONE);
  std::vector<std::uint32_t> open(sketches.size());
  std::iota(open.begin(), open.end(), 0);
  for (unsigned level = 0; level < FATBIN_DEEPEST_LEADERS; ++level) {
    open = gather_followers(likeness, std::move(open), leader_of);
  }
  return leader_of;
}

}  // namespace fatbin::solid
