//! A number that may be infinite. JSON has no number for infinity, so a recording holds the text `infinite`.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{Error, IntoDeserializer, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Float<T> {
    Infinite,
    #[serde(untagged)]
    Finite(T),
}

// A derived `Deserialize` would try `Infinite` first, and build an error message for every number.
impl<'de, T: Deserialize<'de>> Deserialize<'de> for Float<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(FloatVisitor(PhantomData))
    }
}

struct FloatVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for FloatVisitor<T> {
    type Value = Float<T>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a number, or the text \"infinite\"")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Float<T>, E> {
        if text == "infinite" { Ok(Float::Infinite) } else { Err(E::invalid_value(Unexpected::Str(text), &self)) }
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Float<T>, E> {
        T::deserialize(number.into_deserializer()).map(Float::Finite)
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Float<T>, E> {
        self.visit_f64(number as f64)
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Float<T>, E> {
        self.visit_f64(number as f64)
    }
}

impl<T: Copy + From<f32> + Into<f64>> Float<T> {
    pub fn new(number: T) -> Self {
        if number.into().is_finite() { Self::Finite(number) } else { Self::Infinite }
    }

    pub fn value(self) -> T {
        match self {
            Self::Infinite => f32::INFINITY.into(),
            Self::Finite(number) => number,
        }
    }
}
