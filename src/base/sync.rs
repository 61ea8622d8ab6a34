//! Sharing a value between threads.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks `shared`, even if a thread has panicked while it held the lock.
pub fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
