//! Which rows an incremental pull asks for.
//!
//! Rows share a second, and a transaction may commit after one with a later time. So a pull goes back an *overlap*
//! behind the newest time seen. After a bulk load that stretch can hold the whole table; then pulls ask only for what
//! is newer, and the stretch is read once more when the overlap has passed on the clock.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt;
use std::time::Duration;

use jiff::SignedDuration;
use jiff::civil::DateTime;
use tokio::time::Instant;

/// More rows than this are too many to read again at every pull.
const CROWD: usize = 1000;
const MILLION: i128 = 1_000_000;

/// A value of the time column. It is written from its parsed form, so no text of the database goes back to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Mark {
    Millionths(i128),
    Time(DateTime),
}

impl Mark {
    fn parse(text: &str) -> Option<Self> {
        let whole = || text.parse::<i64>().ok().map(|whole| i128::from(whole) * MILLION);
        let fraction = || {
            text.parse::<f64>().ok().filter(|number| number.abs() < 1e30).map(|number| (number * 1e6).floor() as i128)
        };
        whole().or_else(fraction).map(Self::Millionths).or_else(|| text.parse().ok().map(Self::Time))
    }

    /// A number's size tells whether it counts seconds, or their thousandths, millionths or billionths.
    fn less(self, overlap: Duration) -> Self {
        match self {
            Self::Time(time) => Self::Time(time.saturating_sub(SignedDuration::try_from(overlap).unwrap_or_default())),
            Self::Millionths(number) => {
                let finer = [11, 14, 17].into_iter().filter(|&digits| number / MILLION >= 10_i128.pow(digits)).count();
                Self::Millionths(number - overlap.as_micros() as i128 * 1000_i128.pow(finer as u32))
            }
        }
    }
}

/// As an SQL literal. A whole number has no point, or PostgreSQL would not use an integer column's index.
impl fmt::Display for Mark {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Time(time) => write!(out, "'{}'", time.strftime("%Y-%m-%d %H:%M:%S%.f")),
            Self::Millionths(number) if number % MILLION == 0 => write!(out, "{}", number / MILLION),
            Self::Millionths(number) => write!(
                out,
                "{}{}.{:06}",
                if number < 0 { "-" } else { "" },
                number.abs() / MILLION,
                number.abs() % MILLION
            ),
        }
    }
}

/// The newest times of one pull: one more than makes a crowd.
#[derive(Default)]
pub(super) struct Tally(BinaryHeap<Reverse<Mark>>);

impl Tally {
    pub(super) fn count(&mut self, cell: &str) {
        let Some(mark) = Mark::parse(cell) else { return };
        if self.0.len() <= CROWD {
            self.0.push(Reverse(mark));
        } else if let Some(mut oldest) = self.0.peek_mut().filter(|oldest| oldest.0 < mark) {
            oldest.0 = mark;
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Watermark {
    overlap: Duration,
    newest: Option<Mark>,
    /// The newest time of the latest crowd. Usual pulls do not go back past it.
    crowd: Option<Mark>,
    /// The latest crowd that has been read again.
    rechecked: Option<Mark>,
    /// A crowd that is to be read again, and when.
    owed: Option<(Mark, Instant)>,
}

impl Watermark {
    pub(super) fn new(overlap: Duration) -> Self {
        Self { overlap, newest: None, crowd: None, rechecked: None, owed: None }
    }

    /// What a row's time must be for a pull that begins `now`, such as `>= 7`.
    pub(super) fn condition(&self, now: Instant) -> Option<String> {
        let usual = self.newest?.less(self.overlap);
        Some(match (self.owed.filter(|owed| owed.1 <= now), self.crowd.filter(|&crowd| crowd >= usual)) {
            (Some((crowd, _)), _) => format!(">= {}", crowd.less(self.overlap)),
            (None, Some(crowd)) => format!("> {crowd}"),
            (None, None) => format!(">= {usual}"),
        })
    }

    /// After a pull that `began` then.
    pub(super) fn advance(&mut self, tally: &Tally, began: Instant) {
        self.newest = self.newest.max(tally.0.iter().map(|mark| mark.0).max());
        self.rechecked = self.owed.take_if(|owed| owed.1 <= began).map(|owed| owed.0).or(self.rechecked);
        if tally.0.len() > CROWD
            && tally.0.peek().map(|oldest| oldest.0) >= self.newest.map(|newest| newest.less(self.overlap))
        {
            self.crowd = self.newest;
        }
        self.owed =
            self.owed.or(self.crowd.filter(|_| self.crowd > self.rechecked).map(|crowd| (crowd, began + self.overlap)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OVERLAP: Duration = Duration::from_secs(5);

    fn pull(watermark: &mut Watermark, at: Instant, time: &str, rows: usize) -> Option<String> {
        let (condition, mut tally) = (watermark.condition(at), Tally::default());
        (0..rows).for_each(|_| tally.count(time));
        watermark.advance(&tally, at);
        condition
    }

    #[test]
    fn a_pull_goes_back_an_overlap_in_the_columns_own_unit() {
        for (newest, condition) in [
            ("1900000000", ">= 1899999995"),
            ("1900000000000", ">= 1899999995000"),
            ("1900000000.25", ">= 1899999995.250000"),
            ("2030-01-01 00:00:01.5+00", ">= '2029-12-31 23:59:56.5'"),
        ] {
            let (mut watermark, now) = (Watermark::new(OVERLAP), Instant::now());
            assert_eq!(pull(&mut watermark, now, newest, 3), None);
            assert_eq!(pull(&mut watermark, now, "'; DROP TABLE t", 1).as_deref(), Some(condition));
            assert_eq!(watermark.condition(now + OVERLAP).as_deref(), Some(condition));
        }
    }

    #[test]
    fn a_crowd_is_read_again_just_once() {
        let (mut watermark, start) = (Watermark::new(OVERLAP), Instant::now());
        let pulls =
            [(0, "100", 5000), (1, "100", 0), (5, "100", 5000), (6, "101", 10), (20, "110", 10), (21, "110", 10)];
        let conditions = pulls.map(|(second, time, rows)| {
            pull(&mut watermark, start + Duration::from_secs(second), time, rows).unwrap_or_default()
        });
        assert_eq!(conditions, ["", "> 100", ">= 95", "> 100", "> 100", ">= 105"]);
    }
}
