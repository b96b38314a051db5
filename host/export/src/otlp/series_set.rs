//! A set of one metric's series, kept as runs of partitions, so that a million positions take little memory.

/// One series of a metric.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Series {
    /// The id of the series' attributes, apart from the partition.
    pub attributes: u32,
    pub partition: Option<i32>,
}

/// Stands for no partition. Kafka numbers partitions from 0.
const NO_PARTITION: i32 = i32::MIN;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Run {
    attributes: u32,
    first: i32,
    last: i32,
}

#[derive(Clone, Debug, Default)]
pub(super) struct SeriesSet(Vec<Run>);

impl SeriesSet {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn add(&mut self, Series { attributes, partition }: Series) {
        let number = partition.unwrap_or(NO_PARTITION);
        match self.0.last_mut() {
            Some(run) if run.attributes == attributes && run.last.checked_add(1) == Some(number) => run.last = number,
            _ => self.0.push(Run { attributes, first: number, last: number }),
        }
    }

    /// Moves all series of `other` into this set. `other` keeps room for as many as it had.
    pub fn take_from(&mut self, other: &mut Self) {
        self.0.append(&mut other.0);
    }

    pub fn shrink_to_fit(&mut self) {
        self.0.shrink_to_fit();
    }

    pub fn remove_all(&mut self, other: &Self) {
        if self.0 == other.0 {
            self.0 = Vec::new();
            return;
        }
        let removed = merged(other.0.clone());
        for run in merged(std::mem::take(&mut self.0)) {
            let start = removed.partition_point(|gap| (gap.attributes, gap.last) < (run.attributes, run.first));
            let gaps =
                removed[start..].iter().take_while(|gap| gap.attributes == run.attributes && gap.first <= run.last);
            let mut next = Some(run.first);
            for gap in gaps {
                if let Some(first) = next.filter(|&first| first < gap.first) {
                    self.0.push(Run { first, last: gap.first - 1, ..run });
                }
                next = gap.last.checked_add(1);
            }
            self.0.extend(next.filter(|&first| first <= run.last).map(|first| Run { first, ..run }));
        }
    }

    pub fn into_series(self) -> impl Iterator<Item = Series> {
        self.0.into_iter().flat_map(|Run { attributes, first, last }| {
            (first..=last)
                .map(move |number| Series { attributes, partition: (number != NO_PARTITION).then_some(number) })
        })
    }

    pub fn attribute_ids(&self) -> impl Iterator<Item = u32> {
        self.0.iter().map(|run| run.attributes)
    }
}

/// Sorts the runs, and joins those that overlap.
fn merged(mut runs: Vec<Run>) -> Vec<Run> {
    runs.sort_unstable();
    runs.dedup_by(|later, earlier| {
        let overlaps = later.attributes == earlier.attributes && later.first <= earlier.last;
        if overlaps {
            earlier.last = earlier.last.max(later.last);
        }
        overlaps
    });
    runs
}

#[test]
fn removing_series_leaves_exactly_the_others() {
    let all = [None, Some(0), Some(1), Some(2), Some(3)].map(|partition| Series { attributes: 1, partition });
    let all = [&all[..], &[Series { attributes: 0, partition: Some(4) }]].concat();
    let chosen =
        |bits: u8| all.iter().enumerate().filter(move |(index, _)| bits >> index & 1 == 1).map(|(_, one)| *one);
    let set_of = |bits| {
        let mut set = SeriesSet::default();
        chosen(bits).for_each(|series| set.add(series));
        set
    };
    for (before, now) in (0..64).flat_map(|before| (0..64).map(move |now| (before, now))) {
        let mut ended = set_of(before);
        ended.take_from(&mut set_of(before & 0b10110));
        ended.remove_all(&set_of(now));
        let mut expected = Vec::from_iter(chosen(before & !now));
        expected.sort();
        assert_eq!(Vec::from_iter(ended.into_series()), expected);
    }
}
