//! Reads Prometheus's text format.

use std::collections::BTreeMap;

pub type Labels = BTreeMap<String, String>;

pub struct Scrape {
    pub text: String,
    pub series: BTreeMap<String, BTreeMap<Labels, f64>>,
}

impl Scrape {
    pub fn parse(text: String) -> Self {
        let mut series = BTreeMap::<_, BTreeMap<_, _>>::new();
        for line in text.split('\n').filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let (head, value) = line.rsplit_once(' ').unwrap();
            let (name, labels) = head.split_once('{').unwrap_or((head, "}"));
            let earlier =
                series.entry(name.to_owned()).or_default().insert(parse_labels(labels), value.parse().unwrap());
            assert_eq!(earlier, None, "a series appears twice: {line}");
        }
        Self { text, series }
    }

    /// Returns the series of `name` that have all of `labels`.
    pub fn all(&self, name: &str, labels: &[(&str, &str)]) -> Vec<(&Labels, f64)> {
        let has_all =
            |own: &Labels| labels.iter().all(|&(name, value)| own.get(name).is_some_and(|actual| actual == value));
        self.series
            .get(name)
            .into_iter()
            .flatten()
            .filter(|(own, _)| has_all(own))
            .map(|(own, &value)| (own, value))
            .collect()
    }

    /// Returns the value of the only series of `name` that has all of `labels`, if there is one.
    pub fn get(&self, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
        let found = self.all(name, labels);
        assert!(found.len() <= 1, "{name} {labels:?} is ambiguous: {found:?}");
        found.first().map(|&(_, value)| value)
    }

    pub fn one(&self, name: &str) -> Option<f64> {
        self.get(name, &[])
    }

    /// Returns a label of the only series of `name` that has all of `labels`, if there is one.
    pub fn label(&self, name: &str, labels: &[(&str, &str)], label: &str) -> Option<&str> {
        self.get(name, labels).map(|_| self.all(name, labels)[0].0[label].as_str())
    }

    pub fn of_group(&self, name: &str, group: &str) -> Option<f64> {
        self.get(name, &[("consumergroup", group)])
    }

    /// Returns a group's lag on each of the first `N` partitions of its only topic.
    pub fn lags<const N: usize>(&self, group: &str) -> [Option<f64>; N] {
        std::array::from_fn(|partition| {
            self.get("kafka_consumergroup_lag", &[("consumergroup", group), ("partition", &partition.to_string())])
        })
    }
}

fn parse_labels(mut rest: &str) -> Labels {
    let mut labels = Labels::new();
    while let Some((name, quoted)) = rest.split_once("=\"") {
        let mut value = String::new();
        let mut chars = quoted.chars();
        loop {
            match chars.next().unwrap() {
                '"' => break,
                '\\' => value.push(chars.next().map(|escaped| if escaped == 'n' { '\n' } else { escaped }).unwrap()),
                plain => value.push(plain),
            }
        }
        labels.insert(name.trim_start_matches(',').to_owned(), value);
        rest = chars.as_str();
    }
    assert_eq!(rest, "}");
    labels
}
