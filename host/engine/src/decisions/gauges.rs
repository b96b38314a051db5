//! Checks the gauges and counters of a plugin.

use foldhash::HashSet;

use super::error::DecisionError;
use super::label_rules::{
    Interner, MAX_NAME_BYTES, check_labels, check_length, first_repeat, has_only_name_characters,
};
use super::types::NewGauge;
use crate::model::{Gauge, Labels, Name};

const MAX_GAUGES_PER_PLUGIN: usize = 1_000;
const MAX_POINTS_PER_PLUGIN: usize = 100_000;
const MAX_HELP_BYTES: usize = 1_024;

/// Whole prefixes are reserved, so that a later version of lagline can add a metric without breaking a plugin.
const RESERVED_PREFIXES: &[&str] = &["lagline_", "kafka_", "koffset_", "kminion_", "process_", "scrape_"];
const RESERVED_NAMES: &[&str] = &["up", "alerts", "alerts_for_state", "target_info"];

/// Checks that a plugin may use this name for a gauge.
pub fn check_gauge_name(name: &str) -> Result<(), DecisionError> {
    check_length("a gauge's name", name, MAX_NAME_BYTES)?;
    if !has_only_name_characters(name) || !name.starts_with(|first: char| first.is_ascii_alphabetic()) {
        return Err(DecisionError::BadGaugeName(name.to_owned()));
    }
    let lowercase = name.to_ascii_lowercase();
    let has_reserved_prefix = RESERVED_PREFIXES.iter().any(|prefix| lowercase.starts_with(prefix));
    if has_reserved_prefix || RESERVED_NAMES.contains(&lowercase.as_str()) {
        return Err(DecisionError::ReservedGauge(name.to_owned()));
    }
    Ok(())
}

/// `earlier` holds the gauges of the plugins that ran before this one.
pub(super) fn check_gauges(
    earlier: &[Gauge],
    mut new: Vec<NewGauge>,
    counters: Vec<NewGauge>,
    constants: &Labels,
) -> Result<Vec<Gauge>, DecisionError> {
    counters.iter().try_for_each(check_counter)?;
    let first_counter = new.len();
    new.extend(counters);
    if new.len() > MAX_GAUGES_PER_PLUGIN {
        return Err(DecisionError::TooMany { what: "gauges from one plugin", limit: MAX_GAUGES_PER_PLUGIN });
    }
    if new.iter().map(|gauge| gauge.points.len()).sum::<usize>() > MAX_POINTS_PER_PLUGIN {
        return Err(DecisionError::TooMany { what: "points from one plugin", limit: MAX_POINTS_PER_PLUGIN });
    }
    let mut interner = Interner::default();
    let mut gauges = Vec::with_capacity(new.len());
    for (index, gauge) in new.into_iter().enumerate() {
        gauges.push(Gauge { is_counter: index >= first_counter, ..check_gauge(gauge, constants, &mut interner)? });
    }
    // OpenTelemetry treats names that differ only in case as the same name.
    if let Some(name) = first_repeat(earlier.iter().chain(&gauges).map(|gauge| gauge.name.to_ascii_lowercase())) {
        return Err(DecisionError::Repeated(format!("the gauge {name:?}, counting earlier plugins' too,")));
    }
    Ok(gauges)
}

fn check_counter(NewGauge { name, points, .. }: &NewGauge) -> Result<(), DecisionError> {
    check_gauge_name(name)?;
    if !name.ends_with("_total") {
        return Err(DecisionError::BadCounterName(name.clone()));
    }
    if !points.iter().all(|(_, increment)| increment.is_finite() && *increment >= 0.0) {
        return Err(DecisionError::BadIncrement(name.clone()));
    }
    Ok(())
}

fn check_gauge(gauge: NewGauge, constants: &Labels, interner: &mut Interner) -> Result<Gauge, DecisionError> {
    let NewGauge { name, help, points: new_points } = gauge;
    check_gauge_name(&name)?;
    check_length("a gauge's help", &help, MAX_HELP_BYTES)?;
    if new_points.iter().any(|(_, value)| value.is_nan()) {
        return Err(DecisionError::NotANumber(name));
    }

    let mut overridden_constants = HashSet::<&Name>::default();
    let mut points = Vec::with_capacity(new_points.len());
    for (pairs, value) in new_points {
        for (label, _) in &pairs {
            if let Some((constant, _)) = constants.get_key_value(label.as_str()) {
                overridden_constants.insert(constant);
            }
        }
        points.push((check_labels(pairs, interner)?, value));
    }
    if let Some(labels) = first_repeat(points.iter().map(|(labels, _)| labels)) {
        return Err(DecisionError::Repeated(format!("the point {labels:?} of the gauge {name:?}")));
    }

    // A total by `team` over rows that have no team keeps that label, with an empty value. The outputs then know that
    // the label is the gauge's own, even in a cycle in which no row has a team, and do not add the constant one.
    if let Some((labels, _)) = points.first_mut() {
        for label in overridden_constants {
            labels.entry(label.clone()).or_default();
        }
    }
    Ok(Gauge { name: name.into(), help: help.into(), is_counter: false, points })
}
