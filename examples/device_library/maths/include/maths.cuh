#pragma once

__device__ int polynomial(int x);
