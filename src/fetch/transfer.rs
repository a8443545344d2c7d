//! Filling a partial download from one address: in parallel ranges where the server has them.

use std::ops::Range;
use std::sync::Mutex;

use anyhow::anyhow;
use reqwest::StatusCode;
use reqwest::blocking::Response;
use reqwest::header::{self, HeaderMap, HeaderValue};
use url::Url;

use super::http::{self, Failure};
use super::partial::{PIECE, Partial};
use super::{Fetcher, MAX_ARTIFACT};
use crate::base::parallel::{self, lock};
use crate::base::{Bytes, Meter};

const CONNECTIONS_PER_FILE: usize = 24;

pub struct Transfer<'a> {
    pub fetcher: &'a Fetcher,
    pub url: &'a Url,
    pub partial: &'a Partial<'a>,
    pub meter: &'a Meter,
    /// What the lock says. The hash decides, since vendors' indexes misstate sizes.
    pub expected_size: Option<u64>,
}

/// How a transfer ended, short of failing.
#[derive(PartialEq)]
pub enum Outcome {
    Complete,
    /// The server's answer to a range made no sense; it should be asked for the whole file.
    BadRange,
}

/// Why one gap was not filled.
enum GapError {
    BadRange,
    Failed(Failure),
}

impl Transfer<'_> {
    pub fn run(&self, use_ranges: bool) -> Result<Outcome, Failure> {
        let Some(first) = self.partial.gaps().into_iter().next() else { return Ok(Outcome::Complete) };
        let is_one_piece =
            self.partial.received() == 0 && self.expected_size.is_some_and(|size| size <= PIECE);
        let connection = self.fetcher.hosts.connect(self.url);
        let response = self.request(Some(&first).filter(|_| use_ranges && !is_one_piece))?;
        if response.status() == StatusCode::OK {
            return self.receive_whole(response);
        }
        let Some(total) = total_size(&response, &first) else { return Ok(Outcome::BadRange) };
        if self.partial.total().is_some_and(|known| known != total) {
            self.partial.discard()?;
            return Err(Failure::transient(anyhow!("the file's size changed during the download")));
        }
        if self.partial.received() == 0 {
            self.partial.discard()?;
        }
        self.learn_size(Some(total))?;
        // The first gap's response is at hand, and each other gap gets a request of its own.
        let at_hand = Mutex::new(Some((response, connection)));
        let fill = |gap: &Range<u64>| {
            let at_hand = lock(&at_hand).take_if(|_| gap.start == first.start);
            let (mut response, _connection) = match at_hand {
                Some(at_hand) => at_hand,
                None => {
                    let connection = self.fetcher.hosts.connect(self.url);
                    (self.request(Some(gap)).map_err(GapError::Failed)?, connection)
                }
            };
            if total_size(&response, gap) != Some(total) {
                return Err(GapError::BadRange);
            }
            self.receive_range(&mut response, gap.clone()).map_err(GapError::Failed)
        };
        match parallel::try_map(&self.partial.gaps(), CONNECTIONS_PER_FILE, fill) {
            Ok(_) => Ok(Outcome::Complete),
            Err(GapError::BadRange) => Ok(Outcome::BadRange),
            Err(GapError::Failed(failure)) => Err(failure),
        }
    }

    fn request(&self, range: Option<&Range<u64>>) -> Result<Response, Failure> {
        let mut headers = HeaderMap::new();
        headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        if let Some(range) = range {
            let range = format!("bytes={}-{}", range.start, range.end - 1);
            headers.insert(header::RANGE, range.parse().map_err(Failure::local)?);
        }
        let response = self.fetcher.get(self.url, &headers)?;
        match response.status().as_u16() {
            200 => Ok(response),
            // Some servers refuse a range with any of these, and do serve the whole file.
            206 | 400 | 403 | 405 | 406 | 412 | 416 | 501 if range.is_some() => Ok(response),
            _ => Err(http::refusal(response.status())),
        }
    }

    fn receive_range(&self, response: &mut Response, range: Range<u64>) -> Result<(), Failure> {
        if self.partial.receive(response, range.clone(), &self.fetcher.hosts)? < range.end {
            return Err(Failure::transient(anyhow!("the server sent only part of a range")));
        }
        // Seeing the end of the body frees the connection for the next range.
        let _ = std::io::Read::read(response, &mut [0]);
        Ok(())
    }

    fn receive_whole(&self, mut response: Response) -> Result<Outcome, Failure> {
        self.partial.discard()?;
        self.learn_size(response.content_length())?;
        let size = self.partial.receive(&mut response, 0..self.limit() + 1, &self.fetcher.hosts)?;
        self.check_size(size)?;
        self.partial.set_total(Some(size));
        Ok(Outcome::Complete)
    }

    fn learn_size(&self, total: Option<u64>) -> Result<(), Failure> {
        self.check_size(total.unwrap_or(0))?;
        if self.expected_size.is_none() && self.partial.total().is_none() {
            self.meter.expect(total.unwrap_or(0));
        }
        self.partial.set_total(total);
        Ok(())
    }

    /// Stops an endless body long before it fills the disk.
    fn limit(&self) -> u64 {
        self.expected_size.map_or(MAX_ARTIFACT, |size| (size.min(MAX_ARTIFACT) * 2 + PIECE).min(MAX_ARTIFACT))
    }

    fn check_size(&self, size: u64) -> Result<(), Failure> {
        if size > self.limit() {
            self.partial.discard()?;
            let expected = Bytes(self.expected_size.unwrap_or(MAX_ARTIFACT));
            return Err(Failure::Permanent(anyhow!(
                "the file there is much larger than the {expected} expected"
            )));
        }
        Ok(())
    }
}

/// The size of the whole file, if `response` holds exactly the range that was asked for.
fn total_size(response: &Response, asked: &Range<u64>) -> Option<u64> {
    let (range, total) = http::text_of(response.headers(), header::CONTENT_RANGE)?.split_once('/')?;
    let total: u64 = total.parse().ok()?;
    let last = asked.end.min(total).checked_sub(1).filter(|last| *last >= asked.start)?;
    let fits =
        response.status() == StatusCode::PARTIAL_CONTENT && range == format!("bytes {}-{last}", asked.start);
    fits.then_some(total)
}
