//! How each host is doing: how many connections it bears, and since when it has been failing.

use std::collections::HashMap;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use reqwest::StatusCode;
use url::{Origin, Url};

use super::pace::Pace;
use crate::base::parallel::lock;

/// How often the user is told of one host that is failing.
const NOTICE_INTERVAL: Duration = Duration::from_secs(15);

pub struct Hosts {
    state: Mutex<State>,
    /// Signals that another connection may be allowed.
    room: Condvar,
}

struct State {
    hosts: HashMap<Origin, Host>,
    /// Of all hosts together.
    pace: Pace,
}

impl State {
    fn open(&self) -> usize {
        self.hosts.values().map(|host| host.open).sum()
    }
}

#[derive(Default)]
struct Host {
    open: usize,
    /// Set once the host has said that it is overloaded.
    limit: Option<usize>,
    /// Since `limit` last changed.
    successes: usize,
    failing_since: Option<Instant>,
    last_notice: Option<Instant>,
}

/// Counts as open until it is dropped.
pub struct Connection<'a>(&'a Hosts, &'a Url);

impl Hosts {
    pub fn new(most: usize) -> Self {
        Self {
            state: Mutex::new(State { hosts: HashMap::new(), pace: Pace::new(most) }),
            room: Condvar::new(),
        }
    }

    fn with<T>(&self, url: &Url, change: impl FnOnce(&mut Host) -> T) -> T {
        change(lock(&self.state).hosts.entry(url.origin()).or_default())
    }

    /// Waits until another connection to the host of `url` is allowed.
    pub fn connect<'a>(&'a self, url: &'a Url) -> Connection<'a> {
        let origin = url.origin();
        let is_full = |state: &mut State| {
            let is_at_its_limit = |host: &Host| host.limit.is_some_and(|limit| host.open >= limit);
            state.open() >= state.pace.allowed || state.hosts.get(&origin).is_some_and(is_at_its_limit)
        };
        let mut state =
            self.room.wait_while(lock(&self.state), is_full).unwrap_or_else(PoisonError::into_inner);
        state.hosts.entry(origin).or_default().open += 1;
        Connection(self, url)
    }

    /// Notes that `bytes` of a download have arrived.
    pub fn note_received(&self, bytes: u64) {
        let mut state = lock(&self.state);
        let (open, allowed) = (state.open(), state.pace.allowed);
        state.pace.note(bytes, open, Instant::now());
        if state.pace.allowed > allowed {
            self.room.notify_all();
        }
    }

    /// Halves the connections to a host that is overloaded, and slowly adds them back.
    pub fn note_answer(&self, url: &Url, status: StatusCode) {
        self.with(url, |host| {
            if matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE) {
                let fewer = host.open.min(host.limit.unwrap_or(usize::MAX)) / 2;
                (host.limit, host.successes) = (Some(fewer.max(1)), 0);
            } else if !status.is_server_error() {
                (host.failing_since, host.successes) = (None, host.successes + 1);
                if let Some(limit) = host.limit.filter(|limit| host.successes > 8 * limit) {
                    (host.limit, host.successes) = (Some(limit + 1), 0);
                }
            }
        });
    }

    /// Notes a failure, and returns how long the host has given nothing else.
    pub fn note_failure(&self, url: &Url) -> Duration {
        self.with(url, |host| host.failing_since.get_or_insert_with(Instant::now).elapsed())
    }

    /// Whether to tell the user of this host now. Many downloads wait for one host at a time.
    pub fn is_notice_due(&self, url: &Url) -> bool {
        self.with(url, |host| {
            host.last_notice.take_if(|last| last.elapsed() > NOTICE_INTERVAL);
            let is_due = host.last_notice.is_none();
            host.last_notice.get_or_insert_with(Instant::now);
            is_due
        })
    }
}

impl Drop for Connection<'_> {
    fn drop(&mut self) {
        self.0.with(self.1, |host| host.open -= 1);
        self.0.room.notify_all();
    }
}
