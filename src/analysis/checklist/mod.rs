//! Known ways of being slow, looked for in the steady frames.

mod objects;
mod work;

use rustc_hash::FxHashSet;
use serde::Serialize;

use super::Study;
use super::table::{Cell, Table};

use crate::profile::{CallRecord, Frame, Places, median};

const CALLS_SHOWN: usize = 5;
/// What takes less of a frame than this is left out: in most frames, or in only some.
const LEAST_USUAL_SHARE: f64 = 0.01;
const LEAST_RARE_SHARE: f64 = 0.1;

#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    pub rule: &'static str,
    pub title: String,
    pub spent: Option<Spent>,
    /// The costliest of the calls involved.
    pub calls: Vec<u64>,
    pub advice: &'static str,
}

/// The time that a finding's calls took, which is not what a fix would save.
#[derive(Debug, Clone, Serialize)]
pub struct Spent {
    /// The median over the frames that have those calls.
    pub time_ns: u64,
    /// Which frames those are, in words.
    pub when: String,
    /// The mean over all steady frames.
    pub per_frame_ns: f64,
}

/// A call at fault.
struct Offence {
    /// Into the steady frames.
    frame: usize,
    call: u64,
    time_ns: Option<u64>,
}

struct Checker<'a> {
    study: &'a Study<'a>,
    findings: Vec<Finding>,
}

/// The part of a call's time on the CPU that lies within its frame. Before that, it waits for the
/// frame before.
fn within(frame: &Frame, record: &CallRecord, time_ns: u64) -> u64 {
    let start = frame
        .totals
        .gpu_start_ns
        .unwrap_or(frame.totals.cpu_start_ns);
    let returned = record
        .cpu_start_ns
        .unwrap_or(start)
        .saturating_add(record.cpu_ns.unwrap_or(time_ns));
    returned
        .min(start.saturating_add(frame.totals.duration_ns()))
        .saturating_sub(start.max(returned.saturating_sub(time_ns)))
}

impl<'a> Checker<'a> {
    fn select(
        &self,
        judge: impl Fn(&CallRecord) -> bool,
        time: fn(&CallRecord) -> Option<u64>,
    ) -> Vec<Offence> {
        let mut offences = Vec::new();
        for (index, frame) in self.study.steady().iter().enumerate() {
            let records: Vec<_> = frame
                .records
                .iter()
                .filter(|record| record.pass_calls().is_none() && judge(record))
                .collect();
            let reaches_outside = records
                .iter()
                .filter_map(|record| time(record))
                .fold(0, u64::saturating_add)
                > self.study.whole_ns(frame);
            let time_ns = |record| {
                time(record).map(|time_ns| {
                    if reaches_outside {
                        within(frame, record, time_ns)
                    } else {
                        time_ns
                    }
                })
            };
            offences.extend(records.into_iter().map(|record| Offence {
                frame: index,
                call: record.no,
                time_ns: time_ns(record),
            }));
        }
        offences
    }

    /// By whichever clock they take longer on. The two overlap, so a mixture could exceed the
    /// frame.
    fn select_by_longer(
        &self,
        judge: impl Fn(&CallRecord) -> bool,
        cpu: fn(&CallRecord) -> Option<u64>,
    ) -> Vec<Offence> {
        let total = |offences: &Vec<Offence>| {
            offences
                .iter()
                .filter_map(|offence| offence.time_ns)
                .reduce(u64::saturating_add)
        };
        std::cmp::max_by_key(
            self.select(&judge, cpu),
            self.select(&judge, |record| record.gpu_ns),
            total,
        )
    }

    /// `title` is followed by how often it happens.
    fn report(
        &mut self,
        rule: &'static str,
        offences: Vec<Offence>,
        title: &str,
        advice: &'static str,
    ) {
        let frames = self.study.steady().len();
        let often = match offences.len() {
            count if count >= frames => {
                format!(
                    "{} a frame",
                    Cell::Number((10.0 * count as f64 / frames as f64).round() / 10.0)
                )
            }
            count => format!("{count} in {frames} frames"),
        };
        self.add_timed(rule, offences, format!("{title}: {often}"), advice);
    }

    fn add_timed(
        &mut self,
        rule: &'static str,
        mut offences: Vec<Offence>,
        title: String,
        advice: &'static str,
    ) {
        let steady = self.study.steady();
        let total = |offences: &[Offence]| {
            Some((
                offences[0].frame,
                offences
                    .iter()
                    .filter_map(|offence| offence.time_ns)
                    .reduce(u64::saturating_add)?,
            ))
        };
        let by_frame: Vec<_> = offences
            .chunk_by(|one, other| one.frame == other.frame)
            .filter_map(total)
            .collect();
        let spent = median(by_frame.iter().map(|(_, time_ns)| *time_ns)).map(|time_ns| Spent {
            time_ns,
            when: match by_frame[..] {
                _ if by_frame.len() == steady.len() => "in each frame".into(),
                [(frame, _)] => format!("once, in frame {}", steady[frame].totals.frame),
                _ => format!("in each of {} of {} frames", by_frame.len(), steady.len()),
            },
            per_frame_ns: by_frame
                .iter()
                .map(|(_, time_ns)| *time_ns as f64)
                .sum::<f64>()
                / steady.len() as f64,
        });
        let frame_ns =
            median(steady.iter().map(|frame| frame.totals.true_ns())).unwrap_or(0) as f64;
        let most_ns = by_frame
            .iter()
            .map(|(_, time_ns)| *time_ns)
            .max()
            .unwrap_or(0) as f64;
        if spent.as_ref().is_some_and(|spent| {
            spent.per_frame_ns < LEAST_USUAL_SHARE * frame_ns
                && (2 * by_frame.len() > steady.len() || most_ns < LEAST_RARE_SHARE * frame_ns)
        }) {
            return;
        }
        offences.sort_by_key(|offence| std::cmp::Reverse(offence.time_ns));
        self.push(
            rule,
            offences.iter().map(|offence| offence.call),
            spent,
            title,
            advice,
        );
    }

    /// For what has no time of its own.
    fn add(
        &mut self,
        rule: &'static str,
        calls: impl Iterator<Item = u64>,
        title: String,
        advice: &'static str,
    ) {
        self.push(rule, calls, None, title, advice);
    }

    fn push(
        &mut self,
        rule: &'static str,
        calls: impl Iterator<Item = u64>,
        spent: Option<Spent>,
        title: String,
        advice: &'static str,
    ) {
        let mut seen = FxHashSet::default();
        let calls: Vec<_> = calls
            .filter(|call| seen.insert(*call))
            .take(CALLS_SHOWN)
            .collect();
        if !calls.is_empty() {
            self.findings.push(Finding {
                rule,
                title,
                spent,
                calls,
                advice,
            });
        }
    }
}

/// From the costliest. Those without a measured cost come last.
pub fn findings(study: &Study) -> Vec<Finding> {
    let mut checker = Checker {
        study,
        findings: Vec::new(),
    };
    if !study.steady().is_empty() {
        checker.stalls_and_loads();
        checker.submission();
        checker.passes();
        checker.textures();
        checker.objects();
    }
    let per_frame_ns = |finding: &Finding| {
        finding
            .spent
            .as_ref()
            .map_or(-1.0, |spent| spent.per_frame_ns)
    };
    checker
        .findings
        .sort_by(|one, other| per_frame_ns(other).total_cmp(&per_frame_ns(one)));
    checker.findings
}

pub fn table(findings: &[Finding], places: &Places) -> Table {
    let row = |finding: &Finding| {
        let calls: Vec<_> = finding.calls.iter().map(u64::to_string).collect();
        vec![
            finding.rule.into(),
            finding
                .spent
                .as_ref()
                .map(|spent| Cell::Time(spent.per_frame_ns))
                .into(),
            finding.title.as_str().into(),
            calls.join(" ").into(),
            finding.advice.into(),
            Cell::time(finding.spent.as_ref().map(|spent| spent.time_ns)),
            finding
                .spent
                .as_ref()
                .map(|spent| spent.when.as_str())
                .into(),
            finding
                .calls
                .first()
                .and_then(|call| places.of(*call))
                .into(),
        ]
    };
    Table {
        rows: findings.iter().map(row).collect(),
        ..Table::new("rule per_frame_ns finding calls advice spent_ns when source")
    }
}
