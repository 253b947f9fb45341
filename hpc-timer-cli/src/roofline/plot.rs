//! The roofline as a log-log plot in SVG.

use super::model::{Placed, Roofs};
use crate::output::listed;
use crate::svg::{escape, line, shortened, text};
use hpc_timer_data::view::style::{counted, three_digits};

const HEIGHT: f64 = 600.0;
/// The left, top, right and bottom of the plotting area. The key stands to its right.
const AREA: [f64; 4] = [70.0, 56.0, 730.0, 544.0];
const RADIUS: f64 = 8.5;

const STYLE: &str = include_str!("plot.css");

/// Where the plot will be seen.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    File,
    /// The page shrinks the plot to fit, and so writes the key itself.
    Page,
}

impl Form {
    /// So many of the longest regions get a number. In a file, that is as many as the key has room for.
    pub fn most_numbered(self) -> usize {
        if self == Self::File { 24 } else { 60 }
    }

    fn width(self) -> f64 {
        if self == Self::File { 1040.0 } else { AREA[2] + 10.0 }
    }
}

/// Maps a value to pixels, by its logarithm.
struct Axis {
    logs: [f64; 2],
    pixels: [f64; 2],
}

impl Axis {
    fn around(values: impl Iterator<Item = f64>, pixels: [f64; 2]) -> Self {
        let logs = values.map(|value| value.log10().clamp(-12.0, 12.0));
        let (low, high) = logs.fold((12.0, -12.0), |(low, high), it| (it.min(low), it.max(high)));
        Self { logs: [low - 0.25, high + 0.25], pixels }
    }

    fn at(&self, value: f64) -> f64 {
        let ([low, high], [from, to]) = (self.logs, self.pixels);
        from + (to - from) * (value.log10().clamp(low, high) - low) / (high - low)
    }

    fn ends(&self) -> [f64; 2] {
        self.logs.map(|log| 10_f64.powf(log))
    }

    /// The powers of ten, each with its pixel.
    fn ticks(&self) -> impl Iterator<Item = (String, f64)> {
        (self.logs[0].ceil() as i32..=self.logs[1].floor() as i32).map(|decade| {
            let (value, digits): (f64, usize) = (10_f64.powi(decade), (-decade).max(0) as usize);
            let text =
                if decade.abs() <= 4 { format!("{value:.digits$}") } else { format!("1e{decade}") };
            (text, self.at(value))
        })
    }
}

struct Plot<'a> {
    roofs: &'a Roofs<'a>,
    form: Form,
    /// Flops per byte, and GFLOP/s.
    x: Axis,
    y: Axis,
}

pub fn draw(title: &str, roofs: &Roofs<'_>, placed: &[Placed<'_>], form: Form) -> String {
    let position = |it: &Placed<'_>| Some([it.intensity()?, it.flops? / 1e9]);
    let all: Vec<(&Placed<'_>, [f64; 2])> =
        placed.iter().filter_map(|it| Some((it, position(it)?))).collect();
    let points = &all[..all.len().min(form.most_numbered())];
    let threads: f64 = all.iter().map(|(it, _)| it.threads.round()).fold(1.0, f64::max);
    let peak: f64 = roofs.peak.on(threads);
    let ridges = roofs.machine.levels.iter().map(|level| peak / level.bytes.on(threads));
    let [left, top, right, bottom] = AREA;
    let plot = Plot {
        roofs,
        form,
        x: Axis::around(
            all.iter().map(|it| it.1[0]).chain(ridges.flat_map(|it| [it / 2.0, it * 2.0])),
            [left, right],
        ),
        y: Axis::around(
            all.iter().map(|it| it.1[1]).chain([peak / 3e10, peak / 1e9]),
            [bottom, top],
        ),
    };

    let title: String = shortened(title, (form.width() / 9.5) as usize);
    let mut parts: Vec<String> = vec![text("title", [left, 24.0], &title)];
    parts.extend(plot.grid());
    if threads > 1.0 {
        parts.extend(plot.roof(1.0, false));
    }
    parts.extend(plot.roof(threads, true));
    parts.extend(
        all[points.len()..]
            .iter()
            .map(|(it, position)| point(it, *position, &dot(plot.at(*position)))),
    );
    parts.extend(plot.points(points));
    let footer: [Option<String>; 3] = [
        (threads > 1.0).then(|| "dashed: the roofs of one thread".to_owned()),
        (all.len() > points.len())
            .then(|| format!("{} shorter regions have no number", all.len() - points.len())),
        note_on_unplotted(placed).filter(|_| form == Form::File),
    ];
    let footer: Vec<String> = footer.into_iter().flatten().collect();
    parts.push(text("faint", [left, HEIGHT + 4.0], &shortened(&footer.join(" · "), 160)));
    let [width, height] = [form.width(), HEIGHT + 12.0];
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"roofline\" width=\"{width}\" height=\"{height}\" \
         viewBox=\"0 0 {width} {height}\" role=\"img\">\n<style>\n{STYLE}</style>\n\
         <rect class=\"paper\" width=\"100%\" height=\"100%\"/>\n{}\n</svg>\n",
        parts.join("\n")
    )
}

impl Plot<'_> {
    fn at(&self, [intensity, rate]: [f64; 2]) -> [f64; 2] {
        [self.x.at(intensity), self.y.at(rate)]
    }

    fn grid(&self) -> Vec<String> {
        let [left, top, right, bottom] = AREA;
        let upright = self.x.ticks().flat_map(|(label, x)| {
            [line("grid", [x, top], [x, bottom]), text("middle", [x, bottom + 18.0], &label)]
        });
        let level = self.y.ticks().flat_map(|(label, y)| {
            [line("grid", [left, y], [right, y]), text("end", [left - 8.0, y + 4.0], &label)]
        });
        let side: String = text("middle", [-top.midpoint(bottom), 20.0], "GFLOP/s");
        let titles = [
            text("middle", [left.midpoint(right), bottom + 42.0], "flops per byte"),
            format!(r#"<g transform="rotate(-90)">{side}</g>"#),
        ];
        upright.chain(level).chain(titles).collect()
    }

    fn roof(&self, threads: f64, is_main: bool) -> Vec<String> {
        let dashed: &str = if is_main { "" } else { " dashed" };
        let (peak, [least, most]) = (self.roofs.peak.on(threads) / 1e9, self.x.ends());
        let mut parts: Vec<String> = Vec::new();
        for (at, level) in self.roofs.machine.levels.iter().enumerate() {
            let (class, bandwidth) =
                (format!("roof level{at}{dashed}"), level.bytes.on(threads) / 1e9);
            let start: f64 = least.max(self.y.ends()[0] / bandwidth).min(peak / bandwidth);
            let ridge: [f64; 2] = self.at([peak / bandwidth, peak]);
            parts.push(line(&class, self.at([start, start * bandwidth]), ridge));
            parts.push(line(&format!("roof peak{dashed}"), ridge, self.at([most, peak])));
            if is_main {
                // The roofs of caches can lie too close together to be labelled where they are.
                let [x, y] = [AREA[0] + 135.0 * at as f64, AREA[1] - 12.0];
                let label =
                    format!("{} {} GB/s", shortened(&level.name, 8), three_digits(bandwidth));
                parts.push(line(&class, [x, y], [x + 16.0, y]));
                parts.push(text("faint", [x + 21.0, y + 4.0], &label));
            }
        }
        let (precision, on) = (self.roofs.precision, counted(threads as u64, "thread"));
        let label: String = format!("{precision} peak on {on}: {} GFLOP/s", three_digits(peak));
        parts.extend(
            is_main.then(|| text("faint end", [AREA[2] - 6.0, self.y.at(peak) - 7.0], &label)),
        );
        parts
    }

    /// Draws each region as a dot, with a numbered badge near it and a line in the key.
    fn points(&self, points: &[(&Placed<'_>, [f64; 2])]) -> Vec<String> {
        let dots: Vec<[f64; 2]> = points.iter().map(|(_, position)| self.at(*position)).collect();
        let mut taken: Vec<[f64; 2]> = dots.clone();
        let mut parts: Vec<String> = Vec::new();
        for (at, (&(placed, position), &place)) in points.iter().zip(&dots).enumerate() {
            let beside: [f64; 2] = free_place(place, &taken);
            taken.push(beside);
            let badge = |[x, y]: [f64; 2]| {
                let number: String = text("number", [x, y + 3.5], &(at + 1).to_string());
                format!(r#"<circle class="badge" cx="{x:.1}" cy="{y:.1}" r="{RADIUS}"/>{number}"#)
            };
            let key_y: f64 = AREA[1] + 8.0 + 20.5 * at as f64;
            let mut shapes: Vec<String> =
                vec![line("leader", place, beside), dot(place), badge(beside)];
            let in_key: [String; 3] = [
                badge([AREA[2] + 26.0, key_y]),
                text("", [AREA[2] + 40.0, key_y + 4.0], &shortened(&placed.label, 23)),
                text(
                    "faint end",
                    [self.form.width() - 8.0, key_y + 4.0],
                    &shortened(&share(placed), 18),
                ),
            ];
            shapes.extend(in_key.into_iter().filter(|_| self.form == Form::File));
            parts.push(point(placed, position, &shapes.concat()));
        }
        parts
    }
}

fn dot([x, y]: [f64; 2]) -> String {
    format!(r#"<circle class="dot" cx="{x:.1}" cy="{y:.1}" r="3.5"/>"#)
}

/// It is not escaped.
pub fn share(placed: &Placed<'_>) -> String {
    let digits: usize = (placed.reached < 0.0995).into();
    format!("{:.digits$}% of {}", 100.0 * placed.reached, placed.bound_name())
}

pub fn class(placed: &Placed<'_>) -> &'static str {
    if placed.bound.is_some() { "bandwidth" } else { "compute" }
}

/// Names the regions that have no place in the plot, in a sentence without its full stop.
pub fn note_on_unplotted(placed: &[Placed<'_>]) -> Option<String> {
    let labels: Vec<&String> =
        placed.iter().filter(|it| it.intensity().is_none()).map(|it| &it.label).collect();
    (!labels.is_empty()).then(|| {
        format!(
            "without a point, since they declare only flops or only bytes: {}",
            listed(labels.iter())
        )
    })
}

/// A region's shapes, with its figures for a tooltip.
fn point(placed: &Placed<'_>, position: [f64; 2], shapes: &str) -> String {
    let (name, share, [intensity, rate]) =
        (escape(&placed.label), escape(&share(placed)), position.map(three_digits));
    let class: &str = class(placed);
    let title: String =
        format!("<title>{name}: {intensity} flop/B, {rate} GFLOP/s, {share}</title>");
    format!(r#"<g class="point {class}" data-region="{}">{title}{shapes}</g>"#, placed.region)
}

/// The nearest place around a dot where a badge covers nothing.
fn free_place([x, y]: [f64; 2], taken: &[[f64; 2]]) -> [f64; 2] {
    let is_free = |it: &[f64; 2]| {
        let is_inside: bool =
            (AREA[0]..AREA[2]).contains(&it[0]) && (AREA[1]..AREA[3]).contains(&it[1]);
        is_inside
            && taken.iter().all(|other| (it[0] - other[0]).hypot(it[1] - other[1]) > 2.1 * RADIUS)
    };
    let around = |step: u8| {
        let (radius, turn) = (2.2 * RADIUS * f64::from(1 + step / 12), f64::from(step % 12));
        // Right, left, and then ever further from the level.
        let angle: f64 =
            (turn / 2.0).floor() * std::f64::consts::FRAC_PI_6 + turn % 2.0 * std::f64::consts::PI;
        [x + radius * angle.cos(), y + radius * angle.sin()]
    };
    (0..96).map(around).find(is_free).unwrap_or([x, y])
}
