// The OpenMP job of docs/diagnosis/compare.md: Jacobi sweeps for the heat equation on a square.
#include <cstddef>
#include <iostream>
#include <numeric>
#include <vector>

int main() {  // NOLINT(bugprone-exception-escape): only if memory has run out
  constexpr std::size_t side = 2048;
  constexpr int sweeps = 200;
  std::vector<double> heat(side * side);
  for (std::size_t column = 0; column < side; ++column) heat[column] = 1;
  std::vector<double> next = heat;
  for (int sweep = 0; sweep < sweeps; ++sweep) {
#pragma omp parallel for schedule(static)
    for (std::size_t row = 1; row < side - 1; ++row) {
      for (std::size_t at = row * side + 1; at < (row + 1) * side - 1; ++at)
        next[at] = (heat[at - side] + heat[at - 1] + heat[at + 1] + heat[at + side]) / 4;
    }
    heat.swap(next);
  }
  std::cout << "heat " << std::accumulate(heat.begin(), heat.end(), 0.0) << '\n';
}
