// Runs named cases, and goes on after a failure.
#pragma once

#include <atomic>
#include <cstdio>
#include <fatbin/module.hpp>
#include <string>

inline std::atomic<int> failures{0};

inline void fail(const std::string& what) {
  std::printf("  FAILED: %s\n", what.c_str());
  ++failures;
}

template <typename A, typename B>
void expect_equal(const A& found, const B& wanted, const char* what, int line) {
  if (!(found == wanted)) {
    std::string text = "line " + std::to_string(line) + ": " + what;
    if constexpr (std::is_arithmetic_v<A>) {
      text += " is " + std::to_string(found);
    } else if constexpr (std::is_same_v<A, std::string>) {
      text += " is " + found;
    }
    fail(text);
  }
}
#define EXPECT(found, ...) expect_equal(found, __VA_ARGS__, #found, __LINE__)

template <typename Action>
void expect_error(std::initializer_list<const char*> parts, Action action) {
  try {
    action();
    fail(std::string("no error with: ") + *parts.begin());
  } catch (const fatbin::Error& error) {
    for (const char* part : parts) {
      if (std::string(error.what()).find(part) == std::string::npos) {
        fail(std::string("'") + part + "' is not in: " + error.what());
      }
    }
  }
}

template <typename Action>
void attempt(const std::string& what, Action action) {
  try {
    action();
  } catch (const std::exception& error) {
    fail(what + ": " + error.what());
  }
}

template <typename Action>
void run_case(const std::string& name, Action action) {
  std::printf("%s\n", name.c_str());
  std::fflush(stdout);
  attempt(name, action);
}

inline int verdict() {
  std::printf("%d failures\n", failures.load());
  return failures == 0 ? 0 : 1;
}

/// The cases that run no kernel, and so serve for the mock driver too.
/// `separate` is names.cu from separate compilation, which gives internal symbols a prefix.
void run_look_ups(const fatbin::Module& separate);
void look_up_kernels(const fatbin::Module& module);
