//! serde_json is the reference.

use super::{parse, write};
use fastrand::Rng;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Shade {
    Light,
    Dark,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Number(u32);

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Example {
    sum: u128,
    amount: f64,
    flags: [Option<bool>; 2],
    shade: (Shade, Number),
    texts: BTreeMap<String, String>,
    children: Vec<Example>,
}

fn text(random: &mut Rng) -> String {
    let letters = Vec::from_iter("a \"\\/\n\r\t\0\u{8}\u{c}\u{1f}\u{7f}é数🦀".chars());
    (0..random.usize(..6)).map(|_| letters[random.usize(..letters.len())]).collect()
}

fn example(random: &mut Rng, depth: usize) -> Example {
    let any = Some(f64::from_bits(random.u64(..))).filter(|it| it.is_finite());
    Example {
        sum: random.u128(..) >> random.u32(..128),
        amount: any.filter(|_| random.bool()).unwrap_or(f64::from(random.u8(..)) / 8.0),
        flags: [None, Some(random.bool())],
        shade: (if random.bool() { Shade::Light } else { Shade::Dark }, Number(random.u32(..))),
        texts: (0..random.usize(..3)).map(|_| (text(random), text(random))).collect(),
        children: (0..random.usize(..=depth)).map(|_| example(random, depth - 1)).collect(),
    }
}

fn written(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    write(value, &mut bytes).unwrap();
    bytes
}

#[test]
fn each_reads_what_the_other_writes() {
    let mut random = Rng::with_seed(1);
    for value in (0..300).map(|_| example(&mut random, 2)) {
        assert_eq!(parse::<Example>(&written(&value)).unwrap(), value);
        assert_eq!(serde_json::from_slice::<Example>(&written(&value)).unwrap(), value);
        assert_eq!(parse::<Example>(&serde_json::to_vec_pretty(&value).unwrap()).unwrap(), value);
    }
}

#[test]
fn both_refuse_the_same_damage() {
    let (mut random, mut accepted) = (Rng::with_seed(2), 0);
    for _ in 0..5000 {
        let mut bytes = written(&example(&mut random, 0));
        let (at, byte) =
            (random.usize(..bytes.len()), random.choice(*b"{}[]\",:\\u0d9-+.eEn \n\xff"));
        bytes.splice(at..at + random.usize(..2), byte.filter(|_| random.u8(..4) > 0));
        let ours = parse::<Example>(&bytes).ok();
        let is_json = serde_json::from_slice::<serde_json::Value>(&bytes).is_ok();
        let theirs = serde_json::from_slice::<Example>(&bytes).ok().filter(|_| is_json);
        // Only we take `1e2` for an integer.
        assert!(ours == theirs || (theirs.is_none() && is_json), "{}", bytes.escape_ascii());
        assert_eq!(parse::<IgnoredAny>(&bytes).is_ok(), is_json, "{}", bytes.escape_ascii());
        accepted += usize::from(ours.is_some());
    }
    assert!((500..4500).contains(&accepted), "{accepted}");
}

#[test]
fn a_text_that_is_cut_anywhere_is_known_for_truncated() {
    let mut random = Rng::with_seed(3);
    for bytes in (0..20).map(|_| written(&example(&mut random, 1))) {
        for cut in (0..bytes.len()).map(|end| &bytes[..end]) {
            assert!(parse::<Example>(cut).unwrap_err().is_truncation(), "{}", cut.escape_ascii());
        }
    }
}

#[test]
fn what_other_writers_may_choose_reads_the_same() {
    let escaped = br#"["\ud83e\uDD80\u00e9\/", 100000000000000000000, 1E+2, -0.5e-1]"#;
    let expected = ("🦀é/".to_owned(), 1e20, 100.0, -0.05);
    assert_eq!(parse::<(String, f64, f64, f64)>(escaped).unwrap(), expected);
    let whole = parse::<(u32, u64, u128)>(b"[1.0, 1e+16, 1e20]").unwrap();
    assert_eq!(whole, (1, 10_u64.pow(16), 10_u128.pow(20)));
    assert!(
        ["[1.5]", "[-1]", "[1e39]"].iter().all(|it| parse::<[u128; 1]>(it.as_bytes()).is_err())
    );
    assert_eq!(written(&[f64::NAN, f64::INFINITY, 1e21]), b"[null,null,1e21]");
}

#[test]
fn a_fault_has_its_cause_and_its_place() {
    for (text, message) in [
        ("[1,\n 2 3]", "expected `,`, at line 2 column 4"),
        ("[1,]", "expected a value, at line 1 column 4"),
        ("{} {}", "expected the end, at line 1 column 4"),
        ("[1e999]", "a number is out of range, at line 1 column 7"),
        (r#"["\udd80"]"#, "half of a surrogate pair, at line 1 column 9"),
        (r#"["\ud83e\u0041"]"#, "half of a surrogate pair, at line 1 column 15"),
        (&"[".repeat(100_000), "it is nested too deeply, at line 1 column 65"),
    ] {
        let fault = parse::<IgnoredAny>(text.as_bytes()).unwrap_err();
        assert_eq!((fault.to_string().as_str(), fault.is_truncation()), (message, false));
    }
}
