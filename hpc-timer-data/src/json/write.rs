//! Writes JSON without spaces. Keys must be strings, and variants hold no data.

use super::fault::Fault;
use serde::ser::{self, Impossible, Serialize};
use std::fmt;
use std::io::{self, Write};

type Result<T = ()> = std::result::Result<T, Fault>;

pub(crate) fn write(value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    value.serialize(Writer(out)).map_err(|Fault(error)| error)
}

struct Writer<'a>(&'a mut dyn Write);

/// Writes the elements of an array, or the members of an object.
struct Items<'a> {
    out: Writer<'a>,
    end: &'static str,
    has_begun: bool,
}

impl<'a> Writer<'a> {
    fn put(&mut self, text: &str) -> Result {
        self.0.write_all(text.as_bytes()).map_err(Fault)
    }

    fn show(&mut self, value: fmt::Arguments<'_>) -> Result {
        self.0.write_fmt(value).map_err(Fault)
    }

    fn items(mut self, [start, end]: [&'static str; 2]) -> Result<Items<'a>> {
        self.put(start).map(|()| Items { out: self, end, has_begun: false })
    }
}

impl Items<'_> {
    fn item(&mut self, value: &(impl Serialize + ?Sized)) -> Result {
        if std::mem::replace(&mut self.has_begun, true) {
            self.out.put(",")?;
        }
        value.serialize(Writer(self.out.0))
    }

    fn value(&mut self, value: &(impl Serialize + ?Sized)) -> Result {
        self.out.put(":")?;
        value.serialize(Writer(self.out.0))
    }
}

macro_rules! as_displayed {
    ($($method:ident($type:ty))*) => {
        $(fn $method(mut self, value: $type) -> Result {
            self.show(format_args!("{value}"))
        })*
    };
}

macro_rules! unsupported {
    ($($method:ident($($type:ty),*) -> $output:ty;)*) => {
        $(fn $method(self, $(_: $type),*) -> Result<$output> {
            Err(Fault::invalid(concat!("no file of ours needs ", stringify!($method))))
        })*
    };
}

type Never = Impossible<(), Fault>;

impl<'a> ser::Serializer for Writer<'a> {
    type Ok = ();
    type Error = Fault;
    type SerializeSeq = Items<'a>;
    type SerializeTuple = Items<'a>;
    type SerializeMap = Items<'a>;
    type SerializeStruct = Items<'a>;
    type SerializeTupleStruct = Items<'a>;
    type SerializeTupleVariant = Never;
    type SerializeStructVariant = Never;

    as_displayed! {
        serialize_bool(bool) serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
    }

    unsupported! {
        serialize_f32(f32) -> ();
        serialize_char(char) -> ();
        serialize_bytes(&[u8]) -> ();
        serialize_unit_struct(&str) -> ();
        serialize_tuple_variant(&str, u32, &str, usize) -> Never;
        serialize_struct_variant(&str, u32, &str, usize) -> Never;
    }

    fn serialize_newtype_variant<T: ?Sized>(self, _: &str, _: u32, variant: &str, _: &T) -> Result {
        Err(Fault::invalid(format_args!("the variant {variant} holds data")))
    }

    fn serialize_f64(mut self, value: f64) -> Result {
        // `Debug` gives the shortest text that reads back the same, with an exponent where it helps.
        if value.is_finite() { self.show(format_args!("{value:?}")) } else { self.serialize_unit() }
    }

    fn serialize_str(mut self, mut text: &str) -> Result {
        self.put("\"")?;
        while let Some(at) = text.bytes().position(|byte| matches!(byte, b'"' | b'\\' | ..b' ')) {
            self.put(&text[..at])?;
            match text.as_bytes()[at] {
                b'"' => self.put("\\\"")?,
                b'\\' => self.put("\\\\")?,
                b'\n' => self.put("\\n")?,
                control => self.show(format_args!("\\u{control:04x}"))?,
            }
            text = &text[at + 1..];
        }
        self.put(text)?;
        self.put("\"")
    }

    fn serialize_unit(mut self) -> Result {
        self.put("null")
    }

    fn serialize_none(self) -> Result {
        self.serialize_unit()
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result {
        value.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _name: &str, value: &T) -> Result {
        value.serialize(self)
    }

    fn serialize_unit_variant(self, _name: &str, _index: u32, variant: &str) -> Result {
        self.serialize_str(variant)
    }

    fn serialize_seq(self, _length: Option<usize>) -> Result<Items<'a>> {
        self.items(["[", "]"])
    }

    fn serialize_tuple(self, _length: usize) -> Result<Items<'a>> {
        self.items(["[", "]"])
    }

    fn serialize_tuple_struct(self, _name: &str, _length: usize) -> Result<Items<'a>> {
        self.items(["[", "]"])
    }

    fn serialize_map(self, _length: Option<usize>) -> Result<Items<'a>> {
        self.items(["{", "}"])
    }

    fn serialize_struct(self, _name: &str, _length: usize) -> Result<Items<'a>> {
        self.items(["{", "}"])
    }
}

/// What the four traits of `Items` have in common.
macro_rules! items {
    ($trait:ident { $($methods:tt)* }) => {
        impl ser::$trait for Items<'_> {
            type Ok = ();
            type Error = Fault;

            $($methods)*

            fn end(mut self) -> Result {
                self.out.put(self.end)
            }
        }
    };
}

items!(SerializeSeq {
    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        self.item(value)
    }
});

items!(SerializeTuple {
    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        self.item(value)
    }
});

items!(SerializeTupleStruct {
    fn serialize_field<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        self.item(value)
    }
});

items!(SerializeMap {
    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result {
        self.item(key)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        self.value(value)
    }
});

items!(SerializeStruct {
    fn serialize_field<T: Serialize + ?Sized>(&mut self, key: &str, value: &T) -> Result {
        self.item(key)?;
        self.value(value)
    }
});
