//! Checks a plugin's conditions, and ties each to its target's names in Kafka.

use super::edits::first_repeat;
use super::texts::{MAX_NAME_BYTES, Texts, check_length};
use super::{Pairs, Refusal, Row};
use crate::alerts::{Identity, Raised, Subject};
use crate::snapshot::Snapshot;

#[derive(Clone, Debug)]
pub struct Condition {
    pub name: String,
    pub target: Option<Row>,
    pub labels: Pairs,
    pub annotations: Pairs,
    pub for_seconds: u32,
}

pub(super) fn check(snapshot: &Snapshot, conditions: Vec<Condition>) -> Result<Vec<Raised>, Refusal> {
    let mut texts = Texts::default();
    let raised = conditions.into_iter().map(|condition| check_one(snapshot, condition, &mut texts));
    let raised = raised.collect::<Result<Vec<_>, _>>()?;
    match first_repeat(raised.iter().map(|it| &it.identity)) {
        Some(identity) => Err(Refusal::Repeated(format!("the alert {:?} on {}", identity.name, identity.subject))),
        None => Ok(raised),
    }
}

fn check_one(snapshot: &Snapshot, condition: Condition, texts: &mut Texts) -> Result<Raised, Refusal> {
    let Condition { name, target, labels, annotations, for_seconds } = condition;
    check_length("an alert's name", &name, MAX_NAME_BYTES)?;
    if name.trim().is_empty() {
        return Err(Refusal::NamelessAlert);
    }
    let own = texts.labels(labels)?;
    let (subject, labels) = match target {
        None => (Subject::Labels(own.clone()), own),
        Some(row) if row.1 as usize >= snapshot.count(row.0) => return Err(Refusal::NoSuchRow(row)),
        Some(row) => {
            let (mut labels, names) = snapshot.labels_and_names(row);
            labels.extend(own);
            labels.extend(names.into_iter().map(|(label, value)| (texts.share(label), value)));
            (Subject::of(snapshot, row), labels)
        }
    };
    let identity = Identity { name: texts.share(&name), subject };
    Ok(Raised { identity, labels, annotations: texts.annotations(annotations)?, for_ms: u64::from(for_seconds) * 1000 })
}
