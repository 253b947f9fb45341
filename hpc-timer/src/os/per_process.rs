//! A static of which each forked child gets a fresh one.
//!
//! The parent's value may be half changed, or locked by a thread that the child does not have. So the child
//! leaves it where it lies.

use super::forks;
use super::published::Published;
use std::sync::OnceLock;

pub(crate) struct PerProcess<T: 'static>(Published<Version<T>>);

struct Version<T: 'static> {
    /// How many forks lie between the first process and the one that this belongs to.
    generation: u32,
    value: OnceLock<T>,
    inherited: Option<&'static T>,
}

impl<T: Send + Sync> PerProcess<T> {
    pub(crate) const fn new() -> Self {
        Self(Published::empty())
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> Option<&'static T> {
        self.0.get().filter(|it| it.generation == forks::generation())?.value.get()
    }

    /// `make` is given the value of the nearest process above this one that had any.
    pub(crate) fn get_or_init(&self, make: impl FnOnce(Option<&'static T>) -> T) -> &'static T {
        loop {
            let (latest, generation) = (self.0.get(), forks::generation());
            if let Some(own) = latest.filter(|it| it.generation == generation) {
                return own.value.get_or_init(|| make(own.inherited));
            }
            let inherited: Option<&T> = latest.and_then(|it| it.value.get().or(it.inherited));
            let fresh = Version { generation, value: OnceLock::new(), inherited };
            self.0.replace(latest, Box::leak(Box::new(fresh)));
        }
    }
}
