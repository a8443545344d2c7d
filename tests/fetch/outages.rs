//! Servers that are down or overloaded.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::Case;
use crate::support::fixtures::{self, served};
use crate::support::server::Reply;
use crate::support::{Sandbox, Server};

fn outlasts(seconds: u64) {
    let back = OnceLock::new();
    let mut case = Case::new(b"content", move |_, reply| {
        let is_down = Instant::now() < *back.get_or_init(|| Instant::now() + Duration::from_secs(seconds));
        if is_down { Reply::status(503) } else { reply }
    });
    case.sandbox.unset("TFENV_RETRY_SECONDS");
    case.sandbox.tfenv(&["provision"]).ok().says(&["Waiting for http://127.0.0.1", "503"]);
}

#[test]
fn an_outage_is_waited_out_and_named() {
    outlasts(4);
}

#[test]
fn a_long_retry_after_is_named_at_once() {
    let case = Case::new(b"content", |_, _| Reply::status(429).header("retry-after", 3600));
    case.sandbox.start(&["provision"]).says("429 Too Many Requests. The next try is in 120 s");
}

/// Provisions 24 files from a server that refuses requests beyond `bearable` at a time. Returns the most that
/// it saw at once, and how many it refused.
fn crowd(sandbox: &Sandbox, bearable: usize) -> [usize; 2] {
    let (server, counters) = (Server::start(), Arc::new([0; 3].map(AtomicUsize::new)));
    let seen = counters.clone();
    server.misbehave(move |_, reply| {
        let [open, most, refused] = &*seen;
        let now = open.fetch_add(1, SeqCst) + 1;
        most.fetch_max(now, SeqCst);
        refused.fetch_add(usize::from(now > bearable), SeqCst);
        std::thread::sleep(Duration::from_millis(if now > bearable { 0 } else { 40 }));
        open.fetch_sub(1, SeqCst);
        if now > bearable { Reply::status(429) } else { reply }
    });
    let archive = |n| served(&server, &format!("a{n}"), fixtures::tar(&[("f", &format!("{n}"))]));
    sandbox.provision(&(0..24).map(archive).collect::<String>()).ok();
    [counters[1].load(SeqCst), counters[2].load(SeqCst)]
}

#[test]
fn an_overloaded_host_gets_fewer_connections() {
    let [most, refused] = crowd(Sandbox::new().unset("TFENV_RETRY_SECONDS"), 1);
    // Of 16 connections, halved four times, 26 are refused at the worst; then one now and again.
    assert!(most > 1 && refused < 32, "{most} at once, {refused} refused");
}

#[test]
fn the_number_of_connections_is_a_setting() {
    let sandbox = Sandbox::new();
    sandbox.write("config.toml", "connections = 2");
    assert_eq!(crowd(&sandbox, 2)[1], 0);
    assert_eq!(crowd(Sandbox::new().set("TFENV_CONNECTIONS", "1"), 1), [1, 0]);
}

#[test]
fn an_index_is_absent_only_if_every_mirror_says_so() {
    let (mut sandbox, down, empty) = (Sandbox::new(), Server::start(), Server::start());
    down.misbehave(|_, _| Reply::status(503));
    sandbox.set("TFENV_RETRY_SECONDS", "0");
    for [first, second] in [[&down, &empty], [&empty, &down]] {
        sandbox.write(
            "config.toml",
            format!("[mirrors]\nconda-forge = ['{}', '{}']", first.url("c"), second.url("c")),
        );
        let outcome = sandbox.provision("[conda]\npackages = ['a']").fails(&["503"]);
        assert!(!outcome.stderr.contains("has no index"));
    }
}

mod full {
    #[test]
    #[ignore = "takes a minute"]
    fn a_minute_s_outage_is_waited_out() {
        super::outlasts(60);
    }
}
