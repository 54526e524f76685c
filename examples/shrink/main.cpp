#include <cstdio>

int sum_of_squares(int count);

int main() {
  const int sum = sum_of_squares(10);
  if (sum < 0) {
    std::puts("No GPU was found.");
    return 77;
  }
  std::printf("The sum is %d.\n", sum);
  return sum == 285 ? 0 : 1;
}
