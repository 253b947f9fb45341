//! Finds a function's own path when another attribute has moved its body, and the probe with it.

use hpc_timer_data::profile::names::{self_type_and_trait, split_outside_brackets};

/// Where, and under which name, the user wrote a function.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Written {
    pub(crate) module: &'static str,
    pub(crate) name: &'static str,
    /// What tells it from other functions of this name in this module.
    pub(crate) fingerprint: u32,
}

impl Written {
    /// `path` is that of the function which now holds the body. The answer is `None` if that path
    /// should stay: the body has not moved, or an attribute has made copies with names of their own.
    pub(super) fn own_path(&self, path: &str) -> Option<String> {
        let segments: Vec<&str> = split_outside_brackets(path, "::");
        let (holder, outer) = segments.split_last()?;
        if self.is_own_name(holder) {
            return None;
        }
        // An inner function cannot take `self`, so a method's body moves to a trait or a type that
        // is defined inside the method, or else to a hidden method beside it.
        let through_owner = || {
            let (self_type, of_trait) = self_type_and_trait(outer.last()?)?;
            of_trait.into_iter().chain([self_type]).find_map(|it| self.enclosing_function(it))
        };
        let beside = || {
            let is_hidden: bool = holder.starts_with('_') && holder.contains(self.name);
            is_hidden.then(|| format!("{}::{}", outer.join("::"), self.name))
        };
        self.enclosing_function(path).or_else(through_owner).or_else(beside)
    }

    /// The path of this function, if the item at `path` is defined somewhere inside it.
    fn enclosing_function(&self, path: &str) -> Option<String> {
        let segments: Vec<&str> = split_outside_brackets(path, "::");
        let (_, outer) = segments.split_last()?;
        // A module often has the name of its main function, and must not be taken for it.
        let modules: usize =
            outer.iter().zip(self.module.split("::")).take_while(|(a, b)| *a == b).count();
        let at: usize = outer.iter().rposition(|segment| self.is_own_name(segment))?;
        (at >= modules).then(|| outer[..=at].join("::"))
    }

    fn is_own_name(&self, segment: &str) -> bool {
        segment.trim_start_matches("r#") == self.name
    }
}
