//! How many connections are worth having open. More help where each is slowed on its own, by the
//! server or by distance, and only compete where they share one slow line.

use std::time::{Duration, Instant};

/// The number to start with, and to fall back to.
const FEWEST: usize = 16;
/// Long enough for new connections to get up to speed.
const INTERVAL: Duration = Duration::from_millis(400);
/// A connection that has less than this share of the best rate seen is competing with the others.
const UNHINDERED: f64 = 0.7;

pub struct Pace {
    /// How many may be open now.
    pub allowed: usize,
    most: usize,
    /// Since when `bytes` have been counted.
    since: Option<Instant>,
    bytes: u64,
    /// The highest rate of one connection so far, in bytes a second.
    best: f64,
}

impl Pace {
    pub fn new(most: usize) -> Self {
        Self { allowed: FEWEST.min(most), most, since: None, bytes: 0, best: 0.0 }
    }

    /// Notes that `bytes` have arrived while `open` connections were open.
    pub fn note(&mut self, bytes: u64, open: usize, now: Instant) {
        self.bytes += bytes;
        let elapsed = now - *self.since.get_or_insert(now);
        if elapsed < INTERVAL {
            return;
        }
        // With connections to spare, the rate says nothing about having more.
        if open >= self.allowed {
            let rate = self.bytes as f64 / elapsed.as_secs_f64() / open as f64;
            self.best = self.best.max(rate);
            let allowed = if rate >= UNHINDERED * self.best { self.allowed * 2 } else { self.allowed / 2 };
            self.allowed = allowed.max(FEWEST).min(self.most);
        }
        (self.since, self.bytes) = (Some(now), 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The connections allowed after each interval, where `rate` gives the bytes a second over that many.
    fn course(most: usize, rate: impl Fn(u64) -> u64) -> Vec<usize> {
        let (mut pace, start) = (Pace::new(most), Instant::now());
        pace.note(0, 0, start);
        let step = |step: u32| {
            pace.note(rate(pace.allowed as u64), pace.allowed, start + INTERVAL * step);
            pace.allowed
        };
        (1..=5).map(step).collect()
    }

    #[test]
    fn connections_that_are_each_slowed_grow_to_the_most() {
        assert_eq!(course(64, |connections| connections * 1000), [32, 64, 64, 64, 64]);
        assert_eq!(course(4, |connections| connections * 1000), [4; 5]);
    }

    #[test]
    fn connections_that_share_a_line_fall_back() {
        assert_eq!(course(64, |_| 16_000), [32, 16, 32, 16, 32]);
    }
}
