//! Puts the page's markup, styles, scripts and data together as one file.

use serde_json::Value;

const PAGE: &str = include_str!("page/index.html");
const STYLES: [&str; 3] = [
    include_str!("page/theme.css"),
    include_str!("page/layout.css"),
    include_str!("page/charts.css"),
];
/// The page's modules. Each comes after those that it imports, and no two export the same name.
const MODULES: &[&str] = &[
    include_str!("page/dom.js"),
    include_str!("page/data.js"),
    include_str!("page/view.js"),
    include_str!("page/selection.js"),
    include_str!("page/colours.js"),
    include_str!("page/tip.js"),
    include_str!("page/grid.js"),
    include_str!("page/charts.js"),
    include_str!("page/samples.js"),
    include_str!("page/timeline/time.js"),
    include_str!("page/timeline/tracks.js"),
    include_str!("page/timeline/things.js"),
    include_str!("page/timeline/marked.js"),
    include_str!("page/timeline/scene.js"),
    include_str!("page/timeline/paint.js"),
    include_str!("page/timeline/pointer.js"),
    include_str!("page/timeline/keys.js"),
    include_str!("page/timeline/section.js"),
    include_str!("page/summary.js"),
    include_str!("page/flame.js"),
    include_str!("page/rows.js"),
    include_str!("page/table.js"),
    include_str!("page/details.js"),
    include_str!("page/heat.js"),
    include_str!("page/roofline.js"),
    include_str!("page/waits.js"),
    include_str!("page/calls.js"),
    include_str!("page/matrix.js"),
    include_str!("page/main.js"),
];

/// Writes JSON without any `<`, so that nothing in it can close the script element around it.
pub fn script_safe(data: &Value) -> String {
    data.to_string().replace('<', r"\u003c")
}

/// `data` comes from `script_safe`, and `plot` is the roofline's SVG.
pub fn assemble(data: &str, plot: &str) -> String {
    let fill = |line: &str| match line.trim() {
        "<!-- style -->" => format!("<style>\n{}</style>\n", STYLES.concat()),
        "<!-- roofline -->" => plot.to_owned(),
        "<!-- data -->" => {
            format!("<script type=\"application/json\" id=\"data\">{data}</script>\n")
        }
        "<!-- script -->" => {
            let script: String = MODULES.iter().map(|module| enclosed(module)).collect();
            format!("<script type=\"module\">\n{script}</script>\n")
        }
        _ => format!("{line}\n"),
    };
    PAGE.lines().map(fill).collect()
}

/// A page of one file cannot import. So each module becomes a function that runs at once, and whose
/// results are its exports. Its other names stay its own.
fn enclosed(module: &str) -> String {
    let (mut body, mut exports): (String, Vec<&str>) = Default::default();
    for line in module.lines().filter(|line| !line.starts_with("import ")) {
        let declaration: Option<&str> = line.strip_prefix("export ");
        exports.extend(declaration.and_then(|it| it.split([' ', '(']).nth(1)));
        body.extend([declaration.unwrap_or(line), "\n"]);
    }
    let names: String = exports.join(", ");
    format!("const {{ {names} }} = (() => {{\n{body}return {{ {names} }};\n}})();\n")
}
