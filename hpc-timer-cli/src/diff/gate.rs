//! Judges the changes against `--fail-above`. There are three answers: slower, not slower, and cannot tell.

use super::compare::Change;
use super::metric::Metric;

pub struct Gate<'a> {
    pub limit_percent: f64,
    /// A path of less weight is not judged.
    pub least_weight: f64,
    pub metric: &'a Metric,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    /// The rise is under the limit, or the path is not one to judge.
    Passed,
    Regressed,
    CannotTell(Doubt),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Doubt {
    /// The rise is over the limit, but chance could have made it.
    OverButNoisy,
    /// The rise is under the limit, but the noise could hide one that is over it.
    UnderButNoisy,
    /// The rise is under the limit, but nothing shows how large the noise is.
    NoRepeats,
    /// Some run has no true value for the path.
    Lacking,
    /// The median call passes, but there are more calls than the limit allows for.
    MoreCalls,
}

impl Gate<'_> {
    /// Whether the path is large enough to matter, and its measured rise is over the limit.
    pub fn is_over(&self, change: &Change) -> bool {
        self.matters(change) && change.exceeds(change.rise(), self.limit_percent)
    }

    fn matters(&self, change: &Change) -> bool {
        change.larger(|it| it.weight) >= self.least_weight
    }

    pub fn judge(&self, change: &Change) -> Verdict {
        let Some((old, new)) = change.old.zip(change.new) else { return Verdict::Passed };
        if !self.matters(change) || change.differs_in_width() {
            return Verdict::Passed;
        }
        let has_more_calls: bool = 100.0 * (new.calls - old.calls) > self.limit_percent * old.calls;
        // No two runs agree by chance, so this is an exact count, or the same run on both sides.
        let is_exactly_alike: bool = (old.value, old.weight) == (new.value, new.weight);
        let doubt: Doubt = match change.may_hide {
            _ if change.is_lacking() => Doubt::Lacking,
            _ if self.is_over(change) && change.is_noise() => Doubt::OverButNoisy,
            _ if self.is_over(change) => return Verdict::Regressed,
            _ if *self.metric == Metric::Median && has_more_calls => Doubt::MoreCalls,
            Some(hidden) if change.exceeds(change.rise() + hidden, self.limit_percent) => {
                Doubt::UnderButNoisy
            }
            None if !is_exactly_alike => Doubt::NoRepeats,
            _ => return Verdict::Passed,
        };
        Verdict::CannotTell(doubt)
    }

    /// The words for a rise over the limit, as in `slower by more than 5%`.
    pub fn over_limit(&self) -> String {
        match self.metric {
            Metric::Total | Metric::Median => {
                format!("slower by more than {}%", self.limit_percent)
            }
            Metric::Counter(name) => format!("up by more than {}% in {name}", self.limit_percent),
        }
    }

    /// Explains a doubt about the paths with these names, in sentences.
    pub fn explain(&self, doubt: Doubt, names: &str) -> String {
        let over: String = self.over_limit();
        match doubt {
            Doubt::OverButNoisy => {
                format!("inconclusive, as {over} but within the noise: {names}. Give more repeats.")
            }
            Doubt::UnderButNoisy => {
                format!("so noisy that they could be {over} unseen: {names}. Give more repeats.")
            }
            Doubt::NoRepeats => format!(
                "without repeats the noise is unknown, so these could be {over} unseen: {names}. Give a \
                 folder of repeats on each side."
            ),
            Doubt::Lacking if *self.metric == Metric::Median => {
                format!("in some run no call finished, so these have no median: {names}.")
            }
            Doubt::Lacking => format!("in some run not all calls were counted: {names}."),
            Doubt::MoreCalls => format!(
                "called over {}% more often, which a median does not show: {names}.",
                self.limit_percent
            ),
        }
    }
}

impl Doubt {
    pub const ALL: [Self; 5] =
        [Self::OverButNoisy, Self::UnderButNoisy, Self::NoRepeats, Self::Lacking, Self::MoreCalls];
}
