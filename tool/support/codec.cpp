#include "support/codec.hpp"

#include <lz4.h>
#include <lz4hc.h>
#include <zstd.h>

#include <algorithm>
#include <new>

#include "support/error.hpp"
#include "support/limits.hpp"

namespace fatbin {
namespace {

template <typename Context>
auto own(Context* context, std::size_t (*release)(Context*)) {
  if (context == nullptr) {
    throw std::bad_alloc();
  }
  return std::unique_ptr<Context, decltype(release)>(context, release);
}

std::size_t checked(std::size_t zstd_result) {
  if (ZSTD_isError(zstd_result) != 0) {
    throw Error("zstd: {}", ZSTD_getErrorName(zstd_result));
  }
  return zstd_result;
}

void require_within_limit(std::uint64_t size) {
  if (size > limits::decoded_image_size) {
    throw Error("an image of {} bytes is over the limit of {} MiB for compressed images", size,
                limits::decoded_image_size >> 20);
  }
}

}  // namespace

std::string_view name_of(Codec codec) {
  switch (codec) {
    case Codec::none:
      return "none";
    case Codec::lz4:
      return "lz4";
    case Codec::zstd:
      return "zstd";
    default:
      return "unknown";
  }
}

Blob compress(Bytes input, Compression compression) {
  require_within_limit(input.size());
  if (compression.codec == Codec::zstd) {
    return fill_buffer(ZSTD_compressBound(input.size()), [&](char* out, std::size_t capacity) {
      return checked(ZSTD_compress(out, capacity, input.data(), input.size(), compression.level));
    });
  }
  const int size = static_cast<int>(input.size());
  const int bound = LZ4_compressBound(size);
  return fill_buffer(static_cast<std::size_t>(bound), [&](char* out, std::size_t) {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): `size` is its size
    const int written = LZ4_compress_HC(input.data(), out, size, bound, compression.level);
    if (written <= 0) {
      throw std::bad_alloc();
    }
    return static_cast<std::size_t>(written);
  });
}

Blob compress_in_parts(Bytes data, std::size_t prefix_size, std::span<const std::size_t> part_ends,
                       int level) {
  const Bytes input = data.substr(prefix_size);
  require_within_limit(input.size());
  const auto context = own(ZSTD_createCCtx(), ZSTD_freeCCtx);
  const auto set = [&](ZSTD_cParameter parameter, int value) {
    checked(ZSTD_CCtx_setParameter(context.get(), parameter, value));
  };
  const ZSTD_bounds windows = ZSTD_cParam_getBounds(ZSTD_c_windowLog);
  const auto window = static_cast<int>(std::bit_width(data.size()));
  set(ZSTD_c_compressionLevel, level);
  set(ZSTD_c_windowLog, std::clamp(window, windows.lowerBound, windows.upperBound));
  set(ZSTD_c_enableLongDistanceMatching, window >= 20 ? 1 : 0);
  // A shorter far match would take the place of a better near one.
  set(ZSTD_c_ldmMinMatch, 256);
  set(ZSTD_c_checksumFlag, 1);
  set(ZSTD_c_contentSizeFlag, 0);
  checked(ZSTD_CCtx_setPledgedSrcSize(context.get(), input.size()));
  checked(ZSTD_CCtx_refPrefix(context.get(), data.data(), prefix_size));
  // New tables cost about as much as they save on a smaller part.
  constexpr std::size_t smallest_block = 1024;
  const std::size_t capacity = ZSTD_compressBound(input.size()) + (32 * part_ends.size());
  const Blob frame = fill_buffer(capacity, [&](char* start, std::size_t) {
    ZSTD_outBuffer out{start, capacity, 0};
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    const auto write_up_to = [&](std::size_t end, ZSTD_EndDirective then) {
      in.size = end;
      if (checked(ZSTD_compressStream2(context.get(), &out, &in, then)) != 0) {
        throw std::bad_alloc();
      }
    };
    for (const std::size_t end : part_ends) {
      if (end - in.pos >= smallest_block && input.size() - end >= smallest_block) {
        write_up_to(end, ZSTD_e_flush);
      }
    }
    write_up_to(input.size(), ZSTD_e_end);
    return out.pos;
  });
  // The buffer has room for the worst case, and a pack keeps thousands of frames.
  return Blob(std::string(frame.bytes()));
}

Blob decompress(Bytes input, Codec codec, std::uint64_t size) {
  require_within_limit(std::max<std::uint64_t>(size, input.size()));
  // Neither codec can expand more than this, so a small file cannot claim a large buffer.
  const std::uint64_t best_ratio = codec == Codec::lz4 ? 256 : 32768;
  if (size > input.size() * best_ratio) {
    throw Error("damaged: {} compressed bytes cannot decode to {}", input.size(), size);
  }
  Blob output = fill_buffer(size, [&](char* out, std::size_t capacity) {
    if (codec == Codec::zstd) {
      const auto context = own(ZSTD_createDCtx(), ZSTD_freeDCtx);
      return about("damaged", [&] {
        return checked(
            ZSTD_decompressDCtx(context.get(), out, capacity, input.data(), input.size()));
      });
    }
    const int written = LZ4_decompress_safe(input.data(), out, static_cast<int>(input.size()),
                                            static_cast<int>(capacity));
    if (written < 0) {
      throw Error("damaged: the LZ4 block does not decode");
    }
    return static_cast<std::size_t>(written);
  });
  if (output.size() != size) {
    throw Error("damaged: it decodes to {} bytes, but its header says {}", output.size(), size);
  }
  return output;
}

}  // namespace fatbin
