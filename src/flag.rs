//! A flag that is set on one thread for the length of a call.

use std::cell::Cell;
use std::thread::LocalKey;

type Flag = &'static LocalKey<Cell<bool>>;

/// Restores the flag afterwards, also on a panic.
pub fn with_flag<R>(flag: Flag, work: impl FnOnce() -> R) -> R {
    struct Restore(Flag, bool);

    impl Drop for Restore {
        fn drop(&mut self) {
            self.0.set(self.1);
        }
    }

    let _restore = Restore(flag, flag.replace(true));
    work()
}
