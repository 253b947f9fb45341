//! The parameters that the user gave. The options, a network's file and a sweep all set them by name.

use super::fans::Fans;
use super::quantities::Quantity;
use anyhow::{Context, Result, anyhow, bail, ensure};
use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

const LONGEST_FILE: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Parameter {
    Latency,
    Bandwidth,
    NodeLatency,
    NodeBandwidth,
    Links,
    Buses,
    EagerLimit,
    RanksPerNode,
    Speed,
}

const NUMERIC: [(&str, Parameter, Quantity); 9] = [
    ("latency", Parameter::Latency, Quantity::Time),
    ("bandwidth", Parameter::Bandwidth, Quantity::Bandwidth),
    ("node-latency", Parameter::NodeLatency, Quantity::Time),
    ("node-bandwidth", Parameter::NodeBandwidth, Quantity::Bandwidth),
    ("links", Parameter::Links, Quantity::Count),
    ("buses", Parameter::Buses, Quantity::Count),
    ("eager-limit", Parameter::EagerLimit, Quantity::Bytes),
    ("ranks-per-node", Parameter::RanksPerNode, Quantity::Count),
    ("speed", Parameter::Speed, Quantity::Factor),
];

impl Parameter {
    pub fn name(self) -> &'static str {
        NUMERIC[self as usize].0
    }

    pub fn quantity(self) -> Quantity {
        NUMERIC[self as usize].2
    }
}

/// Which node each rank is on.
#[derive(Clone, PartialEq)]
pub enum Placement {
    Fill,
    Interleave,
    List(Vec<u32>),
}

#[derive(Clone, Default, PartialEq)]
pub struct Settings {
    values: BTreeMap<Parameter, f64>,
    pub is_half_duplex: bool,
    pub placement: Option<Placement>,
    pub fans: Fans,
    /// The factors of single regions, by the names that the user gave.
    pub speeds: BTreeMap<String, f64>,
}

/// A parameter's name in its usual spelling, and the region's in `speed:REGION`.
fn split_name(name: &str) -> (String, Option<&str>) {
    let (name, region) = name.split_once(':').map_or((name, None), |it| (it.0, Some(it.1.trim())));
    (name.trim().trim_start_matches("--").to_lowercase().replace(['_', ' '], "-"), region)
}

impl Settings {
    pub fn get(&self, parameter: Parameter) -> Option<f64> {
        self.values.get(&parameter).copied()
    }

    pub fn with(mut self, parameters: &[Parameter], value: f64) -> Self {
        self.values.extend(parameters.iter().map(|&it| (it, value)));
        self
    }

    /// The same machine with a network that takes no time.
    pub fn ideal(self) -> Self {
        use Parameter::*;
        self.with(&[Latency, NodeLatency], 0.0)
            .with(&[Bandwidth, NodeBandwidth, Links, Buses], f64::INFINITY)
    }

    /// The kind of value that the parameter takes, if that is a number.
    pub fn quantity_of(name: &str) -> Option<Quantity> {
        NUMERIC.iter().find(|it| it.0 == split_name(name).0).map(|it| it.2)
    }

    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let (key, region): (String, Option<&str>) = split_name(name);
        let wrong = |cause: &str| anyhow!("{} cannot be `{value}`: {cause}", name.trim());
        let word: String = value.trim().to_lowercase();
        match (&*key, region, NUMERIC.iter().find(|it| it.0 == key)) {
            ("speed", Some(region), _) => {
                _ = self
                    .speeds
                    .insert(region.to_owned(), Quantity::Factor.parse(value).map_err(wrong)?)
            }
            (_, None, Some(&(_, parameter, quantity))) => {
                _ = self.values.insert(parameter, quantity.parse(value).map_err(wrong)?)
            }
            ("duplex", None, _) if word == "full" || word == "half" => {
                self.is_half_duplex = word == "half"
            }
            ("duplex", None, _) => return Err(wrong("it takes `full` or `half`")),
            ("placement", None, _) => {
                let list =
                    || word.split(',').map(|it| it.trim().parse()).collect::<Result<Vec<u32>, _>>();
                self.placement = Some(match &*word {
                    "fill" => Placement::Fill,
                    "interleave" => Placement::Interleave,
                    _ => Placement::List(list().map_err(|_| {
                        wrong("it takes `fill`, `interleave`, or each rank's node, such as 0,0,1,1")
                    })?),
                });
            }
            _ => match Fans::operation(&key).filter(|_| region.is_none()) {
                Some(operation) => self.fans.set(operation, value).map_err(wrong)?,
                None => bail!(
                    "`{}` is no parameter. There are {}, speed:REGION, duplex, placement, and the name of each \
                     collective, such as allreduce",
                    name.trim(),
                    NUMERIC.map(|it| it.0).join(", ")
                ),
            },
        }
        Ok(())
    }

    /// Takes a file with a `name = value` on each line.
    pub fn read(&mut self, path: &Path) -> Result<()> {
        let (mut bytes, name) = (Vec::new(), path.display());
        std::fs::File::open(path)
            .and_then(|file| file.take(LONGEST_FILE + 1).read_to_end(&mut bytes))
            .with_context(|| format!("cannot read {name}"))?;
        ensure!(
            bytes.len() as u64 <= LONGEST_FILE,
            "{name} is longer than 1 MiB, and so describes no network"
        );
        let text: String = String::from_utf8(bytes)
            .ok()
            .filter(|it| !it.contains('\0'))
            .with_context(|| format!("{name} is not UTF-8 text: save it in that encoding"))?;
        let mut seen: BTreeMap<(String, Option<&str>), usize> = BTreeMap::new();
        let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
        for (number, line) in (1..).zip(lines) {
            let line: &str = without_comment(line).trim();
            if line.is_empty() {
                continue;
            }
            let unquoted = |text| str::trim(text).trim_matches(['"', '\'', '“', '”', '‘', '’']);
            let pair: Result<(&str, &str)> =
                line.rsplit_once('=').context("it is not of the form `latency = 1us`");
            pair.and_then(|(key, value)| {
                if let Some(earlier) = seen.insert(split_name(unquoted(key)), number) {
                    bail!("{} is set on line {earlier} too", key.trim());
                }
                self.set(unquoted(key), unquoted(value))
            })
            .with_context(|| format!("{name}, line {number}"))?;
        }
        ensure!(!seen.is_empty(), "{name} sets nothing; its lines are such as `latency = 1us`");
        Ok(())
    }
}

/// A `#` inside a region's name, which stands before the `=`, begins no comment.
fn without_comment(line: &str) -> &str {
    let from: usize =
        if line.trim_start().starts_with('#') { 0 } else { line.find('=').unwrap_or(0) };
    line[from..].find('#').map_or(line, |at| &line[..from + at])
}
