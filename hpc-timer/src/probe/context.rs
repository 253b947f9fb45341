//! The context that carries a parent from one thread to another.

use crate::backend;

/// A place in the call tree, from [`context`]. Give it to a probe as `parent =`, on any thread.
///
/// ```
/// let _guard = hpc_timer::region!("assemble");
/// let here: hpc_timer::Context = hpc_timer::context();
/// std::thread::spawn(move || hpc_timer::region!("elements", parent = here, {})).join().unwrap();
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Context(pub(super) backend::Context);

/// The innermost open region of this thread, as a parent for regions on others.
///
/// ```
/// use hpc_timer::region;
///
/// let _guard = region!("assemble");
/// let assemble = hpc_timer::context();
/// std::thread::scope(|scope| {
///     scope.spawn(|| region!("elements", parent = assemble, { /* … */ }));
/// });
/// ```
#[inline]
#[must_use]
pub fn context() -> Context {
    Context(backend::context())
}
