//! Collects the causes and errors of a log, and decides which of them explain it.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::causes::{CATALOG, Cause, Meaning, PHRASES, Rank, pattern};
use super::window::Window;
use super::{Diagnosis, Finding, Line};

static ERROR: LazyLock<Regex> = LazyLock::new(|| any_of(&CATALOG.errors.lines));
static SUMMARY: LazyLock<Regex> = LazyLock::new(|| any_of(&CATALOG.errors.summaries));
static HARMLESS: LazyLock<Regex> = LazyLock::new(|| any_of(&CATALOG.errors.harmless));

fn any_of(patterns: &[String]) -> Regex {
    pattern(&patterns.join("|"))
}

/// What the log has shown since its last successful step.
#[derive(Default)]
pub struct Scan {
    causes: Vec<(&'static Cause, Line)>,
    error: Option<Line>,
    summary: Option<Line>,
}

impl Scan {
    /// Takes note of the phrases that start in `part` of the window.
    pub fn search(&mut self, window: &Window, part: Range<usize>) {
        let mut judged_up_to = 0;
        for found in PHRASES.finder.find_overlapping_iter(&window.squeezed[part.start..]) {
            let phrase = part.start + found.start()..part.start + found.end();
            if phrase.start >= part.end {
                continue;
            }
            match PHRASES.meanings[found.pattern()] {
                Meaning::Built => *self = Self::default(),
                Meaning::Configured => {
                    self.causes.retain(|(cause, _)| cause.rank == Rank::Notice);
                    (self.error, self.summary) = (None, None);
                }
                Meaning::PerhapsError if self.error.is_none() && phrase.start >= judged_up_to => {
                    let (line, next_line) = window.line_at(phrase.start);
                    self.judge(line, || window.quote(phrase.start));
                    judged_up_to = next_line;
                }
                Meaning::PerhapsError => {}
                Meaning::PerhapsCause(cause, sign) => {
                    let is_new = self.causes.iter().all(|(known, _)| known.id != cause.id);
                    if is_new && sign.holds(&window.squeezed, phrase.clone()) {
                        self.causes.push((cause, window.quote(phrase.start)));
                    }
                }
            }
        }
    }

    fn judge(&mut self, line: &[u8], quote: impl FnOnce() -> Line) {
        if SUMMARY.is_match(line) {
            self.summary.get_or_insert_with(quote);
        } else if ERROR.is_match(line) && !HARMLESS.is_match(line) {
            self.error = Some(quote());
        }
    }

    pub fn finish(self) -> Diagnosis {
        let first_error = self.error.or(self.summary);
        let best = self.causes.iter().map(|(cause, _)| cause.rank).min();
        let counts = |rank| Some(rank) == best && (rank != Rank::Notice || first_error.is_none());
        let causes = self.causes.into_iter().filter(|(cause, _)| counts(cause.rank));
        let causes =
            causes.map(|(cause, line)| Finding { id: &cause.id, line, why: &cause.why, fix: &cause.fix });
        Diagnosis { causes: causes.collect(), first_error }
    }
}
