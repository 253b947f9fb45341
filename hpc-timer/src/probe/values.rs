//! A probe's options, and the types that they may have.

use super::context::Context;

/// The options of one probe. Each field is set through the function of its name.
#[expect(missing_docs)]
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub flops: Option<f64>,
    pub bytes: Option<f64>,
    pub tag: Option<Tag<'a>>,
    pub parent: Option<&'a Context>,
    pub parallel: bool,
}

impl Request<'_> {
    /// No options.
    pub const NONE: Self =
        Self { flops: None, bytes: None, tag: None, parent: None, parallel: false };
}

/// The value of `flops =` or `bytes =`.
#[inline(always)]
pub fn amount(amount: &impl Amount) -> Option<f64> {
    Some(amount.to_f64())
}

/// The value of `name =`.
#[inline(always)]
pub fn name(name: &(impl AsRef<str> + ?Sized)) -> &str {
    name.as_ref()
}

/// The value of `tag =`.
#[inline(always)]
pub fn tag(tag: &(impl AsTag + ?Sized)) -> Option<Tag<'_>> {
    Some(tag.as_tag())
}

/// The value of `parent =`.
#[inline(always)]
pub fn parent(context: &Context) -> Option<&Context> {
    Some(context)
}

/// Gives an integer literal without a suffix the type `i128`, where Rust would pick `i32`. Its method has
/// a name that no trait of the user's will have.
pub struct Literal<T>(pub T);

impl Literal<i128> {
    /// Chosen before `AsWritten`'s method of this name, wherever the type allows.
    #[inline(always)]
    pub const fn __hpc_timer_widened(self) -> i128 {
        self.0
    }
}

/// Leaves any other literal as it is.
pub trait AsWritten<T> {
    /// The literal.
    fn __hpc_timer_widened(self) -> T;
}

impl<T> AsWritten<T> for Literal<T> {
    #[inline(always)]
    fn __hpc_timer_widened(self) -> T {
        self.0
    }
}

/// Flops or bytes: any primitive integer or float.
// `Copy`, so that `add_flops` has nothing to drop and vanishes before rustc decides what to inline.
#[diagnostic::on_unimplemented(
    message = "flops and bytes must be a primitive number, not `{Self}`"
)]
pub trait Amount: Copy {
    /// The amount, rounded if it is very large.
    fn to_f64(&self) -> f64;
}

/// What `tag =` takes.
#[diagnostic::on_unimplemented(message = "a tag must be an integer or a string, not `{Self}`")]
pub trait AsTag {
    /// The value as a tag.
    fn as_tag(&self) -> Tag<'_>;
}

/// The value of a `tag =`.
#[derive(Clone, Copy, Debug)]
pub enum Tag<'a> {
    /// Whether it is negative, and its magnitude.
    Integer(bool, u128),
    /// A string.
    Text(&'a str),
}

macro_rules! numbers {
    ($($number:ty),*) => {
        $(impl Amount for $number {
            #[inline(always)]
            fn to_f64(&self) -> f64 {
                *self as f64
            }
        })*
    };
}

macro_rules! tags {
    ($($tag:ty),*; $value:ident => $as_tag:expr) => {
        $(impl AsTag for $tag {
            #[inline(always)]
            #[allow(clippy::unnecessary_cast)]
            fn as_tag(&self) -> Tag<'_> {
                let $value: &Self = self;
                $as_tag
            }
        })*
    };
}

numbers!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64);
tags!(u8, u16, u32, u64, u128, usize; value => Tag::Integer(false, *value as u128));
tags!(i8, i16, i32, i64, i128, isize; value => Tag::Integer(*value < 0, value.unsigned_abs() as u128));
tags!(str; value => Tag::Text(value));
#[cfg(std)]
tags!(String, Box<str>, std::borrow::Cow<'_, str>; value => Tag::Text(value));

impl<T: Amount> Amount for &T {
    #[inline(always)]
    fn to_f64(&self) -> f64 {
        T::to_f64(self)
    }
}

impl<T: AsTag + ?Sized> AsTag for &T {
    #[inline(always)]
    fn as_tag(&self) -> Tag<'_> {
        T::as_tag(self)
    }
}

#[cfg(recording)]
impl<'a> Tag<'a> {
    /// Room for any integer, with its sign.
    pub(super) const LONGEST_INTEGER: usize = 40;

    #[inline]
    pub(super) fn text(self, digits: &'a mut [u8; Tag::LONGEST_INTEGER]) -> &'a str {
        let (negative, mut rest) = match self {
            Self::Text(text) => return text,
            // Levels, colours and directions: most integer tags are one digit.
            Self::Integer(false, digit @ 0..10) => return &"0123456789"[digit as usize..][..1],
            Self::Integer(negative, magnitude) => (negative, magnitude),
        };
        digits.fill(b'-');
        let mut start: usize = digits.len() - 1;
        while rest >= 10 {
            digits[start] = b'0' + (rest % 10) as u8;
            (start, rest) = (start - 1, rest / 10);
        }
        digits[start] = b'0' + rest as u8;
        str::from_utf8(&digits[start - usize::from(negative)..]).unwrap_or_default()
    }
}

#[cfg(all(test, recording))]
mod tests {
    use super::*;

    #[test]
    fn an_integer_tag_reads_as_it_prints() {
        let text = |tag: Tag| tag.text(&mut [0; Tag::LONGEST_INTEGER]).to_owned();
        for value in [0, 9, 10, -1, -10, 4096, i128::MIN, i128::MAX] {
            assert_eq!(text(value.as_tag()), value.to_string());
        }
        assert_eq!(text(u128::MAX.as_tag()), u128::MAX.to_string());
    }
}
