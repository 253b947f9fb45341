//! Between the format's types and those that the recorder and the aggregation work with.
//!
//! A field that is added on either side stops this file compiling, so that neither changes unnoticed.

use super::definitions::{self as file, INCIDENTS};
use crate::aggregate::{self as live, Incident, PathId, RegionId, WorkDeclarations};

/// Both conversions of a struct. Each field is given with the function that converts it to the file,
/// and the one that converts it back, unless it has the same type on both sides.
macro_rules! convert_struct {
    ($live:ident = $file:ident { $($field:ident $(: $to_file:expr, $to_live:expr)?;)+ }) => {
        impl From<live::$live> for file::$file {
            fn from(live::$live { $($field),+ }: live::$live) -> Self {
                Self { $($field $(: $to_file($field))?),+ }
            }
        }

        impl From<file::$file> for live::$live {
            fn from(file::$file { $($field),+ }: file::$file) -> Self {
                Self { $($field $(: $to_live($field))?),+ }
            }
        }
    };
}

/// Both conversions of an enum whose variants have the same names on both sides.
macro_rules! convert_enum {
    ($live:ident = $file:ident { $($variant:ident),+ }) => {
        impl From<live::$live> for file::$file {
            fn from(value: live::$live) -> Self {
                match value { $(live::$live::$variant => Self::$variant),+ }
            }
        }

        impl From<file::$file> for live::$live {
            fn from(value: file::$file) -> Self {
                match value { $(file::$file::$variant => Self::$variant),+ }
            }
        }
    };
}

convert_enum!(Nesting = Nesting { Outermost, InOtherTag, InOtherPath, Recursive });
convert_enum!(CallKind = CallKind { Timed, Resumed, Measured });
convert_enum!(Origin = WorkOrigin { Nothing, Children, Declared });

convert_struct!(Cost = Cost { whole; inside; });
convert_struct!(CounterSlot = Counter { name; slot; schedule; is_sampled; is_on_one_kind_of_core; });
convert_struct!(CallWork = Work { amounts; origins: both, both; });

convert_struct!(Costs = Costs {
    plain: From::from, From::from;
    working: From::from, From::from;
    general: From::from, From::from;
    has_slow_tags; recursive; counted; resolution; count_biases;
});

convert_struct!(PathEntry = Path {
    parent: path_number, PathId;
    region: region_number, RegionId;
});

convert_struct!(Symbols = Symbols {
    regions;
    overflows: each(region_number), each(RegionId);
    paths: each(From::from), each(From::from);
    sources: each(|(path, it)| (path_number(path), it)), each(|(path, it)| (PathId(path), it));
});

convert_struct!(NodePosition = Node {
    path: path_number, PathId;
    enclosing: path_number, PathId;
    parent: |it: Option<PathId>| it.map(path_number), |it: Option<u32>| it.map(PathId);
    nesting: From::from, From::from;
    kind: From::from, From::from;
    is_adopted; folded; is_tagged;
});

convert_struct!(NodeState = NodeState {
    declarations: |it: WorkDeclarations| it.0, WorkDeclarations;
    incidents: incidents_in_file_order, incidents_by_kind;
    open_work: From::from, From::from;
    launches: live::Launches::to_words, live::Launches::from_words;
    crossed; joined; width; outlived_ticks; untimed; is_orphan; dropped_at_once;
});

fn path_number(path: PathId) -> u32 {
    path.0
}

fn region_number(region: RegionId) -> u32 {
    region.0
}

fn both<A, B: From<A>>(pair: [A; 2]) -> [B; 2] {
    pair.map(B::from)
}

fn each<A, B>(convert: fn(A) -> B) -> impl Fn(Vec<A>) -> Vec<B> {
    move |list| list.into_iter().map(convert).collect()
}

fn incidents_in_file_order(by_kind: [u64; Incident::ALL.len()]) -> Vec<u64> {
    let has_any: bool = by_kind.iter().any(|&count| count > 0);
    INCIDENTS.iter().filter(|_| has_any).map(|&kind| by_kind[kind as usize]).collect()
}

fn incidents_by_kind(in_file_order: Vec<u64>) -> [u64; Incident::ALL.len()] {
    let mut by_kind: [u64; Incident::ALL.len()] = [0; Incident::ALL.len()];
    INCIDENTS.iter().zip(in_file_order).for_each(|(&kind, count)| by_kind[kind as usize] = count);
    by_kind
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_incident_has_its_place_in_the_file() {
        let counts: [u64; Incident::ALL.len()] = std::array::from_fn(|kind| 1 + kind as u64);
        assert_eq!(incidents_by_kind(incidents_in_file_order(counts)), counts);
    }
}
