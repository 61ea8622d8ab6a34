//! Waiting out a full disk.

use std::error::Error;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::base::sync::lock;

/// How long a full disk is waited for.
const TIMEOUT: Duration = Duration::from_secs(600);
const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// A write that failed for want of room may have given this much back.
const LEAST_FREE: u64 = 4 << 20;

/// When a write first and last failed for want of room.
#[derive(Default)]
pub(super) struct FullDisk(Mutex<Option<(Instant, Instant)>>);

impl FullDisk {
    /// If `error` is a write that found no room, waits a moment and returns true, until that has been in vain for too
    /// long. `tell` is called when the wait begins.
    pub fn waits_out(&self, error: &(dyn Error + 'static), tell: impl Fn()) -> bool {
        let causes = std::iter::successors(Some(error), |&cause| cause.source());
        let mut kinds = causes.filter_map(|cause| Some(cause.downcast_ref::<std::io::Error>()?.kind()));
        if !kinds.any(|kind| matches!(kind, ErrorKind::StorageFull | ErrorKind::QuotaExceeded)) {
            return false;
        }
        let mut full = lock(&self.0);
        let recent = full.filter(|(_, last)| last.elapsed() < 20 * POLL_INTERVAL);
        let (since, _) = *full.insert((recent.map_or_else(Instant::now, |(since, _)| since), Instant::now()));
        drop(full);
        if recent.is_none() {
            tell();
        }
        std::thread::sleep(POLL_INTERVAL);
        since.elapsed() < TIMEOUT
    }
}

/// Whether the disk that holds `place` has no room left.
pub(super) fn is_full(place: &Path) -> bool {
    rustix::fs::statvfs(place).is_ok_and(|disk| {
        disk.f_bavail.saturating_mul(disk.f_frsize) < LEAST_FREE || (disk.f_files > 0 && disk.f_favail == 0)
    })
}
