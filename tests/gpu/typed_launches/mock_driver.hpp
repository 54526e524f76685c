// What on_mock.cpp can see of the mock driver.
#pragma once

#include <atomic>
#include <string>

namespace mock {

extern std::atomic<int> loads, unloads, attributes_set;
/// The `.target` of each PTX image in the module that was loaded last.
extern std::string targets;
/// This thread's last launch, with the bytes of its arguments apart.
extern thread_local std::string launch, arguments;
/// While it is set, a call that loads code fails unless its thread's capture mode is relaxed.
extern std::atomic<bool> is_capturing;

}  // namespace mock
