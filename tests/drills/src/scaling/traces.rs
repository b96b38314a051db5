//! What happens to a workload over time.

use std::f64::consts::TAU;

use super::workload::{Conditions, Shape};

const HOUR: u32 = 3_600;

#[derive(Clone, Copy, Debug)]
pub enum Trace {
    Surge,
    DailyWave,
    HotKey,
    PoisonRecord,
    RebalanceStorm,
}

impl Trace {
    pub const ALL: [Self; 5] = [Self::Surge, Self::DailyWave, Self::HotKey, Self::PoisonRecord, Self::RebalanceStorm];
    pub const SECONDS: u32 = 24 * HOUR;
    pub const SHAPE: Shape = Shape { replicas: 4, ..Shape::new(24) };
    /// Three consumers keep up with this.
    const USUAL_INPUT: f64 = 250.0;

    pub fn title(self) -> &'static str {
        match self {
            Self::Surge => "Surge",
            Self::DailyWave => "Daily wave",
            Self::HotKey => "Hot key",
            Self::PoisonRecord => "Poison record",
            Self::RebalanceStorm => "Rebalance storm",
        }
    }

    /// Each trace but the wave has its trouble once in every six hours.
    pub fn at(self, second: u32) -> Conditions {
        let lasts = |minutes: u32| (2 * HOUR..2 * HOUR + 60 * minutes).contains(&(second % (6 * HOUR)));
        let usual = Conditions::steady(Self::USUAL_INPUT);
        match self {
            Self::Surge if lasts(30) => Conditions::steady(4.0 * Self::USUAL_INPUT),
            Self::Surge => usual,
            Self::DailyWave => {
                let height = (1.0 - (TAU * f64::from(second) / f64::from(Self::SECONDS)).cos()) / 2.0;
                Conditions::steady(Self::USUAL_INPUT * (0.5 + 4.0 * height))
            }
            Self::HotKey => Conditions { hot_input: if lasts(30) { 120.0 } else { 0.0 }, ..usual },
            Self::PoisonRecord => Conditions { has_poison_record: lasts(60), ..usual },
            Self::RebalanceStorm => Conditions { has_flapping_member: lasts(15), ..usual },
        }
    }
}
