#pragma once

// Against the rule of one definition, so that the result shows which module's instance ran.
template <typename T>
__global__ void stamp(T* value) {
  *value = MODULE;
}
