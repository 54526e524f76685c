// The option tables, the small parsers, the rule for what a GPU runs, and the threads.
#include <gtest/gtest.h>

#include <atomic>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "image/compatibility.hpp"
#include "steps/compile_options.hpp"
#include "steps/depfile.hpp"
#include "steps/ptx_link.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"
#include "support/platform.hpp"
#include "support/words.hpp"

namespace fatbin {
namespace {

TEST(NvccOptions, TakeValuesInEveryForm) {
  Strings found;
  for (const NvccOption& option :
       parse_nvcc_options(split("-DA -D B --define-macro=C -O3 -Odd -Xptxas -v", " "))) {
    found.push_back(option.name + ":" + option.value);
  }
  EXPECT_EQ(join(found, " "), "-D:A -D:B -D:C -O:3 -Odd: -Xptxas:-v");
}

TEST(CompileOptions, LaterOnesOverruleFastMath) {
  const CompileOptions options(
      {.items = {"--use_fast_math", "SHELL:-ftz false", "-G", "-dopt=on"}});
  EXPECT_FALSE(options.precision().flushes_to_zero);
  EXPECT_FALSE(options.precision().exact_division);
  EXPECT_TRUE(options.line_info());
  EXPECT_THROW(CompileOptions({.items = {"-cubin"}}), Error);
}

TEST(Words, AreCutAsTheirProgramsDo) {
  EXPECT_EQ(split_cmake_list("a\\;b;;c"), (Strings{"a;b", "c"}));
  EXPECT_EQ(split_command_line(R"(a 'b c'"d" "")"), (Strings{"a", "b cd", ""}));
  EXPECT_EQ(parse_depfile("out: a\\ b \\\r\n c$$\n"), (Strings{"a b", "c$"}));
}

TEST(Gpus, RunWhatNvidiaDocuments) {
  using enum Arch::Suffix;
  EXPECT_EQ(runs_on(Kind::cubin, {80}, 86), Fit::yes);
  EXPECT_EQ(runs_on(Kind::cubin, {86}, 80), Fit::no);
  EXPECT_EQ(runs_on(Kind::cubin, {80}, 90), Fit::no);
  EXPECT_EQ(runs_on(Kind::cubin, {86}, 87), Fit::doubtful);
  EXPECT_EQ(runs_on(Kind::ptx, {80}, 120), Fit::yes);
  EXPECT_EQ(runs_on(Kind::ptx, {90, exact}, 100), Fit::no);
  EXPECT_EQ(runs_on(Kind::ptx, {100, family}, 103), Fit::yes);
  EXPECT_EQ(runs_on(Kind::ptx, {100, family}, 120), Fit::no);
}

TEST(Gpus, AreReadAsPeopleTypeThem) {
  Strings names;
  for (const GpuSpelling& gpu : parse_gpus("SM_86;9.0+PTX, RTX 4090 A100-SXM4-80GB")) {
    names.push_back(gpu.arch.name() + (gpu.with_ptx ? "+" : ""));
  }
  EXPECT_EQ(join(names, " "), "86 90+ 89 80");
  EXPECT_THROW(parse_gpus("80-90"), Error);
}

TEST(PtxLink, KeepsOneOfEachNameAndSetsLocalOnesApart) {
  const std::string head =
      ".version 8.0\n.target sm_80\n.address_size 64\n.global .u32 own = 1;\n.weak .func w() { "
      "ret; }\n";
  const std::string text = link_ptx(
      {head + ".extern .func f();\n.visible .global .u64 p = generic(q);\n.extern .global .u32 q;",
       head + ".visible .func f() { ld.global.u32 %r1, [own]; } // own\n.visible .global .u32 q;"},
      {90});
  EXPECT_EQ(
      text,
      ".version 8.0\n.target sm_90\n.address_size 64\n.weak .func w() ;\n.visible .func f() ;\n"
      ".global .u32 own$0 = 1;\n.visible .global .u32 q;\n.visible .global .u64 p = generic(q);\n"
      ".global .u32 own$1 = 1;\n.weak .func w() { ret; }\n.visible .func f() { ld.global.u32 %r1, "
      "[own$1]; }\n");
  EXPECT_THROW(
      link_ptx({head + ".visible .global .u32 q;", head + ".visible .global .u32 q;"}, {90}),
      Error);
}

TEST(Threads, NestedCallsShareThem) {
  set_environment("FATBIN_THREADS", "4");
  const std::vector<std::uint64_t> sizes(8, 1 << 20);
  std::mutex mutex;
  std::set<std::thread::id> threads;
  std::atomic<int> jobs = 0;
  parallel_for(sizes, [&](std::size_t) {
    parallel_for(sizes, [&](std::size_t) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      const std::scoped_lock lock(mutex);
      threads.insert(std::this_thread::get_id());
      ++jobs;
    });
  });
  set_environment("FATBIN_THREADS", "");
  EXPECT_EQ(jobs, 64);
  EXPECT_LE(threads.size(), 4);
}

TEST(Threads, KeepToTheQuotaOfAnyGroupAbove) {
  const auto cores = [](std::map<std::string, std::string> files) {
    return cores_of_cgroups([&](const std::string& path) { return files[path]; });
  };
  EXPECT_EQ(cores({{"/proc/self/cgroup", "0::/a/b\n"},
                   {"/sys/fs/cgroup/a/cpu.max", "250000 100000\n"},
                   {"/sys/fs/cgroup/a/b/cpu.max", "max 100000\n"}}),
            3);
  EXPECT_EQ(cores({{"/proc/self/cgroup", "4:cpu,cpuacct:/docker/1\n"},
                   {"/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000\n"},
                   {"/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}}),
            1);
  EXPECT_EQ(cores({}), ~0U);
}

}  // namespace
}  // namespace fatbin
