#include "cases.hpp"
#include "matrix.fatbin.hpp"
#include "names.fatbin.hpp"
#include "packed.fatbin.hpp"
#include "packed_matrix.fatbin.hpp"
#include "types.h"
#include "unfit.fatbin.hpp"
#include "unfit_packed.fatbin.hpp"

namespace {

using fatbin::Module;

template <typename Signature = void(int*)>
void finds(const Module& module, const char* name, const char* part_of_symbol) {
  attempt(name, [&] {
    const char* symbol = "";
    fatbin::detail::driver().kernel_name(&symbol, module.kernel<Signature>(name).handle());
    if (std::string(symbol).find(part_of_symbol) == std::string::npos) {
      fail(std::string(name) + " gave " + symbol);
    }
  });
}

template <typename Signature = void(int*)>
void refuses(const Module& module, const char* name, std::initializer_list<const char*> parts) {
  expect_error(parts, [&] { module.kernel<Signature>(name); });
}

void look_up_variables(const Module& module) {
  for (const char* name : {"plain", "::plain", "demo::hidden", "nameless", "demo::scale<int>"}) {
    attempt(name, [&] {
      const auto variable = module.variable<int>(name);
      const int before = variable.get();
      variable.set(77);
      EXPECT(module.variable<int>(name).get(), 77);
      variable.set(before);
    });
  }
  EXPECT(module.variable<float>("demo :: bias").address(),
         module.variable<float>("_ZN4demo4biasE").address());

  const auto fixed = module.variable<int[4]>("demo::table");
  const auto open = module.variable<int[]>("demo::table");
  fixed.set({5, 6, 7, 8});
  open.set({9, 10});
  EXPECT(open.get(), std::vector<int>{9, 10, 7, 8});
  EXPECT(fixed.get(), std::array<int, 4>{9, 10, 7, 8});
  module.variable<short[2][3]>("grid").set({{{1, 2, 3}, {4, 5, 60}}});
  EXPECT(module.variable<short[]>("grid").get().at(5), 60);

  expect_error({"has 4 elements, not 5"}, [&] { open.set({1, 2, 3, 4, 5}); });
  expect_error({"has 4 bytes", "has 8"}, [&] { module.variable<double>("demo::bias"); });
  expect_error({"has 12 bytes", "an element"}, [&] { module.variable<double[]>("grid"); });
  expect_error({"no variable 'demo::bais'", "are:\n  demo::bias"},
               [&] { module.variable<float>("demo::bais"); });
  expect_error({"no variable ''"}, [&] { module.variable<float>(""); });
}

void look_up_variants() {
  finds(matrix_module("float", "64"), "tiled<float, 64>", "IfLi64E");
  finds(matrix_module(std::string("unsigned char"), 128), "tiled<uint8_t, 128>", "IhLi128E");
  finds(packed_matrix_module("unsigned char", 64), "tiled<unsigned char, 64>", "IhLi64E");
  EXPECT(&matrix_module("float", 64),
         &matrix_module_at(matrix_fatbin_variant_index("float", "64")));
  refuses(matrix_module("float", 64), "tiled<float, 128>", {"'matrix (ELEMENT=float TILE=64)'"});
  expect_error(
      {"ELEMENT=float TILE=128 of the module 'matrix' was not built", ":\n  ELEMENT=float TILE=64"},
      [] { matrix_module("float", 128); });
  expect_error({"ELEMENT=int TILE=64", "'packed_matrix'"}, [] { packed_matrix_module("int", 64); });
  expect_error({"has 3 variants"}, [] { matrix_module_at(3); });
}

}  // namespace

void look_up_kernels(const Module& module) {
  using Axpb = void(Params, float*);
  for (const char* name :
       {"demo::axpb<float, 4>", " ::demo :: axpb< float,4u > ", "demo::axpb<float, (int)4>",
        "demo::axpb<float, 0x4>(Params, float *)", "_ZN4demo4axpbIfLi4EEEv6ParamsPT_"}) {
    finds<Axpb>(module, name, "axpbIfLi4E");
  }
  finds<Axpb>(module, "demo::axpb<float, 8>", "axpbIfLi8E");
  finds(module, "demo::spelled<const unsigned long*, 16, true, (Mode)1, -2>", "spelled");
  finds(module, "demo::spelled<long unsigned int const *, 16U, 1, 1, (int)-2>", "spelled");
  finds(module, "demo::internal", "internal");
  finds(module, "anonymous", "anonymous");
  finds(module, "(anonymous namespace)::anonymous", "anonymous");
  finds(module, "unmangled", "unmangled");
  finds<void(unsigned long long)>(module, "unmangled", "unmangled");
  finds<void()>(module, "nothing", "nothing");
  finds(module, "overloaded", "overloadedPi");
  finds<void(const float*)>(module, "overloaded", "overloadedPKf");
  finds<void(void*, float)>(module, "overloaded", "overloadedPif");
  finds<void(void*)>(module, "overloaded(const float*)", "overloadedPKf");

  refuses<void(void*)>(module, "overloaded", {"ambiguous", "overloaded(int*)", "overloadedPKf"});
  refuses<void(int*, int)>(module, "overloaded", {"void (int*, int)", "their types differ"});
  refuses<void(float*)>(module, "anonymous", {"void (float*)", "anonymous(int*)"});
  refuses<void(Params, int*)>(module, "demo::axpb<float, 4>", {"their types differ"});
  refuses<void(std::array<char, sizeof(Params)>, float*)>(module, "demo::axpb<float, 4>",
                                                          {"their types differ"});
  refuses<void(int*, unsigned, long)>(module, "demo::member<Traits>", {"their types differ"});
  finds<void(const int*, int, long long)>(module, "demo::member<Traits>", "member");
  finds<void(Params, unsigned long long)>(module, "demo::axpb<float, 4>", "axpbIfLi4E");
  refuses<void(float, float*)>(module, "demo::axpb<float, 4>",
                               {"void (float, float*) has parameters of 4, 8 bytes",
                                "(Params, float*) has parameters of 16, 8 bytes"});
  refuses<void()>(module, "unmangled", {"no parameters", "of 8 bytes"});
  refuses(module, "nothing", {"no parameters", "of 8 bytes"});
  refuses<Axpb>(module, "demo::axpb<float, 48>", {"no kernel", "KERNELS", "demo::axpb<float, 4>"});
  refuses(module, "unmangeld", {"are:\n  unmangled"});
  refuses(module, "internal", {"are:\n  demo::internal"});
  for (const char* name : {"", ")", "(", "<", ")4", "const", "'", "(anonymous namespace"}) {
    refuses(module, name, {"no kernel"});
  }
  EXPECT(module.kernel_names().size(), 12U);
}

void run_look_ups(const Module& separate) {
  const std::pair<std::string, Module> modules[] = {
      {"plain", names_module()}, {"solid", packed_module()}, {"separate", separate}};
  for (const auto& each : modules) {
    run_case("kernels, " + each.first, [&] { look_up_kernels(each.second); });
    run_case("variables, " + each.first, [&] { look_up_variables(each.second); });
  }
  run_case("variants", look_up_variants);
  run_case("no image", [] {
    for (const Module& module : {unfit_module(), unfit_module(), unfit_packed_module()}) {
      refuses(module, "any", {"no image for this GPU", "an sm_90", "holds sm_80.", "Add 90 to"});
    }
  });
  run_case("bad bytes", [] {
    expect_error({"'half' is cut short"},
                 [] { Module::from_bytes(names_fatbin, names_fatbin_size / 2, "half"); });
    expect_error({"cut short at 0 bytes"}, [] { Module::from_bytes(nullptr, 0); });
    refuses(Module::from_bytes("no code", 7, "text"), "any", {"the module 'text'"});
  });
}
