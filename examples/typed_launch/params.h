#pragma once

struct Params {
  float a;
  int count;
};
