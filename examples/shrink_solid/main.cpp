#include <cstdio>

int sum_of_squares(int count);
int sum_of_cubes(int count);
bool prepare_ops();

int main() {
  // This unpacks the module of squares.cu, and no other.
  const int squares = sum_of_squares(10);
  if (squares < 0) {
    std::puts("No GPU was found.");
    return 77;
  }
  const int cubes = prepare_ops() ? sum_of_cubes(10) : -1;
  std::printf("The sums are %d and %d.\n", squares, cubes);
  return squares == 285 && cubes == 2025 ? 0 : 1;
}
