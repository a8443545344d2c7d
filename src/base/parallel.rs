//! Running work on several threads. All of it gets done, only more slowly, where no thread can be started.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread::Builder;

use crossbeam_channel::{Receiver, Sender};

pub fn cores() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(2, usize::from));
    *CORES
}

/// Applies `work` to `items`, started in order on up to `threads` threads. After a failure no
/// further item is started. This is for work that waits, as for a server or another program.
pub fn try_map<T: Sync, R: Send, E: Send>(
    items: &[T],
    threads: usize,
    work: impl Fn(&T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    let (next, results) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    let worker = || {
        while let index = next.fetch_add(1, Ordering::Relaxed)
            && let Some(item) = items.get(index)
        {
            let result = work(item).inspect_err(|_| next.store(items.len(), Ordering::Relaxed));
            lock(&results).push((index, result));
        }
    };
    std::thread::scope(|scope| {
        (1..threads.min(items.len())).for_each(|_| drop(Builder::new().spawn_scoped(scope, worker)));
        worker();
    });
    let mut results = std::mem::take(&mut *lock(&results));
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Does `work`, and on another thread meanwhile `other`.
pub fn beside<T>(other: impl FnOnce() + Send, work: impl FnOnce() -> T) -> T {
    let other = Mutex::new(Some(other));
    let do_other = || lock(&other).take().into_iter().for_each(|other| other());
    std::thread::scope(|scope| {
        drop(Builder::new().spawn_scoped(scope, do_other));
        let result = work();
        do_other();
        result
    })
}

/// The work of a [`Task`], until a thread takes it.
type Job = Arc<Mutex<Option<Box<dyn FnOnce() + Send>>>>;

fn run(job: &Job) {
    let work = lock(job).take();
    work.into_iter().for_each(|work| work());
}

/// The one pool, with a thread for each core.
static POOL: LazyLock<Sender<Job>> = LazyLock::new(|| {
    let (pool, queue) = crossbeam_channel::unbounded::<Job>();
    for queue in std::iter::repeat_n(queue, cores()) {
        drop(Builder::new().spawn(move || queue.iter().for_each(|job| run(&job))));
    }
    pool
});

/// Work that runs in the pool while its owner goes on. It may wait for tasks of its own, and for no others.
pub struct Task<T> {
    job: Job,
    result: Receiver<T>,
}

impl<T: Send + 'static> Task<T> {
    pub fn spawn(work: impl FnOnce() -> T + Send + 'static) -> Self {
        let ((sender, result), busy) = (crossbeam_channel::bounded(1), Busy::new());
        let work = move || {
            let value = work();
            drop(busy);
            drop(sender.send(value));
        };
        let job: Job = Arc::new(Mutex::new(Some(Box::new(work))));
        let _ = POOL.send(job.clone());
        Self { job, result }
    }

    /// A task for work that the caller has done itself.
    pub fn done(value: T) -> Self {
        let (sender, result) = crossbeam_channel::bounded(1);
        drop(sender.send(value));
        Self { job: Job::default(), result }
    }

    /// Does the work on this thread if the pool has not got to it yet.
    pub fn join(self) -> T {
        run(&self.job);
        self.result.recv().expect("a task does not panic")
    }
}

/// Cancels the work or waits for it, so that nothing writes to a folder that its owner then deletes.
impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        drop(lock(&self.job).take());
        let _ = self.result.recv();
    }
}

/// Lets as many threads work at a time as there are cores.
#[derive(Default)]
pub struct Cores {
    queue: Mutex<Queue>,
}

#[derive(Default)]
struct Queue {
    working: usize,
    /// By the size of their work. Each is woken through its own channel.
    waiting: Vec<(u64, Sender<()>)>,
}

/// Counts as working until it is dropped.
pub struct Core<'a>(&'a Cores, Busy);

impl Cores {
    /// Waits for a core. The largest work goes first, as that decides when all of it ends.
    pub fn take(&self, size: u64) -> Core<'_> {
        let mut queue = lock(&self.queue);
        if queue.working < cores() {
            queue.working += 1;
        } else {
            let (wake, turn) = crossbeam_channel::bounded(1);
            queue.waiting.push((size, wake));
            queue.waiting.sort_by_key(|(size, _)| *size);
            drop(queue);
            let _ = turn.recv();
        }
        Core(self, Busy::new())
    }
}

impl Drop for Core<'_> {
    fn drop(&mut self) {
        let mut queue = lock(&self.0.queue);
        match queue.waiting.pop() {
            Some((_, wake)) => drop(wake.send(())),
            None => queue.working -= 1,
        }
    }
}

/// How many pieces of work hold a core, or wait for one in the pool.
static BUSY: AtomicUsize = AtomicUsize::new(0);

struct Busy;

impl Busy {
    fn new() -> Self {
        BUSY.fetch_add(1, Ordering::Relaxed);
        Self
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        BUSY.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Whether a [`Task`] would find a core to run on now.
pub fn has_idle_core() -> bool {
    BUSY.load(Ordering::Relaxed) < cores()
}

/// Remembers what has been worked out. Threads that want the same value wait for the first.
pub struct Memo<K, V>(Mutex<HashMap<K, Arc<Mutex<Option<V>>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Clone + Eq + Hash, V: Clone> Memo<K, V> {
    pub fn get_or_make(&self, key: &K, make: impl FnOnce() -> anyhow::Result<V>) -> anyhow::Result<V> {
        let entry = lock(&self.0).entry(key.clone()).or_default().clone();
        match &mut *lock(&entry) {
            Some(value) => Ok(value.clone()),
            none => Ok(none.insert(make()?).clone()),
        }
    }
}

/// Locks `mutex`. Poison is ignored, as the panic behind it ends the process anyway.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
