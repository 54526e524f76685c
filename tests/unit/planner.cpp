#include <gtest/gtest.h>

#include "fake_project.hpp"
#include "plan/architectures.hpp"
#include "plan/expressions.hpp"
#include "plan/graph.hpp"
#include "plan/variants.hpp"

namespace fatbin::plan {
namespace {

using Cases = std::initializer_list<std::pair<std::string, std::string>>;

std::string outputs_of(const std::string& words) {
  return FakeProject().fatbin("k", words).outputs();
}

TEST(Planner, GivesEachShapeItsRules) {
  for (const auto& [words, outputs] :
       Cases{{"SOURCES a.cu ARCHITECTURES 80-real 90-virtual",
              "a.80.cubin a.80.ptx a.90.ptx k.fatbin"},
             {"SOURCES a.cu ARCHITECTURES 86 90 90a PTX_ARCHITECTURE 80",
              "a.80.ptx a.86.cubin a.90.cubin a.90a.cubin a.90a.ptx k.fatbin"},
             {"SOURCES a.cu sub/a.cu a.cu",
              "a-1.90.cubin a-1.90.ptx a.90.cubin a.90.ptx k.fatbin linked-90.cubin"},
             {"SOURCES a.cu b.ptx ARCHITECTURES 90-virtual",
              "a.90.ptx b.90.ptx k.fatbin linked-90.ptx"},
             {"SOURCES a.cu LTO ARCHITECTURES 90",
              "a.90.ltoir k.fatbin linked-90.cubin linked-90.ptx"},
             {"SOURCES a.cu b.cu LTO RELOCATABLE",
              "a.90.ltoir a.fatbin b.90.ltoir b.fatbin k.fatbin"},
             {"SOURCES a.cubin b.cubin a.ptx", "k.fatbin"},
             {"SOURCES a.o", "k.fatbin linked-90.cubin"},
             {"SOURCES a.cu ARCHITECTURES 75 80 100-real SUPPORTED_ARCHITECTURES 100a 100f",
              "a.100a.cubin a.100a.ptx a.100f.cubin a.100f.ptx k.fatbin"}}) {
    EXPECT_EQ(outputs_of(words), outputs) << words;
  }
}

TEST(Planner, RefusesWithTheReason) {
  for (const auto& [words, reason] :
       Cases{{"a.cu", "add_fatbin(k): unknown keyword 'a.cu'. Put SOURCES"},
             {"SOURCES a.cu LINEINFOS", "unknown keyword 'LINEINFOS'"},
             {"SOURCES a.cu ARCHITECTURES 89", "lacks the architecture 89"},
             {"SOURCES a.cu PTX_ARCHITECTURE", "PTX_ARCHITECTURE needs a value"},
             {"SOURCES a.cu PTX_ARCHITECTURE 100", "cannot be assembled for 90"},
             {"SOURCES a.cu COMPRESS", "COMPRESS needs a value"},
             {"SOURCES a.cu MIN_DRIVER 12.4", "needs a driver for CUDA 13.0"},
             {"SOURCES a.cu DEBUG LTO", "LTO cannot be used here"},
             {"SOURCES a.ltoir", "Add the keyword LTO"},
             {"SOURCES a.ptx KERNELS k", "no source is CUDA C++"},
             {"SOURCES a.cu ARCHITECTURES 90-virtual NO_PTX", "leaves no image"},
             {"SOURCES a.cu IMAGE cubin ARCHITECTURES 80 90", "is for one architecture"},
             {"SOURCES a.cu VARIANT N 1 1", "has the value '1' twice"}}) {
    EXPECT_PRED2(contains, outputs_of(words), reason);
  }
}

TEST(Planner, OptionsAddGpusUnlessTheKeywordNamesThem) {
  constexpr const char* flags = "-gencode arch=compute_80,code=sm_86";
  EXPECT_EQ(FakeProject().flags(flags).fatbin("k", "SOURCES a.cu").outputs(),
            "a.80.ptx a.86.cubin a.90.cubin a.90.ptx k.fatbin");
  EXPECT_EQ(
      FakeProject().flags(flags).fatbin("k", "SOURCES a.cu ARCHITECTURES 75-virtual").outputs(),
      "a.75.ptx k.fatbin");
}

TEST(Planner, ArchitecturesWithOtherAdditionsAreModulesOfTheirOwn) {
  FakeProject project;
  project.fatbin("k", "SOURCES a.cu ARCHITECTURES 80-real 90a-real")
      .call("fatbin_for_architectures=k", "90a SOURCES b.cu", "LISTS=SOURCES");
  EXPECT_EQ(project.outputs(),
            "a.80.cubin a.80.ptx a.90a.cubin a.90a.ptx b.90a.cubin b.90a.ptx k.fatbin "
            "linked-90a.cubin part-1.fatbin part.fatbin");
}

TEST(Planner, LinksOnlyLibrariesThatFit) {
  const auto with = [](const std::string& library, const std::string& link) {
    return FakeProject()
        .fatbin("k", "SOURCES a.cu", "INTERFACE_LINK_LIBRARIES=" + link)
        .fatbin("used", "SOURCES b.cu " + library)
        .outputs();
  };
  EXPECT_PRED2(contains, with("RELOCATABLE", "used"), "linked-90.cubin");
  EXPECT_PRED2(contains, with("RELOCATABLE", "$<LINK_ONLY:used>"), "linked-90.cubin");
  EXPECT_PRED2(contains, with("", "used"), "is a finished module");
  EXPECT_PRED2(contains, with("RELOCATABLE LTO", "used"), "only one of 'k' and 'used' has LTO");
  EXPECT_PRED2(contains, with("RELOCATABLE ARCHITECTURES 80", "used"), "lacks the architecture 90");
}

TEST(Architectures, EveryGpuInTheOptionsCounts) {
  for (const auto& [options, spellings] :
       Cases{{"-gencode code=compute_80,arch=compute_80", "compute_80"},
             {"$<IF:$<CONFIG:Debug>,-arch=sm_86,-arch=native>", "86 native"},
             {"--generate-code=arch=compute_80$<COMMA>code=[sm_86,compute_80]",
              "86-from-compute_80 compute_80"},
             {"-arch;compute_75;-code;sm_80", "80-from-compute_75"},
             {"--offload-arch=sm_80,sm_90a", "80 90a"},
             {"-march=native -Xcompiler -march=x86-64", ""}}) {
    EXPECT_EQ(join(architectures_in_options(options), " "), spellings);
  }
}

TEST(Architectures, PatternsCoverGpusWithTheirFeatures) {
  const auto covered = [](std::string_view spelling) {
    Strings names = split("80 86 90 90a 100 100f 100a 103f 120", " ");
    std::erase_if(names, [&](const std::string& name) {
      return !Pattern::read(spelling).front().covers(Arch::parse(name).value_or(Arch()));
    });
    return join(names, " ");
  };
  EXPECT_EQ(covered("sm_90"), "90 90a");
  EXPECT_EQ(covered("9.0a"), "90a");
  EXPECT_EQ(covered("100f"), "100f 100a 103f");
  EXPECT_EQ(covered("100+"), "100 100f 100a 103f 120");
  EXPECT_THROW(Pattern::read("90a+"), Error);
}

TEST(Expressions, AreDecidedForCuda) {
  EXPECT_EQ(
      decide_for_cuda("$<$<COMPILE_LANGUAGE:C,CUDA>:a>;$<$<COMPILE_LANG_AND_ID:CUDA,Clang>:b>;"
                      "$<CUDA_COMPILER_ID>;$<CONFIG:Debug>",
                      "NVIDIA"),
      "$<1:a>;$<0:b>;NVIDIA;$<CONFIG:Debug>");
  EXPECT_EQ(whole_items("a>b;$<$<CONFIG:X>:c;d>;;e"), (Strings{"a>b", "$<$<CONFIG:X>:c;d>", "e"}));
}

TEST(Script, KeepsUsersTextAsText) {
  Script script;
  script.call("message", {R"(a "b" ${c} \d;e)", variant_key});
  EXPECT_EQ(script.text(), "message(\"a \\\"b\\\" \\${c} \\\\d;e\" \"${key}\" )\n");
}

TEST(Variants, KeepNumbersAsWrittenAndGetDistinctKeys) {
  const Variants variants = Variants::read_file(
      R"([{"T": "int", "N": 1.50}, {"N": 2, "T": "Int"}, {"T": "int", "N": 2}])", "v.json");
  EXPECT_EQ(variants.rows, (std::vector<Strings>{{"int", "1.50"}, {"Int", "2"}, {"int", "2"}}));
  const Strings keys = variants.keys();
  EXPECT_EQ(keys.at(2), "int-2");
  EXPECT_NE(lower_case(keys.at(1)), keys.at(2));
}

TEST(Graph, WalksInOrderAndKeepsConditions) {
  const Request request(
      "@target=k\t\nNAME=k\t\nINTERFACE_LINK_LIBRARIES=a;$<$<CONFIG:Debug>:b>;$<LINK_ONLY:c>\t\n"
      "@target=a\t\nNAME=a\t\nINTERFACE_LINK_LIBRARIES=d;k\t\nMANUALLY_ADDED_DEPENDENCIES=c\t\n"
      "@target=b\t\nNAME=b\t\n@target=c\t\nNAME=c\t\n@target=d\t\nNAME=d\t\n");
  const Memory memory;
  const Graph graph(request, request, memory);
  std::string found;
  for (const Link& link : graph.walk("k", "", true)) {
    found += link.target == nullptr ? "" : link.name + (link.condition.empty() ? " " : "? ");
  }
  EXPECT_EQ(found, "k a d b? ");
  EXPECT_TRUE(graph.reaches("a", "c"));
  EXPECT_FALSE(graph.reaches("a", "d"));
}

}  // namespace
}  // namespace fatbin::plan
