! Regions of hpc-timer, from Fortran 2003 or later. Compile this file with the program, since a module is
! particular to its compiler. hpc_timer.h says what each procedure does.
module hpc_timer
  use, intrinsic :: iso_c_binding, only: c_char, c_double, c_int, c_int32_t, c_null_char
  implicit none
  private
  public :: hpc_timer_handle, hpc_timer_region, hpc_timer_begin, hpc_timer_end, hpc_timer_work
  public :: hpc_timer_report, hpc_timer_save, hpc_timer_record, hpc_timer_reset, hpc_timer_finish

  ! The kind of the integer that stands for a region.
  integer, parameter :: hpc_timer_handle = c_int32_t

  ! A procedure of this name would clash with the C function's.
  interface hpc_timer_save
    module procedure save_profile
  end interface

  interface
    subroutine hpc_timer_begin(region) bind(c)
      import :: hpc_timer_handle
      integer(hpc_timer_handle), value :: region
    end subroutine

    subroutine hpc_timer_end(region) bind(c)
      import :: hpc_timer_handle
      integer(hpc_timer_handle), value :: region
    end subroutine

    subroutine hpc_timer_work(flops, bytes) bind(c)
      import :: c_double
      real(c_double), value :: flops, bytes
    end subroutine

    subroutine hpc_timer_report() bind(c)
    end subroutine

    subroutine hpc_timer_reset() bind(c)
    end subroutine

    subroutine hpc_timer_finish() bind(c)
    end subroutine

    integer(c_int) function hpc_timer_record() bind(c)
      import :: c_int
    end function

    integer(hpc_timer_handle) function region_at(name, file, line) bind(c, name="hpc_timer_region_at")
      import :: hpc_timer_handle, c_char, c_int
      character(kind=c_char), intent(in) :: name(*), file(*)
      integer(c_int), value :: line
    end function

    integer(c_int) function save_as(path) bind(c, name="hpc_timer_save")
      import :: c_char, c_int
      character(kind=c_char), intent(in) :: path(*)
    end function
  end interface

contains

  ! Trailing blanks are no part of a name, or of a path.
  integer(hpc_timer_handle) function hpc_timer_region(name) result(region)
    character(*), intent(in) :: name
    region = region_at(trim(name)//c_null_char, "(Fortran)"//c_null_char, 0_c_int)
  end function

  subroutine save_profile(path, status)
    character(*), intent(in) :: path
    integer, intent(out), optional :: status
    integer :: outcome
    outcome = save_as(trim(path)//c_null_char)
    if (present(status)) status = outcome
  end subroutine

end module
