//! Reads any JSON. A float comes back as the very one that was written.

use super::fault::Fault;
use serde::de::{self, Deserialize, DeserializeSeed, IntoDeserializer, Visitor};
use std::borrow::Cow;
use std::io;

/// Far deeper than any file of ours, and shallow enough for any stack.
const DEEPEST: usize = 64;

type Result<T> = std::result::Result<T, Fault>;

/// Parses a whole JSON text. An error's message says where in the text the fault is.
pub(crate) fn parse<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    let located = |Fault(error): Fault, at: usize| {
        let lines = || bytes[..at].rsplit(|&byte| byte == b'\n');
        let (line, column) = (lines().count(), lines().next().map_or(0, <[u8]>::len) + 1);
        Fault(io::Error::new(error.kind(), format!("{error}, at line {line} column {column}")))
    };
    let text: &str = str::from_utf8(bytes).map_err(|error| {
        let fault =
            error.error_len().map_or_else(Fault::truncated, |_| Fault::invalid("not UTF-8"));
        located(fault, error.valid_up_to())
    })?;
    let mut reader = Reader { text, at: 0, depth: 0 };
    let whole = T::deserialize(&mut reader).and_then(|value| match reader.next_token() {
        None => Ok(value),
        Some(_) => Err(reader.expected("the end")),
    });
    whole.map_err(|fault| located(fault, reader.at))
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
}

impl<'a> Reader<'a> {
    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    /// Advances past the bytes that `is_wanted` accepts, and returns them. It must give one answer
    /// for all non-ASCII bytes, so that no character is split.
    fn take_while(&mut self, is_wanted: impl Fn(u8) -> bool) -> &'a str {
        let start: usize = self.at;
        while self.peek().is_some_and(&is_wanted) {
            self.at += 1;
        }
        &self.text[start..self.at]
    }

    fn take(&mut self, byte: u8) -> bool {
        let is_next: bool = self.peek() == Some(byte);
        self.at += usize::from(is_next);
        is_next
    }

    /// Skips white space, and returns the first byte of the next token without consuming it.
    fn next_token(&mut self) -> Option<u8> {
        while let Some(b' ' | b'\t' | b'\r' | b'\n') = self.peek() {
            self.at += 1;
        }
        self.peek()
    }

    #[cold]
    fn expected(&self, what: impl std::fmt::Display) -> Fault {
        self.peek().map_or_else(Fault::truncated, |_| Fault::invalid(format!("expected {what}")))
    }

    fn word(&mut self, word: &str) -> Result<()> {
        let is_there: bool = word.bytes().all(|byte| self.take(byte));
        if is_there { Ok(()) } else { Err(self.expected(format_args!("`{word}`"))) }
    }

    fn token(&mut self, token: &str) -> Result<()> {
        self.next_token();
        self.word(token)
    }

    fn digits(&mut self) -> Result<()> {
        let digits: &str = self.take_while(|byte| byte.is_ascii_digit());
        if digits.is_empty() { Err(self.expected("a digit")) } else { Ok(()) }
    }

    fn number(&mut self) -> Result<&'a str> {
        let start: usize = self.at;
        self.take(b'-');
        if !self.take(b'0') {
            self.digits()?;
        }
        if self.take(b'.') {
            self.digits()?;
        }
        if self.take(b'e') || self.take(b'E') {
            _ = self.take(b'+') || self.take(b'-');
            self.digits()?;
        }
        // None of our files ends in a number. If the text ends here it was cut short, and digits
        // may be missing.
        self.peek().map(|_| &self.text[start..self.at]).ok_or_else(Fault::truncated)
    }

    fn string(&mut self) -> Result<Cow<'a, str>> {
        let is_plain = |byte: u8| !matches!(byte, b'"' | b'\\' | ..b' ');
        self.token("\"")?;
        let mut text = Cow::Borrowed(self.take_while(is_plain));
        while self.take(b'\\') {
            text.to_mut().push(self.escape()?);
            text.to_mut().push_str(self.take_while(is_plain));
        }
        self.word("\"").map(|()| text)
    }

    /// Reads the rest of an escape sequence, after its backslash.
    fn escape(&mut self) -> Result<char> {
        let mut short = b"\"\\/bfnrt".iter().zip("\"\\/\u{8}\u{c}\n\r\t".chars());
        if let Some((_, meaning)) = short.find(|(letter, _)| self.take(**letter)) {
            return Ok(meaning);
        }
        let first: u16 = self.code_unit("u")?;
        let second =
            (0xd800..0xdc00).contains(&first).then(|| self.code_unit("\\u")).transpose()?;
        let decoded = char::decode_utf16([first].into_iter().chain(second)).next();
        decoded.and_then(|it| it.ok()).ok_or_else(|| Fault::invalid("half of a surrogate pair"))
    }

    fn code_unit(&mut self, prefix: &str) -> Result<u16> {
        self.word(prefix)?;
        (0..4).try_fold(0, |unit: u16, _| {
            let digit: Option<u32> = self.peek().and_then(|byte| char::from(byte).to_digit(16));
            let digit: u32 = digit.ok_or_else(|| self.expected("a hexadecimal digit"))?;
            self.at += 1;
            Ok(unit << 4 | digit as u16)
        })
    }

    /// Reads an array or an object, whose opening bracket is the next byte.
    fn items<T>(
        &mut self,
        end: &'static str,
        visit: impl FnOnce(Items<'_, 'a>) -> Result<T>,
    ) -> Result<T> {
        if self.depth == DEEPEST {
            return Err(Fault::invalid("it is nested too deeply"));
        }
        (self.at, self.depth) = (self.at + 1, self.depth + 1);
        let value: T = visit(Items { reader: self, end: end.as_bytes()[0], has_begun: false })?;
        self.depth -= 1;
        self.token(end).map(|()| value)
    }
}

fn float(number: &str) -> Result<f64> {
    let value: Option<f64> = number.parse().ok().filter(|it: &f64| it.is_finite());
    value.ok_or_else(|| Fault::invalid("a number is out of range"))
}

impl<'a> de::Deserializer<'a> for &mut Reader<'a> {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match self.next_token() {
            Some(b'{') => self.items("}", |items| visitor.visit_map(items)),
            Some(b'[') => self.items("]", |items| visitor.visit_seq(items)),
            Some(b'"') => visitor.visit_str(&self.string()?),
            Some(b'n') => self.word("null").and_then(|()| visitor.visit_unit()),
            Some(b't') => self.word("true").and_then(|()| visitor.visit_bool(true)),
            Some(b'f') => self.word("false").and_then(|()| visitor.visit_bool(false)),
            Some(b'-' | b'0'..=b'9') => {
                let number: &str = self.number()?;
                if let Ok(small) = number.parse() {
                    return visitor.visit_u64(small);
                }
                let value: f64 = float(number)?;
                // jq writes 10¹⁶ as `1e+16`.
                let is_whole: bool =
                    value.fract() == 0.0 && (0.0..u128::MAX as f64).contains(&value);
                match number.parse().ok().or(is_whole.then_some(value as u128)) {
                    Some(small) if small <= u64::MAX.into() => visitor.visit_u64(small as u64),
                    Some(large) => visitor.visit_u128(large),
                    None => visitor.visit_f64(value),
                }
            }
            _ => Err(self.expected("a value")),
        }
    }

    fn deserialize_f64<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        self.next_token();
        visitor.visit_f64(float(self.number()?)?)
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match self.next_token() {
            Some(b'n') => self.word("null").and_then(|()| visitor.visit_none()),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(
        self,
        _name: &str,
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    /// Reads an enum as a string. Our files have no variants that hold data.
    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _name: &str,
        _variants: &[&str],
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_enum(self.string()?.into_deserializer())
    }

    serde::forward_to_deserialize_any! {
        <W: Visitor<'a>>
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 char str string bytes byte_buf unit unit_struct
        seq tuple tuple_struct map struct identifier ignored_any
    }
}

/// Reads the elements of an array, or the members of an object.
struct Items<'r, 'a> {
    reader: &'r mut Reader<'a>,
    end: u8,
    has_begun: bool,
}

impl Items<'_, '_> {
    fn has_another(&mut self) -> Result<bool> {
        if self.reader.next_token() == Some(self.end) {
            return Ok(false);
        }
        if std::mem::replace(&mut self.has_begun, true) {
            self.reader.word(",")?;
        }
        Ok(true)
    }
}

impl<'a> de::SeqAccess<'a> for Items<'_, 'a> {
    type Error = Fault;

    fn next_element_seed<T: DeserializeSeed<'a>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        self.has_another()?.then(|| seed.deserialize(&mut *self.reader)).transpose()
    }
}

impl<'a> de::MapAccess<'a> for Items<'_, 'a> {
    type Error = Fault;

    fn next_key_seed<T: DeserializeSeed<'a>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        self.has_another()?
            .then(|| seed.deserialize(self.reader.string()?.into_deserializer()))
            .transpose()
    }

    fn next_value_seed<T: DeserializeSeed<'a>>(&mut self, seed: T) -> Result<T::Value> {
        self.reader.token(":")?;
        seed.deserialize(&mut *self.reader)
    }
}
