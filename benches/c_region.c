/* What a region by handle costs from C, as a multiple of two bare reads of the clock. It is for x86-64, and
 * docs/performance.md says how to build it. */
#include <hpc_timer.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <x86intrin.h>

enum { ROUNDS = 501, REGIONS = 16384 };

static int by_value(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(void) {
  const char *clock = getenv("HPC_TIMER_CLOCK");
  const int is_fenced = !clock || strcmp(clock, "fast") != 0;
  const hpc_timer_handle leaf = hpc_timer_region("leaf");
  double ratios[ROUNDS];

  for (int round = 0; round < ROUNDS; round++) {
    const uint64_t start = __rdtsc();
    for (int read = 0; read < 2 * REGIONS; read++) {
      if (is_fenced) _mm_lfence();
      __rdtsc();
    }
    const uint64_t middle = __rdtsc();
    for (int region = 0; region < REGIONS; region++) {
      hpc_timer_begin(leaf);
      hpc_timer_end(leaf);
    }
    ratios[round] = (double)(__rdtsc() - middle) / (double)(middle - start);
  }
  qsort(ratios, ROUNDS, sizeof *ratios, by_value);
  printf("a region from C, on the %s clock: %.2fx\n", is_fenced ? "fenced" : "fast", ratios[ROUNDS / 2]);
}
