//! What the store holds for a loaded memory: how long its log is, and where each item lies in it.

use crate::memory::{Change, Layout};
use crate::store::Blank;

/// A record takes at least a page of the file, and reading it costs a row.
const RECORD_OVERHEAD: usize = 4096;
/// A shorter log loads too quickly to be worth compacting.
const SHORT_LOG: usize = 128 * 1024;
const LARGE_CHANGE: usize = 8 << 20;
/// Changes may take this many multiply-adds to apply for each byte of the snapshot: four times as long as reading it.
const REPLAY_WORK_PER_BYTE: u64 = 160;
/// About 100 ms, which is always allowed.
const SHORT_REPLAY: u64 = 4_000_000_000;

#[derive(Clone)]
pub(super) struct Log {
    snapshot_revision: u64,
    snapshot_bytes: usize,
    change_bytes: usize,
    blank_bytes: usize,
    replay_work: u64,
    /// The records that hold items, by revision. `None` if some record's items cannot be blanked.
    layouts: Option<Vec<(u64, Layout)>>,
    /// The serials of the items that have left the memory, but not yet its records.
    departed: Vec<u64>,
}

impl Log {
    /// A log that is one snapshot.
    pub fn new(revision: u64, bytes: usize, layout: Option<Layout>) -> Self {
        let mut log = Self {
            snapshot_revision: revision,
            snapshot_bytes: bytes,
            change_bytes: 0,
            blank_bytes: 0,
            replay_work: 0,
            layouts: Some(Vec::new()),
            departed: Vec::new(),
        };
        log.add_layout(revision, layout);
        log
    }

    pub fn add(&mut self, change: &Change, bytes: usize, layout: impl FnOnce() -> Option<Layout>) {
        self.change_bytes += bytes + RECORD_OVERHEAD;
        self.replay_work += change.replay_work();
        if self.layouts.is_none() {
            return;
        }
        if change.erases() {
            self.blank_bytes += self.blanks(change).iter().flatten().map(|blank| blank.bytes.len()).sum::<usize>();
            self.departed.clear();
        } else {
            self.departed.extend(change.departing());
        }
        self.add_layout(change.written().revision, layout());
    }

    fn add_layout(&mut self, revision: u64, layout: Option<Layout>) {
        let (Some(layouts), Some(layout)) = (&mut self.layouts, layout) else { return self.lose_track() };
        self.blank_bytes += layout.blank_bytes();
        if layout.last_serial().is_some() {
            layouts.push((revision, layout));
        }
    }

    /// Makes the next forget write a whole snapshot.
    pub fn lose_track(&mut self) {
        self.layouts = None;
    }

    /// The bytes of the items that leave with `change`, and of all that left before it.
    pub fn blanks(&self, change: &Change) -> Option<Vec<Blank>> {
        let (layouts, mut blanks) = (self.layouts.as_ref()?, Vec::new());
        for &serial in self.departed.iter().chain(change.departing()) {
            // Serials rise from each record to the next.
            let record = layouts.partition_point(|(_, layout)| layout.last_serial() < Some(serial));
            let &(revision, ref layout) = layouts.get(record)?;
            let whole = revision == self.snapshot_revision;
            blanks.extend(layout.bytes_of(serial)?.map(|bytes| Blank { revision, whole, bytes }));
        }
        Some(blanks)
    }

    /// Waiting until the changes and the blanks outweigh the rest of the snapshot makes compaction cost each write a
    /// fixed multiple of what it adds or erases. A decay is a few bytes, but a pass over the weights at each load.
    pub fn is_long(&self) -> bool {
        self.is_long_with(0) || self.replay_work > SHORT_REPLAY.max(REPLAY_WORK_PER_BYTE * self.snapshot_bytes as u64)
    }

    fn is_long_with(&self, bytes: usize) -> bool {
        self.change_bytes + self.blank_bytes + bytes
            > self.snapshot_bytes.saturating_sub(self.blank_bytes).max(SHORT_LOG)
    }

    /// Whether a change of this size would be followed at once by a compaction that is little larger, or that would
    /// have to delete a large change in one transaction.
    pub fn prefers_snapshot(&self, bytes: usize) -> bool {
        (2 * bytes >= self.snapshot_bytes || bytes > LARGE_CHANGE) && self.is_long_with(bytes + RECORD_OVERHEAD)
    }

    /// Waits as long for the next compaction as if this one had succeeded.
    pub fn put_off_compaction(&mut self, snapshot_bytes: usize) {
        (self.snapshot_bytes, self.change_bytes, self.blank_bytes, self.replay_work) = (snapshot_bytes, 0, 0, 0);
    }
}
