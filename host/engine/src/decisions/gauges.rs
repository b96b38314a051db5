//! Checks the series that a plugin derives.

use foldhash::HashSet;

use super::edits::first_repeat;
use super::texts::{MAX_NAME_BYTES, Texts, check_length, is_word};
use super::{Pairs, Refusal};
use crate::Name;
use crate::snapshot::{Gauge, Labels};

/// From one plugin.
const MAX_GAUGES: usize = 1_000;
const MAX_POINTS: usize = 100_000;
const MAX_HELP_BYTES: usize = 1_024;

/// Wider than today's catalogue, so that a later release can add a metric without breaking a plugin.
const RESERVED_PREFIXES: &[&str] = &["lagline_", "kafka_", "koffset_", "kminion_", "process_", "scrape_"];
const RESERVED_NAMES: &[&str] = &["up", "alerts", "alerts_for_state", "target_info"];

#[derive(Clone, Debug)]
pub struct NewGauge {
    pub name: String,
    pub help: String,
    pub points: Vec<(Pairs, f64)>,
}

pub fn check_gauge_name(name: &str) -> Result<(), Refusal> {
    check_length("a gauge's name", name, MAX_NAME_BYTES)?;
    let lower = name.to_ascii_lowercase();
    if !is_word(name) || !name.starts_with(|first: char| first.is_ascii_alphabetic()) {
        Err(Refusal::BadGaugeName(name.to_owned()))
    } else if RESERVED_NAMES.contains(&&*lower) || RESERVED_PREFIXES.iter().any(|prefix| lower.starts_with(prefix)) {
        Err(Refusal::ReservedGauge(name.to_owned()))
    } else {
        Ok(())
    }
}

pub(super) fn check(earlier: &[Gauge], new: Vec<NewGauge>, constants: &Labels) -> Result<Vec<Gauge>, Refusal> {
    if new.len() > MAX_GAUGES {
        return Err(Refusal::TooMany { what: "gauges from one plugin", limit: MAX_GAUGES });
    }
    if new.iter().map(|gauge| gauge.points.len()).sum::<usize>() > MAX_POINTS {
        return Err(Refusal::TooMany { what: "points from one plugin", limit: MAX_POINTS });
    }
    let mut texts = Texts::default();
    let gauges = new.into_iter().map(|gauge| check_one(gauge, constants, &mut texts)).collect::<Result<Vec<_>, _>>()?;
    // OpenTelemetry takes names that differ only in case for one.
    match first_repeat(earlier.iter().chain(&gauges).map(|gauge| gauge.name.to_ascii_lowercase())) {
        Some(name) => Err(Refusal::Repeated(format!("the gauge {name:?}, counting earlier plugins' too,"))),
        None => Ok(gauges),
    }
}

fn check_one(
    NewGauge { name, help, points }: NewGauge,
    constants: &Labels,
    texts: &mut Texts,
) -> Result<Gauge, Refusal> {
    check_gauge_name(&name)?;
    check_length("a gauge's help", &help, MAX_HELP_BYTES)?;
    if points.iter().any(|(_, value)| value.is_nan()) {
        return Err(Refusal::NotANumber(name));
    }
    let pairs = points.iter().flat_map(|(pairs, _)| pairs);
    let own_constants: HashSet<&Name> =
        pairs.filter_map(|(label, _)| Some(constants.get_key_value(&**label)?.0)).collect();
    let points = points.into_iter().map(|(pairs, value)| Ok((texts.labels(pairs)?, value)));
    let mut points = points.collect::<Result<Vec<_>, Refusal>>()?;
    if let Some(labels) = first_repeat(points.iter().map(|(labels, _)| labels)) {
        return Err(Refusal::Repeated(format!("the point {labels:?} of the gauge {name:?}")));
    }
    // A total by `team` over rows that have no team keeps that label, with an empty value. The outputs then know that
    // the label is the gauge's own, even in a cycle in which no row has a team, and do not add the constant one.
    if let Some((labels, _)) = points.first_mut() {
        for label in own_constants {
            labels.entry(label.clone()).or_default();
        }
    }
    Ok(Gauge { name: name.into(), help: help.into(), points })
}
