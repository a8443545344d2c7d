//! Threads that hash, write and close files while the decoder goes on. On Windows, closing a new
//! file waits for the virus scanner, which would otherwise stall the decoder on every file.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::thread::JoinHandle;
use std::time::UNIX_EPOCH;

use anyhow::Result;
use crossbeam_channel::{Receiver, Sender, bounded};

use super::{FAR_FUTURE, FileInfo, Kind};
use crate::base::parallel;

const CHUNK: usize = 256 << 10;
/// Files that may wait for a thread, and chunks that may wait for a file. These bound the memory.
const QUEUED_FILES: usize = 32;
const QUEUED_CHUNKS: usize = 8;

struct Job {
    id: usize,
    path: PathBuf,
    info: FileInfo,
    head: Vec<u8>,
    tail: Option<Receiver<Vec<u8>>>,
}

pub struct Pool {
    jobs: Option<Sender<Job>>,
    threads: Vec<JoinHandle<()>>,
    results: Receiver<io::Result<(usize, Kind)>>,
    written: Vec<(usize, Kind)>,
    spare_chunks: Receiver<Vec<u8>>,
    /// Small files are read here and copied out, so that they queue at their own size.
    scratch: Vec<u8>,
}

impl Pool {
    pub fn new() -> Self {
        let (jobs, queue) = bounded::<Job>(QUEUED_FILES);
        let (report, results) = crossbeam_channel::unbounded();
        let (recycle, spare_chunks) = bounded(QUEUED_CHUNKS);
        let spawn = |_| {
            let (queue, report, recycle) = (queue.clone(), report.clone(), recycle.clone());
            std::thread::spawn(move || {
                for job in queue {
                    let _ = report.send(job.run(&recycle));
                }
            })
        };
        let threads = (0..parallel::cores().min(8)).map(spawn).collect();
        Self {
            jobs: Some(jobs),
            threads,
            results,
            written: Vec::new(),
            spare_chunks,
            scratch: vec![0; CHUNK],
        }
    }

    /// Reads `content` to its end and queues it for `path`, which must not exist.
    pub fn write(&mut self, id: usize, path: PathBuf, info: FileInfo, content: &mut dyn Read) -> Result<()> {
        self.collect()?;
        let length = fill(content, &mut self.scratch)?;
        let (feed, tail) = (length == CHUNK).then(|| bounded(QUEUED_CHUNKS)).unzip();
        let job = Job { id, path, info, head: self.scratch[..length].to_vec(), tail };
        if let Some(jobs) = &self.jobs {
            jobs.send(job).map_err(|_| anyhow::anyhow!("the writing threads have stopped"))?;
        }
        let Some(feed) = feed else { return Ok(()) };
        loop {
            let mut chunk = self.spare_chunks.try_recv().unwrap_or_default();
            chunk.resize(CHUNK, 0);
            let length = fill(content, &mut chunk)?;
            chunk.truncate(length);
            // A thread that hangs up has failed, and reports why.
            if feed.send(chunk).is_err() || length < CHUNK {
                return Ok(());
            }
        }
    }

    /// Ends the pool: waits for every write, and returns what each id became.
    pub fn drain(&mut self) -> Result<Vec<(usize, Kind)>> {
        self.stop();
        self.collect()?;
        Ok(std::mem::take(&mut self.written))
    }

    fn collect(&mut self) -> io::Result<()> {
        for result in self.results.try_iter() {
            self.written.push(result?);
        }
        Ok(())
    }

    fn stop(&mut self) {
        self.jobs = None;
        for thread in self.threads.drain(..) {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
    }
}

/// After a failure the staging folder is deleted, so no thread may still be writing to it.
impl Drop for Pool {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Job {
    fn run(self, recycle: &Sender<Vec<u8>>) -> io::Result<(usize, Kind)> {
        let mut options = fs_err::OpenOptions::new();
        options.write(true).create_new(true);
        #[cfg(unix)]
        fs_err::os::unix::fs::OpenOptionsExt::mode(
            &mut options,
            if self.info.executable { 0o777 } else { 0o666 },
        );
        let mut file = options.open(&self.path)?;
        let mut hasher = blake3::Hasher::new();
        hasher.update(&self.head);
        file.write_all(&self.head)?;
        for chunk in self.tail.into_iter().flatten() {
            hasher.update(&chunk);
            file.write_all(&chunk)?;
            let _ = recycle.try_send(chunk);
        }
        if let Some(time) = self.info.modified {
            file.file().set_modified(time)?;
        }
        let kind = Kind::File {
            size: hasher.count(),
            blake3: hasher.finalize().to_string(),
            executable: self.info.executable,
            postdated: self.info.modified == Some(UNIX_EPOCH + FAR_FUTURE),
        };
        Ok((self.id, kind))
    }
}

/// Reads until `buffer` is full or `content` ends.
fn fill(content: &mut dyn Read, buffer: &mut [u8]) -> io::Result<usize> {
    let mut length = 0;
    while length < buffer.len() {
        match content.read(&mut buffer[length..])? {
            0 => break,
            n => length += n,
        }
    }
    Ok(length)
}
