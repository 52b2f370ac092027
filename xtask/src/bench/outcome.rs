//! What the runs of one row gave, and the figures drawn from them.

use std::path::PathBuf;

use serde::Deserialize;

use super::rows::{Metric, Row};
use super::subjects::Subject;

/// The line that one run prints.
#[derive(Default, Deserialize)]
pub struct Sample {
    operations: f64,
    seconds: f64,
    cpu_seconds: f64,
    peak_bytes: f64,
    #[serde(default)]
    amount: f64,
    #[serde(default)]
    pub libuv: Vec<PathBuf>,
}

pub struct Outcome {
    pub row: &'static Row,
    /// The row's target under the conditions of this run.
    pub target: f64,
    pub failed: Vec<Subject>,
    samples: Vec<(Subject, Sample)>,
}

impl Outcome {
    pub fn new(row: &'static Row, target: f64) -> Self {
        Self { row, target, failed: Vec::new(), samples: Vec::new() }
    }

    pub fn add(&mut self, subject: Subject, sample: Sample) {
        self.samples.push((subject, sample));
    }

    fn median(&self, subject: Subject, figure: impl Fn(&Sample) -> f64) -> Option<f64> {
        let samples = self.samples.iter().filter(|(of, _)| *of == subject);
        let mut figures: Vec<f64> = samples.map(|(_, sample)| figure(sample)).collect();
        if figures.is_empty() || self.failed.contains(&subject) {
            return None;
        }
        figures.sort_by(f64::total_cmp);
        Some(f64::midpoint(figures[(figures.len() - 1) / 2], figures[figures.len() / 2]))
    }

    /// The figure that the row is judged by.
    pub fn score(&self, subject: Subject) -> Option<f64> {
        self.median(subject, |sample| match self.row.metric {
            Metric::PerSecond => sample.operations / sample.seconds,
            Metric::PerCpuSecond => sample.operations / sample.cpu_seconds,
            Metric::Amount(_) => sample.amount,
        })
    }

    /// The score, if the row measures a rate.
    pub fn rate(&self, subject: Subject) -> Option<f64> {
        self.score(subject).filter(|_| self.row.metric.is_rate())
    }

    /// How many times faster `subject` is than the fastest of `others`.
    pub fn ratio(&self, subject: Subject, others: &[Subject]) -> Option<f64> {
        let fastest = others.iter().filter_map(|&other| self.rate(other)).reduce(f64::max)?;
        Some(self.rate(subject)? / fastest)
    }

    pub fn times_stock(&self) -> Option<f64> {
        self.ratio(Subject::Ours, &[Subject::Stock])
    }

    pub fn meets_target(&self) -> Option<bool> {
        Some(match self.row.metric {
            Metric::Amount(_) => self.score(Subject::Ours)? <= self.target,
            _ => self.times_stock()? >= self.target,
        })
    }

    pub fn cpu_seconds_each(&self, subject: Subject) -> Option<f64> {
        self.rate(subject)?;
        self.median(subject, |sample| sample.cpu_seconds / sample.operations)
    }

    pub fn peak_bytes(&self, subject: Subject) -> Option<f64> {
        self.median(subject, |sample| sample.peak_bytes)
    }
}

pub fn geometric_mean(ratios: impl Iterator<Item = f64>) -> Option<f64> {
    let logarithms: Vec<f64> = ratios.map(f64::ln).collect();
    let count = logarithms.len() as f64;
    logarithms.into_iter().reduce(|sum, next| sum + next).map(|sum| (sum / count).exp())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::rows::ROWS;

    fn outcome_of(ours: &[f64], stock: &[f64]) -> Outcome {
        let mut outcome = Outcome::new(&ROWS[0], 2.0);
        for (subject, rates) in [(Subject::Ours, ours), (Subject::Stock, stock)] {
            for &operations in rates {
                outcome.add(subject, Sample { operations, seconds: 1.0, ..Sample::default() });
            }
        }
        outcome
    }

    #[test]
    fn one_lucky_round_does_not_meet_a_target() {
        let outcome = outcome_of(&[15.0, 900.0, 14.0], &[9.0, 11.0]);
        assert_eq!(outcome.times_stock(), Some(1.5));
        assert_eq!(outcome.meets_target(), Some(false));
    }

    #[test]
    fn a_subject_that_failed_once_has_no_score() {
        let mut outcome = outcome_of(&[50.0], &[10.0]);
        outcome.failed.push(Subject::Ours);
        assert_eq!(outcome.meets_target(), None);
    }
}
