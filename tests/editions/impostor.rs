//! A dependency that is renamed to `core` or to `std`, and has none of their items.

#![no_std]
#![crate_type = "rlib"]
