! Calls the Rust kernel from Fortran.
program driver
  use, intrinsic :: iso_c_binding, only: c_double, c_size_t
  use hpc_timer
  implicit none

  interface
    real(c_double) function norm(x, length) bind(c)
      import :: c_double, c_size_t
      real(c_double), intent(in) :: x(*)
      integer(c_size_t), value :: length
    end function
  end interface

  real(c_double) :: x(10000) = 0, magnitude
  integer(hpc_timer_handle) :: step, update
  integer :: round

  step = hpc_timer_region("step")
  update = hpc_timer_region("update")
  do round = 1, 10
    call hpc_timer_begin(step)
    call hpc_timer_begin(update)
    x = x + 1
    call hpc_timer_work(1d0*size(x), 16d0*size(x))
    call hpc_timer_end(update)
    magnitude = norm(x, size(x, kind=c_size_t))
    call hpc_timer_end(step)
  end do
  print "(i0)", nint(magnitude)
end program
