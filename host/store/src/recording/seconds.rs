//! A number of seconds that may be infinite. JSON has no number for infinity, so a recording holds the text `infinite`.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{Error, IntoDeserializer, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Seconds<T> {
    Infinite,
    #[serde(untagged)]
    Finite(T),
}

// A derived `Deserialize` would try `Infinite` first, and build an error message for every number.
impl<'de, T: Deserialize<'de>> Deserialize<'de> for Seconds<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(SecondsVisitor(PhantomData))
    }
}

struct SecondsVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for SecondsVisitor<T> {
    type Value = Seconds<T>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("seconds, or the text \"infinite\"")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Seconds<T>, E> {
        if text == "infinite" { Ok(Seconds::Infinite) } else { Err(E::invalid_value(Unexpected::Str(text), &self)) }
    }

    fn visit_f64<E: Error>(self, seconds: f64) -> Result<Seconds<T>, E> {
        T::deserialize(seconds.into_deserializer()).map(Seconds::Finite)
    }

    fn visit_u64<E: Error>(self, seconds: u64) -> Result<Seconds<T>, E> {
        self.visit_f64(seconds as f64)
    }

    fn visit_i64<E: Error>(self, seconds: i64) -> Result<Seconds<T>, E> {
        self.visit_f64(seconds as f64)
    }
}

impl<T: Copy + From<f32> + Into<f64>> Seconds<T> {
    pub fn new(seconds: T) -> Self {
        if seconds.into().is_finite() { Self::Finite(seconds) } else { Self::Infinite }
    }

    pub fn value(self) -> T {
        match self {
            Self::Infinite => f32::INFINITY.into(),
            Self::Finite(seconds) => seconds,
        }
    }
}
