// Stands in for the CUDA runtime: prints what is registered and named, and runs nothing.
// MOCK_GPUS lists the GPUs, such as "80 90". The fatbins that it gets become the files seen<n>.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <mutex>
#include <sstream>
#include <string>
#include <vector>

namespace {

struct Wrapper {
  int magic, version;
  const std::uint64_t* data;
  const std::uint64_t* const* inputs;
};

struct Module {
  const Wrapper* wrapper;
  bool ended = false;
  bool read = false;
};

struct Entity {
  Module* module;
  std::string name;
};

struct State {
  std::mutex mutex;
  std::multimap<const void*, Entity> entities;
  int files = 0;
};

State& state() {
  static auto* const only = new State;
  return *only;
}

void say(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

std::vector<int> gpus() {
  const char* text = std::getenv("MOCK_GPUS");
  std::istringstream words(text != nullptr ? text : "90");
  std::vector<int> found;
  for (int sm = 0; words >> sm;) {
    found.push_back(sm);
  }
  return found;
}

void save(const std::uint64_t* container) {
  if (static_cast<std::uint32_t>(container[0]) != 0xba55ed50) {
    std::abort();
  }
  std::ofstream("seen" + std::to_string(state().files++))
      .write(reinterpret_cast<const char*>(container),
             static_cast<std::streamsize>(16 + container[1]));
}

void add(void** handle, const void* host, const char* name) {
  const std::lock_guard<std::mutex> lock(state().mutex);
  state().entities.insert({host, {reinterpret_cast<Module*>(handle), name}});
  say(std::string("register ") + name);
}

int use(const void* host) {
  const std::lock_guard<std::mutex> lock(state().mutex);
  const auto found = state().entities.lower_bound(host);
  if (found == state().entities.end() || found->first != host || !found->second.module->ended) {
    say("unknown");
    return 98;
  }
  Module& module = *found->second.module;
  if (!module.read) {
    module.read = true;
    save(module.wrapper->data);
    for (auto* input = module.wrapper->inputs; input != nullptr && *input != nullptr; ++input) {
      save(*input);
    }
  }
  say("use " + found->second.name);
  return 0;
}

}  // namespace

extern "C" {

void** __cudaRegisterFatBinary(const Wrapper* wrapper) {
  return reinterpret_cast<void**>(new Module{wrapper});
}

void __cudaRegisterFatBinaryEnd(Module* module) {
  const std::lock_guard<std::mutex> lock(state().mutex);
  module->ended = true;
}

void __cudaUnregisterFatBinary(Module* module) {
  const std::lock_guard<std::mutex> lock(state().mutex);
  auto& entities = state().entities;
  for (auto next = entities.begin(); next != entities.end();) {
    if (next->second.module == module) {
      say("unregister " + next->second.name);
      next = entities.erase(next);
    } else {
      ++next;
    }
  }
  delete module;
}

void __cudaRegisterFunction(void** handle, const void* host, char*, const char* name) {
  add(handle, host, name);
}
void __cudaRegisterVar(void** handle, const void* host, char*, const char* name) {
  add(handle, host, name);
}
void __cudaRegisterManagedVar(void** handle, void** host, char*, const char* name) {
  static int memory;
  *host = &memory;
  add(handle, host, name);
}
void __cudaRegisterHostVar(void** handle, const char* name, const void* host) {
  add(handle, host, name);
}
char __cudaInitModule(const Module* module) { return module->ended ? 1 : 0; }

int __cudaPushCallConfiguration() { return 0; }
int __cudaPopCallConfiguration() { return 0; }
int __cudaGetKernel(const void** handle, const void* host) {
  *handle = host;
  return 0;
}
int __cudaLaunchKernel(const void* handle) { return use(handle); }
int cudaLaunchKernel(const void* host) { return use(host); }
int cudaGetSymbolSize(std::size_t*, const void* host) { return use(host); }

int cudaRuntimeGetVersion(int* version) {
  *version = 13000;
  return 0;
}
int cudaGetDeviceCount(int* count) {
  say("start");
  *count = static_cast<int>(gpus().size());
  return *count == 0 ? 100 : 0;
}
int cudaDeviceGetAttribute(int* value, int attribute, int device) {
  const int sm = gpus().at(static_cast<std::size_t>(device));
  *value = attribute == 75 ? sm / 10 : sm % 10;
  return 0;
}
}
