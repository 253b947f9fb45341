// Calls the Rust kernel from C++.
#include <cstddef>
#include <hpc_timer.hpp>
#include <iostream>
#include <vector>

extern "C" double norm(const double *x, std::size_t length);

static void update(std::vector<double> &x) {
  HPC_TIMER_SCOPE("update");
  for (double &value : x) value += 1;
  hpc_timer_work(x.size(), 16 * x.size());
}

int main() {
  std::vector<double> x(10000);
  double size = 0;
  for (int round = 0; round < 10; round++) {
    HPC_TIMER_SCOPE("step");
    update(x);
    size = norm(x.data(), x.size());
  }
  std::cout << size << '\n';
}
