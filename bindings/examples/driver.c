/* Calls the Rust kernel from C. */
#include <hpc_timer.h>
#include <stddef.h>
#include <stdio.h>

double norm(const double *x, size_t length);

int main(void) {
  enum { LENGTH = 10000 };
  static double x[LENGTH];
  const hpc_timer_handle step = hpc_timer_region("step"), update = hpc_timer_region("update");
  double size = 0;

  for (int round = 0; round < 10; round++) {
    hpc_timer_begin(step);
    hpc_timer_begin(update);
    for (int i = 0; i < LENGTH; i++) x[i] += 1;
    hpc_timer_work(LENGTH, 2 * sizeof x);
    hpc_timer_end(update);
    size = norm(x, LENGTH);
    hpc_timer_end(step);
  }
  printf("%.0f\n", size);
}
