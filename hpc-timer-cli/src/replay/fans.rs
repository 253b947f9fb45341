//! What a collective costs: a fan-in and a fan-out, each some number of messages long.

use crate::execution::{Collective, Sizes};
use hpc_timer_data::trace::mpi::operation::{self, NAMES};

/// How many messages long a fan is.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Nothing,
    One,
    /// One for each other rank.
    Linear,
    /// One for each stage of a binary tree.
    Tree,
}

/// Which of the ranks' sizes its messages have.
#[derive(Clone, Copy, PartialEq)]
enum Size {
    Least,
    Mean,
    Most,
    TwiceMost,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Fan(Shape, Size);

/// The fan-in and the fan-out of each operation, by its number.
#[derive(Clone, PartialEq)]
pub struct Fans([[Fan; 2]; NAMES.len()]);

impl Default for Fans {
    /// The table of Dimemas.
    fn default() -> Self {
        use operation::*;
        let (none, tree) = (Fan(Shape::Nothing, Size::Most), |size: Size| Fan(Shape::Tree, size));
        Self(std::array::from_fn(|number| match number as u8 {
            BARRIER => [Fan(Shape::Linear, Size::Most); 2],
            BCAST => [tree(Size::Most), none],
            GATHER | GATHERV => [tree(Size::Mean), none],
            SCATTER | SCATTERV => [none, tree(Size::Mean)],
            ALLGATHER | ALLGATHERV => [tree(Size::Mean); 2],
            ALLTOALL | ALLTOALLV | ALLTOALLW => [tree(Size::Mean), tree(Size::Most)],
            REDUCE => [tree(Size::TwiceMost), none],
            ALLREDUCE => [tree(Size::TwiceMost), tree(Size::Most)],
            REDUCE_SCATTER | REDUCE_SCATTER_BLOCK => [tree(Size::TwiceMost), tree(Size::Least)],
            _ => [tree(Size::Most); 2],
        }))
    }
}

impl Fans {
    /// The number of the operation with this name, such as `allreduce` or `MPI_Allreduce`.
    pub fn operation(name: &str) -> Option<usize> {
        let name: &str = name.strip_prefix("mpi-").unwrap_or(name);
        NAMES.iter().position(|it| it.replace('_', "-") == name)
    }

    /// Takes a fan-in and a fan-out, such as `log:max, 0`.
    pub fn set(&mut self, operation: usize, text: &str) -> Result<(), &'static str> {
        const EXPECTED: &str = "it takes a fan-in and a fan-out, such as log:max,0. Each is 0, 1, lin or \
                                log, with :min, :mean, :max or :2max for its size";
        let fan = |text: &str| {
            let (shape, size) = text.split_once(':').unwrap_or((text, "max"));
            let shapes = [
                ("0", Shape::Nothing),
                ("1", Shape::One),
                ("lin", Shape::Linear),
                ("log", Shape::Tree),
            ];
            let sizes = [
                ("min", Size::Least),
                ("mean", Size::Mean),
                ("max", Size::Most),
                ("2max", Size::TwiceMost),
            ];
            let is = |word: &str, text: &str| text.trim().eq_ignore_ascii_case(word);
            Some(Fan(
                shapes.iter().find(|it| is(it.0, shape))?.1,
                sizes.iter().find(|it| is(it.0, size))?.1,
            ))
        };
        let both =
            text.split_once(',').and_then(|(inward, outward)| Some([fan(inward)?, fan(outward)?]));
        self.0[operation] = both.ok_or(EXPECTED)?;
        Ok(())
    }

    /// How many latencies the collective takes, and how many bytes pass one after another.
    pub fn length(&self, collective: &Collective, buses: Option<u32>) -> (f64, f64) {
        let ranks = collective.parts.len() as u64;
        let of_fan = |Fan(shape, size): Fan, sizes: &Sizes| {
            let messages: f64 = match shape {
                Shape::Nothing => 0,
                Shape::One => 1,
                Shape::Linear => ranks - 1,
                Shape::Tree => {
                    let reached = (0..).map(|stage| 1_u64 << stage).take_while(|&it| it < ranks);
                    let transfers = reached.map(|it| it.min(ranks - it));
                    transfers.map(|it| buses.map_or(1, |buses| it.div_ceil(buses.into()))).sum()
                }
            } as f64;
            let bytes: f64 = match size {
                Size::Least => sizes.least as f64,
                Size::Mean => sizes.mean(),
                Size::Most => sizes.most as f64,
                Size::TwiceMost => 2.0 * sizes.most as f64,
            };
            (messages, messages * bytes)
        };
        let [inward, outward] = [0, 1].map(|way| {
            of_fan(self.0[usize::from(collective.operation)][way], &collective.sizes[way])
        });
        (inward.0 + outward.0, inward.1 + outward.1)
    }
}
