//! Reads the text of a list for `HPC_TIMER_SKIP`. `docs/overhead.md` describes it.

use super::key;
use std::str::Chars;

const ENTRIES: &str = "an entry is `fn crate::module::name`, with or without a fingerprint after \
                       it, or `region \"name\"`, and a comment begins with #";

/// The keys of the entries in rising order, or else the first wrong line and what is wrong with it.
pub(crate) fn keys(list: &[u8]) -> Result<Vec<u64>, String> {
    let list: &[u8] = list.strip_prefix("\u{feff}".as_bytes()).unwrap_or(list);
    let mut keys: Vec<u64> = Vec::new();
    for (number, line) in (1..).zip(list.split(|&byte| byte == b'\n')) {
        let line: &str =
            str::from_utf8(line).map_err(|_| format!("line {number} is not UTF-8 text"))?.trim();
        keys.extend(entry(line).map_err(|fault| {
            let shown = line.chars().take(60).map(|it| if it.is_control() { '?' } else { it });
            format!("line {number}, `{}`: {fault}", shown.collect::<String>())
        })?);
    }
    keys.sort_unstable();
    keys.dedup();
    Ok(keys)
}

fn entry(line: &str) -> Result<Option<u64>, &'static str> {
    match line.split_once(char::is_whitespace) {
        _ if is_comment(line) => Ok(None),
        Some(("fn", rest)) => function(rest).map(Some),
        Some(("region", rest)) => region(rest).map(Some),
        _ => Err(ENTRIES),
    }
}

fn is_comment(text: &str) -> bool {
    text.trim_start().chars().next().is_none_or(|first| first == '#')
}

fn function(text: &str) -> Result<u64, &'static str> {
    const PATH: &str = "`fn` takes the function's module and its name, as in `fn app::grid::norm`, \
                        with no type between them";
    const FINGERPRINT: &str = "only a fingerprint of 8 hexadecimal digits may follow the function";
    let is_name = |segment: &str| {
        let name: &str = segment.strip_prefix("r#").unwrap_or(segment);
        let is_allowed = |it: char| it.is_ascii_alphanumeric() || it == '_' || !it.is_ascii();
        !name.is_empty() && name.chars().all(is_allowed)
    };
    let mut words = text.split_whitespace().take_while(|word| !is_comment(word));
    let path: Option<&str> = words.next().filter(|path| path.split("::").all(is_name));
    let (module, name) = path.and_then(|path| path.rsplit_once("::")).ok_or(PATH)?;
    let functions: u64 = key::of_functions(module, name.trim_start_matches("r#"));
    match (words.next(), words.next()) {
        (None, _) => Ok(functions),
        (Some(digits), None) if digits.len() == 8 => u32::from_str_radix(digits, 16)
            .map(|fingerprint| key::with_fingerprint(functions, fingerprint))
            .map_err(|_| FINGERPRINT),
        _ => Err(FINGERPRINT),
    }
}

fn region(text: &str) -> Result<u64, &'static str> {
    const QUOTED: &str = "`region` takes one name in double quotes";
    const ESCAPES: &str = r#"the escapes in a name are \", \\ and \u{…}"#;
    let mut rest: Chars<'_> = text.trim_start().strip_prefix('"').ok_or(QUOTED)?.chars();
    let mut name = String::new();
    loop {
        match rest.next().ok_or(QUOTED)? {
            '"' if is_comment(rest.as_str()) => return Ok(key::of_region(&name)),
            '"' => return Err(QUOTED),
            '\\' => name.push(escaped(&mut rest).ok_or(ESCAPES)?),
            plain => name.push(plain),
        }
    }
}

/// Takes what follows a backslash.
fn escaped(rest: &mut Chars<'_>) -> Option<char> {
    match rest.next()? {
        itself @ ('"' | '\\') => Some(itself),
        'u' => {
            let (digits, after) = rest.as_str().strip_prefix('{')?.split_once('}')?;
            *rest = after.chars();
            char::from_u32(u32::from_str_radix(digits, 16).ok()?)
        }
        _ => None,
    }
}
