// A libcuda with an sm_90 and an sm_80, which learns kernels and variables from uncompressed PTX.
// A context is the number of its device plus 1, and so is a stream of it, plus 0x100.
#include "mock_driver.hpp"

#include <cuda.h>

#include <cstring>
#include <deque>
#include <map>
#include <sstream>
#include <vector>

// NOLINTBEGIN(performance-no-int-to-ptr, readability-identifier-naming)
std::atomic<int> mock::loads, mock::unloads, mock::attributes_set;
std::string mock::targets;
thread_local std::string mock::launch, mock::arguments;
std::atomic<bool> mock::is_capturing;

struct CUkern_st {
  CUlib_st* library = nullptr;
  std::string name;
  std::vector<size_t> sizes;
  std::atomic<int> shared_bytes[2] = {48 << 10, 48 << 10};
  std::atomic<int> large_clusters[2] = {};
};

struct CUlib_st {
  int lowest = 1000;
  std::deque<CUkern_st> kernels;
  std::map<std::string, std::string> variables[2];
};

namespace {

constexpr int architectures[] = {90, 80};
thread_local std::vector<size_t> contexts;
thread_local CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

size_t context_of(CUstream stream) {
  const auto number = reinterpret_cast<size_t>(stream);
  return number > 0x100 ? number - 0x100 : contexts.empty() ? 0 : contexts.back();
}

CUresult usable(const CUlib_st* library, size_t context) {
  if (context == 0) {
    return CUDA_ERROR_INVALID_CONTEXT;
  }
  return library->lowest > architectures[context - 1] ? CUDA_ERROR_NO_BINARY_FOR_GPU : CUDA_SUCCESS;
}

CUresult loadable(const CUlib_st* library, size_t context = context_of(nullptr)) {
  const bool is_refused = mock::is_capturing && mode != CU_STREAM_CAPTURE_MODE_RELAXED;
  return is_refused ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : usable(library, context);
}

/// The name and size in a line like ".param .align 8 .b8 name[16],".
std::pair<std::string, size_t> declared(const std::string& line) {
  std::istringstream words(line.substr(0, line.find_first_of("=;,")));
  std::string name;
  size_t size = 0;
  for (std::string word; words >> word; name = word) {
    if (word.size() > 2 && word[0] == '.' && std::isdigit(word[2])) {
      size = std::stoul(word.substr(2)) / 8;
    }
  }
  const size_t bracket = name.find('[');
  return {name.substr(0, bracket),
          size * (bracket == name.npos ? 1 : std::stoul(&name[bracket + 1]))};
}

void read_ptx(const char* text, CUlib_st& library) {
  const bool is_first = library.kernels.empty();
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    const auto has = [&](const char* word) { return line.find(word) != line.npos; };
    if (has(".target sm_")) {
      library.lowest = std::min(library.lowest, std::stoi(line.substr(11)));
      mock::targets += line.substr(7);
    } else if (is_first && has(".entry ") && has("(")) {
      const size_t start = line.find(".entry ") + 7;
      const std::string name = line.substr(start, line.find('(') - start);
      std::vector<size_t> sizes;
      while (!has(")") && std::getline(lines, line) && has(".param")) {
        sizes.push_back(declared(line).second);
      }
      const bool is_prototype = std::getline(lines, line) && line == ";";
      if (!is_prototype) {
        CUkern_st& kernel = library.kernels.emplace_back();
        kernel.library = &library;
        kernel.name = name;
        kernel.sizes = sizes;
      }
    } else if (line[0] == '.' && (has(".global ") || has(".const "))) {
      for (auto& variables : library.variables) {
        variables[declared(line).first].resize(declared(line).second);
      }
    }
  }
}

template <typename To, typename From>
CUresult give(To* to, From value) {
  *to = To(value);
  return CUDA_SUCCESS;
}

std::atomic<int>& attribute_of(CUkernel kernel, CUfunction_attribute which, CUdevice device) {
  const bool is_memory = which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  return (is_memory ? kernel->shared_bytes : kernel->large_clusters)[device];
}

}  // namespace

CUresult cuGetErrorName(CUresult, const char** name) { return give(name, "MOCK"); }
CUresult cuGetErrorString(CUresult, const char** text) { return give(text, "refused"); }
CUresult cuInit(unsigned) { return CUDA_SUCCESS; }
CUresult cuDeviceGetCount(int* count) { return give(count, std::getenv("ONE_GPU") ? 1 : 2); }
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice device) {
  const bool is_major = which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
  return give(value, is_major ? architectures[device] / 10 : 0);
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return give(context, size_t(device) + 1);
}
CUresult cuCtxGetCurrent(CUcontext* context) { return give(context, context_of(nullptr)); }
CUresult cuCtxSetCurrent(CUcontext context) {
  contexts.clear();
  return cuCtxPushCurrent(context);
}
CUresult cuCtxPushCurrent(CUcontext context) { return give(&contexts.emplace_back(), context); }
CUresult cuCtxPopCurrent(CUcontext* context) {
  cuCtxGetCurrent(context);
  contexts.pop_back();
  return CUDA_SUCCESS;
}
CUresult cuCtxGetDevice(CUdevice* device) {
  return contexts.empty() ? CUDA_ERROR_INVALID_CONTEXT : give(device, contexts.back() - 1);
}
CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  return give(context, context_of(stream));
}
CUresult cuStreamIsCapturing(CUstream, CUstreamCaptureStatus* status) {
  return give(status, mock::is_capturing.load());
}
CUresult cuStreamSynchronize(CUstream) { return CUDA_SUCCESS; }
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* other) {
  std::swap(mode, *other);
  return CUDA_SUCCESS;
}

CUresult cuLibraryLoadData(CUlibrary* library, const void* code, CUjit_option*, void**, unsigned,
                           CUlibraryOption*, void**, unsigned) {
  const auto* bytes = static_cast<const char*>(code);
  const auto field = [&](size_t at) {
    unsigned value = 0;
    std::memcpy(&value, bytes + at, sizeof value);
    return value;
  };
  if (field(0) != 0xBA55ED50) {
    return CUDA_ERROR_INVALID_IMAGE;
  }
  *library = new CUlib_st;
  mock::targets.clear();
  for (size_t at = 16; at < 16 + field(8); at += field(at + 4) + field(at + 8)) {
    if (bytes[at] == 1) {
      read_ptx(std::string(bytes + at + field(at + 4), field(at + 8)).c_str(), **library);
    }
  }
  ++mock::loads;
  return CUDA_SUCCESS;
}
CUresult cuLibraryUnload(CUlibrary library) {
  delete library;
  ++mock::unloads;
  return CUDA_SUCCESS;
}
CUresult cuLibraryGetModule(CUmodule*, CUlibrary library) { return loadable(library); }
CUresult cuLibraryGetKernelCount(unsigned* count, CUlibrary library) {
  return give(count, library->kernels.size());
}
CUresult cuLibraryEnumerateKernels(CUkernel* kernels, unsigned count, CUlibrary library) {
  for (unsigned i = 0; i < count; ++i) {
    kernels[i] = &library->kernels.at(i);
  }
  return CUDA_SUCCESS;
}
CUresult cuLibraryGetGlobal(CUdeviceptr* address, size_t* size, CUlibrary library,
                            const char* name) {
  if (const CUresult refusal = loadable(library)) {
    return refusal;
  }
  auto& variables = library->variables[contexts.back() - 1];
  const auto found = variables.find(name);
  if (found == variables.end()) {
    return CUDA_ERROR_NOT_FOUND;
  }
  *size = found->second.size();
  return give(address, found->second.data());
}
CUresult cuLibraryGetManaged(CUdeviceptr*, size_t*, CUlibrary, const char*) {
  return CUDA_ERROR_NOT_FOUND;
}
CUresult cuKernelGetName(const char** name, CUkernel kernel) {
  return give(name, kernel->name.c_str());
}
CUresult cuKernelGetFunction(CUfunction*, CUkernel kernel) { return loadable(kernel->library); }
CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t*, size_t* size) {
  return index < kernel->sizes.size() ? give(size, kernel->sizes[index]) : CUDA_ERROR_INVALID_VALUE;
}
CUresult cuKernelGetAttribute(int* value, CUfunction_attribute which, CUkernel kernel,
                              CUdevice device) {
  *value = attribute_of(kernel, which, device);
  return loadable(kernel->library, device + 1);
}
CUresult cuKernelSetAttribute(CUfunction_attribute which, int value, CUkernel kernel,
                              CUdevice device) {
  ++mock::attributes_set;
  if (value > 227 << 10) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  attribute_of(kernel, which, device) = value;
  return CUDA_SUCCESS;
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t size, CUstream) {
  std::memcpy(reinterpret_cast<void*>(to), from, size);
  return CUDA_SUCCESS;
}
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t size, CUstream) {
  std::memcpy(to, reinterpret_cast<void*>(from), size);
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** values,
                          void**) {
  const auto* kernel = reinterpret_cast<CUkernel>(function);
  const size_t context = context_of(config->hStream);
  if (const CUresult refusal = usable(kernel->library, context)) {
    return refusal;
  }
  if (int(config->sharedMemBytes) > kernel->shared_bytes[context - 1]) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  std::ostringstream text;
  text << "gpu " << context - 1 << " <" << config->gridDimX << config->gridDimY << config->gridDimZ
       << " " << config->blockDimX << config->blockDimY << config->blockDimZ << " "
       << config->sharedMemBytes << " " << reinterpret_cast<size_t>(config->hStream) << ">";
  for (unsigned i = 0; i < config->numAttrs; ++i) {
    const CUlaunchAttribute& each = config->attrs[i];
    if (each.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
      const auto& size = each.value.clusterDim;
      if (size.x * size.y * size.z > 8 && kernel->large_clusters[context - 1] == 0) {
        return CUDA_ERROR_INVALID_CLUSTER_SIZE;
      }
      text << " cluster " << size.x << size.y << size.z;
    } else if (each.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
      text << " cooperative " << each.value.cooperative;
    } else if (each.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION) {
      text << " programmatic " << each.value.programmaticStreamSerializationAllowed;
    }
  }
  mock::launch = text.str();
  mock::arguments.clear();
  for (size_t i = 0; i < kernel->sizes.size(); ++i) {
    mock::arguments.append(static_cast<const char*>(values[i]), kernel->sizes[i]);
  }
  return CUDA_SUCCESS;
}
// NOLINTEND(performance-no-int-to-ptr, readability-identifier-naming)
