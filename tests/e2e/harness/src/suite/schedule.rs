// SPDX-License-Identifier: GPL-2.0-only

//! Which job runs when.

use super::job::{Job, Width};
use crate::{options::Kernel, tree::Tree};
use anyhow::Result;
use clap::ValueEnum;
use std::{iter, sync::Mutex, thread};

/// Runs the jobs, as far as possible in their order, and builds their kernels meanwhile.
pub fn run_all(tree: &Tree, jobs: &[Job], run: impl Fn(&Job) + Sync) -> Result<()> {
    // Here the progress shows. A job that comes before its kernel is built waits for it.
    let built = Mutex::new(vec![Kernel::Stock]);
    let build_kernels = || {
        let is_needed = |kernel: &&Kernel| jobs.iter().any(|job| job.kernels.contains(kernel));
        for &kernel in Kernel::value_variants().iter().filter(is_needed) {
            tree.kernel(kernel)?;
            built.lock().expect("no holder panics").push(kernel);
        }
        anyhow::Ok(())
    };
    let (alone, others) = jobs.iter().partition(|job| job.width == Width::Everything);
    let waiting = Mutex::new(others);
    let lane = |preferred, widest| {
        let next = || {
            let built = built.lock().expect("no holder panics");
            let mut waiting = waiting.lock().expect("no holder panics");
            take_next(&mut waiting, &built, preferred, widest)
        };
        iter::from_fn(next).for_each(&run);
    };
    let sets_of_lanes = (thread::available_parallelism()?.get() / 3).clamp(1, 3);

    tree.kernel(Kernel::Stock)?;
    thread::scope(|scope| {
        let builder = scope.spawn(build_kernels);
        Vec::into_iter(alone).for_each(&run);
        // Two guests mostly wait for each other, which leaves a core for a lone one, and a third job
        // fills their pauses. With more pairs, those that poll would burn their partners' time.
        for _ in 0..sets_of_lanes {
            scope.spawn(|| lane(Width::TwoGuests, Width::TwoGuests));
            scope.spawn(|| lane(Width::OneGuest, Width::TwoGuests));
            scope.spawn(|| lane(Width::NoGuest, Width::OneGuest));
        }
        builder.join().expect("the build does not panic")
    })
}

/// The first job that can start at once, of the preferred width if there is one.
fn take_next<'a>(
    waiting: &mut Vec<&'a Job>,
    built: &[Kernel],
    preferred: Width,
    widest: Width,
) -> Option<&'a Job> {
    let must_wait = |job: &Job| !job.kernels.iter().all(|kernel| built.contains(kernel));
    let rank = |&index: &usize| (must_wait(waiting[index]), waiting[index].width != preferred);
    let fitting = (0..waiting.len()).filter(|&index| waiting[index].width <= widest);
    let best = fitting.min_by_key(rank)?;
    Some(waiting.remove(best))
}
