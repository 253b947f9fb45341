//! What the figures should be, by brute force: it keeps every call, and sums them when asked.

pub type Region = (&'static str, Option<&'static str>);

#[derive(Clone, Default)]
pub struct Call {
    /// With recursion folded. Its last element is this call's region.
    pub path: Vec<Region>,
    /// The calls that were open around it, outermost first.
    pub enclosing: Vec<usize>,
    pub open: bool,
    /// False once a reset has come after its end.
    pub counts: bool,
    pub inclusive: u64,
    pub exclusive: u64,
    pub declared: [Option<f64>; 2],
}

#[derive(Default)]
pub struct Oracle {
    pub calls: Vec<Call>,
    pub stack: Vec<usize>,
    pub paused: bool,
    pub abandoned: u64,
}

#[derive(Debug, PartialEq)]
pub struct Figures {
    pub calls: u64,
    pub outermost: u64,
    pub inclusive: u64,
    pub exclusive: u64,
    pub open: bool,
    pub work: [Option<f64>; 2],
}

impl Oracle {
    pub fn enter(&mut self, region: Region) -> Option<usize> {
        if self.paused {
            return None;
        }
        let mut path = self.stack.last().map_or(vec![], |&top| self.calls[top].path.clone());
        match path.iter().position(|&ancestor| ancestor == region) {
            Some(at) => path.truncate(at + 1),
            None => path.push(region),
        }
        let enclosing = self.stack.clone();
        self.calls.push(Call { path, enclosing, open: true, counts: true, ..Call::default() });
        self.stack.push(self.calls.len() - 1);
        self.stack.last().copied()
    }

    pub fn exit(&mut self, call: usize) {
        if let Some(depth) = self.stack.iter().position(|&open| open == call) {
            self.abandoned += (self.stack.len() - depth - 1) as u64;
            self.stack.drain(depth..).for_each(|closed| self.calls[closed].open = false);
        }
    }

    pub fn declare(&mut self, call: usize, work: [Option<f64>; 2]) {
        let call = &mut self.calls[call];
        for (declared, amount) in call.declared.iter_mut().zip(work) {
            if let Some(amount) = amount.filter(|_| call.open) {
                *declared = Some(declared.unwrap_or(0.0) + amount);
            }
        }
    }

    pub fn advance(&mut self, ticks: u64) {
        if let Some(&top) = self.stack.last().filter(|_| !self.paused) {
            self.calls[top].exclusive += ticks;
            self.stack.iter().for_each(|&open| self.calls[open].inclusive += ticks);
        }
    }

    pub fn reset(&mut self) {
        self.abandoned = 0;
        for call in &mut self.calls {
            (call.counts, call.inclusive, call.exclusive) = (call.open, 0, 0);
            call.declared = [None; 2];
        }
    }

    /// The figures of the chosen calls, and the durations of the finished outermost ones.
    pub fn figures(&self, chosen: impl Fn(&Call) -> bool) -> (Figures, Vec<u64>) {
        let all = || self.calls.iter().enumerate().filter(|(_, call)| call.counts && chosen(call));
        let outermost =
            || all().filter(|(_, call)| !call.enclosing.iter().any(|&it| chosen(&self.calls[it])));
        let figures = Figures {
            calls: all().count() as u64,
            outermost: outermost().count() as u64,
            inclusive: outermost().map(|(_, call)| call.inclusive).sum(),
            exclusive: all().map(|(_, call)| call.exclusive).sum(),
            open: all().any(|(_, call)| call.open),
            work: [0, 1].map(|kind| sum(outermost().map(|(call, _)| self.work(call, kind)))),
        };
        let finished = outermost().filter(|(_, call)| !call.open);
        (figures, finished.map(|(_, call)| call.inclusive).collect())
    }

    fn work(&self, call: usize, kind: usize) -> Option<f64> {
        // An open call's work is not seen from a caller whose path is open more than once.
        let path = &self.calls[call].path;
        let reopened = |path: &Vec<Region>| {
            self.stack.iter().filter(|&&it| self.calls[it].path == *path).count() > 1
        };
        let seen = |child: &Call| {
            let recursive = child.enclosing.iter().any(|&it| self.calls[it].path == child.path);
            child.counts && !(child.open && (recursive || reopened(path)))
        };
        let children = (call + 1..self.calls.len())
            .filter(|&it| self.calls[it].enclosing.last() == Some(&call) && seen(&self.calls[it]));
        self.calls[call].declared[kind].or_else(|| sum(children.map(|it| self.work(it, kind))))
    }
}

fn sum(amounts: impl Iterator<Item = Option<f64>>) -> Option<f64> {
    amounts.flatten().reduce(|a, b| a + b)
}
