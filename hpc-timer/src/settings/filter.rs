//! The patterns of `HPC_TIMER_FILTER`.

/// Globs with commas between: `*` is any text, `?` any one character, and a leading `-` excludes.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Patterns(pub(crate) Vec<Pattern>);

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Pattern {
    pub(crate) excludes: bool,
    pub(crate) glob: String,
}

impl Patterns {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let pattern = |text: &str| -> Option<Pattern> {
            let glob: &str = text.strip_prefix('-').unwrap_or(text).trim_start();
            let balanced: bool = glob.matches('[').count() == glob.matches(']').count();
            let pattern = Pattern { excludes: text.starts_with('-'), glob: glob.to_owned() };
            (balanced && !glob.is_empty()).then_some(pattern)
        };
        let texts = text.split(',').map(str::trim).filter(|text| !text.is_empty());
        texts.map(pattern).collect::<Option<Vec<Pattern>>>().filter(|it| !it.is_empty()).map(Self)
    }
}

#[cfg(recording)]
impl Pattern {
    pub(crate) fn text(&self) -> String {
        format!("{}{}", if self.excludes { "-" } else { "" }, self.glob)
    }

    pub(crate) fn matches(&self, name: &str) -> bool {
        let name: Vec<char> = name.chars().collect();
        // `reached[n]`: whether the glob so far can match the first `n` characters.
        let mut reached: Vec<bool> = (0..=name.len()).map(|length| length == 0).collect();
        for symbol in self.glob.chars() {
            if symbol == '*' {
                (1..reached.len()).for_each(|at| reached[at] |= reached[at - 1]);
            } else {
                for at in (0..name.len()).rev() {
                    reached[at + 1] = reached[at] && (symbol == '?' || symbol == name[at]);
                }
                reached[0] = false;
            }
        }
        reached[name.len()]
    }
}

#[cfg(all(test, recording))]
mod tests {
    use super::*;

    #[test]
    fn globs_match_whole_names() {
        for (glob, name, matches) in [
            ("solver::*", "solver::cg::step", true),
            ("*::len", "Grid::len", true),
            ("*::len", "Grid::length", false),
            ("a*b*c", "abbcbc", true),
            ("?据", "数据", true),
            ("?", "", false),
            ("Solve", "solve", false),
            ("smooth[?]", "smooth[2]", true),
        ] {
            assert_eq!(Patterns::parse(glob).unwrap().0[0].matches(name), matches, "{glob} {name}");
        }
    }

    #[test]
    fn a_bad_pattern_spoils_the_whole_filter() {
        let texts = |it: Patterns| it.0.iter().map(Pattern::text).collect::<Vec<_>>();
        assert_eq!(Patterns::parse(" a b , - c,").map(texts).unwrap(), ["a b", "-c"]);
        assert_eq!(["a,-", "a[", ","].map(Patterns::parse), [None, None, None]);
    }
}
