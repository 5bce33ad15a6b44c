// SPDX-License-Identifier: GPL-2.0-only

//! `lab-sync`: a named barrier between two guests that fails where it could only hang.

use crate::guest::Role;
use std::sync::{Condvar, Mutex};

#[derive(Default)]
pub struct Barrier {
    sides: Mutex<[Side; 2]>,
    changed: Condvar,
}

#[derive(Default)]
struct Side {
    /// Every barrier reached so far. The two sides' lists must agree.
    reached: Vec<String>,
    left: bool,
}

impl Barrier {
    pub fn meet(&self, role: Role, name: &str) -> Result<(), String> {
        let mut sides = self.sides.lock().expect("no holder panics");
        let turn = sides[role as usize].reached.len();
        sides[role as usize].reached.push(name.to_owned());
        self.changed.notify_all();
        loop {
            let other = &sides[role.other() as usize];
            match other.reached.get(turn) {
                Some(theirs) if theirs == name => return Ok(()),
                Some(theirs) => return Err(format!("the other guest is at '{theirs}'")),
                None if other.left => return Err("the other guest has ended".into()),
                None => sides = self.changed.wait(sides).expect("no holder panics"),
            }
        }
    }

    /// Says that `role` will reach no further barrier.
    pub fn leave(&self, role: Role) {
        self.sides.lock().expect("no holder panics")[role as usize].left = true;
        self.changed.notify_all();
    }

    pub fn wait_until_left(&self, role: Role) {
        let sides = self.sides.lock().expect("no holder panics");
        drop(self.changed.wait_while(sides, |s| !s[role as usize].left));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::thread;

    fn meet_both(main: &str, peer: &str) -> [Result<(), String>; 2] {
        let barrier = Barrier::default();
        thread::scope(|scope| {
            let peer = scope.spawn(|| barrier.meet(Role::Peer, peer));
            [barrier.meet(Role::Main, main), peer.join().unwrap()]
        })
    }

    #[test]
    fn equal_names_meet() {
        assert_eq!(meet_both("a", "a"), [Ok(()), Ok(())]);
    }

    #[test]
    fn different_names_fail_on_both_sides() {
        let [main, peer] = meet_both("a", "b");
        assert_eq!(main.unwrap_err(), "the other guest is at 'b'");
        assert_eq!(peer.unwrap_err(), "the other guest is at 'a'");
    }

    #[test]
    fn a_guest_that_has_left_is_not_waited_for() {
        let barrier = Barrier::default();
        barrier.leave(Role::Peer);
        assert!(barrier.meet(Role::Main, "a").is_err());
    }
}
