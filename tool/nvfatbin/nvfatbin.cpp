#include <nvFatbin.h>

#include <algorithm>
#include <array>

#include "container/packer.hpp"
#include "image/cubin.hpp"
#include "support/text.hpp"

struct _nvFatbinHandle {  // NOLINT(bugprone-reserved-identifier): the API fixes this name
  fatbin::Packer packer;
  /// Set by nvFatbinSize, until the next add.
  std::optional<fatbin::Rope> packed;
};

namespace fatbin {
namespace {

nvFatbinResult result_for(ImageError::Cause cause) {
  switch (cause) {
    case ImageError::Cause::wrong_arch:
      return NVFATBIN_ERROR_ELF_ARCH_MISMATCH;
    case ImageError::Cause::wrong_class:
      return NVFATBIN_ERROR_ELF_SIZE_MISMATCH;
    case ImageError::Cause::no_ptx_version:
      return NVFATBIN_ERROR_MISSING_PTX_VERSION;
    default:
      return NVFATBIN_ERROR_IDENTIFIER_REUSE;
  }
}

/// No exception may cross the C API.
template <typename Work>
nvFatbinResult guarded(const Work& work,
                       nvFatbinResult refusal = NVFATBIN_ERROR_INTERNAL) noexcept {
  try {
    return work();
  } catch (const ImageError& error) {
    return result_for(error.cause());
  } catch (const Error&) {
    return refusal;
  } catch (...) {
    return NVFATBIN_ERROR_INTERNAL;
  }
}

/// Calls `work` with the caller's bytes, after the checks that all add functions share.
template <typename Work>
nvFatbinResult add(nvFatbinHandle handle, const void* code, std::size_t size, const Work& work) {
  if (handle == nullptr || code == nullptr) {
    return NVFATBIN_ERROR_NULL_POINTER;
  }
  if (size == 0) {
    return NVFATBIN_ERROR_EMPTY_INPUT;
  }
  const nvFatbinResult result =
      guarded([&] { return work(Bytes(static_cast<const char*>(code), size)); });
  if (result == NVFATBIN_SUCCESS) {
    handle->packed.reset();
  }
  return result;
}

/// NVIDIA's library skips leading blanks, and takes no digits for 0.
std::optional<Arch> parse_label(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(white_space), text.size()));
  return Arch::parse(std::string("0").append(text));
}

nvFatbinResult add_image(nvFatbinHandle handle, Kind kind, const void* code, std::size_t size,
                         const char* label, const char* identifier, const char* options) {
  if (label == nullptr) {
    return NVFATBIN_ERROR_NULL_POINTER;
  }
  return add(handle, code, size, [&](Bytes bytes) {
    const auto arch = parse_label(label);
    if (!arch) {
      return NVFATBIN_ERROR_INVALID_ARCH;
    }
    if (kind == Kind::ptx && bytes.ends_with('\0')) {
      bytes.remove_suffix(1);
    }
    handle->packer.add({kind, *arch, Blob(std::string(bytes)), identifier ? identifier : "",
                        options ? options : ""});
    return NVFATBIN_SUCCESS;
  });
}

bool set_option(PackOptions& options, std::string_view text) {
  const std::size_t equals = text.find('=');
  return text.starts_with('-') &&
         options.set(text.substr(1, equals - 1), equals == std::string_view::npos
                                                     ? std::nullopt
                                                     : std::optional(text.substr(equals + 1)));
}

}  // namespace
}  // namespace fatbin

using fatbin::Bytes;
using fatbin::Kind;

nvFatbinResult nvFatbinCreate(nvFatbinHandle* handle, const char** options, size_t count) {
  if (handle == nullptr) {
    return NVFATBIN_ERROR_NULL_POINTER;
  }
  *handle = nullptr;
  if (count != 0 && (options == nullptr || std::count(options, options + count, nullptr) != 0)) {
    return NVFATBIN_ERROR_NULL_POINTER;
  }
  return fatbin::guarded(
      [&] {
        fatbin::PackOptions settings;
        settings.group_single_images();
        for (size_t index = 0; index < count; ++index) {
          if (!fatbin::set_option(settings, options[index])) {
            return NVFATBIN_ERROR_UNRECOGNIZED_OPTION;
          }
        }
        *handle = new _nvFatbinHandle{fatbin::Packer(settings), std::nullopt};
        return NVFATBIN_SUCCESS;
      },
      NVFATBIN_ERROR_UNRECOGNIZED_OPTION);
}

nvFatbinResult nvFatbinDestroy(nvFatbinHandle* handle) {
  if (handle == nullptr || *handle == nullptr) {
    return NVFATBIN_ERROR_NULL_POINTER;
  }
  delete *handle;
  *handle = nullptr;
  return NVFATBIN_SUCCESS;
}

nvFatbinResult nvFatbinAddPTX(nvFatbinHandle handle, const char* code, size_t size,
                              const char* arch, const char* identifier, const char* ptxas_options) {
  return fatbin::add_image(handle, Kind::ptx, code, size, arch, identifier, ptxas_options);
}

nvFatbinResult nvFatbinAddCubin(nvFatbinHandle handle, const void* code, size_t size,
                                const char* arch, const char* identifier) {
  return fatbin::add_image(handle, Kind::cubin, code, size, arch, identifier, nullptr);
}

nvFatbinResult nvFatbinAddLTOIR(nvFatbinHandle handle, const void* code, size_t size,
                                const char* arch, const char* identifier,
                                const char* link_options) {
  return fatbin::add_image(handle, Kind::ltoir, code, size, arch, identifier, link_options);
}

nvFatbinResult nvFatbinAddTileIR(nvFatbinHandle handle, const void* code, size_t size,
                                 const char* identifier, const char* tileiras_options) {
  return fatbin::add_image(handle, Kind::tileir, code, size, "", identifier, tileiras_options);
}

nvFatbinResult nvFatbinAddReloc(nvFatbinHandle handle, const void* code, size_t size) {
  return fatbin::add(handle, code, size, [&](Bytes bytes) {
    // To NVIDIA's library, a cubin is an object like any other that has no relocatable PTX.
    if (!fatbin::is_cubin(bytes)) {
      handle->packer.add_relocatable_ptx(fatbin::Blob(std::string(bytes)));
    }
    return NVFATBIN_SUCCESS;
  });
}

nvFatbinResult nvFatbinAddIndex(nvFatbinHandle handle, const void* code, size_t size,
                                const char* /*identifier*/) {
  return fatbin::add(handle, code, size, [](Bytes) { return NVFATBIN_ERROR_INVALID_INDEX; });
}

nvFatbinResult nvFatbinSize(nvFatbinHandle handle, size_t* size) {
  if (handle == nullptr || size == nullptr) {
    return NVFATBIN_ERROR_NULL_POINTER;
  }
  return fatbin::guarded(
      [&] {
        if (!handle->packed) {
          handle->packed = handle->packer.pack();
        }
        *size = handle->packed->size();
        return NVFATBIN_SUCCESS;
      },
      NVFATBIN_ERROR_COMPRESSION_FAILED);
}

nvFatbinResult nvFatbinGet(nvFatbinHandle handle, void* buffer) {
  if (handle == nullptr || buffer == nullptr) {
    return NVFATBIN_ERROR_NULL_POINTER;
  }
  if (!handle->packed) {
    return NVFATBIN_ERROR_INTERNAL;
  }
  char* out = static_cast<char*>(buffer);
  for (const fatbin::Blob& piece : handle->packed->pieces()) {
    out = std::ranges::copy(piece.bytes(), out).out;
  }
  return NVFATBIN_SUCCESS;
}

nvFatbinResult nvFatbinVersion(unsigned int* major, unsigned int* minor) {
  if (major == nullptr || minor == nullptr) {
    return NVFATBIN_ERROR_NULL_POINTER;
  }
  *major = 13;
  *minor = 5;
  return NVFATBIN_SUCCESS;
}

const char* nvFatbinGetErrorString(nvFatbinResult result) {
  static constexpr std::array<const char*, 18> texts = {
      nullptr,
      "the input is not of the expected kind, memory ran out, or nvFatbinSize was not called first",
      "the cubin is for another architecture than the one named",
      "the input is not a cubin, or does not match the option -32 or -64",
      "the PTX has no .version directive",
      "a required pointer is null",
      "an image could not be compressed",
      "a compressed image is too large",
      "an option is unknown, has a wrong value or contradicts another",
      "the architecture is not written like 90 or 90a",
      "the input is not LTO IR",
      "the input is empty",
      "the PTX has no .target directive",
      "the PTX is for another architecture than the one named",
      "the host file holds no fatbin",
      "index images are not supported",
      "relocatable PTX with this identifier and architecture was added before",
      "a PTX option is reserved for internal use",
  };
  const auto index = static_cast<std::size_t>(result);
  return index < texts.size() ? texts[index] : "not an nvFatbin result code";
}
