#include "inspect/vendor.hpp"

#include "object/archive.hpp"
#include "object/coff_reader.hpp"
#include "object/elf_reader.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

constexpr std::string_view nvidia_libraries =
    "checkpoint cublas cublaslt cublasmp cudadevrt cudss cufft cufftmp cufftw cufile cupti curand "
    "cusolver "
    "cusolvermg cusolvermp cusparse cusparselt custatevec cutensor cutensormg cutensornet "
    "cudnn cudnn_adv cudnn_adv_infer cudnn_adv_train cudnn_cnn cudnn_cnn_infer cudnn_cnn_train "
    "cudnn_engines_precompiled cudnn_engines_runtime_compiled cudnn_engines_tensor_ir cudnn_ext "
    "cudnn_graph cudnn_heuristic cudnn_ops cudnn_ops_infer cudnn_ops_train nccl nppc nppial "
    "nppicc nppidei nppif nppig nppim nppist nppisu nppitc npps nvcomp nvinfer nvinfer_plugin "
    "nvjpeg nvjpeg2k nvperf_host nvperf_target nvshmem_host";

std::string name_to_go_by(const std::string& path, Bytes file) {
  if (is_archive(file) || is_pe(file)) {
    return from_path(to_path(path).filename());
  }
  return file.starts_with(elf::magic) ? std::string(ElfFile(file).soname()) : "";
}

}  // namespace

std::string nvidia_library(const std::string& path, Bytes file) {
  const std::string whole = lower_case(name_to_go_by(path, file));
  std::string_view name = whole;
  consume(name, "lib");
  // auditwheel adds a hash after a hyphen, and a DLL is named like cublas64_13.dll.
  for (const char* end : {".", "-", "_static", "64_"}) {
    name = name.substr(0, name.find(end));
  }
  return std::ranges::count(split(nvidia_libraries, " "), name) != 0 ? std::string(name) : "";
}

}  // namespace fatbin
