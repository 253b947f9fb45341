// Regions of hpc-timer that end with a C++ scope, however it is left.
#ifndef HPC_TIMER_HPP
#define HPC_TIMER_HPP

#include "hpc_timer.h"

namespace hpc_timer {

class Scope {
public:
  explicit Scope(hpc_timer_handle region) noexcept : region_(region) { hpc_timer_begin(region_); }
  ~Scope() { hpc_timer_end(region_); }
  Scope(const Scope &) = delete;
  Scope &operator=(const Scope &) = delete;

private:
  hpc_timer_handle region_;
};

} // namespace hpc_timer

#define HPC_TIMER_JOIN_(a, b) a##b
#define HPC_TIMER_JOIN(a, b) HPC_TIMER_JOIN_(a, b)

// Times the rest of the enclosing block. The name is looked up once, so it must not vary.
#define HPC_TIMER_SCOPE(name)                                                                      \
  static const hpc_timer_handle HPC_TIMER_JOIN(hpc_timer_handle_, __LINE__) = hpc_timer_region(name); \
  const ::hpc_timer::Scope HPC_TIMER_JOIN(hpc_timer_scope_, __LINE__)(HPC_TIMER_JOIN(hpc_timer_handle_, __LINE__))

#endif
