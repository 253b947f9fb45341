/* Misuses the C functions in every way that must get a note, and must do no harm. */
#include <hpc_timer.h>
#include <stdio.h>

int main(void) {
  const hpc_timer_handle outer = hpc_timer_region("outer"), inner = hpc_timer_region("inner");
  const hpc_timer_handle odd[] = {hpc_timer_region_at(NULL, NULL, -1), hpc_timer_region("caf\xe9"), 0, 4000000000u};
  if (hpc_timer_record() != 0 || hpc_timer_region("outer") != outer) return 1;

  hpc_timer_end(outer);
  hpc_timer_work(1, 1);
  hpc_timer_begin(outer);
  hpc_timer_begin(inner);
  hpc_timer_work(-1, 0);
  hpc_timer_end(outer);
  for (int i = 0; i < 4; i++) {
    hpc_timer_begin(odd[i]);
    hpc_timer_end(odd[i]);
  }
  hpc_timer_each_row(NULL, NULL);
  if (hpc_timer_save(NULL) != -1 || hpc_timer_save("/dev/null/profile.json") != -1) return 2;
  if (hpc_timer_save("misuse.json") != 0) return 3;

  for (int i = 0; i < 70000; i++) hpc_timer_begin(inner);
  puts("survived");
}
