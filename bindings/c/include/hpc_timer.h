/* Regions of hpc-timer, from C. Any thread may call any of these functions.
 *
 * A misuse, such as an end with no begin, a null pointer or a name that is not UTF-8, gets a note in the report
 * and does no other harm. The report is printed when the process ends. */
#ifndef HPC_TIMER_H
#define HPC_TIMER_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Stands for a region. It is never 0, and lasts as long as the process. */
typedef uint32_t hpc_timer_handle;

/* Gives the handle for a name. Keep it: this takes longer than a begin and an end together. */
hpc_timer_handle hpc_timer_region_at(const char *name, const char *file, int line);
#define hpc_timer_region(name) hpc_timer_region_at((name), __FILE__, __LINE__)

/* A region ends on the thread where it began. Ending one also ends any that are still open inside it. */
void hpc_timer_begin(hpc_timer_handle region);
void hpc_timer_end(hpc_timer_handle region);

/* Adds work to the innermost region that this thread began with hpc_timer_begin. Either amount may be 0. */
void hpc_timer_work(double flops, double bytes);

/* Prints the call tree and the flat profile so far to stderr. */
void hpc_timer_report(void);

/* These two give 0, or else print the cause to stderr and give -1. The first saves the profile so far. The second
 * switches recording on, in a library that was built with the feature `standby`. */
int hpc_timer_save(const char *path);
int hpc_timer_record(void);

/* Forgets everything so far, as after a warm-up. */
void hpc_timer_reset(void);

/* Gives the output that the settings ask for now, in place of at exit. */
void hpc_timer_finish(void);

/* One call path. Times are in seconds, and a figure that is unknown is NaN. */
typedef struct hpc_timer_row {
  const char *name; /* Valid only during the visit. */
  int depth;        /* 0 for an outermost region. */
  int is_estimate;  /* Whether a budget left some calls untimed. */
  uint64_t calls;
  double total_s, self_s, mean_s, min_s, max_s, flops, bytes;
} hpc_timer_row;

/* Visits the call tree so far, each path before its children. `visit` must return: no exception, no longjmp. */
void hpc_timer_each_row(void (*visit)(const hpc_timer_row *row, void *data), void *data);

#ifdef __cplusplus
}
#endif

#endif
