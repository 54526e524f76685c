#pragma once

struct Params {
  float a;
  int count;
  double unused;
};

enum class Mode { slow, fast };
