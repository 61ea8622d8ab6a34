//! Waiting out a full disk.

use std::time::{Duration, Instant};

use super::execute::lock;
use super::{Dispatcher, News};
use crate::land::FleetError;

/// How long a full disk is waited for, and how often it is tried meanwhile.
const ROOM: (Duration, Duration) = (Duration::from_secs(600), Duration::from_millis(500));

/// A write that failed for want of room may have given this much back.
const LEAST_FREE: u64 = 4 << 20;

/// Whether `error` is a write that found no room.
pub(super) fn is_disk_full(error: &FleetError) -> bool {
    use std::io::ErrorKind::{QuotaExceeded, StorageFull};
    let mut causes = std::iter::successors(Some(error as &dyn std::error::Error), |cause| cause.source());
    causes.any(|cause| {
        cause
            .downcast_ref::<std::io::Error>()
            .is_some_and(|io| matches!(io.kind(), StorageFull | QuotaExceeded))
    })
}

impl Dispatcher<'_> {
    /// Whether a disk that ships write to has no room left. What a ship has printed about that proves nothing.
    pub(super) fn is_out_of_room(&self) -> bool {
        let places = [self.teams.roster.hub.root(), &self.spawner.repository, &std::env::temp_dir()];
        places.into_iter().filter_map(|place| rustix::fs::statvfs(place).ok()).any(|disk| {
            disk.f_bavail.saturating_mul(disk.f_frsize) < LEAST_FREE
                || (disk.f_files > 0 && disk.f_favail == 0)
        })
    }

    /// Waits a moment for room on the disk. Returns false once that has been in vain for too long.
    pub(super) fn wait_for_room(&self) -> bool {
        let (patience, pause) = ROOM;
        let mut full = lock(&self.full);
        let recent = full.filter(|(_, last)| last.elapsed() < 20 * pause);
        let (since, _) = *full.insert((recent.map_or_else(Instant::now, |(since, _)| since), Instant::now()));
        drop(full);
        if recent.is_none() {
            (self.tell)(News::DiskFull);
        }
        std::thread::sleep(pause);
        since.elapsed() < patience
    }
}
